//! What is known of one run of one leaf, by whatever routes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{LeafReport, Refusal, Route, SAVED_VERSION, Timing, state};
use crate::model::changes::LogMark;
use crate::model::journal::{Mark, Resumption};
use crate::model::summary::{AdMetrics, Shard, Summary};
use crate::query::{LeafInfo, PoolState, PoolView, Replica, SourceState, SourceStatus};

pub struct Run {
    pub instance: u64,
    pub sequence: u64,
    /// Once the run has caught up, none of its sources is filling here.
    leaf: Arc<LeafInfo>,
    summary_version: u64,
    pub summary: Arc<Summary>,
    pub metrics: Arc<AdMetrics>,
    pub size: Size,
    pub first_heard: Instant,
    /// When its last report came, and how old that was by then.
    heard: (Instant, Duration),
    /// The open streams over which it can be reached.
    paths: Vec<Path>,
    /// It has matched the figures from before its start, so its warm-up is as good as over.
    caught_up: bool,
    /// A later leaf has taken over. It is kept only so that parents learn that it has gone.
    pub retired: bool,
    /// It is known only from before our own restart, so it is stale however young.
    pub recalled: bool,
    /// The table's revision when this last changed.
    pub revision: u64,
}

/// Kept beside a summary, since replicas are compared often.
#[derive(Clone, Copy)]
pub struct Size {
    pub machines: u64,
    pub cpus: u64,
}

impl Size {
    fn of(summary: &Summary) -> Self {
        let total = summary.total();
        Self { machines: total.machines, cpus: total.whole().cpus }
    }
}

struct Path {
    route: Route,
    via: Vec<u64>,
    /// Of the last report that came this way.
    sequence: u64,
}

impl Run {
    pub fn new(report: &LeafReport, now: Instant) -> Result<Self, Refusal> {
        let summary = report.summary.clone().ok_or(Refusal::NoSummary)?;
        Ok(Self {
            instance: report.instance,
            sequence: report.sequence,
            leaf: report.leaf.clone(),
            summary_version: report.summary_version,
            size: Size::of(&summary),
            summary,
            metrics: Arc::default(),
            first_heard: now,
            heard: (now, report.age),
            paths: Vec::new(),
            caught_up: false,
            retired: false,
            recalled: false,
            revision: 0,
        })
    }

    /// Only a higher sequence number is news of the leaf. Any report is news of its route.
    pub fn hear(&mut self, report: LeafReport, route: Route, now: Instant) -> Result<(), Refusal> {
        if report.sequence > self.sequence {
            if let Some(mut summary) = report.summary {
                // Jobs are counted again only if a pool's queues are no longer the very same.
                if summary.queues == self.summary.queues {
                    Arc::make_mut(&mut summary).queues = self.summary.queues.clone();
                }
                self.size = Size::of(&summary);
                (self.summary, self.summary_version) = (summary, report.summary_version);
            } else if report.summary_version != self.summary_version {
                return Err(Refusal::NoSummary);
            }
            self.heard = (now, report.age.min(self.silence(now)));
            (self.sequence, self.leaf) = (report.sequence, report.leaf);
        } else if let Some(summary) = report.summary.filter(|_| self.lacks_users() && report.sequence == self.sequence)
        {
            (self.summary, self.summary_version) = (summary, report.summary_version);
        }
        self.recalled &= !report.connected;
        if self.caught_up || !self.is_filling() {
            self.catch_up();
        }
        self.paths.retain(|path| path.route != route);
        self.paths.extend(report.connected.then_some(Path { route, via: report.via, sequence: report.sequence }));
        Ok(())
    }

    /// Its summary is one that a supercollector had saved, and those have no names of users.
    fn lacks_users(&self) -> bool {
        self.summary_version == SAVED_VERSION
    }

    /// None while it may have yet to find out.
    pub fn is_closed(&self) -> Option<bool> {
        let is_unsure = self.leaf.lacks_ads || self.leaf.sources.iter().any(SourceStatus::is_unfilled);
        (self.leaf.is_closed || !is_unsure).then_some(self.leaf.is_closed)
    }

    pub fn catch_up(&mut self) {
        self.caught_up = true;
        let is_filling = |source: &SourceStatus| source.state == SourceState::Filling;
        if self.leaf.sources.iter().any(is_filling) {
            let leaf = Arc::make_mut(&mut self.leaf);
            leaf.lacks_ads = true;
            for source in leaf.sources.iter_mut().filter(|source| is_filling(source)) {
                (source.state, source.error) = (SourceState::Fresh, None);
            }
        }
    }

    /// Returns whether that was one of its routes.
    pub fn close(&mut self, route: Route) -> bool {
        self.paths.extract_if(.., |path| path.route == route).count() > 0
    }

    /// The route that has brought the latest report, which passes over a relay that is frozen.
    fn best_path(&self) -> Option<&Path> {
        self.paths.iter().max_by_key(|path| (path.sequence, std::cmp::Reverse(path.via.len())))
    }

