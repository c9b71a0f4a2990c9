//! What happens to the pushed ads, as bytes from which the store can be filled again.
//!
//! An entry is an ad's key, and then either 0 for one that has gone, or its feed plus 1, its arrival and the ad itself.
//! A leaf's state holds these bytes, so their format never changes.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use foldhash::fast::RandomState;
use parking_lot::{Condvar, Mutex};

use super::packed::{PackedAd, StoredAds, put_bytes, take_bytes};
use super::pushing::Arrival;
use super::versions::{Tick, Versions};
use super::{AdKey, FeedId, MAP_SHARDS, MAX_FEEDS, Store};

/// Whoever takes the entries is woken when there are so many.
const BATCH_BYTES: usize = 48 << 10;
/// Past this, the disk does not keep up, and the log stops.
const MAX_WAITING_BYTES: usize = 32 << 20;
/// The ad of a large machine lists all its jobs, and changes with each. So its versions are not all entered.
const LARGE_AD_BYTES: usize = 1 << 10;

#[derive(Default)]
pub struct AdLog {
    waiting: Mutex<Waiting>,
    has_batch: Condvar,
}

#[derive(Default)]
struct Waiting {
    bytes: Vec<u8>,
    /// The entries of one generation need none of an earlier one to be understood.
    generation: u32,
    is_on: bool,
    /// The large ads that have been entered lately, and whether each has changed since.
    large: HashMap<AdKey, bool, RandomState>,
    is_urgent: bool,
}

impl AdLog {
    /// The caller is editing the ad's entry, which keeps the entries of one ad in order.
    pub(super) fn note(&self, key: &AdKey, versions: &Versions) {
        let waiting = &mut *self.waiting.lock();
        let bytes = versions.pushed().map_or(0, |(_, _, record)| record.ad.unwritten_bytes(waiting.generation));
        if waiting.is_on && bytes > LARGE_AD_BYTES {
            if let Some(has_changed) = waiting.large.get_mut(key) {
                *has_changed = true;
                return;
            }
            waiting.large.insert(key.clone(), false);
        }
        self.enter(waiting, key, versions);
    }

    fn enter(&self, waiting: &mut Waiting, key: &AdKey, versions: &Versions) {
        let Waiting { bytes, generation, is_on, .. } = waiting;
        if !*is_on {
            return;
        }
        put_bytes(key.as_bytes(), bytes);
        match versions.pushed() {
            None => bytes.push(0),
            Some((feed, arrived, record)) => {
                bytes.push(feed + 1);
                bytes.extend(arrived.to_le_bytes());
                record.ad.write(*generation, bytes);
            }
        }
        if bytes.len() > MAX_WAITING_BYTES {
            (*bytes, *is_on) = (Vec::new(), false);
        } else if bytes.len() >= BATCH_BYTES {
            self.has_batch.notify_one();
        }
    }

    /// Swaps the entries for `spent`. Returns false if the log has stopped, so that some are lacking.
    pub fn take(&self, spent: &mut Vec<u8>) -> bool {
        self.waiting.lock().swap(spent)
    }

    /// The same, and all later entries are of a new generation.
    pub fn take_and_begin(&self, spent: &mut Vec<u8>) -> bool {
        let mut waiting = self.waiting.lock();
        let was_on = waiting.swap(spent);
        (waiting.generation, waiting.is_on) = (waiting.generation.checked_add(1).unwrap_or(1), true);
        was_on
    }

    pub fn stop(&self) {
        let mut waiting = self.waiting.lock();
        (waiting.bytes, waiting.is_on) = (Vec::new(), false);
    }

    pub fn has_batch(&self) -> bool {
        self.waiting.lock().bytes.len() >= BATCH_BYTES
    }

    /// Blocks until a batch is waiting, for at most `limit`.
    pub fn wait(&self, limit: Duration) {
        let mut waiting = self.waiting.lock();
        if waiting.bytes.len() < BATCH_BYTES {
            self.has_batch.wait_for(&mut waiting, limit);
        }
    }

