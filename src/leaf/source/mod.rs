//! The ways in which ads arrive, and how each is faring. Knows nothing of the leaf's parents.

mod command;
mod condor_poll;
mod condor_push;
mod departures;
mod exec;
mod feed;
mod feeds;
mod file;
pub mod handoff;
mod listings;
#[expect(clippy::disallowed_methods, reason = "it reads files and pipes as they come")]
mod load;
mod outbox;
#[expect(clippy::disallowed_methods, reason = "it keeps the schedule")]
mod poller;
mod pushed;
mod restart;
mod router;
#[cfg(test)]
mod simulation;
mod slurm;
mod sources;

use std::time::{Duration, Instant};

use prometheus::{IntCounter, IntCounterVec, Opts, Registry};
use tokio::sync::Notify;

pub use self::command::{CommandLine, Program};
pub use self::condor_poll::{CondorPoll, LoginFiles};
pub use self::exec::{feed_command, long_output};
pub use self::feed::{Break, DAEMON_ROUND, Feed, Patience, Sender};
use self::feeds::Feeds;
pub use self::outbox::{Handed, Outbox};
pub use self::poller::{Origin, Poller, Schedule};
pub use self::pushed::Pushed;
use self::router::Router;
pub use self::slurm::accounted_cluster;
pub use self::sources::{Pace, Sources, SourcesConfig};
use crate::classad::{AdText, Flaw, FlawKind, Literal};
use crate::leaf::jobs::JobQueues;
use crate::leaf::store::{Poll, Store};
use crate::model::summary::label_value;

pub const MAX_POLLED_SOURCES: usize = 32;

/// Where all sources deliver.
pub struct Intake {
    pub store: Store,
    pub jobs: JobQueues,
    /// Rung when the totals or a source's state may have changed.
    pub changed: Notify,
    pub router: Router,
    feeds: Feeds,
    received: IntCounterVec,
    rejected: IntCounterVec,
    unchanged: IntCounter,
}

impl Intake {
    fn new(config: &SourcesConfig, store: Store, registry: &Registry) -> prometheus::Result<Self> {
        let counter = |name, help, label| {
            let counter = IntCounterVec::new(Opts::new(name, help), &[label])?;
            registry.register(Box::new(counter.clone())).map(|()| counter)
        };
        let received = counter("supercollector_ads_received_total", "Ads taken, by kind of source.", "source")?;
        let rejected = counter("supercollector_ads_rejected_total", "Ads skipped, by reason.", "reason")?;
        for kind in FlawKind::ALL {
            rejected.with_label_values(&[kind.as_str()]);
        }
        let help = "Changes dropped because their shard was away and the queue for it was full.";
        let dropped = IntCounter::new("supercollector_shard_changes_dropped_total", help)?;
        registry.register(Box::new(dropped.clone()))?;
        let help = "Ads that a poll did not have to fetch again.";
        let unchanged = IntCounter::new("supercollector_ads_unchanged_total", help)?;
        registry.register(Box::new(unchanged.clone()))?;
        let ad_lifetime = config.store.ad_lifetime;
        Ok(Self {
            store,
            jobs: JobQueues::default(),
            changed: Notify::new(),
            router: Router::new(config.shard, config.origins.len(), ad_lifetime, dropped),
            feeds: Feeds::new(Patience { silent_after: config.silent_after, ad_lifetime }),
            received,
            rejected,
            unchanged,
        })
    }

    /// Replaces all the ads of a polled source, here and at the other shards.
    fn commit(&self, source: u16, mut poll: Poll) {
        self.router.share_out(source, &mut poll);
        self.store.commit(source, poll);
    }

    fn count_rejection(&self, kind: FlawKind) {
        self.rejected.with_label_values(&[kind.as_str()]).inc();
    }
}

/// The flaw, and whose it is if the ad says.
fn skip_reason(flaw: &Flaw, ad: Option<&AdText>) -> String {
    match ad.and_then(|ad| ad.literal("Name")) {
        Some(Literal::String(name)) => format!("{flaw} (in the ad of {})", label_value(&name)),
        _ => flaw.to_string(),
    }
}

/// Never zero, which would mean a trouble that does not count.
fn troubled_for(since: Instant, now: Instant) -> Duration {
    now.saturating_duration_since(since).max(Duration::from_millis(1))
}
