//! A pool's ads and their running totals. Knows nothing of where ads come from, and is handed the time.

mod accounts;
mod ad_log;
mod admission;
mod busy;
mod census;
mod claims;
mod counting;
mod foreign_jobs;
mod gpu_models;
mod index;
mod key;
mod overlaps;
mod packed;
mod polling;
mod prefetch;
mod profile;
mod pushing;
mod record;
mod scan;
mod schedds;
mod sightings;
#[cfg(test)]
mod tests;
mod versions;
mod view;

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use dashmap::DashMap;
use parking_lot::{Mutex, RwLock};

pub use self::ad_log::{AdLog, Replay};
use self::census::{Census, Replacement};
use self::counting::Labeller;
pub use self::counting::{Attribution, NO_GROUP, SubmitterNames, holder};
use self::index::Index;
pub use self::key::{AdKey, AdKind, USUAL_TYPES};
use self::packed::Bases;
pub use self::packed::PackedAd;
pub use self::polling::Poll;
pub use self::pushing::{Arrival, Kept};
pub use self::record::Record;
pub use self::scan::{Items, Prospector};
pub use self::schedds::OwnSchedd;
use self::sightings::Watch;
pub use self::versions::{FeedId, MAX_FEEDS};
use self::versions::{Tenure, Tick, Versions};
use self::view::Frozen;
use crate::classad::{Expr, Name};
use crate::model::summary::{Marks, Waiting};

/// So many that work on one holds up an update for well under a millisecond.
const MAP_SHARDS: usize = 256;

#[derive(Clone, Debug)]
pub struct StoreConfig {
    /// For pushed ads that do not state their own.
    pub ad_lifetime: Duration,
    pub max_ads: usize,
    pub max_memory: ByteSize,
    /// The operator's own labels.
    pub group_by: Vec<(String, Expr)>,
    /// Slots are kept only where this is true, and other ads unless it is false.
    pub keep: Option<Expr>,
    pub withholds_guessed_groups: bool,
    /// As opposed to a shard of it.
    pub is_whole_pool: bool,
}

impl Default for StoreConfig {
    fn default() -> Self {
        Self {
            ad_lifetime: Duration::from_secs(15 * 60),
            max_ads: 2_000_000,
            max_memory: ByteSize::gib(8),
            group_by: Vec::new(),
            keep: None,
            withholds_guessed_groups: false,
            is_whole_pool: true,
        }
    }
}

/// Locks are taken in the order of the fields.
pub struct Store {
    /// The number of polls. Whoever passes over all ads holds it.
    polls: Mutex<u32>,
    watch: Mutex<Watch>,
    /// What readers see while a poll is put in.
    frozen: RwLock<Option<Frozen>>,
    ads: Index,
    census: Census,
    /// It goes with every summary.
    waiting: Mutex<Arc<Waiting>>,
    pub log: AdLog,
    bases: Bases,
    labeller: Labeller,
    ad_count: AtomicUsize,
    has_left_out_slots: AtomicBool,
    /// For each feed, none of its ads expires before this.
    next_expiry: [AtomicI64; MAX_FEEDS],
    /// A moment, and what the leaf's own clock read then.
    epoch: (Instant, Tick),
    config: StoreConfig,
}

impl Store {
    pub fn new(config: StoreConfig, now: Instant) -> Self {
        let counted: Vec<_> = counting::names_read().chain(profile::READ).map(Name::new).collect();
        Self {
            polls: Mutex::default(),
            watch: Mutex::default(),
            frozen: RwLock::default(),
            ads: Index::default(),
            census: Census::new(config.withholds_guessed_groups),
            waiting: Mutex::default(),
            log: AdLog::default(),
            bases: Bases::watching(
                counted.iter().chain(config.group_by.iter().flat_map(|(_, expr)| expr.references())),
            ),
            labeller: Labeller::new(&config.group_by),
            ad_count: AtomicUsize::default(),
            has_left_out_slots: AtomicBool::default(),
            next_expiry: [const { AtomicI64::new(Tick::MAX) }; MAX_FEEDS],
            epoch: (now, 0),
            config,
        }
    }

    /// For a leaf whose clock goes on from an earlier run. The store must not have had any ad yet.
    pub fn set_clock(&mut self, time: Tick, now: Instant) {
        self.epoch = (now, time);
    }

    /// What the leaf's own clock reads at that moment.
    pub fn tick(&self, time: Instant) -> Tick {
        let (epoch, start) = self.epoch;
        start + time.saturating_duration_since(epoch).as_millis() as Tick
            - epoch.saturating_duration_since(time).as_millis() as Tick
    }

    /// The reverse, for a time before this run.
    pub fn instant(&self, time: Tick) -> Instant {
        let (epoch, start) = self.epoch;
        epoch.checked_sub(Duration::from_millis(start.saturating_sub(time).max(0) as u64)).unwrap_or(epoch)
    }

    pub fn ad_count(&self) -> usize {
        self.ad_count.load(Relaxed)
    }

    pub fn machine_count(&self) -> usize {
        self.census.machine_count()
    }

    /// About how much memory the ads take, with those of unfinished polls and the tables of who has claimed them.
    pub fn bytes_in_use(&self) -> usize {
        self.bases.bytes_in_use() + self.census.claim_bytes.load(Relaxed)
    }

    pub fn get(&self, key: &AdKey) -> Option<Arc<Record>> {
        self.ads.current(key.as_bytes())
    }

    pub fn set_waiting(&self, waiting: Waiting) {
        *self.waiting.lock() = waiting.into();
    }

    /// The next summary has them.
    pub fn mark(&self, marks: &Marks) {
        self.census.mark(marks);
    }

    /// Returns only if an update could be made. Counting a map's entries locks each of its shards.
    pub fn pass_every_lock(&self) {
        let _ = (self.ads.count(|_| true, 0), self.census.machine_count());
        self.census.pass_locks();
    }

    /// The caller is editing the ad's entry, which keeps changes to one ad in order.
    fn apply(&self, change: Option<Replacement>) {
        let Some(change) = change else { return };
        self.census.apply(&change);
        if change.old.is_none() {
            self.ad_count.fetch_add(1, Relaxed);
        } else if change.new.is_none() {
            self.ad_count.fetch_sub(1, Relaxed);
        }
    }

    /// Drops the versions of one ad that `keep` refuses.
    fn retain(&self, versions: &mut Versions, mut keep: impl FnMut(Tenure) -> bool) {
        let leaving =
            versions.pushed_tenure().filter(|(tenure, _)| !keep(*tenure)).map(|(_, record)| record.key.clone());
        self.apply(versions.retain(keep));
        if let Some(key) = leaving {
            self.log.note(&key, versions);
        }
    }

    /// The same for all ads.
    fn sweep(&self, mut keep: impl FnMut(Tenure) -> bool) {
        self.ads.edit_all(|versions| self.retain(versions, &mut keep));
        self.census.shrink();
        self.bases.shrink();
    }
}

/// Gives memory back once a burst of short-lived machines has gone.
fn shrink<K: Eq + Hash, V>(map: &DashMap<K, V, impl BuildHasher + Clone>) {
    if map.capacity() > 4 * map.len() + 4096 {
        map.shrink_to_fit();
    }
}
