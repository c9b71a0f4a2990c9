//! Judges all feeds of pushed ads: which are silent or refilling, and whose ads must not expire meanwhile.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::feed::{Feed, Patience, Sender, refill_time};
use crate::leaf::store::{FeedId, MAX_FEEDS, Store};
use crate::query::SourceState;

/// How long the end of a side feed is mentioned.
const REMEMBRANCE: Duration = Duration::from_secs(24 * 60 * 60);
/// Places that forwarders cannot take.
const FIXED_SENDERS: usize = 3;

pub struct Feeds {
    pub patience: Patience,
    /// Each in the place of its id.
    all: Mutex<Vec<Feed>>,
    /// For each, a time up to which it owes no ad. Finding that out takes a pass over the store.
    paid_up: Mutex<[Option<Instant>; MAX_FEEDS]>,
}

pub struct Verdict {
    pub id: FeedId,
    pub feed: Feed,
    pub state: SourceState,
    /// Why it is not fresh or, if it is, something to know.
    pub cause: Option<String>,
    pub spares_ads: bool,
}

impl Feeds {
    pub fn new(patience: Patience) -> Self {
        Self { patience, all: Mutex::default(), paid_up: Mutex::default() }
    }

    /// Each in the place of its id.
    pub fn all(&self) -> Vec<Feed> {
        self.all.lock().clone()
    }

    pub fn restore(&self, feeds: Vec<Feed>) {
        *self.all.lock() = feeds;
    }

    /// Forwarders past the limit are taken together with the daemons.
    pub fn with<T>(&self, sender: Sender, now: Instant, work: impl FnOnce(FeedId, &mut Feed) -> T) -> T {
        let all = &mut *self.all.lock();
        let place_of = |sender| all.iter().position(|feed| feed.sender == sender);
        let is_over_limit = matches!(sender, Sender::Forwarder(_)) && all.len() >= MAX_FEEDS - FIXED_SENDERS;
        let sender = if is_over_limit && place_of(sender).is_none() { Sender::Daemons } else { sender };
        let place = place_of(sender).unwrap_or(all.len());
        if place == all.len() {
            all.push(Feed::new(sender, self.patience, now));
        }
        work(place as FeedId, &mut all[place])
    }

    /// `polls_slots` is whether the leaf has machines from a polled source too.
    pub fn judge(&self, store: &Store, polls_slots: bool, now: Instant) -> Vec<Verdict> {
        let all = self.all();
        let has_other_machines = polls_slots || all.iter().any(|feed| feed.has_slots && now < feed.silent_from());
        (0..).zip(all).map(|(id, feed)| self.verdict(id, feed, store, has_other_machines, now)).collect()
    }

    fn verdict(&self, id: FeedId, feed: Feed, store: &Store, has_other_machines: bool, now: Instant) -> Verdict {
        let owes_since = |time| self.owes(id, time, store);
        let since = |time| now.saturating_duration_since(time);
        let refill =
            feed.last_break.filter(|gap| since(gap.until) < refill_time(feed.lifetime()) && owes_since(gap.from));
        // A feed that has withdrawn all its ads has nothing to say, unless it was our only way to hear of new ones.
        let is_silent = now >= feed.silent_from()
            && (owes_since(feed.last) || (feed.closed.is_some() && !has_other_machines && feed.has_slots));
        // A sender that has retired, or that sent a few ads by hand, must not keep the pool stale for ever.
        let is_side_feed = || {
            let tenth = store.machine_count().div_ceil(10);
            has_other_machines && (feed.sender == Sender::Grpc || store.overdue(id, feed.last, tenth + 1) <= tenth)
        };
        let silent_for = since(feed.silent_from());
        let has_lapsed = is_silent && silent_for >= feed.lifetime() && is_side_feed();
        let (state, cause) = if has_lapsed {
            (SourceState::Fresh, None)
        } else if is_silent {
            (SourceState::Silent, Some(silence(&feed)))
        } else if feed.last_overflow.is_some_and(|time| since(time) < feed.usual_pause()) {
            (SourceState::Failing, Some("the leaf has no room for some of its ads".into()))
        } else if refill.is_some_and(|gap| since(gap.until) < feed.longest_refill()) {
            (SourceState::Refilling, Some(format!("{} is back after a break, but not all ads are", who(feed.sender))))
        } else {
            (SourceState::Fresh, None)
        };
        if has_lapsed {
            self.with(feed.sender, now, |_, feed| feed.lapsed = Some(now));
        }
        let lapsed =
            feed.lapsed.or(has_lapsed.then_some(now)).filter(|&time| time > feed.last && since(time) < REMEMBRANCE);
        let cause = cause.or(lapsed.map(|_| format!("{}, and its last ads have expired", silence(&feed))));
        Verdict { id, state, cause, spares_ads: !has_lapsed && (is_silent || refill.is_some()), feed }
    }

    /// Whether the store holds a periodic ad that the feed has not sent again since `time`.
    pub fn owes(&self, id: FeedId, time: Instant, store: &Store) -> bool {
        if self.paid_up.lock()[usize::from(id)] >= Some(time) {
            return false;
        }
        let owes = store.overdue(id, time, 1) > 0;
        if !owes {
            self.paid_up.lock()[usize::from(id)] = Some(time);
        }
        owes
    }
}

fn who(sender: Sender) -> String {
    match sender {
        Sender::Forwarder(address) => format!("the collector at {address}"),
        Sender::Grpc | Sender::Peers | Sender::Daemons => "its feed".into(),
    }
}

fn silence(feed: &Feed) -> String {
    let what = if feed.closed.is_some() { "has closed its connection" } else { "has gone silent" };
    format!("{} {what}", who(feed.sender))
}
