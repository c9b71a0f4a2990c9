//! A pool's ads and their running totals. Knows nothing of where ads come from, and is handed the time.

mod admission;
mod census;
mod counting;
mod holdings;
mod key;
mod observed;
mod packed;
mod pushing;
mod record;
mod scan;
#[cfg(test)]
mod tests;

use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use dashmap::DashMap;
use parking_lot::{Mutex, RwLock};

use self::census::{Census, Change};
use self::counting::{Labeller, Tally};
pub use self::holdings::{FeedId, MAX_FEEDS};
use self::holdings::{Holdings, Tenure, Tick};
pub use self::key::{AdKey, AdKind};
use self::packed::Bases;
pub use self::packed::PackedAd;
pub use self::pushing::{Arrival, Kept};
pub use self::record::Record;
pub use self::scan::Items;
use crate::classad::{AdText, Expr, Flaw, Name};
use crate::summary::Summary;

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
}

impl Default for StoreConfig {
    fn default() -> Self {
        Self {
            ad_lifetime: Duration::from_secs(15 * 60),
            max_ads: 2_000_000,
            max_memory: ByteSize::gib(8),
            group_by: Vec::new(),
            keep: None,
        }
    }
}

/// Locks are taken in the order of the fields.
pub struct Store {
    /// Single updates share it; a step of many updates has it alone. It holds the number of polls.
    steps: RwLock<u32>,
    ads: DashMap<AdKey, Holdings>,
    tally: Mutex<Tally>,
    census: Census,
    bases: Bases,
    labeller: Labeller,
    ad_count: AtomicUsize,
    has_left_out_slots: AtomicBool,
    /// For each feed, none of its ads expires before this.
    next_expiry: [AtomicI64; MAX_FEEDS],
    epoch: Instant,
    config: StoreConfig,
}

/// The ads of one poll, packed but not yet counted.
pub struct Poll {
    records: Vec<Arc<Record>>,
    room: usize,
    started: Instant,
}

impl Store {
    pub fn new(config: StoreConfig, now: Instant) -> Self {
        let counted: Vec<_> = counting::READ.split(' ').map(Name::new).collect();
        Self {
            steps: RwLock::default(),
            ads: DashMap::default(),
            tally: Mutex::default(),
            census: Census::default(),
            bases: Bases::watching(
                counted.iter().chain(config.group_by.iter().flat_map(|(_, expr)| expr.references())),
            ),
            labeller: Labeller::new(&config.group_by),
            ad_count: AtomicUsize::default(),
            has_left_out_slots: AtomicBool::default(),
            next_expiry: [const { AtomicI64::new(Tick::MAX) }; MAX_FEEDS],
            epoch: now,
            config,
        }
    }

    pub fn ad_count(&self) -> usize {
        self.ad_count.load(Relaxed)
    }

    pub fn machine_count(&self) -> usize {
        self.census.machine_count()
    }

    /// Takes time by the number of groups and submitters, never of slots.
    pub fn summary(&self) -> Summary {
        self.tally.lock().summary(self.labeller.names())
    }

    pub fn get(&self, key: &AdKey) -> Option<Arc<Record>> {
        self.ads.get(key)?.current().cloned()
    }

    /// Returns only if an update could be made.
    pub fn pass_every_lock(&self) {
        let _shared = self.steps.read();
        // Counting a map's entries locks each of its shards.
        let _ = (self.ads.len(), self.census.machine_count());
        drop(self.tally.lock());
    }

    /// All ads, as they stand between two polls.
    fn records(&self) -> Vec<Arc<Record>> {
        let _shared = self.steps.read();
        self.ads.iter().filter_map(|holdings| holdings.current().cloned()).collect()
    }

    fn slots(&self) -> Vec<Arc<Record>> {
        let _shared = self.steps.read();
        self.census.snapshot()
    }

    /// `replacing` is how many ads the source brought last time, whose room this poll may use.
    pub fn begin_poll(&self, replacing: usize, now: Instant) -> Poll {
        let others = self.ad_count().saturating_sub(replacing);
        Poll { records: Vec::new(), room: self.config.max_ads.saturating_sub(others), started: now }
    }

    /// Adds an ad to a poll, without any effect on the totals yet.
    pub fn stage(&self, poll: &mut Poll, ad: &AdText) -> Result<(), Flaw> {
        let record = self.prepare(ad, true, poll.started)?;
        if self.keeps(&record) {
            if poll.records.len() >= poll.room {
                return Err(self.full(ad));
            }
            poll.records.push(record);
        }
        Ok(())
    }

    /// Replaces all the ads of `source` with those of `poll`, in one step.
    pub fn commit(&self, source: u16, poll: Poll) {
        let mut polls = self.steps.write();
        *polls = polls.wrapping_add(1);
        let this_poll = Tenure::Polled { source, poll: *polls };
        let put = |record: Arc<Record>| self.ads.entry(record.key.clone()).or_default().put(this_poll, record);
        let changes = poll.records.into_iter().filter_map(put).collect();
        self.finish_step(changes, |tenure| tenure == this_poll || !tenure.same_source(this_poll));
    }

    /// The caller holds the ad's entry, which keeps changes to one ad in order.
    fn apply_one(&self, change: Option<Change>) {
        match change {
            Some(Change { old: Some(old), new: Some(new) })
                if Arc::ptr_eq(&old.facts, &new.facts) || old.facts == new.facts =>
            {
                self.census.refresh(&new)
            }
            Some(change) => self.apply(&[change], &mut self.tally.lock()),
            None => {}
        }
    }

    fn apply(&self, changes: &[Change], tally: &mut Tally) {
        self.census.apply(changes, tally);
        self.ad_count.fetch_add(changes.iter().filter(|change| change.old.is_none()).count(), Relaxed);
        self.ad_count.fetch_sub(changes.iter().filter(|change| change.new.is_none()).count(), Relaxed);
    }

    /// Drops what `keep` refuses, then shows the totals of all the changes at once. The caller has
    /// `steps` alone.
    fn finish_step(&self, mut changes: Vec<Change>, mut keep: impl FnMut(Tenure) -> bool) {
        self.ads.retain(|_, holdings| {
            changes.extend(holdings.retain(&mut keep));
            holdings.current().is_some()
        });
        let mut tally = self.tally.lock().clone();
        self.apply(&changes, &mut tally);
        *self.tally.lock() = tally;
        shrink(&self.ads);
        self.census.shrink();
    }
}

impl Poll {
    pub fn records(&self) -> &[Arc<Record>] {
        &self.records
    }

    /// Adds ads of an earlier poll.
    pub fn carry_over(&mut self, records: impl IntoIterator<Item = Arc<Record>>) {
        self.records.extend(records);
    }

    pub fn extract(&mut self, mut wanted: impl FnMut(&Record) -> bool) -> Vec<Arc<Record>> {
        self.records.extract_if(.., |record| wanted(record)).collect()
    }
}

/// Gives memory back once a burst of short-lived machines has gone.
fn shrink<K: Eq + Hash, V>(map: &DashMap<K, V>) {
    if map.capacity() > 4 * map.len() + 1024 {
        map.shrink_to_fit();
    }
}
