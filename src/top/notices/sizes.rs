//! Notices that a pool has lost many machines.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Subject;
use super::sighting::MACHINES_DROPPED;
use crate::base::units::{count, things};
use crate::model::summary::Figure;
use crate::query::{PoolState, PoolView};

const MEMORY: Duration = Duration::from_hours(1);
/// After this long, a smaller pool is taken to be meant.
const MEMORY_OF_A_DROP: Duration = Duration::from_hours(24);

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Peak {
    machines: u64,
    age: Duration,
}

/// The most machines that each pool has lately had.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Sizes(BTreeMap<String, Peak>);

/// Unavailable ones count, since they have notices of their own.
fn machines_of(pool: &PoolView) -> Option<u64> {
    let measures = (pool.status.state == PoolState::Live).then(|| pool.measures())?;
    Some(measures.get(Figure::Machines)?.saturating_add(measures.get(Figure::MachinesUnavailable).unwrap_or_default()))
}

impl Sizes {
    pub fn drops(&mut self, pools: &[PoolView], passed: Duration) -> Vec<(Subject, String)> {
        let (mut before, mut drops) = (std::mem::take(&mut self.0), Vec::new());
        for pool in pools {
            let (name, mut peak) = (&pool.status.name, before.remove(&pool.status.name).unwrap_or_default());
            if let Some(machines) = machines_of(pool) {
                peak.age += passed;
                let has_dropped = machines < peak.machines - peak.machines / 10;
                if machines >= peak.machines || peak.age > if has_dropped { MEMORY_OF_A_DROP } else { MEMORY } {
                    peak = Peak { machines, age: Duration::ZERO };
                } else if has_dropped {
                    let detail = format!("it has {}, and had {}", things(machines, "machine"), count(peak.machines));
                    drops.push((Subject::new(MACHINES_DROPPED, Some(name), None), detail));
                }
            }
            self.0.insert(name.clone(), peak);
        }
        drops
    }
}
