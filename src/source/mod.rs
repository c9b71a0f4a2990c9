//! The ways in which ads arrive. Knows nothing of the leaf's parents.

mod condor_poll;
mod condor_push;
mod departures;
mod exec;
mod file;
mod load;
mod outbox;
mod poller;
mod pushed;
mod sharding;

use std::sync::Arc;
use std::time::Instant;

use prometheus::{IntCounterVec, Opts, Registry};
use tokio::sync::Notify;

pub use self::condor_poll::CondorPoll;
pub use self::outbox::Handed;
pub use self::poller::{Origin, Poller, Schedule};
pub use self::pushed::Pushed;
pub use self::sharding::Sharding;
use crate::classad::FlawKind;
use crate::store::{Store, StoreConfig};

pub const MAX_POLLED_SOURCES: usize = 32;

/// Where all sources deliver.
pub struct Intake {
    pub store: Store,
    /// Rung when the totals or a source's condition may have changed.
    pub changed: Notify,
    /// None unless the pool is split among processes.
    pub sharding: Option<Arc<Sharding>>,
    received: IntCounterVec,
    rejected: IntCounterVec,
}

impl Intake {
    pub fn new(config: StoreConfig, sharding: Option<Arc<Sharding>>, registry: &Registry) -> prometheus::Result<Self> {
        let counter = |name, help, label| {
            let counter = IntCounterVec::new(Opts::new(name, help), &[label])?;
            registry.register(Box::new(counter.clone())).map(|()| counter)
        };
        let received = counter("supercollector_ads_received_total", "Ads taken, by kind of source.", "source")?;
        let rejected = counter("supercollector_ads_rejected_total", "Ads skipped, by reason.", "reason")?;
        for kind in FlawKind::ALL {
            rejected.with_label_values(&[kind.as_str()]);
        }
        Ok(Self { store: Store::new(config, Instant::now()), changed: Notify::new(), sharding, received, rejected })
    }

    fn count_rejection(&self, kind: FlawKind) {
        self.rejected.with_label_values(&[kind.as_str()]).inc();
    }
}
