//! The leaves that speak for one pool, or one shard of it: replicas, and the runs around a restart.

use std::time::Instant;

use super::run::Run;
use super::{LeafReport, Refusal, Route, Timing};
use crate::query::{PoolState, PoolStatus, PoolView};

pub const MAX_LEAVES: usize = 8;

#[derive(Default)]
pub struct Replicas {
    pub runs: Vec<Run>,
}

/// What the table knows at the moment of a change.
#[derive(Clone, Copy)]
pub struct Moment {
    pub timing: Timing,
    pub now: Instant,
    pub revision: u64,
}

impl Replicas {
    pub fn receive(&mut self, report: LeafReport, route: Route, moment: Moment) -> Result<(), Refusal> {
        let known = self.runs.iter().position(|run| run.instance == report.instance);
        let before = known.map(|index| self.runs[index].outline());
        if known.is_none() {
            let run = Run::new(&report, moment.now)?;
            self.make_room(moment)?;
            self.runs.push(run);
        }
        let index = known.unwrap_or(self.runs.len() - 1);
        self.runs[index].hear(report, route, moment.now)?;
        let run = &self.runs[index];
        let has_caught_up = run.is_filling()
            && self.stand_in(run, moment.timing, moment.now).is_some_and(|old| !old.is_filling() && run.covers(old));
        let run = &mut self.runs[index];
        if has_caught_up {
            run.catch_up();
        }
        if before != Some(run.outline()) {
            run.revision = moment.revision;
        }
        if run.is_reporting(moment.timing, moment.now) {
            run.retired = false;
            self.take_over(index, moment);
        }
        Ok(())
    }

    /// Once a leaf has the whole pool, those that it succeeded can go.
    fn take_over(&mut self, index: usize, Moment { timing, now, .. }: Moment) {
        if self.runs[index].state(timing, now) == PoolState::Live {
            let known_for = now.saturating_duration_since(self.runs[index].first_heard);
            self.runs.retain_mut(|other| {
                other.retired |= other.silence(now) >= known_for && !other.is_reporting(timing, now);
                other.is_reporting(timing, now) || other.state(timing, now) != PoolState::Missing
            });
        }
    }

    fn make_room(&mut self, Moment { timing, now, .. }: Moment) -> Result<(), Refusal> {
        if self.runs.len() >= MAX_LEAVES {
            let gone = self.runs.iter().enumerate().filter(|(_, run)| !run.is_reporting(timing, now));
            let least_useful = gone.max_by_key(|(_, run)| (run.retired, run.is_filling(), run.silence(now)));
            self.runs.remove(least_useful.ok_or(Refusal::TooManyLeaves)?.0);
        }
        Ok(())
    }

    fn current(&self) -> impl Iterator<Item = &Run> + Clone {
        self.runs.iter().filter(|run| !run.retired)
    }

    /// Whether a later run has gone on from its state. A leaf that has lost power seems to report on for a while.
    pub fn is_outrun(&self, run: &Run) -> bool {
        let recency = |run: &Run| (run.resumption().map(|resumption| resumption.resumed), run.instance);
        self.runs
            .iter()
            .any(|other| other.origin() == run.origin() && other.route().is_some() && recency(other) > recency(run))
    }

    /// The leaf whose figures stand while `newcomer` fills: the best that still counted at its start.
    fn stand_in(&self, newcomer: &Run, timing: Timing, now: Instant) -> Option<&Run> {
        let since_start = now.saturating_duration_since(newcomer.first_heard);
        let counted = self.current().filter(|run| {
            run.instance != newcomer.instance
                && run.state_after(run.silence(now).saturating_sub(since_start), timing) != PoolState::Missing
        });
        // One that was whole comes first, then the one that had got furthest.
        let shortfall = |run: &Run| run.is_filling().then(|| u64::MAX - run.size.cpus);
        counted.min_by_key(|run| (shortfall(run), run.age(now)))
    }

    /// The leaf whose word counts. Between equals that have any machines, that is the lowest instance, which is the same at
    /// every supercollector, whatever it has seen before.
    pub fn speaker(&self, timing: Timing, now: Instant) -> Option<&Run> {
        self.current().min_by_key(|run| {
            let (absent, state) = (!run.is_reporting(timing, now) || self.is_outrun(run), run.state(timing, now));
            let is_useless = state == PoolState::Missing;
            (
                is_useless,
                absent,
                state,
                (absent || !state.is_up()).then(|| run.age(now)),
                run.size.machines == 0,
                run.instance,
            )
        })
    }

    /// It has figures even when it is missing, since a lost shard stands for as long as its pool does.
    pub fn view(&self, name: &str, shard: u32, timing: Timing, now: Instant) -> PoolView {
        let Some(run) = self.speaker(timing, now) else {
            let error = Some("it is expected, but has not reported".to_owned());
            return PoolView::new(PoolStatus { error, ..PoolStatus::missing(name) }, None);
        };
        // A source that never starts to work must not keep old figures in the place of current machines for ever.
        let is_outworn = |earlier: &Run| {
            earlier.state(timing, now) == PoolState::Missing
                && run.state(timing, now) == PoolState::Stale
                && run.size.cpus > 0
        };
        let stand_in = self.stand_in(run, timing, now);
        let stand_in = stand_in.filter(|earlier| run.is_filling() && !run.covers(earlier) && !is_outworn(earlier));
        let counted = stand_in.unwrap_or(run);
        let mut view = run.view(name, counted, timing, now);
        let status = &mut view.status;
        let is_counted = |other: &Run| other.instance == counted.instance && view.summary.is_some();
        status.leaves = self.current().map(|other| other.replica(shard, is_counted(other), timing, now)).collect();
        status.leaves.sort_by_key(|replica| (!replica.counted, replica.instance));
        if let Some(note) = self.disagreement(timing, now) {
            status.leaves_disagree = true;
            status.notes.push(note);
        }
        view
    }

    /// Replicas hear of changes at different times, but are not a fifth apart.
    fn disagreement(&self, timing: Timing, now: Instant) -> Option<String> {
        let live =
            self.current().filter(|run| run.is_reporting(timing, now) && run.state(timing, now) == PoolState::Live);
        let spread = |what: &str, size: fn(&Run) -> u64| {
            let (least, most) = (live.clone().map(size).min()?, live.clone().map(size).max()?);
            (most - least > most / 5).then(|| format!("{least} and {most} {what}"))
        };
        let spread = spread("cores", |run| run.size.cpus).or_else(|| spread("machines", |run| run.size.machines))?;
        Some(format!("the leaves disagree ({spread}) and only one is counted; if they are two pools, give each a name"))
    }
}
