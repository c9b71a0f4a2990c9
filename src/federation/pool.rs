//! One pool and the leaves that have spoken for it: usually one, and two around a restart.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Condition, Refusal, Report, Route, Timing};
use crate::query::{PoolState, PoolStatus, PoolView};
use crate::summary::Summary;

const MAX_LEAVES: usize = 8;

#[derive(Default)]
pub struct Pool {
    /// In order of first arrival, which keeps the choice between equals steady.
    leaves: Vec<Leaf>,
}

struct Leaf {
    instance: u64,
    sequence: u64,
    first_heard: Instant,
    last_heard: Instant,
    /// The open streams that carry its reports.
    routes: Vec<Route>,
    condition: Condition,
    summary_version: u64,
    summary: Arc<Summary>,
    /// It has matched the figures from before its start, so its warm-up is as good as over.
    caught_up: bool,
}

impl Leaf {
    fn silence(&self, now: Instant) -> Duration {
        now.saturating_duration_since(self.last_heard)
    }

    fn is_filling(&self) -> bool {
        self.condition.warming && !self.caught_up
    }

    fn is_reporting(&self, timing: Timing, now: Instant) -> bool {
        !self.routes.is_empty() && self.silence(now) < timing.stale_after
    }

    fn state(&self, timing: Timing, now: Instant) -> PoolState {
        let silent_for = self.silence(now).checked_sub(timing.stale_after);
        let failing_for = self.condition.trouble.map(|trouble| trouble.lasted.saturating_add(self.silence(now)));
        match silent_for.max(failing_for) {
            Some(stale_for) if stale_for >= timing.drop_after => PoolState::Missing,
            Some(_) => PoolState::Stale,
            None if self.is_filling() => PoolState::Warming,
            None => PoolState::Live,
        }
    }

    fn cpus(&self) -> u64 {
        self.summary.total().whole().cpus
    }

    fn covers(&self, earlier: &Self) -> bool {
        let knows_jobs = self.summary.jobs.is_some() || earlier.summary.jobs.is_none();
        self.cpus() >= earlier.cpus() && self.cpus() > 0 && knows_jobs
    }
}

impl Pool {
    pub fn receive(&mut self, report: Report, route: Route, timing: Timing, now: Instant) -> Result<(), Refusal> {
        let Report { instance, sequence, condition, summary_version, summary, .. } = report;
        let known = self.leaves.iter().position(|leaf| leaf.instance == instance);
        let index = match known {
            Some(index) => index,
            None => {
                let summary = summary.clone().ok_or(Refusal::NoSummary)?;
                self.make_room(timing, now)?;
                self.leaves.push(Leaf {
                    instance,
                    sequence,
                    first_heard: now,
                    last_heard: now,
                    routes: Vec::new(),
                    condition: condition.clone(),
                    summary_version,
                    summary,
                    caught_up: false,
                });
                self.leaves.len() - 1
            }
        };
        let leaf = &mut self.leaves[index];
        if !leaf.routes.contains(&route) {
            leaf.routes.push(route);
        }
        if sequence > leaf.sequence {
            match summary {
                Some(summary) => (leaf.summary, leaf.summary_version) = (summary, summary_version),
                None if summary_version == leaf.summary_version => {}
                None => return Err(Refusal::NoSummary),
            }
            (leaf.sequence, leaf.condition, leaf.last_heard) = (sequence, condition, now);
        }
        self.hand_over(index, timing, now);
        Ok(())
    }

    /// Once a leaf has the whole pool, those that it succeeded can go.
    fn hand_over(&mut self, index: usize, timing: Timing, now: Instant) {
        let leaf = &self.leaves[index];
        if leaf.is_filling()
            && self.stand_in(leaf, timing).is_some_and(|earlier| !earlier.is_filling() && leaf.covers(earlier))
        {
            self.leaves[index].caught_up = true;
        }
        let leaf = &self.leaves[index];
        if leaf.state(timing, now) == PoolState::Live {
            let (instance, started) = (leaf.instance, leaf.first_heard);
            self.leaves.retain(|other| {
                let succeeded = other.last_heard <= started && !other.is_reporting(timing, now);
                other.instance == instance || !(succeeded || other.state(timing, now) == PoolState::Missing)
            });
        }
    }

