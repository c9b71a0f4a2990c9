//! What a leaf says of itself.

use std::sync::Arc;
use std::time::Duration;

use crate::model::summary::{AdMetrics, Shard, Summary};
use crate::query::LeafInfo;

/// That of a summary which has been saved, without the names of its users. No leaf's has it.
pub const SAVED_VERSION: u64 = 0;

/// The whole state of one leaf, so that receiving it twice or late changes nothing.
#[derive(Clone, Debug)]
pub struct LeafReport {
    pub pool: String,
    pub shard: Shard,
    /// Names one run of the leaf.
    pub instance: u64,
    pub sequence: u64,
    pub leaf: Arc<LeafInfo>,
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
    pub reports: Vec<LeafReport>,
    /// Pools that should report, and have not.
    pub expected: Vec<String>,
    /// Each with its pool and its leaf's instance. They follow the reports.
    pub metrics: Vec<(String, u64, Arc<AdMetrics>)>,
    /// Of the table of pools that this is from.
    pub revision: u64,
}
