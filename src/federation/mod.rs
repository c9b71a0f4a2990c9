//! The table of pools. It is handed the time, and knows nothing of sockets or prost.

#[expect(clippy::disallowed_methods)]
pub mod children;
mod link;
mod overlaps;
mod pool;
mod replicas;
mod report;
mod run;
#[cfg(test)]
mod simulation;
pub mod state;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use foldhash::fast::RandomState;
use indexmap::IndexMap;

pub use self::link::{Inflow, Outflow};
pub use self::overlaps::{Checksums, Findings, MAX_ROSTER_KEYS, Rosters, Vouching};
use self::pool::{Pool, Soundness};
use self::replicas::{MAX_LEAVES, Moment};
pub use self::report::{LeafReport, News, SAVED_VERSION};
use crate::model::changes::ChangeSource;
use crate::model::journal::JournalSource;
use crate::model::summary::AdMetrics;
use crate::query::PoolView;

pub const DEFAULT_MAX_POOLS: usize = 10_000;
/// How many supercollectors a report may have passed.
pub const MAX_RELAYS: usize = 16;

/// A run of a leaf that can be asked for its finished jobs.
pub struct JobSource {
    pub pool: String,
    pub instance: u64,
    pub last_batch: u64,
    pub is_live: bool,
    /// An older leaf of the pool reads the same jobs.
    pub is_replica: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub stale_after: Duration,
    pub drop_after: Duration,
}

impl Timing {
    /// How a leaf judges its own pool, which is never missing to it.
    pub const PATIENT: Self = Self { stale_after: Duration::MAX, drop_after: Duration::MAX };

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
    #[error("the supercollector is at its limit of {0} pools (--max-pools)")]
    TooManyPools(usize),
    #[error("the pool is at its limit of {MAX_LEAVES} leaves")]
    TooManyLeaves,
    #[error("the report has been here before, so --upstream makes a loop")]
    Loop,
    #[error("the report is over the limit of {MAX_RELAYS} relays; look for a loop in --upstream")]
    TooManyRelays,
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

/// Where to send a question: to one run of a leaf, by one of our streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub route: Route,
    pub instance: u64,
}

pub struct PoolTable {
    /// Drawn at random. It marks what this table has passed on.
    identity: u64,
    timing: Timing,
    max_pools: usize,
    /// In the order of their names.
    pools: IndexMap<String, Pool, RandomState>,
    expected: BTreeSet<String>,
    /// The pools that not every account may read. One that is forgotten stays here, as its hours stay in the history.
    closed: BTreeSet<String>,
    /// The pools that each open route has spoken for.
    routes: BTreeMap<u64, BTreeSet<String>>,
    routes_opened: u64,
    /// Grows with every change.
    revision: u64,
    /// When a summary last came.
    summary_revision: u64,
    /// What was last found to hold of every pool. It spares a look at each.
    soundness: Cell<Option<Soundness>>,
    /// In a shard's table of its peers, their number. No other pool or number is let in.
    fixed_shards: Option<u32>,
    /// Of the slots that several pools have.
    pub findings: Findings,
}

impl PoolTable {
    pub fn new(timing: Timing, max_pools: usize, expected: impl IntoIterator<Item = String>) -> Self {
        let expected: BTreeSet<_> = expected.into_iter().collect();
        Self {
            identity: fastrand::u64(..),
            timing,
            max_pools,
            pools: expected.iter().map(|name| (name.clone(), Pool::new(1, 1))).collect(),
            expected,
            closed: BTreeSet::new(),
            routes: BTreeMap::new(),
            routes_opened: 0,
            revision: 1,
            summary_revision: 1,
            soundness: Cell::new(None),
            fixed_shards: None,
            findings: Findings::default(),
        }
    }