    fn make_room(&mut self, timing: Timing, now: Instant) -> Result<(), Refusal> {
        if self.leaves.len() >= MAX_LEAVES {
            let gone = self.leaves.iter().enumerate().filter(|(_, leaf)| !leaf.is_reporting(timing, now));
            let least_useful = gone.min_by_key(|(_, leaf)| (!leaf.is_filling(), leaf.last_heard));
            self.leaves.remove(least_useful.ok_or(Refusal::TooManyLeaves(MAX_LEAVES))?.0);
        }
        Ok(())
    }

    /// The leaf whose figures stand while `newcomer` fills: the best that still counted at its start.
    fn stand_in(&self, newcomer: &Leaf, timing: Timing) -> Option<&Leaf> {
        let others = self.leaves.iter().filter(|leaf| leaf.instance != newcomer.instance);
        let counted = others.filter(|leaf| leaf.state(timing, newcomer.first_heard) != PoolState::Missing);
        counted.max_by_key(|leaf| (!leaf.is_filling(), leaf.cpus()))
    }

    pub fn close(&mut self, route: Route) {
        self.leaves.iter_mut().for_each(|leaf| leaf.routes.retain(|open| *open != route));
    }

    pub fn is_reporting(&self, timing: Timing, now: Instant) -> bool {
        self.leaves.iter().any(|leaf| leaf.is_reporting(timing, now))
    }

    /// The newest open stream to the leaf whose word counts.
    pub fn route(&self, timing: Timing, now: Instant) -> Option<Route> {
        self.speaker(timing, now)?.routes.last().copied()
    }

    fn speaker(&self, timing: Timing, now: Instant) -> Option<&Leaf> {
        let reporting = self.leaves.iter().filter(|leaf| leaf.is_reporting(timing, now));
        let last_heard = || self.leaves.iter().min_by_key(|leaf| (leaf.state(timing, now), Reverse(leaf.last_heard)));
        reporting.min_by_key(|leaf| leaf.state(timing, now)).or_else(last_heard)
    }

    pub fn view(&self, name: &str, timing: Timing, now: Instant) -> PoolView {
        let Some(leaf) = self.speaker(timing, now) else {
            let error = Some("it is expected, but has not reported".to_owned());
            let status = PoolStatus {
                name: name.into(),
                state: PoolState::Missing,
                age: None,
                error,
                leaf: None,
                lacks: Vec::new(),
                unanswered: None,
                notes: Vec::new(),
            };
            return PoolView { status, summary: None };
        };
        let stand_in = self.stand_in(leaf, timing).filter(|earlier| leaf.is_filling() && !leaf.covers(earlier));
        let counted = stand_in.unwrap_or(leaf);
        let mut view = leaf.condition.view(name, counted.summary.clone());
        let status = &mut view.status;
        status.state = leaf.state(timing, now);
        status.age = status.age.map(|_| counted.condition.age().saturating_add(counted.silence(now)));
        let reporting = self.leaves.iter().filter(|leaf| leaf.is_reporting(timing, now)).count();
        if reporting > 1 {
            status.notes.push(format!("{reporting} leaves report under this name, and one of them is counted"));
        }
        if leaf.silence(now) >= timing.stale_after {
            let cause = if leaf.routes.is_empty() { "its leaf has disconnected" } else { "its leaf has gone silent" };
            status.error = Some(cause.to_owned());
        }
        if status.state == PoolState::Missing {
            status.lacks.clear();
            view.summary = None;
        }
        view
    }
}
