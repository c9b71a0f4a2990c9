//! Ads that are sent to the leaf unasked.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus::IntCounter;

use super::Intake;
use crate::classad::{AdText, Flaw};
use crate::query::SourceStatus;
use crate::store::AdKey;

const LOG_AT_MOST_EVERY: Duration = Duration::from_secs(10);

pub struct Pushed {
    kind: &'static str,
    pub(super) intake: Arc<Intake>,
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

    /// Takes an ad, or counts why it cannot.
    pub fn update(&self, ad: Result<&AdText, Flaw>) -> Result<(), Flaw> {
        ad.and_then(|ad| self.intake.store.update(ad, Instant::now())).inspect_err(|flaw| self.skip(flaw))?;
        self.received.inc();
        self.intake.changed.notify_one();
        Ok(())
    }

    /// Returns whether there was such an ad.
    pub fn invalidate(&self, key: &AdKey) -> bool {
        let found = self.intake.store.invalidate(key);
        self.intake.changed.notify_one();
        found
    }

    pub fn status(&self) -> SourceStatus {
        let skips = self.skips.lock();
        let (name, skip_reason) = (self.kind.to_owned(), skips.last_reason.clone());
        SourceStatus { name, ads: self.received.get(), skipped: skips.count, skip_reason, error: None }
    }

    fn skip(&self, flaw: &Flaw) {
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
