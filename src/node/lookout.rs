//! Decides when a leaf looks for changes, and how far it trusts what it sees.

use std::time::{Duration, Instant};

use crate::changes::Certainty;
use crate::query::{SourceState, SourceStatus};
use crate::source::Sources;

const REST_FOR_WORK: u32 = 100;
const LONGEST_REST: Duration = Duration::from_secs(5);
/// A startd sends the ads of its slots within this time, and `advertise` those of a machine within the other.
const SETTLING_MS: [i64; 2] = [5000, 200];

pub struct Lookout {
    started: Instant,
    due: Instant,
    /// How many sources had yet to bring all their ads at the last look.
    unfilled: usize,
}

impl Lookout {
    pub fn new(statuses: &[SourceStatus], now: Instant) -> Self {
        Self { started: now, due: now, unfilled: statuses.iter().filter(|source| source.is_unfilled()).count() }
    }

    /// `statuses` are from before this call, so a source's first ads are seen no later than that it has brought them.
    pub fn look(&mut self, sources: &Sources, statuses: &[SourceStatus], now: Instant) {
        let (store, unfilled) = (&sources.intake.store, statuses.iter().filter(|source| source.is_unfilled()).count());
        if now < self.due && unfilled == self.unfilled {
            return;
        }
        let is_filling = unfilled < self.unfilled || statuses.iter().any(|source| source.state == SourceState::Filling);
        // Shards get their first ads from whichever of them has had them.
        let is_only_polled = !sources.is_pushed() && sources.intake.router.own.count == 1;
        let may_straggle = sources.listens_to_condor() || (sources.is_pushed() && !sources.is_warmup_given);
        let certainty = Certainty {
            is_filled: !is_filling && ((is_only_polled && unfilled == 0) || store.has_seen_machines()),
            has_stragglers: may_straggle && now - self.started < sources.ad_lifetime(),
            settling_ms: if is_only_polled { 0 } else { SETTLING_MS[usize::from(!sources.listens_to_condor())] },
        };
        let start = Instant::now();
        if store.look_for_changes(certainty, now) {
            (self.unfilled, self.due) = (unfilled, now + (REST_FOR_WORK * start.elapsed()).min(LONGEST_REST));
        }
    }
}
