//! The stamps of all of a collector's ads, and which of those ads have to be fetched.

use std::ops::ControlFlow;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::Collector;
use super::stamps::{HEARD, MAX_TYPES, STAMP, Stamp, Stamps, type_of};
use crate::cedar::Fault;
use crate::cedar::client::Query;
use crate::classad::{AdText, Expr, Syntax};
use crate::leaf::source::load::Fate;
use crate::leaf::store::AdKey;

/// A pool that has doubled, and grown by so many ads more, is fetched whole.
const SPARE_ADS: usize = 1000;

struct Entry {
    stamp: Stamp,
    /// Its place among the types.
    of_type: usize,
    has_come_whole: bool,
}

pub struct Roll<'a> {
    known: &'a Stamps,
    entries: IndexMap<u64, Entry, RandomState>,
    /// Each with whether all its ads must come whole.
    types: Vec<(Vec<u8>, bool)>,
    /// The ads of this time and later come whole.
    pub since: i64,
}

impl<'a> Roll<'a> {
    /// None if it would spare nothing. The `known` ads from before `settled` cannot have changed without a new stamp.
    pub async fn call(collector: &impl Collector, known: &'a Stamps, settled: i64) -> Result<Option<Self>, Fault> {
        let entries = IndexMap::with_capacity_and_hasher(known.count(), RandomState::default());
        let (mut roll, mut count, mut is_sound) = (Self { known, entries, types: Vec::new(), since: settled }, 0, true);
        let query = Query::of_all().with("Projection", &format!(r#""{}""#, STAMP.join(" ")));
        collector
            .ask(&query, |ad| {
                count += 1;
                is_sound &= count <= 2 * known.count() + SPARE_ADS && ad.ok().and_then(|ad| roll.enter(ad)).is_some();
                if is_sound { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })
            .await?;
        // An ad may bring its own time, as a forwarded one does, and a clock may be put back.
        let unknown = roll.of_stamped_types().filter(|entry| known.fate_of(entry.stamp).is_none());
        roll.since = unknown.map(|entry| entry.stamp.heard).fold(settled, i64::min);
        Ok((is_sound && known.whole_types.len() <= MAX_TYPES).then_some(roll))
    }

    fn enter(&mut self, ad: &AdText) -> Option<()> {
        let my_type = type_of(ad)?;
        let of_type = self.types.iter().position(|(own, _)| own.eq_ignore_ascii_case(my_type)).or_else(|| {
            let is_whole = self.known.whole_types.contains(&my_type.to_ascii_lowercase());
            self.types.push((my_type.into(), is_whole));
            (self.types.len() <= MAX_TYPES).then(|| self.types.len() - 1)
        })?;
        let enter = |stamp: Stamp| self.entries.insert(stamp.identity, Entry { stamp, of_type, has_come_whole: false });
        // Among namesakes, no one could tell which of them a newer version replaces.
        let is_only_one = self.known.stamp_of(ad).map(enter).is_some_and(|namesake| namesake.is_none());
        self.types[of_type].1 |= !is_only_one;
        Some(())
    }

    fn of_stamped_types(&self) -> impl Iterator<Item = &Entry> {
        self.entries.values().filter(|entry| !self.types[entry.of_type].1)
    }

    /// For the ads that must come whole.
    pub fn query(&self) -> Query {
        // This names `Absent` at the least cost, since every ad has the other.
        let mut constraint = format!("({HEARD} ?: Absent) >= {}", self.since);
        for (my_type, _) in self.types.iter().filter(|(_, is_whole)| *is_whole) {
            constraint +=
                &format!(" || MyType == {}", String::from_utf8_lossy(&Expr::string(my_type).to_text(Syntax::Old)));
        }
        Query::of_any_type(&constraint)
    }

    /// Since the roll was called, an old ad may have changed, or got a namesake.
    pub fn note_whole(&mut self, ad: &AdText, stamp: Stamp) {
        let Some(entry) = self.entries.get_mut(&stamp.identity).filter(|entry| entry.stamp.heard < self.since) else {
            return;
        };
        entry.has_come_whole |= match self.known.fate_of(entry.stamp) {
            Some(Fate::Kept(old)) => AdKey::of(ad).is_ok_and(|key| key == old.key),
            _ => true,
        };
    }

    pub fn unchanged(&self) -> impl Iterator<Item = (Stamp, &Fate)> {
        let old = self.of_stamped_types().filter(|entry| entry.stamp.heard < self.since && !entry.has_come_whole);
        old.filter_map(|entry| Some((entry.stamp, self.known.fate_of(entry.stamp)?)))
    }
}
