//! The times in which a pool's marks may have been out of date, so that its journal may count hours twice.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use super::{TOLERANCE, is_recent};
use crate::model::journal::Overlapping;
use crate::model::summary::Relation;
use crate::query::{PoolView, Settlement};

/// Journals are read within seconds of their leaves' return, so only the latest matter.
const MAX_LAPSES: usize = 8;

#[derive(Default)]
struct Record {
    /// When its marks were last known to be right. None if that was before this process.
    vouched: Option<Instant>,
    is_lapsing: bool,
    /// Since then, its marks had to be changed, or those of a pool whose hours were being booked meanwhile.
    was_marked: bool,
    up_since: Option<Instant>,
    lapses: Vec<(Option<Instant>, Instant)>,
}

#[derive(Default)]
pub struct Vouching(HashMap<String, Record>);

/// Those that have pilots on other pools' machines, and those other pools. Pilots come and go all the time.
fn pilots_and_hosts(pools: &[PoolView]) -> HashSet<&str> {
    pools
        .iter()
        .flat_map(|pool| pool.linked_pools(Relation::Pilot).flat_map(|host| [host, &pool.status.name]))
        .collect()
}

impl Vouching {
    /// Is called after each round. `marked` has each pool to which it has sent marks, with the pool that those name.
    pub fn look(&mut self, pools: &[PoolView], marked: &[(String, String)], now: Instant) {
        let mut records = std::mem::take(&mut self.0);
        for (pool, other) in marked {
            let own = records.entry(pool.clone()).or_default();
            own.was_marked = true;
            // Its own hours are in the books already, so the doubt goes with those of the pool that is back.
            if own.up_since.is_some_and(|since| now.saturating_duration_since(since) > TOLERANCE) {
                records.entry(other.clone()).or_default().was_marked = true;
            }
        }
        let have_pilots = pilots_and_hosts(pools);
        for pool in pools {
            let name = &pool.status.name;
            let (name, mut own) = records.remove_entry(name).unwrap_or_else(|| (name.clone(), Record::default()));
            own.up_since = own.up_since.or(Some(now)).filter(|_| pool.status.state.is_up());
            own.is_lapsing = !pool.status.state.is_up() || matches!(pool.settlement, Settlement::Open(_));
            if !own.is_lapsing {
                let may_have_changed = own.was_marked || have_pilots.contains(name.as_str());
                if may_have_changed && !is_recent(own.vouched, now) {
                    own.lapses.push((own.vouched, now));
                    own.lapses.drain(..own.lapses.len().saturating_sub(MAX_LAPSES));
                }
                (own.vouched, own.was_marked) = (Some(now), false);
            }
            self.0.insert(name, own);
        }
    }

    /// Stands for a look that would find all as the last one did.
    pub fn renew(&mut self, now: Instant) {
        for own in self.0.values_mut().filter(|own| !own.is_lapsing) {
            own.vouched = Some(now);
        }
    }

    /// For the books. `time` is what they call `now`.
    pub fn of(&self, pools: &[PoolView], now: Instant, time: i64) -> HashMap<String, Overlapping> {
        let place = |then: Option<Instant>| {
            then.map_or(i64::MIN, |then| time - now.saturating_duration_since(then).as_millis() as i64)
        };
        let (unknown, have_pilots) = (Record { is_lapsing: true, ..Record::default() }, pilots_and_hosts(pools));
        let of_pool = |pool: &PoolView| {
            let (summary, own) = (pool.summary.as_ref()?, self.0.get(&pool.status.name).unwrap_or(&unknown));
            let is_doubtful = own.was_marked
                || pool.settlement != Settlement::Settled
                || have_pilots.contains(pool.status.name.as_str());
            let open =
                (own.is_lapsing && is_doubtful && !is_recent(own.vouched, now)).then(|| [place(own.vouched), i64::MAX]);
            let past = own.lapses.iter().map(|&(since, until)| [place(since), place(Some(until))]);
            let whole_twins = summary.whole_twins();
            let unsettled = if whole_twins.is_empty() { past.chain(open).collect() } else { Vec::new() };
            Some((pool.status.name.clone(), Overlapping { whole_twins, unsettled }))
        };
        pools.iter().filter_map(of_pool).filter(|(_, own)| *own != Overlapping::default()).collect()
    }
}
