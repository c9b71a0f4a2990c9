//! The log of pushed ads.
//!
//! Nearly every ad is sent again within one segment's time. So a segment is made whole by writing only the few that were
//! not, and the earlier ones are then removed.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use prost::Message;

use super::format::{AdsMark, AdsOpening, Feed, MAX_TIME, Stamp};
use super::saver::{LogWriter, SAVING_INTERVAL};
use super::segments::{Kind, Log, ReadError, Segment};
use super::{Disk, Moment};
use crate::leaf::source::Sources;
use crate::leaf::store::{Replay, Store};

const ADS: Log = Log("ads");
/// Each new one takes all bases and layers again, and a sync.
const LEAST_SEGMENT_BYTES: usize = 32 << 20;
/// So an ad that has gone is off the disk within twice this time.
const LONGEST_SEGMENT: Duration = Duration::from_secs(30 * 60);
/// How long the latest version of a large ad that keeps changing may wait.
const LONGEST_HOLD: Duration = Duration::from_secs(3);
/// Each start adds one.
const MAX_SEGMENTS: usize = 4;

/// The ads as they were at their last mark, or soon after.
pub struct SavedAds {
    pub replay: Replay,
    pub mark: AdsMark,
}

/// None if there are none, or if some may be lacking. Damage is added to `faults`.
pub fn load(disk: &dyn Disk, store: &Store, faults: &mut Vec<ReadError>) -> io::Result<Option<SavedAds>> {
    let (mut replay, mut last, mut is_whole) = (Replay::default(), None::<AdsMark>, false);
    for number in ADS.numbers(disk)? {
        let outcome = ADS.read(disk, number, |kind, bytes| {
            match kind {
                Kind::AdsOpening => {
                    let follows = AdsOpening::decode(bytes).ok()?.follows;
                    if follows.is_none() || follows != last.as_ref().map(|mark| mark.stamp.time) {
                        (replay, last, is_whole) = (Replay::default(), None, false);
                    }
                }
                Kind::Ads => store.replay(&mut replay, bytes)?,
                Kind::AdsMark => {
                    let mark = AdsMark::decode(bytes).ok().filter(|mark| mark.stamp.time <= MAX_TIME)?;
                    is_whole |= mark.is_whole;
                    last = Some(mark);
                }
                Kind::Hours => return None,
            }
            Some(())
        });
        if let Err(fault) = outcome {
            faults.push(fault);
            return Ok(None);
        }
    }
    Ok(last.filter(|_| is_whole).map(|mark| SavedAds { replay, mark }))
}

pub struct AdsWriter {
    sources: Arc<Sources>,
    settings: u64,
    least_segment_bytes: usize,
    /// The time of the last mark, if the store is as the log up to there says.
    follows: Option<u64>,
    /// With a time that no ad in the segments before it has come after.
    segment: Option<(Segment, Instant)>,
    /// There are so many earlier segments that this one is made whole at once.
    is_crowded: bool,
    marked: Option<Instant>,
    /// When the ads that were held back were last written.
    released: Option<Instant>,
    entries: Vec<u8>,
}

impl AdsWriter {
    /// The store must have had no ad but those of the log.
    pub(super) fn new(sources: Arc<Sources>, settings: u64, follows: Option<u64>) -> Self {
        let mut entries = Vec::new();
        sources.intake.store.log.take_and_begin(&mut entries);
        Self {
            sources,
            settings,
            least_segment_bytes: LEAST_SEGMENT_BYTES,
            follows,
            segment: None,
            is_crowded: false,
            marked: None,
            released: None,
            entries,
        }
    }

    #[cfg(test)]
    pub fn with_small_segments(self) -> Self {
        Self { least_segment_bytes: 1 << 20, ..self }
    }

    fn store(&self) -> &Store {
        &self.sources.intake.store
    }

    /// The store's log has begun its generation.
    fn open(&mut self, disk: &dyn Disk, now: Instant) -> io::Result<()> {
        let mut segment = ADS.create(disk)?;
        segment.append_message(Kind::AdsOpening, &AdsOpening { follows: self.follows })?;
        self.is_crowded = self.follows.is_none() || ADS.numbers(disk)?.len() > MAX_SEGMENTS;
        self.segment = Some((segment, now));
        Ok(())
    }

