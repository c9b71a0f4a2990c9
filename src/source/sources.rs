//! All of a leaf's sources together, and the state of each.

use std::sync::Arc;
use std::time::{Duration, Instant};

use prometheus::Registry;

use super::feed::Feed;
use super::feeds::Verdict;
use super::{DAEMON_ROUND, Intake, Origin, Poller, Pushed, Sender, troubled_for};
use crate::query::{SourceState, SourceStatus};
use crate::store::StoreConfig;
use crate::summary::Shard;

pub struct SourcesConfig {
    pub origins: Vec<Origin>,
    pub listens_to_condor: bool,
    pub shard: Shard,
    pub store: StoreConfig,
    /// Without these two, the leaf judges for itself.
    pub warmup: Option<Duration>,
    pub silent_after: Option<Duration>,
}

pub struct Sources {
    pub intake: Arc<Intake>,
    pub pollers: Vec<Arc<Poller>>,
    pub from_condor: Arc<Pushed>,
    pub from_grpc: Arc<Pushed>,
    pub from_peers: Arc<Pushed>,
    /// The feed that the leaf is set up for, which is listed before it has brought any ads.
    awaited: Option<Feed>,
    warm_at: Instant,
    /// Its operator has said how long it takes to fill.
    pub is_warmup_given: bool,
}

impl Sources {
    pub fn new(config: SourcesConfig, registry: &Registry, now: Instant) -> prometheus::Result<Self> {
        let intake = Arc::new(Intake::new(&config, registry, now)?);
        let awaited = match config.listens_to_condor {
            true => Some(Sender::Daemons),
            false => config.origins.is_empty().then_some(Sender::Grpc),
        };
        let poller = |(origin, id)| Arc::new(Poller::new(id, origin, intake.clone(), config.warmup.is_none()));
        let pushed = |name| Arc::new(Pushed::new(name, intake.clone()));
        Ok(Self {
            pollers: config.origins.into_iter().zip(0..).map(poller).collect(),
            from_condor: pushed("condor"),
            from_grpc: pushed("grpc"),
            from_peers: pushed("peers"),
            // A poll brings the whole pool at once; pushed ads trickle in.
            warm_at: now + config.warmup.or(awaited.map(|_| DAEMON_ROUND)).unwrap_or_default(),
            is_warmup_given: config.warmup.is_some(),
            awaited: awaited.map(|sender| Feed::new(sender, intake.feeds.patience, now)),
            intake,
        })
    }

    pub fn statuses(&self, now: Instant) -> Vec<SourceStatus> {
        let mut statuses: Vec<_> = self.pollers.iter().map(|poller| poller.status(now)).collect();
        let verdicts = self.judge_feeds(&statuses, now);
        for pushed in [&self.from_condor, &self.from_grpc, &self.from_peers] {
            let own: Vec<_> = verdicts.iter().filter(|verdict| self.is_at(verdict.feed.sender, pushed)).collect();
            let status = pushed.status(now);
            match self.awaited.as_ref().filter(|awaited| self.is_at(awaited.sender, pushed)) {
                _ if !own.is_empty() => statuses.push(of_feeds(status, &own, now)),
                Some(awaited) if verdicts.is_empty() => statuses.push(self.of_unheard(status, awaited, now)),
                awaited => statuses.extend((awaited.is_some() || status.skipped > 0).then_some(status)),
            }
        }
        if let Some(status) = statuses.iter_mut().find(|status| status.note.is_none()) {
            status.note = self.intake.store.doubt_of_settings();
        }
        statuses.extend(self.intake.router.statuses(now));
        for status in statuses.iter_mut().filter(|status| now < self.warm_at && status.state == SourceState::Fresh) {
            status.state = SourceState::Filling;
        }
        statuses
    }

    /// Whether the leaf is set up for ads that come unasked.
    pub fn is_pushed(&self) -> bool {
        self.awaited.is_some()
    }

    pub fn listens_to_condor(&self) -> bool {
        self.awaited.as_ref().is_some_and(|feed| feed.sender == Sender::Daemons)
    }

    pub fn ad_lifetime(&self) -> Duration {
        self.intake.feeds.patience.ad_lifetime
    }

    /// Returns only if nothing blocks the way that an ad takes.
    pub fn pass_every_lock(&self, now: Instant) {
        self.statuses(now);
        self.intake.store.pass_every_lock();
    }

    /// Drops the pushed ads whose time is up, unless their feed is to blame. Returns whether there may have been any.
    pub fn expire(&self, now: Instant) -> bool {
        let polled: Vec<_> = self.pollers.iter().map(|poller| poller.status(now)).collect();
        let verdicts = self.judge_feeds(&polled, now);
        let spared: Vec<_> = verdicts.iter().filter(|verdict| verdict.spares_ads).map(|verdict| verdict.id).collect();
        self.intake.store.expire(now, &spared)
    }

    fn judge_feeds(&self, polled: &[SourceStatus], now: Instant) -> Vec<Verdict> {
        self.intake.feeds.judge(&self.intake.store, polled.iter().any(|status| status.has_slots), now)
    }

    fn is_at(&self, sender: Sender, pushed: &Arc<Pushed>) -> bool {
        let own = match sender {
            Sender::Daemons | Sender::Forwarder(_) => &self.from_condor,
            Sender::Grpc => &self.from_grpc,
            Sender::Peers => &self.from_peers,
        };
        Arc::ptr_eq(own, pushed)
    }

    /// A leaf that no one has ever sent anything does not know that its pool is empty. Of shards, the first says so.
    fn of_unheard(&self, status: SourceStatus, awaited: &Feed, now: Instant) -> SourceStatus {
        let due = self.warm_at.max(awaited.last + awaited.usual_pause());
        if now < due || !self.pollers.is_empty() || self.intake.router.own.index > 0 {
            return status;
        }
        let error = Some("no ad has come since the leaf started".into());
        SourceStatus { state: SourceState::Silent, troubled_for: troubled_for(due, now), error, ..status }
    }
}

/// A source is as its worst feed is.
fn of_feeds(status: SourceStatus, feeds: &[&Verdict], now: Instant) -> SourceStatus {
    let badness =
        |verdict: &&&Verdict| (verdict.state.is_troubled(), verdict.state != SourceState::Fresh, verdict.feed.last);
    let Some(Verdict { feed, state, cause, .. }) = feeds.iter().max_by_key(badness) else { return status };
    // While any of them brings machines, the pool is not missing.
    let is_all_silent = feeds.iter().all(|verdict| verdict.state == SourceState::Silent || !verdict.feed.has_slots);
    let notes = feeds.iter().filter(|verdict| verdict.state == SourceState::Fresh);
    SourceStatus {
        state: *state,
        age: Some(now.saturating_duration_since(feed.last)),
        troubled_for: match state {
            SourceState::Silent if is_all_silent => troubled_for(feed.silent_from(), now),
            _ => Duration::ZERO,
        },
        has_slots: feeds.iter().any(|verdict| verdict.feed.has_slots),
        error: cause.clone().filter(|_| *state != SourceState::Fresh),
        note: notes.filter_map(|verdict| verdict.cause.clone()).next(),
        ..status
    }
}
