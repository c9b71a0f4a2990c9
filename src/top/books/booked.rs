//! The times of one pool that are booked, so that none is booked twice.
//!
//! They are kept in the pool's own time, which never steps. On the calendar, each lies its `shift` later.

use crate::model::summary::Shard;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BookedTime {
    pub shard: Shard,
    pub start: i64,
    pub end: i64,
    pub shift: i64,
    /// An operator has erased its hours. No journal may bring them back, but an import may.
    pub is_erased: bool,
}

/// In the order of their starts.
#[derive(Default)]
pub(super) struct BookedTimes(Vec<BookedTime>);

impl BookedTimes {
    pub fn add(&mut self, time: BookedTime) {
        let place = self.0.partition_point(|other| other.start < time.start);
        let is_continued = |last: &&mut BookedTime| time == BookedTime { start: last.end, end: time.end, ..**last };
        match self.0[..place].iter_mut().rfind(|other| other.shard == time.shard).filter(is_continued) {
            Some(last) => last.end = time.end,
            None => self.0.insert(place, time),
        }
    }

    pub fn end(&self) -> Option<i64> {
        self.0.iter().map(|time| time.end).max()
    }

    /// The end of the last that starts before `time`.
    pub fn end_before(&self, shard: Shard, time: i64) -> Option<i64> {
        self.of(shard).filter(|booked| booked.start < time).map(|booked| booked.end).max()
    }

    /// The parts of a time that a journal may still fill.
    pub fn free(&self, shard: Shard, times: [i64; 2]) -> Vec<[i64; 2]> {
        gaps(self.of(shard).map(|time| [time.start, time.end]), times)
    }

    /// The parts of a time on the calendar that have no hours.
    pub fn free_on_calendar(&self, shard: Shard, times: [i64; 2]) -> Vec<[i64; 2]> {
        let with_hours = self.of(shard).filter(|time| !time.is_erased);
        let mut taken: Vec<_> = with_hours.map(|time| [time.start + time.shift, time.end + time.shift]).collect();
        taken.sort_unstable();
        gaps(taken.into_iter(), times)
    }

    fn of(&self, shard: Shard) -> impl Iterator<Item = &BookedTime> {
        self.0.iter().filter(move |time| time.shard.shares_machines_with(shard))
    }
}

/// `taken` is in the order of its starts.
fn gaps(taken: impl Iterator<Item = [i64; 2]>, [mut start, end]: [i64; 2]) -> Vec<[i64; 2]> {
    let mut free = Vec::new();
    for [from, until] in taken {
        if start < from.min(end) {
            free.push([start, from.min(end)]);
        }
        start = start.max(until);
    }
    if start < end {
        free.push([start, end]);
    }
    free
}
