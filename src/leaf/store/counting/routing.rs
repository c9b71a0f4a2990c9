//! A job router makes a copy of each job, and the original then mirrors it. A Scheduler ad counts both, while Submitter ads
//! leave out the originals.

use crate::model::summary::{Counts, Jobs};

/// What a schedd's other ads account for.
pub struct Accounted {
    /// By Submitter ads, and in other pools.
    pub vanilla: Jobs,
    pub grid: Jobs,
}

pub struct Routed {
    /// The queue without the originals whose copies are in it too.
    pub whole: Jobs,
    /// Those of its jobs that stand for a job in another queue.
    pub elsewhere: Jobs,
}

/// A CE has no slots, so the copies of its jobs are grid jobs, or in another schedd.
pub fn without_originals(whole: Jobs, Accounted { vanilla, grid }: Accounted, has_slots: bool) -> Routed {
    let (mut originals, mut copies) = (Jobs { unmaterialized: 0, ..whole }, grid);
    originals -= vanilla;
    originals -= grid;
    if has_slots {
        copies += vanilla;
    }
    let doubled = originals.zip(copies, u64::min);
    let (mut whole, mut elsewhere) = (whole, originals);
    whole -= doubled;
    elsewhere -= doubled;
    elsewhere += grid.zip(doubled, u64::min);
    Routed { whole, elsewhere }
}
