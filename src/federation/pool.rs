//! A pool as the sum of its shards. An unsharded pool has one.

use std::sync::Arc;
use std::time::Instant;

use super::replicas::{Moment, Replicas};
use super::run::Run;
use super::{JobSource, LeafReport, Refusal, Route, Target, Timing};
use crate::model::changes::ChangeSource;
use crate::model::journal::JournalSource;
use crate::model::summary::{PoolGaps, Shard, Summary};
use crate::query::{LeafInfo, PoolState, PoolView, SourceState, SourceStatus};

pub struct Pool {
    shards: Vec<Replicas>,
    /// The table's revision when the pool was first listed.
    pub revision: u64,
    /// A pool is sound while it is live and has cores. This spares its watchers a closer look.
    pub soundness: Option<Soundness>,
}

#[derive(Clone, Copy)]
pub struct Soundness {
    since_revision: u64,
    /// Unless there is news before.
    until: Instant,
}

impl Soundness {
    pub fn covers(self, revision: u64, now: Instant) -> bool {
        self.since_revision <= revision && now < self.until
    }

    /// What holds of both.
    pub fn and(self, other: Self) -> Self {
        Self { since_revision: self.since_revision.max(other.since_revision), until: self.until.min(other.until) }
    }
}

impl Pool {
    pub fn new(count: u32, revision: u64) -> Self {
        Self { shards: (0..count).map(|_| Replicas::default()).collect(), revision, soundness: None }
    }

    /// Another count puts machines on other shards, so two counts are never added together.
    pub fn receive(&mut self, report: LeafReport, route: Route, moment: Moment) -> Result<(), Refusal> {
        let (theirs, ours) = (report.shard.count, self.shards.len() as u32);
        if theirs != ours {
            let is_outdated = self.runs().any(|(_, run)| run.silence(moment.now) < report.age);
            if self.is_reporting(moment.timing, moment.now) || is_outdated {
                return Err(Refusal::ShardCount { theirs, ours });
            }
            report.summary.as_ref().ok_or(Refusal::NoSummary)?;
            *self = Self::new(theirs, self.revision);
        }
        let before = self.soundness.take().filter(|own| moment.now < own.until);
        self.shards[report.shard.index as usize].receive(report, route, moment)?;
        let since_revision = before.map_or(moment.revision, |own| own.since_revision);
        self.soundness = self.sound_until(moment).map(|until| Soundness { since_revision, until });
        Ok(())
    }

    /// Time alone can end that only by making one of its leaves stale.
    fn sound_until(&self, Moment { timing, now, .. }: Moment) -> Option<Instant> {
        let mut has_cores = false;
        for part in &self.shards {
            has_cores |=
                part.speaker(timing, now).filter(|run| run.state(timing, now) == PoolState::Live)?.size.cpus > 0;
        }
        let left = self.runs().filter_map(|(_, run)| timing.stale_after.checked_sub(run.silence(now))).min()?;
        now.checked_add(left).filter(|_| has_cores)
    }

    /// For any change but a report.
    pub fn doubt_soundness(&mut self) {
        self.soundness = None;
    }

    pub fn has_been_sound_since(&self, revision: u64, now: Instant) -> bool {
        self.soundness.is_some_and(|own| own.covers(revision, now))
    }

    pub fn runs(&self) -> impl Iterator<Item = (Shard, &Run)> {
        let count = self.shards.len() as u32;
        (0..)
            .zip(&self.shards)
            .flat_map(move |(index, part)| part.runs.iter().map(move |run| (Shard { index, count }, run)))
    }

    pub fn runs_mut(&mut self) -> impl Iterator<Item = &mut Run> {
        self.shards.iter_mut().flat_map(|part| &mut part.runs)
    }

    pub fn is_reporting(&self, timing: Timing, now: Instant) -> bool {
        self.runs().any(|(_, run)| run.is_reporting(timing, now))
    }

    /// It is closed if any of its leaves says so, and open if all say that.
    pub fn is_closed(&self) -> Option<bool> {
        let words = || self.runs().filter(|(_, run)| !run.retired).map(|(_, run)| run.is_closed());
        if words().any(|word| word == Some(true)) { Some(true) } else { words().min().flatten() }
    }

    pub fn targets(&self, timing: Timing, now: Instant) -> Vec<Option<Target>> {
        let target = |run: &Run| Some(Target { route: run.route()?, instance: run.instance });
        self.shards.iter().map(|part| part.speaker(timing, now).and_then(target)).collect()
    }

    pub fn journal_sources(&self, name: &str, timing: Timing, now: Instant) -> Vec<JournalSource> {
        let count = self.shards.len() as u32;
        let of_shard = |(index, part): (u32, &Replicas)| {
            let mut runs: Vec<_> =
                part.runs.iter().filter(|run| run.is_reporting(timing, now) && run.mark().is_some()).collect();
            let speaker = part.speaker(timing, now).map(|run| run.instance);
            runs.sort_by_key(|run| (Some(run.instance) != speaker, run.instance));
            runs.retain(|run| !part.is_outrun(run));
            let origins: Vec<_> = runs.iter().map(|run| run.origin()).collect();
            let journal_source = |(rank, run): (usize, &&Run)| JournalSource {
                pool: name.to_owned(),
                shard: Shard { index, count },
                instance: run.instance,
                resumption: run.resumption(),
                mark: run.mark().unwrap_or_default(),
                age_ms: run.silence(now).as_millis() as i64,
                seniors: origins[..rank].to_vec(),
                juniors: origins[rank + 1..].to_vec(),
            };
            runs.iter().enumerate().map(journal_source).collect::<Vec<_>>()
        };
        (0..).zip(&self.shards).flat_map(of_shard).collect()
    }

