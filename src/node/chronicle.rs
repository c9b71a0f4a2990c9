//! Keeps a leaf's journal, from what it publishes.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use crate::federation::state::mainstays;
use crate::ledger::{Journal, Mark, Page, PageRequest, Quality, levels_of};
use crate::query::{SourceState, SourceStatus};
use crate::summary::{Summary, Usage};

pub struct Chronicle {
    started: Instant,
    state: Mutex<State>,
}

struct State {
    journal: Journal,
    /// The summary's version, whether its lists of jobs were current, and the quality of the levels made of that.
    written: Option<((u64, bool), Quality)>,
}

impl Chronicle {
    pub fn new(parents: usize, started: Instant) -> Self {
        Self { started, state: Mutex::new(State { journal: Journal::new(parents), written: None }) }
    }

    fn time(&self, now: Instant) -> u64 {
        now.saturating_duration_since(self.started).as_millis() as u64
    }

    /// Figures that only stand in for current ones are left out, so that no hour is made up.
    pub fn write(&self, sources: &[SourceStatus], (version, summary): (u64, &Summary), now: Instant) {
        let (State { journal, written }, now) = (&mut *self.state.lock(), self.time(now));
        let is_current = |source: &SourceStatus| matches!(source.state, SourceState::Fresh | SourceState::Filling);
        let is_whole = mainstays(sources).all(|source| source.state == SourceState::Fresh);
        if !mainstays(sources).all(is_current) || (!is_whole && summary.is_blank()) {
            return journal.record(now, None, None);
        }
        let (basis, mut levels) = ((version, sources.iter().all(is_current)), None);
        if written.is_none_or(|(known, _)| known != basis && journal.takes_levels(now)) {
            let summary = if basis.1 { summary } else { &with_only_slots_claims(summary) };
            (*written, levels) = (Some((basis, Quality::of(summary, is_whole))), Some(levels_of(summary)));
        }
        journal.record(now, written.map(|(_, quality)| Quality { is_whole, ..quality }), levels);
    }

    pub fn mark(&self) -> Mark {
        self.state.lock().journal.mark()
    }

    pub fn read(&self, request: PageRequest, now: Instant) -> Page {
        self.state.lock().journal.read(request, self.time(now))
    }
}

/// Without those that are known only from a list of jobs.
fn with_only_slots_claims(summary: &Summary) -> Summary {
    let rows = summary.usage_rows().filter(|(_, load)| load.claimed.slots > 0).cloned();
    Summary { usage: Some(Arc::new(Usage { rows: rows.collect(), ..Usage::default() })), ..summary.clone() }
}
