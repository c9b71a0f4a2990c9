//! The two ends of one stream from a child to a parent, without the socket.
//!
//! A report may lie in buffers for minutes, as when its receiver is frozen. So the parent tells the
//! child its own clock, the child stamps each report by that, and the parent adds the difference to
//! the report's age. Only the parent's clock is compared with itself.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::{LeafReport, News};

/// How much faster than the parent's a child's clock may run, as one part in so many.
const DRIFT: u32 = 100;
/// Past this many, all are forgotten and go whole once more.
const MAX_REMEMBERED: usize = 1 << 18;

/// The parent's end.
#[derive(Clone, Copy)]
pub struct Inflow {
    opened: Instant,
}

impl Inflow {
    pub fn new(now: Instant) -> Self {
        Self { opened: now }
    }

    pub fn clock(self, now: Instant) -> Duration {
        now.saturating_duration_since(self.opened)
    }

    /// Adds the time on the way. If anything, that errs on the old side.
    pub fn arrived(self, report: LeafReport, stamp: Option<Duration>, now: Instant) -> LeafReport {
        let delay = stamp.map(|stamp| self.clock(now).saturating_sub(stamp)).unwrap_or_default();
        LeafReport { age: report.age.saturating_add(delay), ..report }
    }
}

/// The child's end.
pub struct Outflow {
    /// A time here, and the least that the parent's clock read then.
    parents_clock: (Instant, Duration),
    /// What this stream has carried of each leaf.
    sent: HashMap<(String, u64), Versions>,
    /// How far a table of pools has been passed on.
    pub revision: u64,
}

#[derive(Default)]
struct Versions {
    summary: Option<u64>,
    metrics: u64,
}

impl Outflow {
    pub fn new(now: Instant) -> Self {
        Self { parents_clock: (now, Duration::ZERO), sent: HashMap::new(), revision: 0 }
    }

    /// A reading that was slow to arrive says less than we knew.
    pub fn hear_clock(&mut self, reading: Duration, now: Instant) {
        self.parents_clock = (now, reading.max(self.stamp(now)));
    }

    pub fn stamp(&self, now: Instant) -> Duration {
        let elapsed = now.saturating_duration_since(self.parents_clock.0);
        self.parents_clock.1.saturating_add(elapsed - elapsed / DRIFT)
    }

    /// Leaves out the summaries and the metrics that the parent has.
    pub fn shorten(&mut self, news: &mut News) {
        if self.sent.len() > MAX_REMEMBERED {
            self.sent = HashMap::new();
        }
        for report in &mut news.reports {
            let sent = self.sent.entry((report.pool.clone(), report.instance)).or_default();
            let last = sent.summary.replace(report.summary_version);
            report.summary.take_if(|_| last == Some(report.summary_version));
        }
        news.metrics.retain(|(pool, instance, metrics)| {
            let sent = self.sent.entry((pool.clone(), *instance)).or_default();
            std::mem::replace(&mut sent.metrics, metrics.version) != metrics.version
        });
        self.revision = news.revision;
    }

    /// The parent has not kept that leaf's report, so its next must be whole.
    pub fn hear_refusal(&mut self, pool: String, instance: u64) {
        self.sent.remove(&(pool, instance));
    }
}
