//! Finds the slots that several pools have. Sketches say which pools to ask for their rosters, rosters say which slots to
//! mark, and a leaf's next summary has its marked slots apart.

mod areas;
mod rosters;
#[cfg(test)]
mod tests;
mod vouching;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

use self::areas::{Tenants, has_area, shared_areas, sketch_of};
pub use self::rosters::{MAX_ROSTER_KEYS, Rosters};
pub use self::vouching::Vouching;
use crate::model::summary::Area;
use crate::query::{PoolView, Settlement};

/// Where machines come and go all the time, what was found may be this old, as a poll's ads may.
const TOLERANCE: Duration = Duration::from_secs(20);

/// The checksum of each other pool's marks.
pub type Checksums = BTreeMap<String, u64>;

/// What the last round has found of one pool.
#[derive(Clone, Default)]
struct Standing {
    /// The checksums of its roster, and when that was read.
    areas: BTreeMap<Area, u64>,
    read: Option<Instant>,
    /// Those that it should hold, and when it last did.
    marks: Checksums,
    agreed: Option<Instant>,
}

/// Enough to judge summaries by, without the rosters.
#[derive(Clone, Default)]
pub struct Findings(HashMap<String, Standing>);

fn is_recent(time: Option<Instant>, now: Instant) -> bool {
    time.is_some_and(|time| now.saturating_duration_since(time) <= TOLERANCE)
}

/// The pools for which `held` is not as `wanted`. Marks of a pool that is not `comparable` may be another supercollector's.
fn disagreements<'a>(held: &'a Checksums, wanted: &'a Checksums, comparable: &HashSet<&str>) -> Vec<&'a String> {
    let all = wanted.keys().chain(held.keys().filter(|pool| !wanted.contains_key(*pool)));
    all.filter(|pool| comparable.contains(pool.as_str()) && held.get(*pool) != wanted.get(*pool)).collect()
}

fn with_sketches(pools: &[PoolView]) -> HashSet<&str> {
    pools.iter().filter(|pool| sketch_of(pool).is_some()).map(|pool| pool.status.name.as_str()).collect()
}

impl Findings {
    /// `pools` must be all that there are.
    pub fn judge(&self, pools: &mut [PoolView], now: Instant) {
        let (shared, unknown) = (shared_areas(pools), Standing::default());
        let has_marks = |pool: &PoolView| pool.summary.as_ref().is_some_and(|summary| !summary.marks.is_empty());
        if shared.iter().all(Vec::is_empty) && !pools.iter().any(has_marks) {
            return;
        }
        let standing = |pool: usize| self.0.get(&pools[pool].status.name).unwrap_or(&unknown);
        let areas = || {
            shared.iter().enumerate().flat_map(|(pool, areas)| areas.iter().map(move |&(area, sum)| (pool, area, sum)))
        };
        let is_outdated = |&(pool, area, sum): &(usize, Area, u64)| standing(pool).areas.get(&area) != Some(&sum);
        let is_unread = |own @ &(pool, area, _): &(usize, Area, u64)| {
            is_outdated(own) && !(standing(pool).areas.contains_key(&area) && is_recent(standing(pool).read, now))
        };
        let all = Tenants::new(areas().map(|(pool, area, _)| (pool, area)));
        let unread = Tenants::new(areas().filter(is_unread).map(|(pool, area, _)| (pool, area)));

        let mut verdicts = vec![Settlement::Settled; pools.len()];
        for own @ (pool, area, _) in areas() {
            match if is_unread(&own) { all.neighbour(pool, area) } else { unread.neighbour(pool, area) } {
                Some(other) => verdicts[pool] = Settlement::Open(pools[other].status.name.clone()),
                None if is_outdated(&own) && verdicts[pool] == Settlement::Settled => {
                    verdicts[pool] = Settlement::Lagging
                }
                None => {}
            }
        }
        let comparable = with_sketches(pools);
        // Marks may have been worked out from areas that these no longer share.
        let has_left = |pool: &usize| standing(*pool).areas.keys().any(|area| !has_area(&shared[*pool], area));
        let has_left: HashSet<_> = (0..pools.len()).filter(has_left).map(|pool| &pools[pool].status.name).collect();
        for (pool, verdict) in
            verdicts.iter_mut().enumerate().filter(|(_, verdict)| !matches!(verdict, Settlement::Open(_)))
        {
            let (Some(summary), own) = (&pools[pool].summary, standing(pool)) else { continue };
            let mut differing = disagreements(&summary.marks, &own.marks, &comparable);
            let is_outworn = |other: &&String| has_left.contains(other) || has_left.contains(&pools[pool].status.name);
            differing
                .extend(summary.marks.keys().filter(is_outworn).filter(|other| comparable.contains(other.as_str())));
            // A leaf that has restarted has lost all its marks.
            let is_grave = |other: &&&String| !summary.marks.contains_key(**other) || !is_recent(own.agreed, now);
            match differing.iter().find(is_grave) {
                Some(other) => *verdict = Settlement::Open((*other).clone()),
                None if !differing.is_empty() => *verdict = Settlement::Lagging,
                None => {}
            }
        }
        pools.iter_mut().zip(verdicts).for_each(|(pool, verdict)| pool.settlement = verdict);
    }
}