    pub fn of_peers(timing: Timing, pool: &str, count: u32) -> Self {
        let pools = IndexMap::from_iter([(pool.to_owned(), Pool::new(count, 1))]);
        Self { pools, fixed_shards: Some(count), ..Self::new(timing, 1, []) }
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
            self.withdraw(&name, route, |_| true);
        }
    }

    fn withdraw(&mut self, pool: &str, route: Route, is_meant: impl Fn(u64) -> bool) {
        self.revision += 1;
        let Some(pool) = self.pools.get_mut(pool) else { return };
        for run in pool.runs_mut() {
            if is_meant(run.instance) && run.close(route) {
                run.revision = self.revision;
            }
        }
        pool.doubt_soundness();
        self.soundness.set(None);
    }

    pub fn receive(&mut self, report: LeafReport, route: Route, now: Instant) -> Result<(), Refusal> {
        let has_looped = report.via.contains(&self.identity);
        if has_looped || report.via.len() > MAX_RELAYS {
            self.withdraw(&report.pool, route, |instance| instance == report.instance);
            return Err(if has_looped { Refusal::Loop } else { Refusal::TooManyRelays });
        }
        if let Some(ours) = self.fixed_shards.filter(|&ours| ours != report.shard.count) {
            return Err(Refusal::ShardCount { theirs: report.shard.count, ours });
        }
        self.revision += 1;
        if report.summary.is_some() {
            self.summary_revision = self.revision;
        }
        let (moment, name) = (Moment { timing: self.timing, now, revision: self.revision }, report.pool.clone());
        let pool = match self.pools.get_mut(&name) {
            Some(pool) => pool,
            None if report.summary.is_none() => return Err(Refusal::NoSummary),
            None => self.entry(&name)?,
        };
        let is_known_route = pool.runs().any(|(_, run)| run.has_route(route));
        let (outcome, is_closed, own) = (pool.receive(report, route, moment), pool.is_closed(), pool.soundness);
        self.soundness.update(|of_all| Some(of_all?.and(own?)));
        outcome?;
        match is_closed {
            Some(true) => self.mark_as_closed(&name),
            Some(false) => self.mark_as_open(&name),
            None => {}
        }
        if !is_known_route {
            self.routes.entry(route.0).or_default().insert(name);
        }
        Ok(())
    }

    pub fn closed_pools(&self) -> &BTreeSet<String> {
        &self.closed
    }

    pub fn mark_as_closed(&mut self, pool: &str) {
        self.closed.insert(pool.to_owned());
    }

    fn mark_as_open(&mut self, pool: &str) {
        self.closed.remove(pool);
    }

    /// For a pool whose past is now under another name.
    pub fn rename(&mut self, old: &str, new: &str, now: Instant) {
        self.forget(old, now);
        if self.closed.remove(old) {
            self.mark_as_closed(new);
        }
    }

    /// Those of a leaf that is not known are passed over. Its report was refused, and the child then sends both again.
    pub fn receive_metrics(&mut self, pool: &str, instance: u64, metrics: AdMetrics) {
        let mut runs = self.pools.get_mut(pool).into_iter().flat_map(Pool::runs_mut);
        if let Some(run) = runs.find(|run| run.instance == instance && run.metrics.version < metrics.version) {
            self.revision += 1;
            (run.metrics, run.revision) = (metrics.into(), self.revision);
        }
    }

    /// Lists a pool that a child expects, so that its absence shows here too.
    pub fn expect(&mut self, pool: &str) -> Result<(), Refusal> {
        self.revision += 1;
        self.entry(pool).map(drop)
    }

    fn entry(&mut self, pool: &str) -> Result<&mut Pool, Refusal> {
        if self.pools.len() >= self.max_pools && !self.pools.contains_key(pool) {
            return Err(if self.fixed_shards.is_some() {
                Refusal::OtherPool
            } else {
                Refusal::TooManyPools(self.max_pools)
            });
        }
        self.soundness.set(None);
        let known = self.pools.get_index_of(pool);
        let place = known.unwrap_or_else(|| self.pools.insert_sorted(pool.to_owned(), Pool::new(1, self.revision)).0);
        Ok(&mut self.pools[place])
    }

    pub fn is_reporting(&self, name: &str, now: Instant) -> bool {
        self.pools.get(name).is_some_and(|pool| pool.is_reporting(self.timing, now))
    }

    pub fn forget(&mut self, name: &str, now: Instant) -> Forgetting {
        match self.pools.get(name) {
            None => Forgetting::Unknown,
            Some(pool) if pool.is_reporting(self.timing, now) => Forgetting::StillReporting,
            Some(_) => {
                self.pools.shift_remove(name);
                self.routes.values_mut().for_each(|pools| _ = pools.remove(name));
                Forgetting::Forgotten { expected: self.expected.contains(name) }
            }
        }
    }

    /// Where to send a question about a pool's ads: one target for each shard.
    pub fn targets(&self, pool: &str, now: Instant) -> Vec<Option<Target>> {
        self.pools.get(pool).map_or(vec![None], |pool| pool.targets(self.timing, now))
    }

    /// The way to the leaf that a parent has chosen.
    pub fn target(&self, pool: &str, instance: u64) -> Option<Target> {
        let (_, run) = self.pools.get(pool)?.runs().find(|(_, run)| run.instance == instance)?;
        Some(Target { route: run.route()?, instance })
    }

    /// The leaves whose journals can be read now.
    pub fn journal_sources(&self, now: Instant) -> Vec<JournalSource> {
        self.pools.iter().flat_map(|(name, pool)| pool.journal_sources(name, self.timing, now)).collect()
    }

    /// The marks of each leaf that can be given others now, with its pool and its instance.
    pub fn marks_held(&self, now: Instant) -> Vec<(String, u64, Checksums)> {
        let runs = self.pools.iter().flat_map(|(name, pool)| pool.runs().map(move |(_, run)| (name, run)));
        let able = runs.filter(|(_, run)| run.is_reporting(self.timing, now) && run.summary.sketch.is_some());
        able.map(|(name, run)| (name.clone(), run.instance, run.summary.marks.clone())).collect()
    }

    /// The leaves whose finished jobs can be read now.
    pub fn job_sources(&self, now: Instant) -> Vec<JobSource> {
        self.pools.iter().flat_map(|(name, pool)| pool.job_sources(name, self.timing, now)).collect()
    }

    /// The leaves whose changes can be read now.
    pub fn change_sources(&self, now: Instant) -> Vec<ChangeSource> {
        self.pools.iter().flat_map(|(name, pool)| pool.change_sources(name, self.timing, now)).collect()
    }

    /// What has changed since `revision`, to pass on to a parent. Nothing is merged or made fresher.
    pub fn news(&self, revision: u64, now: Instant) -> News {
        let mut news = News { revision: self.revision, ..News::default() };
        for (name, pool) in &self.pools {
            for (shard, run) in pool.runs().filter(|(_, run)| run.revision > revision) {
                news.reports.push(run.relayed(name, shard, self.identity, now));
                news.metrics.push((name.clone(), run.instance, run.metrics.clone()));
            }
            news.expected.extend((pool.revision > revision && pool.runs().next().is_none()).then(|| name.clone()));
        }
        news
    }

    /// The present revision, and all that is needed to recall the pools that have changed since `revision`.
    pub fn last_reports(&self, revision: u64, now: Instant) -> (u64, Vec<(String, Vec<LeafReport>)>) {
        let changed = self.pools.iter().filter(|(_, pool)| pool.runs().any(|(_, run)| run.revision > revision));
        let reports = changed.map(|(name, pool)| {
            let current = pool.runs().filter(|(_, run)| !run.retired);
            (name.clone(), current.map(|(shard, run)| run.relayed(name, shard, self.identity, now)).collect())
        });
        (self.revision, reports.collect())
    }

    /// Takes a pool back from before a restart, unless it has reported since. `downtime` is None if the clock cannot say.
    pub fn recall(&mut self, pool: &str, reports: Vec<LeafReport>, downtime: Option<Duration>, now: Instant) {
        if self.pools.get(pool).is_some_and(|known| known.runs().next().is_some()) {
            return;
        }
        let route = self.open();
        for report in reports {
            let age = report.age.saturating_add(downtime.unwrap_or(self.timing.stale_after));
            // Only a lower --max-pools refuses it, and then the pool has no place here.
            let _ = self.receive(LeafReport { age, connected: false, via: Vec::new(), ..report }, route, now);
        }
        self.close(route);
        self.pools.get_mut(pool).into_iter().flat_map(Pool::runs_mut).for_each(|run| run.recalled = true);
    }

    pub fn lists(&self, pool: &str) -> bool {
        self.pools.contains_key(pool)
    }

    pub fn pool_count(&self) -> usize {
        self.pools.len()
    }

    /// For those who watch the pools' states. It leaves out the pools that have been live, with machines, ever since
    /// `revision`, and gives the present one. Each view is as if its pool were the only one.
    pub fn notable_views(&self, revision: u64, now: Instant) -> (u64, Vec<PoolView>) {
        if self.are_all_sound_since(revision, now) {
            return (self.revision, Vec::new());
        }
        let notable = self.pools.iter().filter(|(_, pool)| !pool.has_been_sound_since(revision, now));
        (self.revision, notable.map(|(name, pool)| pool.view(name, self.timing, now)).collect())
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn summary_revision(&self) -> u64 {
        self.summary_revision
    }

    /// Whether any leaf has waiting jobs that another pool might start.
    pub fn has_jobs_to_judge(&self) -> bool {
        self.pools.values().flat_map(Pool::runs).any(|(_, run)| run.summary.waiting.digest != 0)
    }

    /// Whether nothing but heartbeats has come, and all of those in time.
    pub fn has_rested_since(&self, revision: u64, now: Instant) -> bool {
        self.summary_revision <= revision && self.are_all_sound_since(revision, now)
    }

    fn are_all_sound_since(&self, revision: u64, now: Instant) -> bool {
        let is_known = || self.soundness.get().is_some_and(|own| own.covers(revision, now));
        if !is_known() {
            let mut each = self.pools.values().map(|pool| pool.soundness);
            let Some(first) = each.next() else { return true };
            self.soundness.set(first.and_then(|first| each.try_fold(first, |all, own| Some(all.and(own?)))));
        }
        is_known()
    }

    /// Sorted by name. Each pool's jobs are as its leaf has counted them.
    pub fn views(&self, now: Instant) -> Vec<PoolView> {
        let mut views: Vec<_> = self.pools.iter().map(|(name, pool)| pool.view(name, self.timing, now)).collect();
        self.findings.judge(&mut views, now);
        views
    }
}
