//! Counts, and now and then logs, what a process turns away.

use std::fmt::Display;
use std::sync::Arc;

use prometheus::{IntCounterVec, Opts, Registry};

use strum::{IntoStaticStr, VariantNames};

use crate::base::throttle::Throttle;

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    Handshake,
    Rights,
    Token,
    MessageSize,
    Calls,
    Questions,
    Summary,
    Pools,
    Leaves,
    Shards,
    Loop,
    Account,
    Host,
    Connections,
}

#[derive(Clone)]
pub struct Refusals {
    counts: IntCounterVec,
    logs: Arc<[Throttle; Reason::VARIANTS.len()]>,
}

impl Refusals {
    pub fn new(registry: &Registry) -> prometheus::Result<Self> {
        let help = "Connections, calls and reports that were turned away, by reason.";
        let counts = IntCounterVec::new(Opts::new("supercollector_refusals_total", help), &["reason"])?;
        Reason::VARIANTS.iter().for_each(|label| drop(counts.with_label_values(&[label])));
        registry.register(Box::new(counts.clone()))?;
        Ok(Self { counts, logs: Arc::default() })
    }

    /// `whom` is an address or a pool, if that is known.
    pub fn note(&self, reason: Reason, whom: Option<String>, cause: impl Display) {
        let label: &str = reason.into();
        self.counts.with_label_values(&[label]).inc();
        if self.logs[reason as usize].allows() {
            tracing::warn!(reason = label, whom, cause = cause.to_string(), "refused");
        }
    }
}
