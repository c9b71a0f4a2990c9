//! Counts each waiting job once, though every pool that a schedd flocks to has Submitter ads that repeat them.

use std::collections::HashMap;

use bytes::Bytes;

use super::Fault;
use super::codec::text_line;
use crate::classad::{AdText, Expr, Literal, Name, Syntax, parse, split_line};
use crate::model::summary::{REPEATED_AWAY_FROM_HOME, ROUND_SECONDS, Residence, schedd_name};
use crate::query::inquiry::{AdsInquiry, POOL_ATTRIBUTE};
use crate::query::{ListedAd, PoolView};

pub const SUBMITTER: &str = "Submitter";

/// The leaves give whole ads, since the constraint has to be judged on the corrected ones.
pub struct Submitters {
    /// By pool and schedd: when the schedd last wrote to that pool, and whether its waiting jobs count in another.
    visits: HashMap<(String, String), Visit>,
    constraint: Option<Expr>,
    projection: Vec<Name>,
}

struct Visit {
    written: i64,
    counts_elsewhere: bool,
}

impl Submitters {
    pub fn new(inquiry: &AdsInquiry, pools: &[PoolView]) -> Result<Self, Fault> {
        let mut visits = HashMap::new();
        for pool in pools {
            let copies = pool.summary.iter().flat_map(|summary| &summary.queues.copies);
            for copy in copies.filter(|copy| copy.residence != Residence::Home) {
                let counts_elsewhere = pool.summary.iter().any(|summary| summary.repeats.contains(&copy.schedd));
                let visit = Visit { written: copy.written as i64, counts_elsewhere };
                visits.insert((pool.status.name.clone(), copy.schedd.clone()), visit);
            }
        }
        let constraint = inquiry.constraint.as_ref().map(|text| parse(text.as_bytes(), Syntax::Old)).transpose();
        let constraint = constraint.map_err(|_| Fault::Malformed("a query does not parse"))?;
        Ok(Self { visits, constraint, projection: inquiry.projection.iter().map(Name::new).collect() })
    }

    pub fn inquiry() -> AdsInquiry {
        AdsInquiry { types: vec![SUBMITTER.into()], ..AdsInquiry::default() }
    }

    /// None if the ad is not to be listed.
    pub fn correct(&self, mut ad: ListedAd) -> Option<ListedAd> {
        let sent = AdText::from_lines(&ad.parts).ok()?;
        let visit = match sent.literal("ScheddName") {
            Some(Literal::String(schedd)) => self.visits.get(&(ad.pool.clone(), schedd_name(&schedd))),
            _ => None,
        };
        if visit.is_some_and(|visit| is_left_behind(&sent, visit)) {
            return None;
        }
        if visit.is_some_and(|visit| visit.counts_elsewhere) {
            for line in &mut ad.parts {
                if let Some(name) = REPEATED_AWAY_FROM_HOME.into_iter().find(|name| is_of(line, &Name::new(name))) {
                    *line = Bytes::from(format!("{name} = 0"));
                }
            }
        }
        let pool = text_line(POOL_ATTRIBUTE, &ad.pool);
        let corrected = AdText::from_lines(ad.parts.iter().map(|line| &line[..]).chain([&pool[..]])).ok()?;
        let accepts =
            |constraint: &Expr| constraint.evaluate(&corrected).ok().and_then(|value| value.truth()) == Some(true);
        if !self.projection.is_empty() {
            ad.parts.retain(|line| self.projection.iter().any(|name| is_of(line, name)));
        }
        self.constraint.as_ref().is_none_or(accepts).then_some(ad)
    }
}

fn is_of(line: &[u8], name: &Name) -> bool {
    split_line(line).is_some_and(|(own, _)| name.matches(own))
}

/// A schedd does not withdraw a submitter from a pool where it has nothing left; it stops sending it.
fn is_left_behind(ad: &AdText, visit: &Visit) -> bool {
    let written = ["MyCurrentTime", "LastHeardFrom"].into_iter().find_map(|name| ad.literal(name));
    let is_sent_regularly = ad.get("LastForwarded").is_none();
    is_sent_regularly
        && matches!(written, Some(Literal::Integer(time)) if visit.written.saturating_sub(time) > ROUND_SECONDS)
}
