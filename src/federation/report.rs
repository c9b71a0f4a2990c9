//! What a leaf says of itself.

use std::sync::Arc;
use std::time::Duration;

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
    /// Drawn at random when the leaf starts.
    pub instance: u64,
    pub sequence: u64,
    pub condition: Condition,
    pub summary_version: u64,
    /// None in a heartbeat.
    pub summary: Option<Arc<Summary>>,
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
            name: pool.to_owned(),
            state: self.state(),
            age: known.then(|| self.age()),
            unanswered: None,
            notes: Vec::new(),
            error: self.leaf.error(),
            leaf: Some(self.leaf.clone()),
            lacks: summary.jobs.is_none().then(|| "jobs".to_owned()).into_iter().collect(),
        };
        PoolView { status, summary: known.then_some(summary) }
    }
}