    /// For what should be on the disk at once.
    pub fn wake(&self) {
        self.waiting.lock().is_urgent = true;
        self.has_batch.notify_all();
    }

    pub fn take_urgency(&self) -> bool {
        std::mem::take(&mut self.waiting.lock().is_urgent)
    }
}

impl Waiting {
    fn swap(&mut self, spent: &mut Vec<u8>) -> bool {
        spent.clear();
        spent.shrink_to(2 * BATCH_BYTES);
        std::mem::swap(&mut self.bytes, spent);
        self.is_on
    }
}

/// The ads that a log has told of so far.
#[derive(Default)]
pub struct Replay {
    stored: StoredAds,
    ads: HashMap<AdKey, (FeedId, Tick, PackedAd), RandomState>,
}

impl Store {
    /// The number of parts for [`Self::log_again`].
    pub const PARTS: usize = MAP_SHARDS;

    /// Enters those ads of one part again that have last come no later than `time`.
    pub fn log_again(&self, part: usize, time: Instant) {
        let time = self.tick(time);
        self.ads.visit_part(part, |versions| {
            if let Some((_, _, record)) = versions.pushed().filter(|(_, arrived, _)| *arrived <= time) {
                self.log.enter(&mut self.log.waiting.lock(), &record.key, versions);
            }
        });
    }

    /// The large ads whose latest versions have not been entered. The next change to any other is entered at once.
    pub fn take_held_back(&self) -> Vec<AdKey> {
        let large = &mut self.log.waiting.lock().large;
        large.retain(|_, has_changed| std::mem::take(has_changed));
        large.keys().cloned().collect()
    }

    pub fn log_now(&self, key: &AdKey) {
        self.ads.read(key, |versions| {
            self.log.enter(&mut self.log.waiting.lock(), key, versions);
            Some(())
        });
    }

    /// None if these are not whole entries.
    pub fn replay(&self, replay: &mut Replay, mut entries: &[u8]) -> Option<()> {
        while !entries.is_empty() {
            let key = AdKey::from_bytes(take_bytes(&mut entries)?)?;
            let Some(feed) = entries.split_off_first()?.checked_sub(1) else {
                replay.ads.remove(&key);
                continue;
            };
            (usize::from(feed) < MAX_FEEDS).then_some(())?;
            let arrived = Tick::from_le_bytes(*entries.split_off(..8)?.first_chunk()?);
            let ad = replay.stored.read(&mut entries, &key, &self.bases)?;
            replay.ads.insert(key, (feed, arrived, ad));
        }
        Some(())
    }

    /// Takes the ads in, each with the age that it has by now.
    pub fn restore(&self, Replay { stored, ads }: Replay, now: Instant) {
        drop(stored);
        // A machine's slots share their facts, and are counted fastest after their parent.
        let mut ads: Vec<_> = ads.into_iter().collect();
        ads.sort_unstable_by(|(a, _), (b, _)| (a.host(), a.name().len()).cmp(&(b.host(), b.name().len())));
        for (key, (feed, arrived, ad)) in ads {
            if let Ok(record) = self.read_facts(key.clone(), ad, None, now) {
                let arrival = Arrival { feed, time: self.instant(arrived).min(now) };
                self.ads.edit(&key, |versions| self.hold(versions, record.into(), arrival));
            }
        }
    }

    /// Drops the dynamic slots from before `resumed` that their parents have since stopped listing. Their invalidations
    /// came while no one listened.
    pub fn drop_disowned(&self, resumed: Instant) -> bool {
        let mut has_dropped = false;
        for slots in self.census.machines() {
            for (parent, child) in super::counting::disowned(&slots) {
                if self.has_later(&parent.key, resumed) && self.has_earlier(&child.key, resumed) {
                    has_dropped |= self.invalidate(&child.key);
                }
            }
        }
        has_dropped
    }

    fn has_earlier(&self, key: &AdKey, time: Instant) -> bool {
        self.ads.read(key, |versions| versions.pushed().map(|(_, at, _)| at)).is_some_and(|at| at <= self.tick(time))
    }
}
