//! The times in which a pool's marks may have been out of date, so that its journal may count hours twice.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use super::TOLERANCE;
use crate::ledger::Overlapping;
use crate::query::{PoolView, Settlement};
use crate::summary::Relation;

/// Journals are read within seconds of their leaves' return, so only the latest matter.
const MAX_LAPSES: usize = 8;

#[derive(Default)]
struct Record {
    /// When its marks were last known to be right. None if that was before this process.
    vouched: Option<Instant>,
    is_lapsing: bool,
    /// Its marks had to be changed since then.
    was_marked: bool,
    lapses: Vec<(Option<Instant>, Instant)>,
}

#[derive(Default)]
pub struct Vouching(HashMap<String, Record>);

impl Vouching {
    /// Is called after each round. `marked` are the pools to which it has sent marks.
    pub fn look(&mut self, pools: &[PoolView], marked: &HashSet<String>, now: Instant) {
        let stale: HashSet<_> = pools
            .iter()
            .filter(|pool| pool.summary.is_some() && !pool.status.state.is_up())
            .map(|pool| pool.status.name.as_str())
            .collect();
        let mut records = std::mem::take(&mut self.0);
        for pool in pools {
            let name = &pool.status.name;
            let (name, mut own) = records.remove_entry(name).unwrap_or_else(|| (name.clone(), Record::default()));
            let mut linked = pool.linked_pools(Relation::Twin).chain(pool.linked_pools(Relation::Pilot));
            own.was_marked |= marked.contains(&name);
            own.is_lapsing = !pool.status.state.is_up()
                || matches!(pool.settlement, Settlement::Open(_))
                || linked.any(|other| stale.contains(other));
            if !own.is_lapsing {
                // Pilots may have come and gone meanwhile.
                let may_have_changed = own.was_marked || pool.linked_pools(Relation::Pilot).next().is_some();
                if may_have_changed && own.vouched.is_none_or(|last| now.saturating_duration_since(last) > TOLERANCE) {
                    own.lapses.push((own.vouched, now));
                    own.lapses.drain(..own.lapses.len().saturating_sub(MAX_LAPSES));
                }
                (own.vouched, own.was_marked) = (Some(now), false);
            }
            self.0.insert(name, own);
        }
    }

    /// For the books. `time` is what they call `now`.
    pub fn of(&self, pools: &[PoolView], now: Instant, time: i64) -> HashMap<String, Overlapping> {
        let place = |then: Option<Instant>| {
            then.map_or(i64::MIN, |then| time - now.saturating_duration_since(then).as_millis() as i64)
        };
        let unknown = Record { is_lapsing: true, ..Record::default() };
        let of_pool = |pool: &PoolView| {
            let (summary, own) = (pool.summary.as_ref()?, self.0.get(&pool.status.name).unwrap_or(&unknown));
            let is_long = own.vouched.is_none_or(|last| now.saturating_duration_since(last) > TOLERANCE);
            let is_doubtful = !summary.marks.is_empty() || (pool.settlement != Settlement::Settled && own.was_marked);
            let open = (own.is_lapsing && is_long && is_doubtful).then(|| [place(own.vouched), i64::MAX]);
            let past = own.lapses.iter().map(|&(since, until)| [place(since), place(Some(until))]);
            let whole_twins = summary.whole_twins();
            let unsettled = if whole_twins.is_empty() { past.chain(open).collect() } else { Vec::new() };
            Some((pool.status.name.clone(), Overlapping { whole_twins, unsettled }))
        };
        pools.iter().filter_map(of_pool).filter(|(_, own)| *own != Overlapping::default()).collect()
    }
}
