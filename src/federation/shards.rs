//! A pool as the sum of its shards. An unsharded pool has one.

use std::sync::Arc;
use std::time::Instant;

use super::pool::Pool;
use super::{Refusal, Report, Route, Timing};
use crate::query::{PoolState, PoolView};
use crate::summary::Summary;

pub struct Shards(Vec<Pool>);

impl Shards {
    pub fn new(count: u32) -> Self {
        Self((0..count).map(|_| Pool::default()).collect())
    }

    /// Another count puts machines on other shards, so two counts are never added together.
    pub fn receive(&mut self, report: Report, route: Route, timing: Timing, now: Instant) -> Result<(), Refusal> {
        let (theirs, ours) = (report.shard.count, self.0.len() as u32);
        if theirs != ours {
            if self.is_reporting(timing, now) {
                return Err(Refusal::ShardCount { theirs, ours });
            }
            report.summary.as_ref().ok_or(Refusal::NoSummary)?;
            *self = Self::new(theirs);
        }
        self.0[report.shard.index as usize].receive(report, route, timing, now)
    }

    pub fn close(&mut self, route: Route) {
        self.0.iter_mut().for_each(|shard| shard.close(route));
    }

    pub fn is_reporting(&self, timing: Timing, now: Instant) -> bool {
        self.0.iter().any(|shard| shard.is_reporting(timing, now))
    }

    pub fn routes(&self, timing: Timing, now: Instant) -> Vec<Option<Route>> {
        self.0.iter().map(|shard| shard.route(timing, now)).collect()
    }

    pub fn view(&self, name: &str, timing: Timing, now: Instant) -> PoolView {
        if let [whole] = &self.0[..] {
            return whole.view(name, timing, now);
        }
        let views: Vec<_> = self.0.iter().map(|shard| shard.view(name, timing, now)).collect();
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
        status.lacks = summary.iter().filter(|summary| summary.jobs.is_none()).map(|_| "jobs".to_owned()).collect();
        let mut leaves = statuses().filter_map(|status| status.leaf.as_deref().cloned());
        status.leaf = leaves.next().map(|mut first| {
            first.sources.extend(leaves.flat_map(|leaf| leaf.sources).filter(|source| source.skipped > 0));
            Arc::new(first)
        });
        PoolView { status, summary }
    }
}
