//! A leaf's record of its pool's levels since any of its readers last saved them. Times are as in a [`Page`].

use std::collections::{BTreeMap, VecDeque};

use super::books::PackedBooks;
use super::coarsening::coarsen;
use super::levels::{Levels, Quality, apply};
use super::packed::PackedLevels;
use super::pages::{Frame, Mark, Page, PageRequest};
use crate::model::summary::Tags;

/// Only a long outage above the leaf fills this. The oldest frames then lose detail and, when all have, go.
const MAX_BYTES: usize = 200_000_000;
pub const MAX_AGE_MS: u64 = 14 * 24 * 3_600_000;
/// For a reader that has not been seen yet.
const LEAST_AGE_MS: u64 = 120_000;
/// After a restart, readers have this long before anything is too old. The break may have been measured by a wrong clock.
const GRACE_MS: u64 = 3_600_000;
/// So much time loses its detail at once.
const COARSE_MS: u64 = 15 * 60_000;
const MAX_READERS: usize = 64;
/// A leaf that has not looked at its pool for this long has had a break.
pub const LONGEST_PAUSE_MS: u64 = 3000;
/// A page ends once it is about this large, or this long.
const PAGE_BYTES: usize = 512 << 10;
const PAGE_MS: u64 = 6 * 3_600_000;
/// What the allocator adds to a frame.
const OVERHEAD_BYTES: usize = 32;

/// A [`Frame`] as it is kept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PackedFrame {
    pub time: u64,
    pub quality: Option<Quality>,
    pub changes: PackedLevels,
}

impl PackedFrame {
    fn weight(&self) -> usize {
        size_of::<Self>() + OVERHEAD_BYTES + self.changes.as_bytes().len()
    }

    fn unpack(&self) -> Frame {
        let changes = Tags::in_one_block(self.changes.unpack(), |((_, tags), _)| tags);
        Frame { time: self.time, quality: self.quality, changes }
    }

