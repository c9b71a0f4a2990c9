//! What waits to be handed to one other shard.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::classad::{AdText, Expr};
use crate::leaf::store::{AdKey, Record};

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

#[derive(Default)]
pub struct Outbox {
    queue: Mutex<Backlog>,
    /// This peer's share of the last poll of each source. It is state, and goes again to a peer that restarts.
    pub polls: Mutex<BTreeMap<u16, Arc<[Arc<Record>]>>>,
    pub filled: Notify,
}

#[derive(Default)]
struct Backlog {
    /// Each with the time of its arrival.
    changes: VecDeque<(Handed, Instant)>,
    bytes: usize,
    last_drop: Option<Instant>,
    /// Since when and why the peer cannot be reached, until it has all that waited.
    blocked: Option<(Instant, String)>,
}

impl Outbox {
    /// Returns how many of the oldest changes were dropped to make room.
    pub fn put(&self, change: Handed, now: Instant) -> u64 {
        let (mut queue, mut dropped) = (self.queue.lock(), 0);
        queue.bytes += change.size();
        queue.changes.push_back((change, now));
        while queue.bytes > MAX_QUEUED_BYTES
            && let Some((oldest, _)) = queue.changes.pop_front()
        {
            queue.bytes -= oldest.size();
            queue.last_drop = Some(now);
            dropped += 1;
        }
        self.filled.notify_one();
        dropped
    }

    pub fn next_batch(&self) -> Vec<(Handed, Instant)> {
        let (mut queue, mut batch, mut bytes) = (self.queue.lock(), Vec::new(), 0);
        while bytes < BATCH_BYTES
            && let Some(timed) = queue.changes.pop_front()
        {
            bytes += timed.0.size();
            batch.push(timed);
        }
        queue.bytes -= bytes;
        batch
    }

    pub fn block(&self, cause: String, now: Instant) {
        let blocked = &mut self.queue.lock().blocked;
        *blocked = Some((blocked.take().map_or(now, |(since, _)| since), cause));
    }

    /// Whether all that waits fits in one more batch.
    pub fn is_drained(&self) -> bool {
        self.queue.lock().bytes < BATCH_BYTES
    }

    /// For when a batch has arrived.
    pub fn unblock(&self) {
        if self.is_drained() {
            self.queue.lock().blocked = None;
        }
    }

    /// Since when and why the peer's figures are in doubt. A dropped invalidation is made good only by expiry.
    pub fn doubt(&self, ad_lifetime: Duration, now: Instant) -> Option<(Instant, String)> {
        let queue = self.queue.lock();
        let blocked = queue.blocked.as_ref().map(|(since, cause)| (*since, format!("cannot hand it ads: {cause}")));
        let last_drop = queue.last_drop.filter(|&dropped| now < dropped + ad_lifetime);
        blocked.or(last_drop.map(|dropped| (dropped, "changes for it were dropped while it was away".into())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overflow_drops_the_oldest_and_casts_doubt_for_a_lifetime() {
        let (outbox, start, lifetime) = (Outbox::default(), Instant::now(), Duration::from_secs(900));
        let ad = AdText::from_lines([format!("Pad = \"{}\"", "p".repeat(1_000_000))]).unwrap();
        let put = |second| outbox.put(Handed::Update(ad.clone()), start + Duration::from_secs(second));
        assert_eq!((0..67).map(put).sum::<u64>(), 0);
        assert_eq!(outbox.doubt(lifetime, start), None);
        assert_eq!(put(67), 1);
        assert_eq!(outbox.next_batch()[0].1, start + Duration::from_secs(1));
        let doubted = |seconds| outbox.doubt(lifetime, start + Duration::from_secs(seconds)).is_some();
        assert_eq!([966, 967].map(doubted), [true, false]);
    }
}
