//! The pace of one sender of pushed ads, and when it counts as silent.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use crate::leaf::store::Kept;

/// A little over the five minutes between the updates of an HTCondor daemon.
pub const DAEMON_ROUND: Duration = Duration::from_secs(6 * 60);
/// A collector that is only reconfigured closes its connection too, and is soon back.
const RECONNECTION: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    Grpc,
    /// The other shards of the pool.
    Peers,
    /// HTCondor's daemons, and collectors that forward by UDP.
    Daemons,
    /// The collectors at this address that forward by TCP.
    Forwarder(IpAddr),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Patience {
    pub silent_after: Option<Duration>,
    pub ad_lifetime: Duration,
}

/// How long the ads of a pool take to come back. A daemon loses its first update to a restarted collector, so that is
/// a little over two of the three rounds in a lifetime.
pub fn refill_time(ad_lifetime: Duration) -> Duration {
    ad_lifetime * 3 / 4
}

/// A time in which the feed was silent.
#[derive(Clone, Copy, Debug)]
pub struct Break {
    pub from: Instant,
    pub until: Instant,
}

#[derive(Clone, Debug)]
pub struct Feed {
    pub sender: Sender,
    pub patience: Patience,
    pub first: Instant,
    pub last: Instant,
    pub has_slots: bool,
    /// The longest among its periodic ads.
    pub lifetime: Option<Duration>,
    /// Its longest pause of late, and when it last paused about as long.
    pub longest_pause: (Duration, Instant),
    /// For how much of its present pause the leaf itself was away.
    pub excused: Duration,
    pub connections: usize,
    /// When its last connection closed, unless it has been back since.
    pub closed: Option<Instant>,
    pub last_break: Option<Break>,
    /// When one of its ads last found no room.
    pub last_overflow: Option<Instant>,
    /// When it was given up, and its ads left to expire.
    pub lapsed: Option<Instant>,
}

impl Feed {
    /// What the leaf keeps for its next run. Its own end closes its connections too, so that counts only once it has made
    /// the feed silent.
    pub fn memory(&self, now: Instant) -> Self {
        Self { closed: self.closed.filter(|_| now >= self.silent_from()), ..self.clone() }
    }

    /// For a leaf that has been `away`. No longer than the feed may pause anyway, that is not held against the feed.
    pub fn restored(self, patience: Patience, away: Duration) -> Self {
        let mut feed = Self { patience, connections: 0, ..self };
        if away <= feed.usual_pause() {
            feed.excused = (feed.excused + away).min(feed.usual_pause());
        }
        feed
    }

    pub fn new(sender: Sender, patience: Patience, now: Instant) -> Self {
        Self {
            sender,
            patience,
            first: now,
            last: now,
            has_slots: false,
            lifetime: None,
            longest_pause: (Duration::ZERO, now),
            excused: Duration::ZERO,
            connections: 0,
            closed: None,
            last_break: None,
            last_overflow: None,
            lapsed: None,
        }
    }

    pub fn bring(&mut self, kept: Kept, now: Instant) {
        if now >= self.silent_from() {
            self.last_break = Some(Break { from: self.last, until: now });
        }
        let pause = now.saturating_duration_since(self.last + std::mem::take(&mut self.excused));
        // A pause that its ads would not outlive is an outage, and says nothing of its pace.
        if self.closed.take().is_none() && pause < self.lifetime() {
            let (longest, seen) = self.longest_pause;
            if now.saturating_duration_since(seen) > 4 * self.lifetime() {
                self.longest_pause = (pause, now);
            } else if pause > longest * 4 / 5 {
                self.longest_pause = (pause.max(longest), now);
            }
        }
        self.last = self.last.max(now);
        self.has_slots |= kept.is_slot;
        self.lifetime = self.lifetime.max(kept.due_within);
    }

    pub fn connect(&mut self) {
        self.connections += 1;
    }

    pub fn disconnect(&mut self, now: Instant) {
        self.connections = self.connections.saturating_sub(1);
        self.closed = (self.connections == 0).then_some(now);
    }

    pub fn lifetime(&self) -> Duration {
        self.lifetime.unwrap_or(self.patience.ad_lifetime)
    }

    /// How long a sender that works may pause, if nothing else is known of it.
    pub fn usual_pause(&self) -> Duration {
        self.patience.silent_after.unwrap_or(self.at_most_a_round(self.lifetime() * 2 / 5))
    }

    fn at_most_a_round(&self, pause: Duration) -> Duration {
        if matches!(self.sender, Sender::Daemons | Sender::Forwarder(_)) { pause.min(DAEMON_ROUND) } else { pause }
    }

    /// When it turns silent if it brings nothing more. A quick pace never brings that forward, since a busy pool may
    /// come to rest.
    pub fn silent_from(&self) -> Instant {
        if let Some(limit) = self.patience.silent_after {
            return self.last + limit + self.excused;
        }
        let before_expiry = self.lifetime() * 9 / 10;
        // A new feed has yet to show its pace, and has until its first ads are about to expire.
        let grace = self.at_most_a_round(before_expiry.saturating_sub(self.last - self.first));
        let limit = (self.usual_pause().max(grace).max(self.longest_pause.0 * 6 / 5) + self.excused).min(before_expiry);
        self.closed.map(|closed| closed + RECONNECTION).into_iter().fold(self.last + limit, Instant::min)
    }

    /// For how long after a break it may be called refilling.
    pub fn longest_refill(&self) -> Duration {
        self.patience.silent_after.map(|limit| 2 * limit).into_iter().fold(refill_time(self.lifetime()), Duration::min)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORWARDER: Sender = Sender::Forwarder(IpAddr::V4(std::net::Ipv4Addr::LOCALHOST));

    /// After these pauses, in seconds: how many were breaks, and the pause that would be the next.
    fn after(sender: Sender, pauses: impl IntoIterator<Item = u64>) -> (usize, u64) {
        let mut now = Instant::now();
        let mut feed = Feed::new(sender, Patience { silent_after: None, ad_lifetime: Duration::from_secs(900) }, now);
        let is_break = |pause: &u64| {
            now += Duration::from_secs(*pause);
            feed.bring(Kept::default(), now);
            feed.last_break.is_some_and(|last| last.until == now)
        };
        let breaks = pauses.into_iter().filter(is_break).count();
        (breaks, (feed.silent_from() - now).as_secs())
    }

    #[test]
    fn a_busy_pool_that_comes_to_rest_is_not_silent() {
        for sender in [FORWARDER, Sender::Daemons, Sender::Grpc] {
            assert_eq!(after(sender, [1; 5000].into_iter().chain([305; 20])), (0, 366));
        }
    }

    #[test]
    fn a_slower_pace_is_learnt_and_an_outage_is_not() {
        assert_eq!(after(Sender::Grpc, [600; 20]), (0, 720));
        assert_eq!(after(FORWARDER, [600; 20]), (1, 720));
        assert_eq!(after(FORWARDER, [800; 20]), (1, 810));
        assert_eq!(after(FORWARDER, [60, 5000, 60]), (1, 360));
        assert_eq!(after(FORWARDER, [700].into_iter().chain([60; 70])), (1, 360));
    }
}
