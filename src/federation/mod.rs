//! The table of pools. It is handed the time, and knows nothing of sockets or prost.

mod pool;
mod report;
mod shards;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

pub use self::report::{Condition, Report, Trouble};
use self::shards::Shards;
use crate::query::PoolView;

pub const MAX_POOLS: usize = 10_000;

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub stale_after: Duration,
    pub drop_after: Duration,
}

impl Timing {
    /// Two heartbeats in a row may be late before a pool turns stale.
    pub fn heartbeat(self) -> Duration {
        self.stale_after / 3
    }
}

/// One stream from a child.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Route(u64);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("a heartbeat names a summary that is not held here")]
    NoSummary,
    #[error("the supercollector is at its limit of {MAX_POOLS} pools")]
    TooManyPools,
    #[error("the pool is at its limit of {0} leaves")]
    TooManyLeaves(usize),
    #[error(
        "the pool has {ours} shards here, not {theirs}; give all its shards the same N, and stop the old ones first"
    )]
    ShardCount { theirs: u32, ours: u32 },
    #[error("this is a shard of another pool; check --upstream and --shard-peers")]
    OtherPool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Forgetting {
    Forgotten { expected: bool },
    Unknown,
    StillReporting,
}

pub struct PoolTable {
    timing: Timing,
    pools: BTreeMap<String, Shards>,
    expected: BTreeSet<String>,
    /// The pools that each open route has spoken for.
    routes: BTreeMap<u64, BTreeSet<String>>,
    routes_opened: u64,
    /// In a shard's table of its peers, their number. No other pool or number is let in.
    fixed_shards: Option<u32>,
}

impl PoolTable {
    pub fn new(timing: Timing, expected: impl IntoIterator<Item = String>) -> Self {
        let expected: BTreeSet<_> = expected.into_iter().collect();
        let pools = expected.iter().map(|name| (name.clone(), Shards::new(1))).collect();
        Self { timing, pools, expected, routes: BTreeMap::new(), routes_opened: 0, fixed_shards: None }
    }

    pub fn of_peers(timing: Timing, pool: &str, count: u32) -> Self {
        Self {
            pools: [(pool.to_owned(), Shards::new(count))].into(),
            fixed_shards: Some(count),
            ..Self::new(timing, [])
        }
    }

    pub fn timing(&self) -> Timing {
        self.timing
    }

    pub fn open(&mut self) -> Route {
        self.routes_opened += 1;
        Route(self.routes_opened)
    }

    pub fn close(&mut self, route: Route) {
        for name in self.routes.remove(&route.0).unwrap_or_default() {
            self.pools.entry(name).and_modify(|pool| pool.close(route));
        }
    }

    pub fn receive(&mut self, report: Report, route: Route, now: Instant) -> Result<(), Refusal> {
        if let Some(ours) = self.fixed_shards {
            self.pools.get(&report.pool).ok_or(Refusal::OtherPool)?;
            if report.shard.count != ours {
                return Err(Refusal::ShardCount { theirs: report.shard.count, ours });
            }
        }
        if !self.pools.contains_key(&report.pool) {
            report.summary.as_ref().ok_or(Refusal::NoSummary)?;
            if self.pools.len() >= MAX_POOLS {
                return Err(Refusal::TooManyPools);
            }
        }
        self.routes.entry(route.0).or_default().insert(report.pool.clone());
        self.pools.entry(report.pool.clone()).or_insert_with(|| Shards::new(report.shard.count)).receive(
            report,
            route,
            self.timing,
            now,
        )
    }

    pub fn forget(&mut self, name: &str, now: Instant) -> Forgetting {
        match self.pools.get(name) {
            None => Forgetting::Unknown,
            Some(pool) if pool.is_reporting(self.timing, now) => Forgetting::StillReporting,
            Some(_) => {
                self.pools.remove(name);
                Forgetting::Forgotten { expected: self.expected.contains(name) }
            }
        }
    }

    /// Where to send a question about a pool's ads: one route for each shard.
    pub fn routes(&self, pool: &str, now: Instant) -> Vec<Option<Route>> {
        self.pools.get(pool).map_or(vec![None], |shards| shards.routes(self.timing, now))
    }

    /// Sorted by name.
    pub fn views(&self, now: Instant) -> Vec<PoolView> {
        self.pools.iter().map(|(name, pool)| pool.view(name, self.timing, now)).collect()
    }
}
