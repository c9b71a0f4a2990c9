//! A pool's ads and their running totals. Knows nothing of where ads come from, and is handed the time.

mod admission;
mod census;
mod counting;
mod holdings;
mod key;
mod observed;
mod packed;
mod record;
mod scan;
#[cfg(test)]
mod tests;

use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use dashmap::{DashMap, Entry};
use parking_lot::{Mutex, RwLock};

use self::census::{Census, Change};
use self::counting::{Labeller, Tally};
use self::holdings::{Holdings, Tenure, Tick};
pub use self::key::{AdKey, AdKind};
use self::packed::Bases;
pub use self::packed::PackedAd;
pub use self::record::Record;
pub use self::scan::Items;
use crate::classad::{AdText, Expr, Flaw, Limit, Name};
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
    /// No ad expires before this.
    next_expiry: AtomicU64,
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
            next_expiry: AtomicU64::new(Tick::MAX),
            epoch: now,
            config,
        }
    }

    pub fn ad_count(&self) -> usize {
        self.ad_count.load(Relaxed)
    }

    /// Takes time by the number of groups and submitters, never of slots.
    pub fn summary(&self) -> Summary {
        self.tally.lock().summary(self.labeller.names())
    }

    pub fn get(&self, key: &AdKey) -> Option<Arc<Record>> {
        self.ads.get(key)?.current().cloned()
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

    /// Takes a pushed ad, to be kept for its lifetime from `now`.
    pub fn update(&self, ad: &AdText, now: Instant) -> Result<(), Flaw> {
        let record = self.prepare(ad, self.ad_count() < self.config.max_ads, now)?;
        if !self.keeps(&record) {
            self.invalidate(&record.key);
            return Ok(());
        }
        let expiry = self.tick(now + self.lifetime(&record));
        let _shared = self.steps.read();
        let mut holdings = self.ads.entry(record.key.clone()).or_default();
        self.apply_one(holdings.put(Tenure::Until(expiry), record));
        if expiry < self.next_expiry.load(Relaxed) {
            self.next_expiry.fetch_min(expiry, Relaxed);
        }
        Ok(())
    }

    /// Whether the pushed version of this ad arrived after `time`.
    pub fn has_later(&self, key: &AdKey, time: Instant) -> bool {
        let holdings = self.ads.get(key);
        let pushed = holdings.as_ref().and_then(|holdings| holdings.pushed());
        pushed.is_some_and(|(expiry, record)| expiry > self.tick(time + self.lifetime(record)))
    }

    /// Returns whether there was such an ad.
    pub fn invalidate(&self, key: &AdKey) -> bool {
        let _shared = self.steps.read();
        let Entry::Occupied(mut holdings) = self.ads.entry(key.clone()) else {
            return false;
        };
        self.apply_one(holdings.get_mut().retain(|_| false));
        holdings.remove();
        true
    }

    /// Returns whether there was any such ad.
    pub fn invalidate_where(&self, my_type: &str, condition: &Expr) -> bool {
        let mut found = false;
        for record in
            self.records().into_iter().filter(|record| record.key.my_type().eq_ignore_ascii_case(my_type.as_bytes()))
        {
            match condition.evaluate(&record.ad) {
                Ok(value) if value.truth() == Some(true) => found |= self.invalidate(&record.key),
                Ok(_) | Err(Limit::Depth) => {}
                // It would be as costly for every other ad.
                Err(_) => break,
            }
        }
        found
    }

    /// Drops the pushed ads whose time is up, and returns whether there may have been any.
    pub fn expire(&self, now: Instant) -> bool {
        let now = self.tick(now);
        if now < self.next_expiry.load(Relaxed) {
            return false;
        }
        let _alone = self.steps.write();
        let mut next_expiry = Tick::MAX;
        self.finish_step(Vec::new(), |tenure| match tenure {
            Tenure::Until(expiry) if expiry <= now => false,
            Tenure::Until(expiry) => {
                next_expiry = next_expiry.min(expiry);
                true
            }
            Tenure::Polled { .. } => true,
        });
        self.next_expiry.store(next_expiry, Relaxed);
        true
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

    fn tick(&self, time: Instant) -> Tick {
        time.saturating_duration_since(self.epoch).as_millis() as Tick
    }

    fn lifetime(&self, record: &Record) -> Duration {
        counting::lifetime(&record.ad).unwrap_or(self.config.ad_lifetime)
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
