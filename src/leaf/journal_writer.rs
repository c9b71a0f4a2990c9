//! Writes a leaf's journal from its summaries, and decides which breaks are covered. Times are on the leaf's own clock.

use std::sync::Arc;

use super::workload::Workload;
use crate::federation::state::mainstays;
use crate::leaf::source::Pace;
use crate::model::journal::{Journal, LONGEST_PAUSE_MS, Quality, level_rows_of};
use crate::model::summary::{Summary, Usage};
use crate::query::{SourceState, SourceStatus};

/// After a restart, the sources have at most this long to be whole again, or the break is not bridged.
const LONGEST_RETURN_MS: u64 = 60_000;

/// What some levels were made of.
#[derive(Clone, Copy, PartialEq)]
struct Basis {
    summary_version: u64,
    workload_version: u64,
    has_current_jobs: bool,
}

pub struct JournalWriter {
    pub journal: Journal,
    pub workload: Workload,
    /// Of the last levels.
    written: Option<(Basis, Quality)>,
    /// The longest break that is covered, as of the last look.
    pub delay_ms: u64,
    /// Until when a break that is short enough waits for the sources.
    returning_until: Option<u64>,
}

impl JournalWriter {
    pub fn new(journal: Journal) -> Self {
        Self { journal, workload: Workload::default(), written: None, delay_ms: 0, returning_until: None }
    }

    /// `delay_ms` is the longest break that the run before would have covered. None covers no break at all.
    pub fn resume(mut journal: Journal, delay_ms: Option<u64>, now: u64) -> Self {
        let delay_ms =
            delay_ms.map(|delay| delay.max(LONGEST_PAUSE_MS)).filter(|delay| now <= journal.looked() + delay);
        if delay_ms.is_none() {
            journal.record_break(false);
        }
        let returning_until = delay_ms.map(|delay| now + delay.min(LONGEST_RETURN_MS));
        Self { delay_ms: delay_ms.unwrap_or_default(), returning_until, ..Self::new(journal) }
    }

    /// Figures that only stand in for current ones are left out, so that no hour is made up.
    pub fn write(&mut self, sources: &[SourceStatus], (version, summary): (u64, &Summary), pace: Pace, now: u64) {
        let is_current = |source: &SourceStatus| matches!(source.state, SourceState::Fresh | SourceState::Filling);
        let is_whole = mainstays(sources).all(|source| source.state == SourceState::Fresh);
        let pause = now.saturating_sub(self.journal.looked());
        let is_covered = match self.returning_until {
            // Until each source has brought its ads, no one knows which have the machines or the users.
            Some(limit) if now < limit && sources.iter().any(|source| source.state == SourceState::Filling) => return,
            Some(_) => is_whole,
            None => pause <= self.delay_ms,
        };
        self.returning_until = None;
        if pause > LONGEST_PAUSE_MS {
            self.journal.record_break(is_covered);
        }
        self.delay_ms = pace.delay.as_millis() as u64;
        if !mainstays(sources).all(is_current) || (!is_whole && summary.is_blank()) {
            return self.journal.record(now, None, None);
        }
        let has_current_jobs = sources.iter().all(is_current);
        let basis = Basis { summary_version: version, workload_version: self.workload.version, has_current_jobs };
        let mut levels = None;
        if self.written.is_none_or(|(known, _)| known != basis) {
            let summary = if has_current_jobs { summary } else { &with_only_slots_claims(summary) };
            self.written = Some((basis, Quality::of(summary, is_whole)));
            levels = Some(self.workload.added_to(level_rows_of(summary)));
        }
        let (sampled_ms, is_unconfirmed) =
            (pace.sampled.as_millis().try_into().unwrap_or(u32::MAX), pace.is_unconfirmed);
        self.journal.record(
            now,
            self.written.map(|(_, quality)| Quality { is_whole, sampled_ms, is_unconfirmed, ..quality }),
            levels,
        );
    }
}

/// Without those that are known only from a list of jobs.
fn with_only_slots_claims(summary: &Summary) -> Summary {
    let rows = summary.usage_rows().filter(|(_, load)| load.claimed.slots > 0).cloned();
    let mut rest = Summary { usage: Arc::new(Usage { rows: rows.collect(), ..Usage::default() }), ..summary.clone() };
    rest.waiting = Arc::default();
    rest.overlaps.values_mut().for_each(|overlap| overlap.claims.retain(|_, claimed| claimed.slots > 0));
    rest
}
