//! A leaf's record of its pool's levels since any of its readers last saved them. Times are in milliseconds since its start.

use std::collections::{BTreeMap, VecDeque};

use super::levels::{Book, Level, Levels, Quality, Subject, apply, changes};
use super::packed::PackedLevels;
use crate::summary::Tags;

/// Only a long outage above the leaf fills this. Past either limit, the oldest frames go.
const MAX_BYTES: usize = 200_000_000;
pub const MAX_AGE_MS: u64 = 14 * 24 * 3_600_000;
/// A change that takes less counts as this much, since a new reader may need all of them unpacked.
const LEAST_CHANGE_BYTES: usize = 64;
/// For a reader that has not been seen yet.
const LEAST_AGE_MS: u64 = 120_000;
const MAX_READERS: usize = 64;
/// A pool with more changes than its size explains is sampled less often, which keeps its journal small beside its ads.
const SLOTS_FOR_A_CHANGE_A_SECOND: u64 = 500;
const CHANGES_A_SECOND: [u64; 2] = [50, 200];
const BURST_MS: u64 = 60_000;
/// A leaf that has not looked at its pool for this long was frozen, and knows nothing of that time.
const LONGEST_PAUSE_MS: u64 = 3000;
/// A page ends once it is about this large, or this long.
const PAGE_BYTES: usize = 512 << 10;
const PAGE_MS: u64 = 6 * 3_600_000;

/// From `time` on, these levels hold, and all others as before.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    pub time: u64,
    /// None while nothing is known.
    pub quality: Option<Quality>,
    pub changes: Vec<(Subject, Level)>,
}