    /// All that report, the oldest of each shard first.
    pub fn job_sources(&self, name: &str, timing: Timing, now: Instant) -> Vec<JobSource> {
        let mut sources = Vec::new();
        for part in &self.shards {
            let mut runs: Vec<_> = part.runs.iter().filter(|run| run.is_reporting(timing, now)).collect();
            runs.sort_by_key(|run| run.instance);
            let mut has_reader = false;
            for run in runs {
                let Some(last_batch) = run.last_job_batch() else { continue };
                let (instance, is_live) = (run.instance, !run.is_filling());
                sources.push(JobSource {
                    pool: name.to_owned(),
                    instance,
                    last_batch,
                    is_live,
                    is_replica: has_reader,
                });
                has_reader |= last_batch > 0;
            }
        }
        sources
    }

    /// One for each shard, if it has any.
    pub fn change_sources(&self, name: &str, timing: Timing, now: Instant) -> Vec<ChangeSource> {
        let of_shard = |(shard, part): (u32, &Replicas)| {
            // One that cannot tell of changes leaves the word to its replica.
            let mut reporting =
                part.speaker(timing, now).into_iter().chain(&part.runs).filter(|run| run.is_reporting(timing, now));
            let (run, mark) = reporting.find_map(|run| Some((run, run.log_mark()?)))?;
            Some(ChangeSource {
                pool: name.to_owned(),
                shard,
                instance: run.instance,
                resumption: run.resumption(),
                mark,
            })
        };
        (0..).zip(&self.shards).filter_map(of_shard).collect()
    }

    pub fn view(&self, name: &str, timing: Timing, now: Instant) -> PoolView {
        let mut views: Vec<_> =
            (0..).zip(&self.shards).map(|(index, part)| part.view(name, index, timing, now)).collect();
        let mut view = if views.len() == 1 { views.remove(0) } else { sum_of_shards(&views) };
        if view.status.state == PoolState::Missing {
            (view.summary, view.metrics, view.status.lacks) = (None, Vec::new(), PoolGaps::default());
            view.status.leaves.iter_mut().for_each(|replica| replica.counted = false);
        }
        view
    }
}

/// A pool is missing only if all its shards are. Until then, a lost one is counted as last known.
fn sum_of_shards(views: &[PoolView]) -> PoolView {
    let statuses = || views.iter().map(|view| &view.status);
    let summaries: Vec<_> = views.iter().filter_map(|view| view.summary.as_deref()).collect();
    let summary =
        (!summaries.is_empty()).then(|| Arc::new(Summary::of_shards(&summaries, views[0].summary.as_deref())));
    let errors = views.iter().enumerate().filter_map(|(index, view)| {
        let is_left_out = view.summary.is_none() && summary.is_some();
        let aside = if is_left_out { ", and its machines are not counted" } else { "" };
        Some(format!("shard {index}: {}{aside}", view.status.error.as_ref()?))
    });

    let mut status = statuses().min_by_key(|status| status.state).unwrap_or(&views[0].status).clone();
    if status.state != PoolState::Missing {
        status.state = statuses().map(|status| status.state).max().unwrap_or(status.state).min(PoolState::Stale);
    }
    status.age = statuses().filter_map(|status| status.age).max();
    status.error = errors.reduce(|all, error| format!("{all}; {error}"));
    status.has_fresh_slots = statuses().all(|status| status.has_fresh_slots);
    status.lacks = summary.as_deref().map(Summary::lacks).unwrap_or_default();
    status.leaves = statuses().flat_map(|status| status.leaves.iter().cloned()).collect();
    status.leaves_disagree = statuses().any(|status| status.leaves_disagree);
    status.notes = statuses().flat_map(|status| status.notes.iter().cloned()).take(1).collect();
    status.leaf = leaf_of_shards(statuses().filter_map(|status| status.leaf.as_deref())).map(Arc::new);
    PoolView { metrics: views.iter().flat_map(|view| view.metrics.clone()).collect(), ..PoolView::new(status, summary) }
}

/// The first shard's, with those sources of the others that have something to tell.
fn leaf_of_shards<'a>(mut leaves: impl Iterator<Item = &'a LeafInfo>) -> Option<LeafInfo> {
    let mut first = leaves.next()?.clone();
    let others: Vec<_> = leaves.collect();
    first.lacks_ads |= others.iter().any(|leaf| leaf.lacks_ads);
    let is_notable = |source: &&SourceStatus| {
        source.state != SourceState::Fresh || source.skipped.max(source.oddities.count) > 0 || source.note.is_some()
    };
    first.sources.extend(others.iter().flat_map(|leaf| &leaf.sources).filter(is_notable).cloned());
    Some(first)
}
