//! What has been booked, and waits to be saved. Times are in milliseconds since 1970.

use std::collections::{BTreeMap, HashMap};
use std::ops::AddAssign;

use foldhash::fast::RandomState;

use crate::model::journal::{Book, Level, Quality};
use crate::model::summary::{Resources, Shard, Tags};

/// The totals are kept too, under a name that no pool can have.
pub const ALL_POOLS: &str = "";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Heading {
    pub book: Book,
    /// It stands for all subjects that have its tags, and has only their peak, which their own peaks cannot give.
    pub is_peak: bool,
    pub tags: Tags,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cell {
    /// Each amount times the ticks for which it was claimed, or was there.
    pub claimed: Resources,
    pub capacity: u64,
    /// The most cores that were claimed at once, and when that first was.
    pub peak: u64,
    pub peak_time: i64,
}

impl Cell {
    pub fn amounts(&self) -> Level {
        Level { claimed: self.claimed, capacity: self.capacity }
    }

    pub fn reach(&mut self, cpus: u64, time: i64) {
        if cpus > self.peak || (cpus == self.peak && time < self.peak_time) {
            self.peak = cpus;
            self.peak_time = time;
        }
    }
}

impl AddAssign for Cell {
    fn add_assign(&mut self, other: Self) {
        self.claimed += other.claimed;
        self.capacity = self.capacity.saturating_add(other.capacity);
        self.reach(other.peak, other.peak_time);
    }
}

pub type Sheet = HashMap<Heading, Cell, RandomState>;

/// A time for which one shard of a pool has been booked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub shard: Shard,
    pub start: i64,
    pub end: i64,
    pub quality: Quality,
    /// It was booked after the same time of other pools had been gone through, so it is in no peak across pools or shards.
    pub is_late: bool,
    /// Some of its hours may be another pool's too, and not marked so.
    pub is_unsettled: bool,
    /// How much later this is than in the pool's own time.
    pub shift: i64,
}

/// The hours of this time may belong elsewhere on the calendar, since two clocks have disagreed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Doubt {
    pub start: i64,
    pub end: i64,
    /// By how much, in either direction.
    pub by: i64,
}

/// A row of one tier. Its times are in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub start: i64,
    /// That of its tier. The day in which clocks change is shorter or longer.
    pub step: i64,
}

impl Span {
    pub fn is_continued_by(&self, next: &Self) -> bool {
        *next == Self { start: self.end, end: next.end, ..*self }
    }
}

#[derive(Default)]
pub struct Entries {
    /// By pool and by their shortest row. They are in all longer rows too.
    pub sheets: BTreeMap<(String, Row), Sheet>,
    pub spans: BTreeMap<String, Vec<Span>>,
    /// Each with its pool.
    pub doubts: Vec<(String, Doubt)>,
    /// Doubts that the next reading of one journal may lift, by pool and that journal's name. None withdraws one.
    pub open_doubts: BTreeMap<(String, u64), Option<Doubt>>,
    /// About how many cells the sheets have.
    pub size: usize,
}

impl Entries {
    pub fn add(&mut self, pool: &str, row: Row, cells: impl IntoIterator<Item = (Heading, Cell)>) {
        let mut cells = cells.into_iter().peekable();
        if cells.peek().is_some() {
            let sheet = self.sheets.entry((pool.to_owned(), row)).or_default();
            let before = sheet.len();
            sheet.reserve(cells.size_hint().0.saturating_sub(before));
            for (heading, cell) in cells {
                *sheet.entry(heading).or_default() += cell;
            }
            self.size += sheet.len() - before;
        }
    }

    pub fn add_span(&mut self, pool: &str, span: Span) {
        let spans = self.spans.entry(pool.to_owned()).or_default();
        match spans.iter_mut().rfind(|last| last.shard == span.shard).filter(|last| last.is_continued_by(&span)) {
            Some(last) => last.end = span.end,
            None => spans.push(span),
        }
    }
}