    fn write_entries(&mut self, begins_generation: bool) -> io::Result<()> {
        let log = &self.sources.intake.store.log;
        let is_on = if begins_generation { log.take_and_begin(&mut self.entries) } else { log.take(&mut self.entries) };
        match &mut self.segment {
            _ if !is_on => Err(io::Error::other("the disk is too slow for the ads")),
            Some((segment, _)) if !self.entries.is_empty() => segment.append(Kind::Ads, &self.entries),
            _ => Ok(()),
        }
    }

    /// So that few entries wait in memory.
    fn write_batch(&mut self) -> io::Result<()> {
        if self.store().log.has_batch() { self.write_entries(false) } else { Ok(()) }
    }

    fn write_held_back(&mut self, now: Instant) -> io::Result<()> {
        self.released = Some(now);
        for key in self.store().take_held_back() {
            self.store().log_now(&key);
            self.write_batch()?;
        }
        Ok(())
    }

    fn write_mark(&mut self, now: Moment, is_whole: bool) -> io::Result<()> {
        let store = self.store();
        let feeds = self.sources.feed_memories(now.instant).iter().map(|feed| Feed::new(feed, store)).collect();
        let [time, since] = [now.instant, self.sources.pushed_since].map(|time| store.tick(time).max(0) as u64);
        let stamp = Stamp { time, wall: now.wall, settings: self.settings };
        let mark = AdsMark { stamp, feeds, is_warm: self.sources.is_warm(now.instant), since, is_whole };
        let Some((segment, _)) = &mut self.segment else { return Ok(()) };
        segment.file.check_is_there()?;
        segment.append_message(Kind::AdsMark, &mark)?;
        (self.follows, self.marked) = (Some(time), Some(now.instant));
        Ok(())
    }

    /// Makes the segment whole, removes the earlier ones, and opens the next.
    fn turn_over(&mut self, disk: &dyn Disk, opened: Instant, clock: &dyn Fn() -> Moment) -> io::Result<()> {
        for part in 0..Store::PARTS {
            self.store().log_again(part, opened);
            self.write_batch()?;
        }
        let before = clock();
        self.write_held_back(before.instant)?;
        self.write_entries(true)?;
        let opened = clock().instant;
        self.write_mark(before, true)?;
        if let Some((mut segment, _)) = self.segment.take() {
            segment.file.sync()?;
            ADS.remove_before(disk, segment.number)?;
        }
        self.open(disk, opened)
    }
}

impl LogWriter for AdsWriter {
    fn save(&mut self, disk: &dyn Disk, is_last: bool, clock: &dyn Fn() -> Moment) -> io::Result<()> {
        if self.segment.is_none() {
            if self.follows.is_none() {
                // They are of no use, and may be what fills the disk.
                ADS.remove_before(disk, u64::MAX)?;
                self.sources.intake.store.log.take_and_begin(&mut self.entries);
            }
            self.open(disk, clock().instant)?;
        }
        let now = clock();
        if self.store().log.take_urgency()
            || is_last
            || self.released.is_none_or(|last| now.instant >= last + LONGEST_HOLD)
        {
            self.write_held_back(now.instant)?;
        }
        self.write_entries(false)?;
        let Some((segment, opened)) = &self.segment else { return Ok(()) };
        let is_full = segment.bytes > self.least_segment_bytes.max(self.store().bytes_in_use());
        if self.is_crowded || (!is_last && (is_full || now.instant >= *opened + LONGEST_SEGMENT)) {
            return self.turn_over(disk, *opened, clock);
        }
        let is_due = is_last || self.marked.is_none_or(|marked| now.instant >= marked + SAVING_INTERVAL);
        if is_due { self.write_mark(now, false) } else { Ok(()) }
    }

    fn give_up(&mut self, _: &dyn Disk) {
        self.store().log.stop();
        (self.segment, self.follows) = (None, None);
    }
}