    pub(super) fn apply_to(&self, levels: &mut Levels) {
        apply(levels, &self.changes.unpack().collect::<Vec<_>>());
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reader {
    /// It will never need anything before this.
    pub saved: u64,
    pub seen: u64,
}

#[derive(Default)]
pub struct Journal {
    /// The oldest moment that is kept, with all its levels.
    start: PackedFrame,
    frames: VecDeque<PackedFrame>,
    /// Of all frames, and the most that it may be.
    weight: usize,
    pub(crate) max_weight: usize,
    /// The last frame that has lost detail, with all its levels. None if that has gone.
    last_coarse: Option<PackedFrame>,
    /// As of the last frame.
    quality: Option<Quality>,
    levels: PackedBooks,
    mark: Mark,
    looked: u64,
    resumed: u64,
    readers: BTreeMap<u64, Reader>,
    /// Nothing is let go before so many have been seen.
    least_readers: usize,
}

impl Journal {
    pub fn new(least_readers: usize) -> Self {
        Self { max_weight: MAX_BYTES, least_readers, ..Self::default() }
    }

    /// Goes on from `frames`, which are in order and hold up to `horizon`.
    pub fn resume(
        least_readers: usize,
        frames: Vec<PackedFrame>,
        readers: BTreeMap<u64, Reader>,
        horizon: u64,
        now: u64,
    ) -> Self {
        let last_change = frames.last().map_or(0, |frame| frame.time);
        let mark = Mark { last_change, horizon: horizon.max(last_change) };
        let mut journal = Self {
            weight: frames.iter().map(PackedFrame::weight).sum(),
            frames: frames.into(),
            mark,
            looked: mark.horizon,
            resumed: now,
            readers,
            ..Self::new(least_readers)
        };
        let (quality, levels) = journal.after(journal.frames.len());
        journal.quality = quality;
        journal.levels = PackedBooks::new(&levels);
        journal
    }

    pub fn mark(&self) -> Mark {
        self.mark
    }

    pub fn readers(&self) -> &BTreeMap<u64, Reader> {
        &self.readers
    }

    /// When [`Self::record`] was last called.
    pub fn looked(&self) -> u64 {
        self.looked
    }

    /// All that is kept. The first has all its levels.
    pub fn all_frames(&self) -> Vec<PackedFrame> {
        [&self.start].into_iter().chain(&self.frames).cloned().collect()
    }

    /// None if any of them has gone or has lost detail.
    pub fn frames_after(&self, time: u64) -> Option<Vec<PackedFrame>> {
        let first = self.frames.partition_point(|frame| frame.time <= time);
        (time >= self.detailed_from()).then(|| self.frames.range(first..).cloned().collect())
    }

    fn detailed_from(&self) -> u64 {
        self.last_coarse.as_ref().unwrap_or(&self.start).time
    }

    /// Is called twice a second or so. Without `levels`, they are as they were.
    pub fn record(&mut self, now: u64, quality: Option<Quality>, levels: Option<PackedBooks>) {
        let mut changed = PackedLevels::default();
        if let Some(levels) = levels {
            changed = self.levels.changes_to(&levels);
            self.levels = levels;
        }
        if quality != self.quality || !changed.is_empty() {
            self.push(now, quality, changed);
        }
        self.looked = now;
        self.mark.horizon = self.mark.horizon.max(now);
        self.let_go(now);
    }

    /// Says what the time since the last look is worth: as much as the moment before it, or nothing.
    pub fn record_break(&mut self, is_bridged: bool) {
        let quality = self.quality.filter(|_| is_bridged).map(|quality| Quality { is_bridged, ..quality });
        if quality != self.quality {
            self.push(self.looked, quality, PackedLevels::default());
        }
    }

    fn push(&mut self, time: u64, quality: Option<Quality>, changes: PackedLevels) {
        // What may have been read cannot change.
        let time = time.max(self.mark.horizon + 1);
        self.quality = quality;
        self.mark = Mark { last_change: time, horizon: time };
        let frame = PackedFrame { time, quality, changes };
        self.weight += frame.weight();
        self.frames.push_back(frame);
    }

    fn let_go(&mut self, now: u64) {
        let oldest = if now < self.resumed + GRACE_MS { 0 } else { now.saturating_sub(MAX_AGE_MS) };
        self.readers.retain(|_, reader| reader.seen >= oldest);
        let saved = self.readers.values().map(|reader| reader.saved).min();
        let saved = saved.filter(|_| self.readers.len() >= self.least_readers).unwrap_or_default();
        let needed = saved.min(now.saturating_sub(LEAST_AGE_MS)).max(oldest);
        self.drop_frames(self.frames.partition_point(|frame| frame.time <= needed));
        // One stretch at each look, so that none takes long.
        if self.weight > self.max_weight && !self.coarsen_oldest() {
            let mut weight = self.weight;
            let is_too_much = |frame: &&PackedFrame| {
                let is_too_much = weight > self.max_weight;
                weight -= frame.weight();
                is_too_much
            };
            self.drop_frames(self.frames.iter().take_while(is_too_much).count());
        }
    }

    fn drop_frames(&mut self, count: usize) {
        let Some(last) = count.checked_sub(1) else { return };
        let (quality, levels) = self.after(count);
        self.start = PackedFrame { time: self.frames[last].time, quality, changes: PackedLevels::new(&levels) };
        self.last_coarse.take_if(|coarse| coarse.time <= self.start.time);
        self.weight -= self.frames.drain(..count).map(|frame| frame.weight()).sum::<usize>();
        self.frames.shrink_to(2 * self.frames.len());
    }

    /// Returns false if no stretch with detail has ended yet.
    fn coarsen_oldest(&mut self) -> bool {
        let before = self.last_coarse.as_ref().unwrap_or(&self.start);
        let first = self.frames.partition_point(|frame| frame.time <= before.time);
        let Some(start) = self.frames.get(first).map(|frame| frame.time) else { return false };
        let end = self.frames.partition_point(|frame| frame.time < start + COARSE_MS);
        if end == self.frames.len() {
            return false;
        }
        let mut levels = before.changes.unpack().collect();
        let stretch = &mut self.frames.make_contiguous()[first..=end];
        self.weight -= stretch.iter().map(PackedFrame::weight).sum::<usize>();
        coarsen(stretch, &mut levels);
        self.weight += stretch.iter().map(PackedFrame::weight).sum::<usize>();
        self.last_coarse = Some(PackedFrame { changes: PackedLevels::new(&levels), ..self.frames[end].clone() });
        true
    }

    /// What holds after so many frames.
    fn after(&self, count: usize) -> (Option<Quality>, Levels) {
        let mut quality = self.start.quality;
        let mut levels = self.start.changes.unpack().collect();
        for frame in self.frames.range(..count) {
            frame.apply_to(&mut levels);
            quality = frame.quality;
        }
        (quality, levels)
    }

    pub fn read(&mut self, request: PageRequest, now: u64) -> Page {
        if self.readers.len() < MAX_READERS || self.readers.contains_key(&request.reader) {
            self.readers.insert(request.reader, Reader { saved: request.saved, seen: now });
        }
        if now <= self.looked + LONGEST_PAUSE_MS {
            self.mark.horizon = self.mark.horizon.max(now);
        }
        let Some(wanted) = request.from else { return Page { now, ..Page::default() } };
        let from = wanted.clamp(self.start.time, self.mark.horizon);
        let first = self.frames.partition_point(|frame| frame.time <= from);
        let has_levels = request.has_levels && from == wanted && from >= self.detailed_from();
        let opening = (!has_levels).then(|| {
            let (quality, levels) = self.after(first);
            Frame { time: from, quality, changes: levels.into_iter().collect() }
        });
        let mut until = self.mark.horizon.min(from + PAGE_MS);
        let mut frames = Vec::new();
        let mut bytes = 0;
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
