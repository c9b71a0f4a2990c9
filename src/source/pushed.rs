//! Ads that are sent to the leaf unasked.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus::IntCounter;

use super::{Handed, Intake};
use crate::classad::{AdText, Flaw};
use crate::query::SourceStatus;
use crate::store::AdKey;

const LOG_AT_MOST_EVERY: Duration = Duration::from_secs(10);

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
    last_logged: Option<Instant>,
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
        self.keep(ad)
    }

    fn keep(&self, ad: &AdText) -> Result<(), Flaw> {
        self.intake.store.update(ad, Instant::now()).inspect_err(|flaw| self.skip(flaw))?;
        self.received.inc();
        self.intake.changed.notify_one();
        Ok(())
    }

    /// For a change that names no machine, and so goes to every shard. Returns whether it found its ad in this one.
    pub fn apply(&self, change: Handed) -> bool {
        self.intake.sharding.iter().for_each(|sharding| sharding.tell_all(|| change.clone()));
        self.apply_here(&change)
    }

    pub fn apply_here(&self, change: &Handed) -> bool {
        let store = &self.intake.store;
        let found = match change {
            Handed::Update(ad) => self.keep(ad).is_ok(),
            Handed::Invalidate(key) => store.invalidate(key),
            Handed::InvalidateWhere(my_type, condition) => {
                tokio::task::block_in_place(|| store.invalidate_where(my_type, condition))
            }
            Handed::Merge(changes) => AdKey::of(changes).ok().and_then(|key| store.get(&key)).is_some_and(|held| {
                let merged = AdText::from_lines(held.ad.lines().chain(changes.lines().map(Vec::from)));
                merged.inspect_err(|flaw| self.skip(flaw)).is_ok_and(|merged| self.keep(&merged).is_ok())
            }),
        };
        self.intake.changed.notify_one();
        found
    }

    pub fn status(&self) -> SourceStatus {
        let skips = self.skips.lock();
        let (name, skip_reason) = (self.kind.to_owned(), skips.last_reason.clone());
        SourceStatus { name, ads: self.received.get(), skipped: skips.count, skip_reason, error: None }
    }

    pub fn skip(&self, flaw: &Flaw) {
        self.intake.count_rejection(flaw.kind);
        let mut skips = self.skips.lock();
        skips.count += 1;
        skips.last_reason = Some(flaw.message.clone());
        if skips.last_logged.is_none_or(|logged| logged.elapsed() >= LOG_AT_MOST_EVERY) {
            skips.last_logged = Some(Instant::now());
            tracing::warn!(source = self.kind, cause = flaw.message, so_far = skips.count, "skipped an ad");
        }
    }
}
