//! Decides when a leaf looks for changes, and how far it trusts what it sees.

use std::time::{Duration, Instant};

use crate::leaf::source::Sources;
use crate::model::changes::Certainty;
use crate::query::{SourceState, SourceStatus};

const REST_FOR_WORK: u32 = 100;
const LONGEST_REST: Duration = Duration::from_secs(5);
/// A startd sends the ads of its slots within the first of these times, and `advertise` those of a machine within the other.
const STARTD_SETTLING_MS: i64 = 5000;
const ADVERTISE_SETTLING_MS: i64 = 200;
/// After a restart, dynamic slots whose end was missed are looked for after this long, and then ever more rarely.
const FIRST_SEARCH: Duration = Duration::from_secs(2);

pub struct ChangeSchedule {
    due: Instant,
    search_due: Instant,
    /// How many sources had yet to bring all their ads at the last look.
    unfilled: usize,
}

impl ChangeSchedule {
    pub fn new(statuses: &[SourceStatus], now: Instant) -> Self {
        let unfilled = statuses.iter().filter(|source| source.is_unfilled()).count();
        Self { due: now, search_due: now + FIRST_SEARCH, unfilled }
    }

    /// `statuses` are from before this call, so a source's first ads are seen no later than that it has brought them.
    pub fn look(&mut self, sources: &Sources, statuses: &[SourceStatus], clock: impl Fn() -> Instant) {
        let (store, now) = (&sources.intake.store, clock());
        let resumed =
            sources.resumed.filter(|&resumed| now >= self.search_due && now < resumed + sources.ad_lifetime());
        if let Some(resumed) = resumed {
            self.search_due = now + FIRST_SEARCH.max((now - resumed) / 2);
            if store.drop_disowned(resumed) {
                sources.intake.changed.notify_one();
            }
        }

        let unfilled = statuses.iter().filter(|source| source.is_unfilled()).count();
        if now < self.due && unfilled == self.unfilled {
            return;
        }
        let is_filling = unfilled < self.unfilled || statuses.iter().any(|source| source.state == SourceState::Filling);
        // Shards get their first ads from whichever of them has had them.
        let is_only_polled = !sources.is_pushed() && sources.intake.router.own.count == 1;
        let may_straggle = sources.listens_to_condor() || (sources.is_pushed() && !sources.is_warmup_given);
        let is_young = now.saturating_duration_since(sources.pushed_since) < sources.ad_lifetime();
        let certainty = Certainty {
            is_filled: !is_filling && ((is_only_polled && unfilled == 0) || store.has_seen_machines()),
            has_stragglers: may_straggle && is_young,
            has_all_ads: unfilled == 0 && !(sources.is_pushed() && is_young && sources.resumed.is_none()),
            settling_ms: match sources.listens_to_condor() {
                _ if is_only_polled => 0,
                true => STARTD_SETTLING_MS,
                false => ADVERTISE_SETTLING_MS,
            },
        };
        let start = clock();
        if store.look_for_changes(certainty, now) {
            (self.unfilled, self.due) = (unfilled, now + (REST_FOR_WORK * (clock() - start)).min(LONGEST_REST));
        }
    }
}