/// Goes up in every report, so that the journal of a pool at rest need not be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mark {
    pub last_change: u64,
    /// The journal is final up to this.
    pub horizon: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PageRequest {
    pub reader: u64,
    /// The reader will never need anything before this.
    pub saved: u64,
    /// None asks only for the time.
    pub from: Option<u64>,
    /// The reader knows the levels at `from`.
    pub has_levels: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Page {
    pub now: u64,
    /// The journal has more after `until`.
    pub has_more: bool,
    /// All the levels at its start. None if it goes on from where the reader was.
    pub opening: Option<Frame>,
    /// In order, after its start and up to `until`.
    pub frames: Vec<Frame>,
    pub until: u64,
}

/// A [`Frame`] as it is kept.
#[derive(Default)]
struct PackedFrame {
    time: u64,
    quality: Option<Quality>,
    changes: PackedLevels,
}

impl PackedFrame {
    fn weight(&self) -> usize {
        size_of::<Self>() + self.changes.bytes().max(LEAST_CHANGE_BYTES * self.changes.count())
    }

    fn unpack(&self) -> Frame {
        let changes = Tags::in_one_block(self.changes.unpack(), |((_, tags), _)| tags);
        Frame { time: self.time, quality: self.quality, changes }
    }
}

pub struct Journal {
    /// The oldest moment that is kept, with all its levels.
    start: PackedFrame,
    frames: VecDeque<PackedFrame>,
    /// Of all frames.
    weight: usize,
    latest: (Option<Quality>, PackedLevels),
    mark: Mark,
    looked: u64,
    /// The time up to which changes have been paid for.
    paid: u64,
    /// What each has saved, and when it was last seen.
    readers: BTreeMap<u64, (u64, u64)>,
    /// Nothing is let go before so many have been seen.
    least_readers: usize,
}

impl Journal {
    pub fn new(least_readers: usize) -> Self {
        Self {
            start: PackedFrame::default(),
            frames: VecDeque::new(),
            weight: 0,
            latest: Default::default(),
            mark: Mark::default(),
            looked: 0,
            paid: 0,
            readers: BTreeMap::new(),
            least_readers,
        }
    }

    pub fn mark(&self) -> Mark {
        self.mark
    }

    pub fn takes_levels(&self, now: u64) -> bool {
        self.paid <= now + BURST_MS
    }

    /// Is called twice a second or so. Without `levels`, they are as they were.
    pub fn record(&mut self, now: u64, quality: Option<Quality>, levels: Option<Levels>) {
        if now > self.looked + LONGEST_PAUSE_MS && self.latest.0.is_some() {
            self.push(self.looked, None, &Levels::new());
        }
        let mut changed = Levels::new();
        if let Some(levels) = levels {
            changed = changes(self.latest.1.unpack(), &levels);
            self.paid = self.paid.max(now) + 1000 * changed.len() as u64 / changes_a_second(&levels);
            self.latest.1 = PackedLevels::new(&levels);
        }
        if quality != self.latest.0 || !changed.is_empty() {
            self.push(now, quality, &changed);
        }
        (self.looked, self.mark.horizon) = (now, self.mark.horizon.max(now));
        self.let_go(now);
    }

    fn push(&mut self, time: u64, quality: Option<Quality>, changes: &Levels) {
        // What may have been read cannot change.
        let time = time.max(self.mark.horizon + 1);
        (self.latest.0, self.mark) = (quality, Mark { last_change: time, horizon: time });
        let frame = PackedFrame { time, quality, changes: PackedLevels::new(changes) };
        self.weight += frame.weight();
        self.frames.push_back(frame);
    }

    fn let_go(&mut self, now: u64) {
        let oldest = now.saturating_sub(MAX_AGE_MS);
        self.readers.retain(|_, (_, seen)| *seen >= oldest);
        let saved = self.readers.values().map(|(saved, _)| *saved).min();
        let saved = saved.filter(|_| self.readers.len() >= self.least_readers).unwrap_or_default();
        let needed = saved.min(now.saturating_sub(LEAST_AGE_MS)).max(oldest);
        let mut count = 0;
        while let Some(frame) = self.frames.get(count).filter(|frame| frame.time <= needed || self.weight > MAX_BYTES) {
            self.weight -= frame.weight();
            count += 1;
        }
        if count > 0 {
            let (quality, levels) = self.after(count);
            self.start =
                PackedFrame { time: self.frames[count - 1].time, quality, changes: PackedLevels::new(&levels) };
            self.frames.drain(..count);
            self.frames.shrink_to(2 * self.frames.len());
        }
    }

    /// What holds after so many frames.
    fn after(&self, count: usize) -> (Option<Quality>, Levels) {
        let (mut quality, mut levels) = (self.start.quality, self.start.changes.unpack().collect());
        for frame in self.frames.range(..count) {
            apply(&mut levels, &frame.changes.unpack().collect::<Vec<_>>());
            quality = frame.quality;
        }
        (quality, levels)
    }

    pub fn read(&mut self, request: PageRequest, now: u64) -> Page {
        if self.readers.len() < MAX_READERS || self.readers.contains_key(&request.reader) {
            self.readers.insert(request.reader, (request.saved, now));
        }
        if now <= self.looked + LONGEST_PAUSE_MS {
            self.mark.horizon = self.mark.horizon.max(now);
        }
        let Some(wanted) = request.from else { return Page { now, ..Page::default() } };
        let from = wanted.clamp(self.start.time, self.mark.horizon);
        let first = self.frames.partition_point(|frame| frame.time <= from);
        let opening = (!request.has_levels || from != wanted).then(|| {
            let (quality, levels) = self.after(first);
            Frame { time: from, quality, changes: levels.into_iter().collect() }
        });
        let (mut until, mut frames, mut bytes) = (self.mark.horizon.min(from + PAGE_MS), Vec::new(), 0);
        for frame in self.frames.range(first..).take_while(|frame| frame.time <= from + PAGE_MS) {
            let unpacked = frame.unpack();
            bytes += 64 + unpacked.changes.iter().map(|((_, tags), _)| 32 + tags.as_str().len()).sum::<usize>();
            frames.push(unpacked);
            if bytes >= PAGE_BYTES {
                until = frame.time;
                break;
            }
        }
        Page { now, has_more: until < self.mark.horizon, opening, frames, until }
    }
}

fn changes_a_second(levels: &Levels) -> u64 {
    let of_machines = levels.iter().take_while(|((book, _), _)| *book == Book::Machines);
    let slots = of_machines.fold(0_u64, |sum, (_, level)| sum.saturating_add(level.claimed.slots));
    (slots / SLOTS_FOR_A_CHANGE_A_SECOND).clamp(CHANGES_A_SECOND[0], CHANGES_A_SECOND[1])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_journal_loses_its_oldest_part_and_no_more() {
        let mut journal = Journal::new(1);
        for second in 1..=30 {
            let level = Level { capacity: second, ..Level::default() };
            let levels = Levels::from([((Book::Machines, Tags::new([("site", "a")])), level)]);
            journal.record(1000 * second, None, Some(levels));
            // Really filling it would take half a minute. From here on, ten frames fit.
            if second == 10 {
                journal.weight = MAX_BYTES;
            }
        }
        let page = journal.read(PageRequest { from: Some(0), has_levels: true, ..PageRequest::default() }, 30_000);
        let moments = page.opening.iter().chain(&page.frames).map(|frame| (frame.time, frame.changes[0].1.capacity));
        assert!(page.opening.is_some());
        assert_eq!(Vec::from_iter(moments), Vec::from_iter((20..=30).map(|second| (1000 * second, second))));
    }
}
