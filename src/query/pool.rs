//! What every answer says of the pools behind it.

use std::sync::Arc;
use std::time::Duration;

use strum::{IntoStaticStr, VariantArray};

use super::inquiry::LeftOut;
use super::{Failure, FigureValues, LeafInfo};
use crate::model::summary::{AdMetrics, Figure, MAX_LABEL_BYTES, PoolGaps, Queue, Relation, Summary};

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Default, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum PoolState {
    Live,
    Warming,
    Stale,
    #[default]
    Missing,
}

impl PoolState {
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub fn is_up(self) -> bool {
        self <= Self::Warming
    }
}

/// One of the leaves that speak for a pool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replica {
    pub host: String,
    pub version: String,
    pub instance: u64,
    pub shard: u32,
    pub state: PoolState,
    pub age: Duration,
    /// Its figures are the ones in the totals.
    pub counted: bool,
    pub machines: u64,
    pub cpus: u64,
}

impl Replica {
    /// A leaf that has yet to get its ads has no figure either.
    pub fn known_cpus(&self, pool: &PoolStatus) -> Option<u64> {
        let is_known = !pool.lacks.figures.hides(Figure::CPUS) && (self.cpus > 0 || self.state == PoolState::Live);
        is_known.then_some(self.cpus)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PoolStatus {
    pub name: String,
    pub state: PoolState,
    /// The age of its figures; None if it has never had any.
    pub age: Option<Duration>,
    pub error: Option<String>,
    pub leaf: Option<Arc<LeafInfo>>,
    /// Its machines are current, even if the pool is stale for the sake of another source.
    pub has_fresh_slots: bool,
    pub lacks: PoolGaps,
    /// Why it did not answer this question, or not to the end.
    pub unanswered: Option<Failure>,
    pub notes: Vec<String>,
    /// Signs that the question has a mistake in it.
    pub doubts: Vec<String>,
    /// As a supercollector knows them.
    pub leaves: Vec<Replica>,
    /// Most likely two pools have been given one name.
    pub leaves_disagree: bool,
}

impl PoolStatus {
    /// Of a pool of which nothing is known.
    pub fn missing(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }
}

/// How well it is known which of a pool's slots are in other pools too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Settlement {
    #[default]
    Settled,
    /// It was settled moments ago, and machines have come or gone since.
    Lagging,
    /// With the name of a pool that may have some of them.
    Open(String),
}

#[derive(Clone, Debug, Default)]
pub struct PoolView {
    pub status: PoolStatus,
    /// None if the pool is missing, or has yet to get any ads.
    pub summary: Option<Arc<Summary>>,
    /// Its jobs depend on those of other pools.
    pub shares_queues: bool,
    /// Schedds whose home another pool claims to be too, each with that pool.
    pub contested: Vec<(String, String)>,
    /// Schedds that flock here, and that another pool speaks for. In lower case, and sorted.
    pub visitors: Arc<[String]>,
    /// One for each shard.
    pub metrics: Vec<Arc<AdMetrics>>,
    pub settlement: Settlement,
    /// What has been taken out of its summary for one answer, and is to be taken out of its leaf's too.
    pub left_out: LeftOut,
}

impl PoolView {
    pub fn new(status: PoolStatus, summary: Option<Arc<Summary>>) -> Self {
        Self { status, summary, ..Self::default() }
    }

    pub fn measures(&self) -> FigureValues {
        self.summary.as_deref().map(FigureValues::of).unwrap_or_default()
    }

    /// Its copy of each schedd's queue.
    pub(super) fn queues(&self) -> &[Queue] {
        self.summary.as_deref().map_or(&[], |summary| &summary.queues.copies)
    }

    /// The pools to which some of its slots have this relation. One may come several times.
    pub fn linked_pools(&self, relation: Relation) -> impl Iterator<Item = &str> {
        self.summary.iter().flat_map(|summary| summary.overlaps.keys()).flat_map(move |links| links.pools(relation))
    }

    pub fn has_visitor(&self, schedd: &str) -> bool {
        self.visitors.binary_search_by(|visitor| visitor.as_str().cmp(schedd)).is_ok()
    }
}

/// A pool with its own totals.
#[derive(Clone, Debug)]
pub struct PoolEntry {
    pub status: PoolStatus,
    pub measures: FigureValues,
    pub rank: Option<f64>,
}

impl From<PoolView> for PoolEntry {
    fn from(pool: PoolView) -> Self {
        Self { measures: pool.measures(), status: pool.status, rank: None }
    }
}

/// A supercollector without pools has most likely just started, and does not know that there are none.
pub fn is_complete<'a>(pools: impl IntoIterator<Item = &'a PoolStatus>) -> bool {
    let mut pools = pools.into_iter().peekable();
    pools.peek().is_some() && pools.all(|pool| pool.state == PoolState::Live && pool.unanswered.is_none())
}

pub fn check_pool_name(name: &str) -> Result<String, String> {
    if name.trim() != name || name.is_empty() || name.len() > MAX_LABEL_BYTES || name.contains(char::is_control) {
        return Err(format!(
            "a pool's name is 1 to {MAX_LABEL_BYTES} bytes, without control characters or spaces at its ends"
        ));
    }
    Ok(name.to_owned())
}
