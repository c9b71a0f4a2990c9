//! What is known of one run of one leaf, by whatever routes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Condition, Refusal, Report, Route, Timing};
use crate::query::{PoolState, Replica};
use crate::summary::{Shard, Summary};

pub struct Leaf {
    pub instance: u64,
    pub sequence: u64,
    pub condition: Condition,
    summary_version: u64,
    pub summary: Arc<Summary>,
    pub cpus: u64,
    pub machines: u64,
    pub first_heard: Instant,
    /// When its last report came, and how old that was by then.
    heard: (Instant, Duration),
    /// The open streams over which it can be reached.
    paths: Vec<Path>,
    /// It has matched the figures from before its start, so its warm-up is as good as over.
    pub caught_up: bool,
    /// A later leaf has taken over. It is kept only so that parents learn that it has gone.
    pub retired: bool,
    /// It is known only from before our own restart, so it is stale however young.
    pub recalled: bool,
    /// The table's revision when this last changed.
    pub revision: u64,
}

struct Path {
    route: Route,
    via: Vec<u64>,
    /// Of the last report that came this way.
    sequence: u64,
}

impl Leaf {
    pub fn new(report: &Report, now: Instant) -> Result<Self, Refusal> {
        let summary = report.summary.clone().ok_or(Refusal::NoSummary)?;
        let total = summary.total();
        Ok(Self {
            instance: report.instance,
            sequence: report.sequence,
            condition: report.condition.clone(),
            summary_version: report.summary_version,
            summary,
            cpus: total.whole().cpus,
            machines: total.machines,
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
    pub fn hear(&mut self, report: Report, route: Route, now: Instant) -> Result<(), Refusal> {
        if report.sequence > self.sequence {
            if let Some(summary) = report.summary {
                let total = summary.total();
                (self.cpus, self.machines) = (total.whole().cpus, total.machines);
                (self.summary, self.summary_version) = (summary, report.summary_version);
            } else if report.summary_version != self.summary_version {
                return Err(Refusal::NoSummary);
            }
            self.heard = (now, report.age.min(self.silence(now)));
            (self.sequence, self.condition) = (report.sequence, report.condition);
        }
        self.recalled &= !report.connected;
        self.caught_up |= !self.condition.warming;
        self.paths.retain(|path| path.route != route);
        self.paths.extend(report.connected.then_some(Path { route, via: report.via, sequence: report.sequence }));
        Ok(())
    }

    /// Returns whether that was one of its routes.
    pub fn close(&mut self, route: Route) -> bool {
        self.paths.extract_if(.., |path| path.route == route).count() > 0
    }

    /// The route that has brought the latest report, which passes over a relay that is frozen.
    fn best_path(&self) -> Option<&Path> {
        self.paths.iter().max_by_key(|path| (path.sequence, std::cmp::Reverse(path.via.len())))
    }

    pub fn route(&self) -> Option<Route> {
        self.best_path().map(|path| path.route)
    }

    /// What a parent can see of it, apart from what changes with the sequence number.
    pub fn outline(&self) -> (u64, bool, Option<Vec<u64>>) {
        (self.sequence, self.is_filling(), self.best_path().map(|path| path.via.clone()))
    }

    /// The last report, as the supercollector `relay` passes it on.
    pub fn relayed(&self, pool: &str, shard: Shard, relay: u64, now: Instant) -> Report {
        let path = self.best_path();
        Report {
            pool: pool.to_owned(),
            shard,
            instance: self.instance,
            sequence: self.sequence,
            condition: Condition { warming: self.is_filling(), ..self.condition.clone() },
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
        self.condition.age().saturating_add(self.silence(now))
    }

    pub fn is_filling(&self) -> bool {
        self.condition.warming && !self.caught_up
    }

    pub fn is_reporting(&self, timing: Timing, now: Instant) -> bool {
        !self.paths.is_empty() && self.silence(now) < timing.stale_after
    }

    pub fn state(&self, timing: Timing, now: Instant) -> PoolState {
        self.state_after(self.silence(now), timing)
    }

    pub fn state_after(&self, silence: Duration, timing: Timing) -> PoolState {
        let failing_for = self.condition.trouble.map(|trouble| trouble.lasted.saturating_add(silence));
        match silence.checked_sub(timing.stale_after).max(failing_for) {
            Some(stale_for) if stale_for >= timing.drop_after => PoolState::Missing,
            Some(_) => PoolState::Stale,
            None if self.recalled => PoolState::Stale,
            None if self.is_filling() => PoolState::Warming,
            None => PoolState::Live,
        }
    }

    /// Why there is no news of it.
    pub fn cause_of_silence(&self, timing: Timing, now: Instant) -> Option<&'static str> {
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
        self.cpus >= earlier.cpus
            && self.cpus > 0
            && knows_jobs
            && self.summary.schedulers >= earlier.summary.schedulers
    }

    pub fn replica(&self, shard: u32, counted: bool, timing: Timing, now: Instant) -> Replica {
        Replica {
            host: self.condition.leaf.host.clone(),
            version: self.condition.leaf.version.clone(),
            instance: self.instance,
            shard,
            state: self.state(timing, now),
            age: self.age(now),
            counted,
            machines: self.machines,
            cpus: self.cpus,
        }
    }
}
