//! Which shard keeps an ad, and what one shard knows of the others.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus::IntCounter;

use super::departures::Departures;
use super::outbox::{Handed, Outbox};
use crate::classad::{AdText, Literal};
use crate::federation::Trouble;
use crate::query::SourceStatus;
use crate::store::{AdKey, AdKind, Poll};
use crate::summary::Shard;

pub struct Sharding {
    pub own: Shard,
    /// One for each shard; our own stays empty.
    pub outboxes: Vec<Outbox>,
    /// The shards that have handed over all that they had at our start.
    pub heard_from: Mutex<BTreeSet<u32>>,
    /// The shard and source of each poll of which we hold a share.
    pub held_polls: Mutex<BTreeSet<(u32, u32)>>,
    pub(super) departures: Mutex<Departures>,
    /// How many polled sources this shard has.
    pub source_count: usize,
    ad_lifetime: Duration,
    dropped: IntCounter,
}

impl Sharding {
    pub fn new(own: Shard, source_count: usize, ad_lifetime: Duration, dropped: IntCounter) -> Self {
        Self {
            own,
            outboxes: (0..own.count).map(|_| Outbox::default()).collect(),
            heard_from: Mutex::new([own.index].into()),
            held_polls: Mutex::default(),
            departures: Mutex::default(),
            source_count,
            ad_lifetime,
            dropped,
        }
    }

    pub fn has_heard_from_all(&self) -> bool {
        self.heard_from.lock().len() == self.outboxes.len()
    }

    /// The peers that lack changes which came in here. Our own figures stay good, however long that lasts.
    pub fn troubles(&self) -> impl Iterator<Item = (SourceStatus, Trouble)> {
        self.peers().filter_map(|peer| {
            let (since, cause) = self.outboxes[peer as usize].doubt(self.ad_lifetime, Instant::now())?;
            let status = SourceStatus { name: format!("peer {peer}"), error: Some(cause), ..SourceStatus::default() };
            Some((status, Trouble { lasted: Duration::ZERO, since_good: since.elapsed() }))
        })
    }

    /// The rules for jobs need all their ads together, so those go to the first shard.
    fn owner(&self, key: &AdKey, machine: Option<&[u8]>) -> u32 {
        match key.kind() {
            AdKind::Slot => self.own.owner(machine.filter(|name| !name.is_empty()).unwrap_or(key.host())),
            AdKind::Other => self.own.owner(key.name()),
            AdKind::Scheduler | AdKind::Submitter | AdKind::Accounting => 0,
        }
    }

    /// Returns false for an ad that is ours, or that no shard could take.
    pub fn pass_on(&self, ad: &AdText) -> bool {
        let machine = match ad.literal("Machine") {
            Some(Literal::String(name)) => Some(name),
            _ => None,
        };
        let owner = AdKey::of(ad).map(|key| self.owner(&key, machine.as_deref()));
        owner
            .ok()
            .filter(|&owner| owner != self.own.index)
            .map(|owner| self.enqueue(owner, Handed::Update(ad.clone())))
            .is_some()
    }

    /// For changes that do not name a machine.
    pub fn tell_all(&self, change: impl Fn() -> Handed) {
        self.peers().for_each(|peer| self.enqueue(peer, change()));
    }

    pub fn peers(&self) -> impl Iterator<Item = u32> + use<> {
        let own = self.own;
        (0..own.count).filter(move |&index| index != own.index)
    }

    fn enqueue(&self, peer: u32, change: Handed) {
        self.dropped.inc_by(self.outboxes[peer as usize].put(change, Instant::now()));
    }

    /// Leaves only our own share in `poll`.
    pub fn share_out(&self, source: u16, poll: &mut Poll) {
        for peer in self.peers() {
            let share = poll.extract(|record| self.owner(&record.key, record.machine()) == peer);
            let outbox = &self.outboxes[peer as usize];
            outbox.polls.lock().insert(source, share.into());
            outbox.filled.notify_one();
        }
    }
}
