//! What a leaf says of itself.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::query::{LeafInfo, PoolState, PoolStatus, PoolView};
use crate::summary::{Jobs, Shard, Summary};

/// A source that is failing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trouble {
    pub lasted: Duration,
    pub since_good: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Condition {
    /// The leaf has yet to hear from all of its pool.
    pub warming: bool,
    pub trouble: Option<Trouble>,
    pub leaf: Arc<LeafInfo>,
}

/// The whole state of one leaf, so that receiving it twice or late changes nothing.
#[derive(Clone, Debug)]
pub struct Report {
    pub pool: String,
    pub shard: Shard,
    /// See [`new_instance`].
    pub instance: u64,
    pub sequence: u64,
    pub condition: Condition,
    pub summary_version: u64,
    /// None in a heartbeat.
    pub summary: Option<Arc<Summary>>,
    /// How long ago the leaf said all this.
    pub age: Duration,
    /// Whether the sender can pass a question on to the leaf.
    pub connected: bool,
    /// The supercollectors that have passed it on, the lowest first.
    pub via: Vec<u64>,
}

/// What a child has to tell a parent.
#[derive(Default)]
pub struct News {
    pub reports: Vec<Report>,
    /// Pools that should report, and have not.
    pub expected: Vec<String>,
    /// Of the table of pools that this is from.
    pub revision: u64,
}

/// Names one run of a leaf. Among replicas the lowest counts, so it starts with the time: one that
/// restarts does not take over again. A wrong clock only changes which of them is preferred.
pub fn new_instance() -> u64 {
    let seconds = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
    ((seconds * 100.0) as u64) << 24 | fastrand::u64(..1 << 24)
}

impl Condition {
    /// The state of a pool whose leaf has just said this.
    pub fn state(&self) -> PoolState {
        match self {
            Self { trouble: Some(_), .. } => PoolState::Stale,
            Self { warming: true, .. } => PoolState::Warming,
            _ => PoolState::Live,
        }
    }

    /// The age of the figures when the leaf has just said this.
    pub fn age(&self) -> Duration {
        self.trouble.map_or(Duration::ZERO, |trouble| trouble.since_good)
    }

    /// The pool as it stands when its leaf has just said this.
    pub fn view(&self, pool: &str, summary: Arc<Summary>) -> PoolView {
        // A leaf that has yet to get its first ad does not know that the pool is empty.
        let known = !(self.warming && summary.groups.is_empty() && summary.jobs == Some(Jobs::default()));
        let status = PoolStatus {
            state: self.state(),
            age: known.then(|| self.age()),
            error: self.leaf.error(),
            leaf: Some(self.leaf.clone()),
            lacks: summary.lacks(),
            ..PoolStatus::missing(pool)
        };
        PoolView { status, summary: known.then_some(summary) }
    }
}
