//! Ads that are sent to the leaf unasked.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use prometheus::IntCounter;

use super::{Handed, Intake};
use crate::classad::{AdText, Flaw};
use crate::query::SourceStatus;
use crate::store::AdKey;
use crate::throttle::Throttle;

pub struct Pushed {
    kind: &'static str,
    pub intake: Arc<Intake>,
    received: IntCounter,
    skips: Mutex<Skips>,
}

#[derive(Default)]
struct Skips {
    count: u64,
    last_reason: Option<String>,
    log: Throttle,
}

impl Pushed {
    pub fn new(kind: &'static str, intake: Arc<Intake>) -> Self {
        Self { kind, received: intake.received.with_label_values(&[kind]), intake, skips: Mutex::default() }
    }

    /// Takes an ad or passes it to its shard, or counts why it cannot.
    pub fn update(&self, ad: Result<&AdText, Flaw>) -> Result<(), Flaw> {
        let ad = ad.inspect_err(|flaw| self.skip(flaw))?;
        if self.intake.sharding.as_ref().is_some_and(|sharding| sharding.pass_on(ad)) {
            return Ok(());
        }
        self.keep(ad, Instant::now())
    }

    fn keep(&self, ad: &AdText, arrival: Instant) -> Result<(), Flaw> {
        self.intake.store.update(ad, arrival).inspect_err(|flaw| self.skip(flaw))?;
        self.received.inc();
        self.intake.changed.notify_one();
        Ok(())
    }

    /// For a change that names no machine, and so goes to every shard. Returns false if it is known to have found no ad.
    pub fn apply(&self, change: Handed) -> bool {
        self.intake.sharding.iter().for_each(|sharding| sharding.tell_all(|| change.clone()));
        self.apply_here(&change, Instant::now()) || self.intake.sharding.is_some()
    }

    /// For a change that reached another shard at `arrival`, and may have been overtaken since.
    pub fn apply_late(&self, change: &Handed, arrival: Instant) {
        let key = match change {
            Handed::Update(ad) | Handed::Merge(ad) => AdKey::of(ad).ok(),
            Handed::Invalidate(key) => Some(key.clone()),
            Handed::InvalidateWhere(..) => None,
        };
        let departure = |key| self.intake.sharding.as_ref()?.departures.lock().time_of(key);
        if !key.as_ref().is_some_and(|key| departure(key) > Some(arrival) || self.intake.store.has_later(key, arrival))
        {
            self.apply_here(change, arrival);
        }
    }

    fn apply_here(&self, change: &Handed, arrival: Instant) -> bool {
        let store = &self.intake.store;
        let found = match change {
            Handed::Update(ad) => self.keep(ad, arrival).is_ok(),
            Handed::Invalidate(key) => {
                self.intake.sharding.iter().for_each(|sharding| sharding.departures.lock().note(key, arrival));
                store.invalidate(key)
            }
            Handed::InvalidateWhere(my_type, condition) => {
                tokio::task::block_in_place(|| store.invalidate_where(my_type, condition))
            }
            Handed::Merge(changes) => AdKey::of(changes).ok().and_then(|key| store.get(&key)).is_some_and(|held| {
                let merged = AdText::from_lines(held.ad.lines().chain(changes.lines().map(Vec::from)));
                merged.inspect_err(|flaw| self.skip(flaw)).is_ok_and(|merged| self.keep(&merged, arrival).is_ok())
            }),
        };
        self.intake.changed.notify_one();
        found
    }

    pub fn status(&self) -> SourceStatus {
        let skips = self.skips.lock();
        let (name, skip_reason) = (self.kind.to_owned(), skips.last_reason.clone());
        SourceStatus { name, ads: self.received.get(), skipped: skips.count, skip_reason, ..SourceStatus::default() }
    }

    pub fn skip(&self, flaw: &Flaw) {
        self.intake.count_rejection(flaw.kind);
        let mut skips = self.skips.lock();
        skips.count += 1;
        skips.last_reason = Some(flaw.message.clone());
        if skips.log.allows() {
            tracing::warn!(source = self.kind, cause = flaw.message, so_far = skips.count, "skipped an ad");
        }
    }
}
