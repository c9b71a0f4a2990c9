//! Which shard keeps an ad, and what one shard knows of the others. A pool that is not split is one shard without peers.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus::IntCounter;

use super::departures::Departures;
use super::outbox::{Handed, Outbox};
use crate::classad::{AdText, Literal};
use crate::leaf::store::{AdKey, AdKind, Poll};
use crate::model::summary::Shard;
use crate::query::{SourceState, SourceStatus};

pub struct Router {
    pub own: Shard,
    /// How many polled sources this shard has.
    pub source_count: usize,
    /// By their numbers.
    peers: BTreeMap<u32, Peer>,
    departures: Mutex<Departures>,
    ad_lifetime: Duration,
    dropped: IntCounter,
}

#[derive(Default)]
pub struct Peer {
    pub outbox: Outbox,
    pub(super) receipts: Mutex<Receipts>,
}

/// What has come from one peer.
#[derive(Default)]
pub(super) struct Receipts {
    /// It has handed over all that it had at our start.
    pub has_caught_up: bool,
    /// For each of its sources, how our share of the last poll fared.
    pub polls: BTreeMap<u16, PollReceipt>,
}

#[derive(Default)]
pub(super) struct PollReceipt {
    pub last_good: Option<Instant>,
    pub refusal: Option<String>,
}

impl Router {
    pub fn new(own: Shard, source_count: usize, ad_lifetime: Duration, dropped: IntCounter) -> Self {
        let peers = (0..own.count).filter(|&index| index != own.index).map(|index| (index, Peer::default())).collect();
        Self { own, source_count, peers, departures: Mutex::default(), ad_lifetime, dropped }
    }

    pub fn peer(&self, index: u32) -> Option<&Peer> {
        self.peers.get(&index)
    }

    /// The peers with which something is amiss, as sources. None of that makes our own figures old.
    pub fn statuses(&self, now: Instant) -> impl Iterator<Item = SourceStatus> {
        self.peers.iter().filter_map(move |(index, peer)| {
            let receipts = peer.receipts.lock();
            let refused = receipts.polls.values().find_map(|share| Some((share.last_good, share.refusal.clone()?)));
            let blocked = || peer.outbox.doubt(self.ad_lifetime, now).map(|(since, cause)| (Some(since), cause));
            let (state, since, error) = match refused.or_else(blocked) {
                Some((since, cause)) => (SourceState::Failing, since, Some(cause)),
                None if receipts.has_caught_up => return None,
                None => (SourceState::Filling, None, None),
            };
            let age = since.filter(|_| receipts.has_caught_up).map(|since| now.saturating_duration_since(since));
            Some(SourceStatus { name: format!("peer {index}"), state, age, error, ..SourceStatus::default() })
        })
    }

    /// The rules for jobs need all their ads together, so those go to the first shard.
    fn owner(&self, key: &AdKey, machine: Option<&[u8]>) -> u32 {
        match key.kind() {
            AdKind::Slot => self.own.owner(machine.filter(|name| !name.is_empty()).unwrap_or(key.host())),
            AdKind::Other => self.own.owner(key.name()),
            AdKind::Scheduler | AdKind::Submitter | AdKind::Accounting | AdKind::Holder => 0,
        }
    }

    /// Returns false for an ad that is ours, or that no shard could take.
    pub fn pass_on(&self, ad: &AdText, now: Instant) -> bool {
        if self.peers.is_empty() {
            return false;
        }
        let machine = match ad.literal("Machine") {
            Some(Literal::String(name)) => Some(name),
            _ => None,
        };
        let owner = AdKey::of(ad).ok().and_then(|key| self.peer(self.owner(&key, machine.as_deref())));
        owner.inspect(|peer| self.dropped.inc_by(peer.outbox.put(Handed::Update(ad.clone()), now))).is_some()
    }

    /// For changes that do not name a machine. Returns whether there was anyone to tell.
    pub fn tell_all(&self, change: &Handed, now: Instant) -> bool {
        self.peers.values().for_each(|peer| self.dropped.inc_by(peer.outbox.put(change.clone(), now)));
        !self.peers.is_empty()
    }

    pub fn note_departure(&self, key: &AdKey, time: Instant) {
        if !self.peers.is_empty() {
            self.departures.lock().note(key, time);
        }
    }

    pub fn has_left_since(&self, key: &AdKey, time: Instant) -> bool {
        self.departures.lock().time_of(key) > Some(time)
    }

    /// Leaves only our own share in `poll`.
    pub fn share_out(&self, source: u16, poll: &mut Poll) {
        for (&index, Peer { outbox, .. }) in &self.peers {
            let share = poll.extract(|record| self.owner(&record.key, record.machine()) == index);
            outbox.polls.lock().insert(source, share.into());
            outbox.filled.notify_one();
        }
    }
}
