//! Peaks across pools and shards, which no one journal can give. What is booked waits here until the others' same time has
//! been booked too, and all is then gone through in the order of time.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::entries::{ALL_POOLS, Cell, Entries, Heading, Row};
use super::tiers::Tiers;

/// About 60 MB. Past this, the oldest part waits no longer.
const MAX_WAITING: usize = 1_000_000;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Cores {
    pub all: u64,
    /// Without those that count in another pool.
    pub unshared: u64,
}

/// The cores that one class of subjects has in one shard go from one number to another.
#[derive(Clone)]
pub struct Shift {
    pub heading: Heading,
    pub cpus: [Cores; 2],
}

/// All pools, or the shards of one.
type Scope = Option<Arc<str>>;

/// The cores of each class, and the number of shards that have a part in them.
type Sums = IndexMap<(Scope, Heading), (u64, u32), RandomState>;

pub struct Peaks {
    /// All before this has been gone through. What is booked of it later is in no peak.
    pub swept: i64,
    /// Each with its pool, if that is sharded.
    waiting: BTreeMap<i64, Vec<(Scope, Shift)>>,
    size: usize,
    /// As they are at `swept`.
    sums: Sums,
    /// Something has come since the peaks so far were last entered.
    has_news: bool,
    tiers: Tiers,
}

impl Default for Peaks {
    fn default() -> Self {
        Self::new(Tiers::default())
    }
}

impl Peaks {
    pub fn new(tiers: Tiers) -> Self {
        Self { swept: i64::MIN, waiting: BTreeMap::new(), size: 0, sums: Sums::default(), has_news: false, tiers }
    }

    /// The shifts of each heading start from nothing and end there, and none is before `swept`.
    pub fn add(&mut self, sharded_pool: Option<&str>, shifts: Vec<(i64, Shift)>) {
        let scope: Scope = sharded_pool.map(Into::into);
        self.size += shifts.len();
        self.has_news = true;
        for (time, shift) in shifts {
            self.waiting.entry(time).or_default().push((scope.clone(), shift));
        }
    }

    pub fn make_room(&mut self, now: i64, entries: &mut Entries) {
        while self.size > MAX_WAITING
            && let Some((&first, _)) = self.waiting.first_key_value()
        {
            self.sweep(first + 1, now, entries);
        }
    }

    pub fn sweep(&mut self, until: i64, now: i64, entries: &mut Entries) {
        self.swept = self.swept.max(until);
        while let Some(first) = self.waiting.first_entry().filter(|first| *first.key() < until) {
            let (time, shifts) = first.remove_entry();
            self.size -= shifts.len();
            pass(&mut self.sums, time, shifts, self.tiers.shortest_at(time.div_euclid(1000), now / 1000), entries);
        }
    }

    /// All goes on waiting. A peak that is found here is never above the one that the sweep will find.
    pub fn enter_so_far(&mut self, now: i64, entries: &mut Entries) {
        if std::mem::take(&mut self.has_news) {
            let mut sums = self.sums.clone();
            for (time, shifts) in &self.waiting {
                pass(
                    &mut sums,
                    *time,
                    shifts.iter().cloned(),
                    self.tiers.shortest_at(time.div_euclid(1000), now / 1000),
                    entries,
                );
            }
        }
    }

    /// For a clock that has been put back to `now`.
    pub fn start_again(&mut self, now: i64, entries: &mut Entries) {
        self.sweep(i64::MAX, now, entries);
        self.swept = now;
    }
}

/// Applies the shifts of one moment, and enters the sums that they have changed.
fn pass(sums: &mut Sums, time: i64, shifts: impl IntoIterator<Item = (Scope, Shift)>, row: Row, entries: &mut Entries) {
    let mut changed = Vec::new();
    let mut apply = |key: (Scope, Heading), [before, after]: [u64; 2]| {
        let entry = sums.entry(key);
        changed.push(entry.index());
        let (cpus, parts) = entry.or_default();
        *cpus = cpus.wrapping_add(after).wrapping_sub(before);
        *parts = parts.wrapping_add((after > 0).into()).wrapping_sub((before > 0).into());
    };
    for (pool, Shift { heading, cpus }) in shifts {
        if pool.is_some() {
            apply((pool, heading.clone()), cpus.map(|cores| cores.all));
        }
        apply((None, heading), cpus.map(|cores| cores.unshared));
    }
    changed.sort_unstable();
    changed.dedup();
    // From the end, since a removal moves the last one.
    for place in changed.into_iter().rev() {
        match sums.get_index(place) {
            Some((_, (_, 0))) => drop(sums.swap_remove_index(place)),
            Some(((scope, heading), &(peak, 2..))) => {
                let cell = Cell { peak, peak_time: time, ..Cell::default() };
                entries.add(scope.as_deref().unwrap_or(ALL_POOLS), row, [(heading.clone(), cell)]);
            }
            // The one shard's own sheet has it.
            _ => {}
        }
    }
}
