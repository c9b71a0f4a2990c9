//! Lists each schedd once, though every pool that it flocks to has its ad. `condor_q -global` asks each that it is given.

use std::collections::{BTreeMap, HashSet};

use bytes::Bytes;

use super::Fault;
use crate::classad::split_line;
use crate::model::summary::Residence;
use crate::query::inquiry::AdsInquiry;
use crate::query::{ListedAd, PoolView};

const IDENTITY: [&str; 3] = ["MyType", "Name", "CollectorHost"];
const MAX_HELD_BYTES: usize = 64 << 20;

/// Holds back Scheduler ads until all pools have answered, and then gives the home's copy if there is one.
pub struct Schedds {
    /// Pool and schedd.
    homes: HashSet<(String, String)>,
    /// Attributes that were asked for only to tell schedds apart.
    added: Vec<&'static str>,
    /// By name and collector.
    held: BTreeMap<(String, Vec<u8>), ListedAd>,
    held_bytes: usize,
}

impl Schedds {
    pub fn watch(inquiry: &mut AdsInquiry, pools: &[PoolView]) -> Self {
        // Copies would use it up.
        inquiry.limit = None;
        let mut homes = HashSet::new();
        for pool in pools {
            let copies = pool.summary.iter().flat_map(|summary| &summary.queues.copies);
            let at_home = copies.filter(|copy| copy.residence == Residence::Home);
            homes.extend(at_home.map(|copy| (pool.status.name.clone(), copy.schedd.clone())));
        }
        let projection = &mut inquiry.projection;
        let is_lacking =
            |name: &&str| !projection.is_empty() && !projection.iter().any(|own| own.eq_ignore_ascii_case(name));
        let added: Vec<_> = IDENTITY.into_iter().filter(is_lacking).collect();
        projection.extend(added.iter().map(|&name| name.into()));
        Self { homes, added, held: BTreeMap::new(), held_bytes: 0 }
    }

    /// Returns the ad unless it is held back.
    pub fn sift(&mut self, mut ad: ListedAd) -> Result<Option<ListedAd>, Fault> {
        if self.held_bytes > MAX_HELD_BYTES {
            let cause = format!("the ads of schedds are over the limit of {} MiB; ask for fewer", MAX_HELD_BYTES >> 20);
            return Err(Fault::Unanswered(cause));
        }
        let identity = identity(&ad);
        ad.parts.retain(|line| !self.added.iter().any(|name| value(line, name).is_some()));
        let Some(identity) = identity else { return Ok(Some(ad)) };
        if !self.held.contains_key(&identity) || self.homes.contains(&(ad.pool.clone(), identity.0.clone())) {
            // Copies, or each ad would keep its whole message alive.
            ad.parts = ad.parts.iter().map(|line| Bytes::copy_from_slice(line)).collect();
            self.held_bytes += ad.parts.iter().map(Bytes::len).sum::<usize>();
            self.held.insert(identity, ad);
        }
        Ok(None)
    }

    pub fn release(self) -> impl Iterator<Item = ListedAd> {
        self.held.into_values()
    }
}

fn value<'a>(line: &'a [u8], name: &str) -> Option<&'a [u8]> {
    line.get(..name.len()).filter(|start| start.eq_ignore_ascii_case(name.as_bytes()))?;
    split_line(line).filter(|(own, _)| own.len() == name.len()).map(|(_, value)| value)
}

fn identity(ad: &ListedAd) -> Option<(String, Vec<u8>)> {
    let text = |name| Some(ad.parts.iter().find_map(|line| value(line, name))?.to_ascii_lowercase());
    text(IDENTITY[0]).filter(|my_type| my_type == b"\"scheduler\"")?;
    Some((String::from_utf8_lossy(&text(IDENTITY[1])?).trim_matches('"').to_owned(), text(IDENTITY[2])?))
}
