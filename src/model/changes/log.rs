//! A leaf's numbered changes. Where they come too fast to be read, it keeps only their number.

use std::collections::{BTreeMap, VecDeque};

use super::{Change, ChangesPage, Rank};

/// They take about 10 MB.
const MAX_CHANGES: usize = 50_000;
pub const MAX_PAGE: usize = 1000;
/// The name of their count. They are never named.
pub const PILOTS: &str = "(pilots)";
const ALLOWANCE_MS: i64 = 3_600_000;
/// Counts are entered at most this often.
const COUNT_MS: i64 = 15_000;

impl Rank {
    /// How many of its changes are named in an hour, and what a count of the others is called.
    fn terms(self) -> (usize, &'static str) {
        match self {
            Self::Pilot => (0, PILOTS),
            Self::Newcomer => (50, "(new machines)"),
            Self::Resident => (500, "(machines)"),
            Self::Daemon => (500, "(daemons)"),
        }
    }
}

#[derive(Default)]
pub struct Log {
    changes: VecDeque<Change>,
    last: u64,
    /// By rank, the times of the changes that were named within the last hour.
    named: BTreeMap<Rank, VecDeque<i64>>,
    counts: BTreeMap<(Rank, String), Change>,
    counts_due: i64,
}

impl Log {
    /// The number of the last of `changes` is `last`.
    pub fn restored(changes: Vec<Change>, last: u64) -> Self {
        let excess = changes.len().saturating_sub(MAX_CHANGES.min(last as usize));
        Self { changes: changes.into_iter().skip(excess).collect(), last, ..Self::default() }
    }

    /// All changes, or those after a number. None if any of those has gone.
    pub fn to_save(&self, after: Option<u64>) -> Option<Vec<Change>> {
        let saved = after.map_or(Some(0), |after| self.changes.len().checked_sub((self.last - after) as usize))?;
        Some(self.changes.range(saved..).cloned().collect())
    }

    /// Enters the counts at the next [`Self::record`], for a leaf that is stopping.
    pub fn close_counts(&mut self) {
        self.counts_due = i64::MIN;
    }

    pub fn last(&self) -> u64 {
        self.last
    }

    /// Those of one rank and kind that come together are all named or all counted, so that a crowd leaves the allowance
    /// to the single machine that comes after it.
    pub fn record(&mut self, changes: Vec<(Rank, Change)>, now: i64) {
        let mut crowds = BTreeMap::<_, Vec<_>>::new();
        for (rank, change) in changes {
            crowds.entry((rank, change.kind.clone())).or_default().push(change);
        }
        let mut crowds: Vec<_> = crowds.into_iter().collect();
        crowds.sort_by_key(|(_, crowd)| crowd.len());
        for ((rank, kind), crowd) in crowds {
            let ((allowance, name), named) = (rank.terms(), self.named.entry(rank).or_default());
            named.retain(|time| now - time < ALLOWANCE_MS);
            if named.len() + crowd.len() <= allowance {
                named.extend(crowd.iter().map(|_| now));
                crowd.into_iter().for_each(|change| self.push(change));
            } else {
                let first = Change::new(now, &kind, name.into(), String::new());
                let count = self.counts.entry((rank, kind)).or_insert(first);
                (count.time, count.count) = (now, Some(count.count.unwrap_or_default() + crowd.len() as u64));
            }
        }
        if now >= self.counts_due && !self.counts.is_empty() {
            self.counts_due = now + COUNT_MS;
            std::mem::take(&mut self.counts).into_values().for_each(|count| self.push(count));
        }
    }

    fn push(&mut self, change: Change) {
        if self.changes.len() >= MAX_CHANGES {
            self.changes.pop_front();
        }
        self.changes.push_back(change);
        self.last += 1;
    }

    pub fn read(&self, after: u64, now: i64) -> ChangesPage {
        let before_first = self.last - self.changes.len() as u64;
        let after = after.clamp(before_first, self.last);
        let changes = self.changes.range((after - before_first) as usize..).take(MAX_PAGE).cloned().collect();
        ChangesPage { now, after, changes }
    }
}
