//! A pool as the sum of its shards. An unsharded pool has one.

use std::sync::Arc;
use std::time::Instant;

use super::leaf::Leaf;
use super::pool::{Moment, Pool};
use super::{Refusal, Report, Route, Target, Timing};
use crate::query::{PoolState, PoolView};
use crate::summary::{Shard, Summary};

pub struct Shards {
    parts: Vec<Pool>,
    /// The table's revision when the pool was first listed.
    pub revision: u64,
}

impl Shards {
    pub fn new(count: u32, revision: u64) -> Self {
        Self { parts: (0..count).map(|_| Pool::default()).collect(), revision }
    }

    /// Another count puts machines on other shards, so two counts are never added together.
    pub fn receive(&mut self, report: Report, route: Route, moment: Moment) -> Result<(), Refusal> {
        let (theirs, ours) = (report.shard.count, self.parts.len() as u32);
        if theirs != ours {
            let is_outdated = self.leaves().any(|(_, leaf)| leaf.silence(moment.now) < report.age);
            if self.is_reporting(moment.timing, moment.now) || is_outdated {
                return Err(Refusal::ShardCount { theirs, ours });
            }
            report.summary.as_ref().ok_or(Refusal::NoSummary)?;
            *self = Self::new(theirs, self.revision);
        }
        self.parts[report.shard.index as usize].receive(report, route, moment)
    }

    pub fn leaves(&self) -> impl Iterator<Item = (Shard, &Leaf)> {
        let count = self.parts.len() as u32;
        (0..)
            .zip(&self.parts)
            .flat_map(move |(index, part)| part.leaves.iter().map(move |leaf| (Shard { index, count }, leaf)))
    }

    pub fn leaves_mut(&mut self) -> impl Iterator<Item = &mut Leaf> {
        self.parts.iter_mut().flat_map(|part| &mut part.leaves)
    }

    pub fn is_reporting(&self, timing: Timing, now: Instant) -> bool {
        self.leaves().any(|(_, leaf)| leaf.is_reporting(timing, now))
    }

    pub fn targets(&self, timing: Timing, now: Instant) -> Vec<Option<Target>> {
        let target = |leaf: &Leaf| Some(Target { route: leaf.route()?, instance: leaf.instance });
        self.parts.iter().map(|part| part.speaker(timing, now).and_then(target)).collect()
    }

    pub fn view(&self, name: &str, timing: Timing, now: Instant) -> PoolView {
        let mut views: Vec<_> =
            (0..).zip(&self.parts).map(|(index, part)| part.view(name, index, timing, now)).collect();
        if views.len() == 1 {
            return views.remove(0);
        }
        let statuses = || views.iter().map(|view| &view.status);
        let summaries: Vec<_> = views.iter().filter_map(|view| view.summary.as_deref()).collect();
        let summary =
            (!summaries.is_empty()).then(|| Arc::new(Summary::of_shards(&summaries, views[0].summary.as_deref())));
        let errors = statuses()
            .enumerate()
            .filter_map(|(index, status)| Some(format!("shard {index}: {}", status.error.as_ref()?)));

        let mut status = statuses().min_by_key(|status| status.state).unwrap_or(&views[0].status).clone();
        if status.state != PoolState::Missing {
            status.state = statuses().map(|status| status.state).max().unwrap_or(status.state).min(PoolState::Stale);
        }
        status.age = statuses().filter_map(|status| status.age).max();
        status.error = errors.reduce(|all, error| format!("{all}; {error}"));
        status.lacks = summary.as_deref().map(Summary::lacks).unwrap_or_default();
        status.leaves = statuses().flat_map(|status| status.leaves.iter().cloned()).collect();
        status.leaves_disagree = statuses().any(|status| status.leaves_disagree);
        status.notes = statuses().flat_map(|status| status.notes.iter().cloned()).take(1).collect();
        let mut leaves = statuses().filter_map(|status| status.leaf.as_deref().cloned());
        status.leaf = leaves.next().map(|mut first| {
            first.sources.extend(
                leaves.flat_map(|leaf| leaf.sources).filter(|source| source.skipped.max(source.oddities.count) > 0),
            );
            Arc::new(first)
        });
        PoolView { status, summary }
    }
}