    pub fn has_route(&self, route: Route) -> bool {
        self.paths.iter().any(|path| path.route == route)
    }

    pub fn route(&self) -> Option<Route> {
        self.best_path().map(|path| path.route)
    }

    /// What a parent can see of it, apart from what changes with the sequence number.
    pub fn outline(&self) -> ([u64; 2], bool, Option<Vec<u64>>) {
        ([self.sequence, self.summary_version], self.is_filling(), self.best_path().map(|path| path.via.clone()))
    }

    /// The last report, as the supercollector `relay` passes it on.
    pub fn relayed(&self, pool: &str, shard: Shard, relay: u64, now: Instant) -> LeafReport {
        let path = self.best_path();
        LeafReport {
            pool: pool.to_owned(),
            shard,
            instance: self.instance,
            sequence: self.sequence,
            leaf: self.leaf.clone(),
            summary_version: self.summary_version,
            summary: Some(self.summary.clone()),
            age: self.silence(now),
            connected: path.is_some(),
            via: path.iter().flat_map(|path| path.via.iter().copied()).chain([relay]).collect(),
        }
    }

    pub fn silence(&self, now: Instant) -> Duration {
        now.saturating_duration_since(self.heard.0).saturating_add(self.heard.1)
    }

    /// The age of its figures.
    pub fn age(&self, now: Instant) -> Duration {
        state::age(&self.leaf.sources).saturating_add(self.silence(now))
    }

    pub fn mark(&self) -> Option<Mark> {
        self.leaf.mark
    }

    pub fn resumption(&self) -> Option<Resumption> {
        self.leaf.resumption
    }

    /// The instance of the first run whose state it goes on from.
    pub fn origin(&self) -> u64 {
        self.resumption().map_or(self.instance, |resumption| resumption.origin)
    }

    pub fn log_mark(&self) -> Option<LogMark> {
        self.leaf.log_mark
    }

    pub fn last_job_batch(&self) -> Option<u64> {
        self.leaf.last_job_batch
    }

    pub fn is_filling(&self) -> bool {
        !self.caught_up && self.leaf.sources.iter().any(SourceStatus::is_unfilled)
    }

    pub fn is_reporting(&self, timing: Timing, now: Instant) -> bool {
        !self.paths.is_empty() && self.silence(now) < timing.stale_after
    }

    pub fn state(&self, timing: Timing, now: Instant) -> PoolState {
        self.state_after(self.silence(now), timing)
    }

    pub fn state_after(&self, silence: Duration, timing: Timing) -> PoolState {
        let least = if self.recalled || self.lacks_users() { PoolState::Stale } else { PoolState::Live };
        state::pool_state(&self.leaf.sources, silence, timing).max(least)
    }

    /// The pool as this run has it, with the figures of `counted`.
    pub fn view(&self, pool: &str, counted: &Self, timing: Timing, now: Instant) -> PoolView {
        let mut view = state::view(pool, (*self.leaf).clone(), counted.summary.clone(), self.silence(now), timing);
        view.metrics.extend((counted.metrics.version > 0).then(|| counted.metrics.clone()));
        let status = &mut view.status;
        status.state = self.state(timing, now);
        status.age = status.age.map(|_| counted.age(now));
        status.error = self.cause_of_silence(timing, now).map(String::from).or(status.error.take());
        if counted.lacks_users() && counted.summary.usage_rows().next().is_some() {
            status
                .notes
                .push("the users are unknown until the leaf has reported, since their names are not saved".into());
        }
        status.has_fresh_slots &= !self.recalled && counted.instance == self.instance;
        view
    }

    /// Why there is no news of it.
    fn cause_of_silence(&self, timing: Timing, now: Instant) -> Option<&'static str> {
        Some(match self.best_path() {
            _ if self.recalled => "its leaf has not reported since this supercollector started",
            _ if self.silence(now) < timing.stale_after => return None,
            None => "its leaf has disconnected",
            Some(path) if path.via.is_empty() => "its leaf has gone silent",
            Some(_) => "its leaf, or a supercollector on the way, has gone silent",
        })
    }

    pub fn covers(&self, earlier: &Self) -> bool {
        let knows_jobs = self.summary.jobs.is_some() || earlier.summary.jobs.is_none();
        self.size.cpus >= earlier.size.cpus
            && self.size.cpus > 0
            && knows_jobs
            && self.summary.schedulers >= earlier.summary.schedulers
    }

    pub fn replica(&self, shard: u32, counted: bool, timing: Timing, now: Instant) -> Replica {
        Replica {
            host: self.leaf.host.clone(),
            version: self.leaf.version.clone(),
            instance: self.instance,
            shard,
            state: self.state(timing, now),
            age: self.age(now),
            counted,
            machines: self.size.machines,
            cpus: self.size.cpus,
        }
    }
}
