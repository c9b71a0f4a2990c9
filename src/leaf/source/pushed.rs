//! Ads that are sent to the leaf unasked.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus::IntCounter;

use super::{Handed, Intake, Sender, skip_reason};
use crate::base::throttle::Throttle;
use crate::classad::{AdText, Flaw, FlawKind};
use crate::leaf::store::{AdKey, Arrival, Kept};
use crate::query::SourceStatus;

/// For how long answers name the last ad that was skipped. A daemon sends its ad again well within that.
const SKIP_MEMORY: Duration = Duration::from_secs(60 * 60);

/// One port or service at which they come.
pub struct Pushed {
    name: &'static str,
    pub intake: Arc<Intake>,
    received: IntCounter,
    skips: Mutex<Skips>,
}

#[derive(Default)]
struct Skips {
    count: u64,
    last: Option<(Instant, String)>,
    log: Throttle,
}

impl Pushed {
    pub fn new(name: &'static str, intake: Arc<Intake>) -> Self {
        Self { name, received: intake.received.with_label_values(&[name]), intake, skips: Mutex::default() }
    }

    /// Takes an ad or passes it to its shard, or counts why it cannot.
    pub fn update(&self, ad: Result<&AdText, Flaw>, sender: Sender, now: Instant) -> Result<(), Flaw> {
        let ad = ad.inspect_err(|flaw| self.skip(flaw, None, now))?;
        if self.intake.router.pass_on(ad, now) {
            self.note(Kept::default(), sender, now);
            return Ok(());
        }
        let outcome = self.intake.store.update(ad, self.arrival(sender, now));
        self.account(outcome.map(Some), ad, sender, now).map(drop)
    }

    /// For a change that names no machine, and so goes to every shard. Returns false if it is known to have found no ad.
    pub fn apply(&self, change: &Handed, sender: Sender, now: Instant) -> bool {
        let has_peers = self.intake.router.tell_all(change, now);
        self.apply_here(change, sender, now) || has_peers
    }

    /// For a change that reached another shard at `arrival`, and may have been overtaken since.
    pub fn apply_late(&self, change: &Handed, arrival: Instant) {
        let key = match change {
            Handed::Update(ad) | Handed::Merge(ad) => AdKey::of(ad).ok(),
            Handed::Invalidate(key) => Some(key.clone()),
            Handed::InvalidateWhere(..) => None,
        };
        let Intake { router, store, .. } = &*self.intake;
        if !key.is_some_and(|key| router.has_left_since(&key, arrival) || store.has_later(&key, arrival)) {
            self.apply_here(change, Sender::Peers, arrival);
        }
    }

    fn apply_here(&self, change: &Handed, sender: Sender, time: Instant) -> bool {
        let Intake { router, store, .. } = &*self.intake;
        let found = match change {
            Handed::Update(ad) => {
                let outcome = store.update(ad, self.arrival(sender, time));
                return self.account(outcome.map(Some), ad, sender, time) == Ok(true);
            }
            Handed::Merge(changes) => {
                let outcome = store.merge(changes, self.arrival(sender, time));
                return self.account(outcome, changes, sender, time) == Ok(true);
            }
            Handed::Invalidate(key) => {
                router.note_departure(key, time);
                store.invalidate(key)
            }
            Handed::InvalidateWhere(my_type, condition) => {
                tokio::task::block_in_place(|| store.invalidate_where(my_type, condition))
            }
        };
        self.note(Kept::default(), sender, time);
        found
    }

    fn arrival(&self, sender: Sender, time: Instant) -> Arrival {
        Arrival { feed: self.intake.feeds.with(sender, time, |id, _| id), time }
    }

    /// Counts what became of `ad`, and returns whether it was taken.
    fn account(
        &self,
        outcome: Result<Option<Kept>, Flaw>,
        ad: &AdText,
        sender: Sender,
        time: Instant,
    ) -> Result<bool, Flaw> {
        let kept = outcome.inspect_err(|flaw| {
            self.skip(flaw, Some(ad), time);
            if flaw.kind == FlawKind::NoRoom {
                self.intake.feeds.with(sender, time, |_, feed| feed.last_overflow = Some(time));
            }
        })?;
        if let Some(kept) = kept {
            self.received.inc();
            self.note(kept, sender, time);
        }
        Ok(kept.is_some())
    }

    fn note(&self, kept: Kept, sender: Sender, time: Instant) {
        self.intake.feeds.with(sender, time, |_, feed| feed.bring(kept, time));
        self.intake.changed.notify_one();
    }

    /// Its counts. Its state is that of its feeds.
    pub(super) fn status(&self, now: Instant) -> SourceStatus {
        let skips = self.skips.lock();
        let last = skips.last.as_ref().filter(|(time, _)| now < *time + SKIP_MEMORY);
        SourceStatus {
            name: self.name.to_owned(),
            ads: self.received.get(),
            skipped: skips.count,
            skip_reason: last.map(|(_, reason)| reason.clone()),
            ..SourceStatus::default()
        }
    }

    pub fn skip(&self, flaw: &Flaw, ad: Option<&AdText>, now: Instant) {
        self.intake.count_rejection(flaw.kind);
        let (reason, mut skips) = (skip_reason(flaw, ad), self.skips.lock());
        skips.count += 1;
        if skips.log.allows() {
            tracing::warn!(source = self.name, cause = reason, so_far = skips.count, "skipped an ad");
        }
        skips.last = Some((now, reason));
    }
}
