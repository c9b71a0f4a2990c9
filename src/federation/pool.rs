//! The leaves that speak for one pool, or one shard of it: replicas, and the runs around a restart.

use std::cmp::Reverse;
use std::time::Instant;

use super::leaf::Leaf;
use super::{Refusal, Report, Route, Timing};
use crate::query::{PoolState, PoolStatus, PoolView};

pub const MAX_LEAVES: usize = 8;

#[derive(Default)]
pub struct Pool {
    pub leaves: Vec<Leaf>,
}

/// What the table knows at the moment of a change.
#[derive(Clone, Copy)]
pub struct Moment {
    pub timing: Timing,
    pub now: Instant,
    pub revision: u64,
}

impl Pool {
    pub fn receive(&mut self, report: Report, route: Route, moment: Moment) -> Result<(), Refusal> {
        let known = self.leaves.iter().position(|leaf| leaf.instance == report.instance);
        let before = known.map(|index| self.leaves[index].outline());
        if known.is_none() {
            let leaf = Leaf::new(&report, moment.now)?;
            self.make_room(moment)?;
            self.leaves.push(leaf);
        }
        let index = known.unwrap_or(self.leaves.len() - 1);
        self.leaves[index].hear(report, route, moment.now)?;
        let leaf = &self.leaves[index];
        let has_caught_up = leaf.is_filling()
            && self.stand_in(leaf, moment.timing, moment.now).is_some_and(|old| !old.is_filling() && leaf.covers(old));
        let leaf = &mut self.leaves[index];
        leaf.caught_up |= has_caught_up;
        if before != Some(leaf.outline()) {
            leaf.revision = moment.revision;
        }
        if leaf.is_reporting(moment.timing, moment.now) {
            leaf.retired = false;
            self.take_over(index, moment);
        }
        Ok(())
    }

    /// Once a leaf has the whole pool, those that it succeeded can go.
    fn take_over(&mut self, index: usize, Moment { timing, now, .. }: Moment) {
        if self.leaves[index].state(timing, now) == PoolState::Live {
            let known_for = now.saturating_duration_since(self.leaves[index].first_heard);
            self.leaves.retain_mut(|other| {
                other.retired |= other.silence(now) >= known_for && !other.is_reporting(timing, now);
                other.is_reporting(timing, now) || other.state(timing, now) != PoolState::Missing
            });
        }
    }

    fn make_room(&mut self, Moment { timing, now, .. }: Moment) -> Result<(), Refusal> {
        if self.leaves.len() >= MAX_LEAVES {
            let gone = self.leaves.iter().enumerate().filter(|(_, leaf)| !leaf.is_reporting(timing, now));
            let least_useful = gone.max_by_key(|(_, leaf)| (leaf.retired, leaf.is_filling(), leaf.silence(now)));
            self.leaves.remove(least_useful.ok_or(Refusal::TooManyLeaves)?.0);
        }
        Ok(())
    }

    fn current(&self) -> impl Iterator<Item = &Leaf> + Clone {
        self.leaves.iter().filter(|leaf| !leaf.retired)
    }

    /// The leaf whose figures stand while `newcomer` fills: the best that still counted at its start.
    fn stand_in(&self, newcomer: &Leaf, timing: Timing, now: Instant) -> Option<&Leaf> {
        let since_start = now.saturating_duration_since(newcomer.first_heard);
        let counted = self.current().filter(|leaf| {
            leaf.instance != newcomer.instance
                && leaf.state_after(leaf.silence(now).saturating_sub(since_start), timing) != PoolState::Missing
        });
        counted.max_by_key(|leaf| (Reverse(leaf.is_filling().then_some(Reverse(leaf.cpus))), Reverse(leaf.age(now))))
    }

    /// The leaf whose word counts. Between equals that have any machines, that is the lowest instance, which is the same at
    /// every supercollector, whatever it has seen before.
    pub fn speaker(&self, timing: Timing, now: Instant) -> Option<&Leaf> {
        self.current().min_by_key(|leaf| {
            let (absent, state) = (!leaf.is_reporting(timing, now), leaf.state(timing, now));
            let is_useless = state == PoolState::Missing;
            (
                is_useless,
                absent,
                state,
                (absent || !state.is_up()).then(|| leaf.age(now)),
                leaf.machines == 0,
                leaf.instance,
            )
        })
    }

    pub fn view(&self, name: &str, shard: u32, timing: Timing, now: Instant) -> PoolView {
        let Some(leaf) = self.speaker(timing, now) else {
            let error = Some("it is expected, but has not reported".to_owned());
            return PoolView { status: PoolStatus { error, ..PoolStatus::missing(name) }, summary: None };
        };
        let stand_in = self.stand_in(leaf, timing, now).filter(|earlier| leaf.is_filling() && !leaf.covers(earlier));
        let counted = stand_in.unwrap_or(leaf);
        let mut view = leaf.condition.view(name, counted.summary.clone());
        let status = &mut view.status;
        status.state = leaf.state(timing, now);
        status.age = status.age.map(|_| counted.age(now));
        status.error = leaf.cause_of_silence(timing, now).map(String::from).or(status.error.take());
        if status.state == PoolState::Missing {
            status.lacks.clear();
            view.summary = None;
        }
        let is_counted = |other: &Leaf| other.instance == counted.instance && view.summary.is_some();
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
            self.current().filter(|leaf| leaf.is_reporting(timing, now) && leaf.state(timing, now) == PoolState::Live);
        let spread = |what: &str, size: fn(&Leaf) -> u64| {
            let (least, most) = (live.clone().map(size).min()?, live.clone().map(size).max()?);
            (most - least > most / 5).then(|| format!("{least} and {most} {what}"))
        };
        let spread = spread("cores", |leaf| leaf.cpus).or_else(|| spread("machines", |leaf| leaf.machines))?;
        Some(format!("the leaves disagree ({spread}) and only one is counted; if they are two pools, give each a name"))
    }
}
