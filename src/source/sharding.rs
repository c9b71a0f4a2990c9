//! Which shard keeps an ad, and what waits to be handed to the others.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use prometheus::IntCounter;
use tokio::sync::Notify;

use crate::classad::{AdText, Expr, Literal};
use crate::store::{AdKey, AdKind, Poll, Record};
use crate::summary::Shard;

const MAX_QUEUED_BYTES: usize = 64 << 20;
const BATCH_BYTES: usize = 512 << 10;

/// A change to the ads that are pushed.
#[derive(Clone)]
pub enum Handed {
    Update(AdText),
    Invalidate(AdKey),
    Merge(AdText),
    InvalidateWhere(String, Expr),
}

impl Handed {
    /// In memory, roughly.
    fn size(&self) -> usize {
        match self {
            Self::Update(ad) | Self::Merge(ad) => ad.size() + 16 * ad.len(),
            Self::Invalidate(key) => 128 + key.name().len(),
            Self::InvalidateWhere(_, condition) => 128 + 16 * condition.to_plain_text().len(),
        }
    }
}

pub struct Sharding {
    pub own: Shard,
    /// One for each shard; our own stays empty.
    pub outboxes: Vec<Outbox>,
    /// The shards that have handed over all that they had at our start.
    pub heard_from: Mutex<BTreeSet<u32>>,
    /// How many polled sources this shard has.
    pub source_count: usize,
    dropped: IntCounter,
}

#[derive(Default)]
pub struct Outbox {
    queue: Mutex<(VecDeque<Handed>, usize)>,
    /// This peer's share of the last poll of each source. It is state, and goes again to a peer that restarts.
    pub polls: Mutex<BTreeMap<u16, Arc<[Arc<Record>]>>>,
    pub filled: Notify,
}

impl Outbox {
    pub fn next_batch(&self) -> Vec<Handed> {
        let (queue, queued_bytes) = &mut *self.queue.lock();
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < BATCH_BYTES
            && let Some(change) = queue.pop_front()
        {
            bytes += change.size();
            batch.push(change);
        }
        *queued_bytes -= bytes;
        batch
    }
}

impl Sharding {
    pub fn new(own: Shard, source_count: usize, dropped: IntCounter) -> Self {
        let outboxes = (0..own.count).map(|_| Outbox::default()).collect();
        Self { own, outboxes, heard_from: Mutex::new([own.index].into()), source_count, dropped }
    }

    pub fn has_heard_from_all(&self) -> bool {
        self.heard_from.lock().len() == self.outboxes.len()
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

    /// When the queue is full the oldest go, since daemons send their ads again and again.
    fn enqueue(&self, peer: u32, change: Handed) {
        let outbox = &self.outboxes[peer as usize];
        let (queue, bytes) = &mut *outbox.queue.lock();
        *bytes += change.size();
        queue.push_back(change);
        while *bytes > MAX_QUEUED_BYTES
            && let Some(oldest) = queue.pop_front()
        {
            *bytes -= oldest.size();
            self.dropped.inc();
        }
        outbox.filled.notify_one();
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
