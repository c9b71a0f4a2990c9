//! All of a leaf's sources together, and the state of each.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus::Registry;

use super::feed::Feed;
use super::feeds::Verdict;
use super::{DAEMON_ROUND, Intake, Origin, Poller, Pushed, Sender, troubled_for};
use crate::classad::Syntax;
use crate::leaf::store::{FeedId, MAX_FEEDS, Store, StoreConfig};
use crate::model::summary::Shard;
use crate::query::{SourceState, SourceStatus};

#[derive(Clone)]
pub struct SourcesConfig {
    pub origins: Vec<Origin>,
    pub listens_to_condor: bool,
    pub shard: Shard,
    pub store: StoreConfig,
    /// Without these two, the leaf judges for itself.
    pub warmup: Option<Duration>,
    pub silent_after: Option<Duration>,
}

impl SourcesConfig {
    /// A leaf's state holds a digest of this, so the same settings must always give the same text.
    pub fn what_decides_the_ads(&self) -> String {
        let StoreConfig { keep, max_ads, max_memory, .. } = &self.store;
        let keep = keep
            .as_ref()
            .map(|keep| String::from_utf8_lossy(&keep.to_text(Syntax::Old)).into_owned())
            .unwrap_or_default();
        let origins: BTreeSet<_> = self.origins.iter().map(Origin::name).collect();
        let limits = format!("{} {max_ads} {}", self.listens_to_condor, max_memory.as_u64());
        [limits, keep].into_iter().chain(origins).collect::<Vec<_>>().join("\n")
    }
}

/// How closely the sources follow the pool.
#[derive(Clone, Copy, Default)]
pub struct Pace {
    /// The time between two polls. Zero if the machines' ads come as they change.
    pub sampled: Duration,
    /// How long news of a machine may take to come even so.
    pub delay: Duration,
    /// Some ads are from before a restart, in which their next versions may have been lost.
    pub is_unconfirmed: bool,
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
    /// Since when pushed ads have been kept, by this run and those whose ads it has taken up.
    pub pushed_since: Instant,
    /// When it did that.
    pub resumed: Option<Instant>,
    /// Something to know of the leaf's state on disk.
    pub state_note: Mutex<Option<String>>,
}

impl Sources {
    pub fn new(config: SourcesConfig, registry: &Registry, now: Instant) -> prometheus::Result<Self> {
        let store = Store::new(config.store.clone(), now);
        Self::around(store, config, registry, now)
    }

    /// `store` must be new, and made from the same `config`.
    pub fn around(store: Store, config: SourcesConfig, registry: &Registry, now: Instant) -> prometheus::Result<Self> {
        let intake = Arc::new(Intake::new(&config, store, registry)?);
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
            pushed_since: now,
            resumed: None,
            state_note: Mutex::default(),
            intake,
        })
    }

    pub fn is_warm(&self, now: Instant) -> bool {
        now >= self.warm_at
    }

    pub fn feed_memories(&self, now: Instant) -> Vec<Feed> {
        self.intake.feeds.all().iter().map(|feed| feed.memory(now)).collect()
    }

    /// Goes on with the feeds of an earlier run. Returns false, and does not, if the leaf was `away` for longer than any of
    /// their ads live.
    pub fn restore_feeds(
        &mut self,
        feeds: Vec<Feed>,
        away: Duration,
        was_warm: bool,
        since: Instant,
        now: Instant,
    ) -> bool {
        let feeds: Vec<_> =
            feeds.into_iter().map(|feed| Feed::restored(feed, self.intake.feeds.patience, away)).collect();
        // A leaf that has never been sent anything has to warm up again, unless its ads come in other ways.
        let has_other_ways = !self.pollers.is_empty() || self.intake.router.own.count > 1;
        let lifetime = feeds.iter().map(Feed::lifetime).max().or(has_other_ways.then(|| self.ad_lifetime()));
        if feeds.len() > MAX_FEEDS || lifetime.is_none_or(|lifetime| away >= lifetime) {
            return false;
        }
        self.intake.feeds.restore(feeds);
        (self.pushed_since, self.resumed) = (since, Some(now));
        if was_warm {
            self.warm_at = now;
        }
        true
    }

    pub fn pace(&self) -> Pace {
        let polls: Vec<_> = self.pollers.iter().map(|poller| poller.pace()).collect();
        let feeds = self.intake.feeds.all();
        let of_feeds = feeds.iter().chain(&self.awaited).map(|feed| (feed.has_slots, feed.usual_pause()));
        // Those that bring machines count, if any do.
        let delay = polls.iter().copied().chain(of_feeds).min_by_key(|&(has_slots, delay)| (!has_slots, delay));
        let is_polled = polls.iter().any(|(has_slots, _)| *has_slots) || !self.is_pushed();
        let sampled = polls.iter().map(|(_, interval)| *interval).max().filter(|_| is_polled);
        let owes =
            |resumed| (0..feeds.len()).any(|id| self.intake.feeds.owes(id as FeedId, resumed, &self.intake.store));
        Pace {
            sampled: sampled.unwrap_or_default(),
            delay: delay.map(|(_, delay)| delay).unwrap_or_default(),
            // An ad that has come in the very millisecond of the restart is a new one.
            is_unconfirmed: self
                .resumed
                .and_then(|resumed| resumed.checked_sub(Duration::from_millis(1)))
                .is_some_and(owes),
        }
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
        for note in [self.intake.store.doubt_of_settings(), self.state_note.lock().clone()].into_iter().flatten() {
            if let Some(status) = statuses.first_mut() {
                status.note = Some(status.note.take().map_or(note.clone(), |earlier| format!("{earlier}; {note}")));
            }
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
