//! The log of a leaf's journal and of its watch over the pool. A segment starts with all of both.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use prost::Message;

use super::format::{self, Hours, MAX_TIME, Stamp};
use super::saver::LogWriter;
use super::segments::{Kind, Log, ReadError, Segment};
use super::{Disk, Moment};
use crate::leaf::Observer;
use crate::model::changes::WatchMemory;
use crate::model::journal::{PackedFrame, Reader};

const HOURS: Log = Log("hours");
const LEAST_SEGMENT_BYTES: usize = 1 << 20;
/// So what the journal has let go of is off the disk within this time.
const LONGEST_SEGMENT: Duration = Duration::from_secs(3600);
/// A block ends once its frames are about this large, or it has so many other items.
const BLOCK_BYTES: usize = 256 << 10;
const BLOCK_ITEMS: usize = 5000;

#[derive(Default)]
pub struct SavedHours {
    /// The last block, without its items.
    pub last: Hours,
    pub frames: Vec<PackedFrame>,
    pub readers: BTreeMap<u64, Reader>,
    pub watch: WatchMemory,
}

impl SavedHours {
    fn add(&mut self, mut block: Hours) -> Option<()> {
        let frames = block.frames.drain(..).map(format::Frame::read).collect::<Option<Vec<_>>>()?;
        let is_in_order = self.frames.last().into_iter().chain(&frames).is_sorted_by_key(|frame| frame.time);
        let numbers = [block.stamp.time, block.horizon(), block.delay, block.last_change];
        (is_in_order && numbers.iter().all(|&number| number <= MAX_TIME)).then_some(())?;
        self.frames.extend(frames);
        self.readers =
            block.readers.drain(..).map(|own| (own.id, Reader { saved: own.saved, seen: own.seen })).collect();
        self.watch.machines.extend(block.machines.drain(..).map(Into::into));
        self.watch.daemons.extend(block.daemons.drain(..).map(Into::into));
        self.watch.changes.extend(block.changes.drain(..).map(Into::into));
        (self.watch.last_change, self.watch.watching_since) = (block.last_change, block.watching_since);
        self.last = block;
        Some(())
    }
}

/// From the newest segment that is whole or, if damage has left none, the sound start of the newest. Damage is added to
/// `faults`.
pub fn load(disk: &dyn Disk, faults: &mut Vec<ReadError>) -> io::Result<Option<SavedHours>> {
    let mut best = None;
    for number in HOURS.numbers(disk)?.into_iter().rev() {
        let (mut saved, mut has_any) = (SavedHours::default(), false);
        let outcome = HOURS.read(disk, number, |kind, bytes| {
            saved.add(Hours::decode(bytes).ok().filter(|_| kind == Kind::Hours)?)?;
            has_any = true;
            Some(())
        });
        faults.extend(outcome.err());
        if saved.last.is_whole {
            return Ok(Some(saved));
        }
        best = best.or(has_any.then_some(saved));
    }
    Ok(best)
}

pub struct HoursWriter {
    observer: Arc<Observer>,
    instance: u64,
    settings: u64,
    open: Option<OpenSegment>,
    /// One that is not whole yet.
    unfinished: Option<u64>,
}

struct OpenSegment {
    segment: Segment,
    opened: Instant,
    /// What its first blocks took.
    first_bytes: usize,
    last_frame: u64,
    last_change: u64,
}

impl HoursWriter {
    pub(super) fn new(observer: Arc<Observer>, instance: u64, settings: u64) -> Self {
        Self { observer, instance, settings, open: None, unfinished: None }
    }

    /// The block that ends a save, and the frames that come before it: all, or those after a time. None if some of those
    /// have gone.
    fn read_journal(&self, after: Option<u64>, now: Moment) -> Option<(Hours, Vec<PackedFrame>)> {
        let stamp = Stamp { time: self.observer.time(now.instant), wall: now.wall, settings: self.settings };
        let (instance, withholds_users) = (self.instance, self.observer.config.withholds_users);
        let origin = self.observer.resumption.map_or(instance, |resumption| resumption.origin);
        let block = Hours { stamp, origin, instance, withholds_users, ..Hours::default() };
        let Some(writer) = self.observer.writer.as_ref().map(|writer| writer.lock()) else {
            return Some((block, Vec::new()));
        };
        let journal = &writer.journal;
        let frames = after.map_or_else(|| Some(journal.all_frames()), |time| journal.frames_after(time))?;
        let reader = |(&id, own): (&u64, &Reader)| format::Reader { id, saved: own.saved, seen: own.seen };
        let readers = journal.readers().iter().map(reader).collect();
        Some((Hours { horizon: Some(journal.mark().horizon), readers, delay: writer.delay_ms, ..block }, frames))
    }

    /// None if a new segment is needed: none is open, it is full or old, or something unsaved has gone.
    fn append(&mut self, now: Moment) -> Option<io::Result<()>> {
        let open = self.open.as_ref()?;
        let is_full = open.segment.bytes > LEAST_SEGMENT_BYTES + 2 * open.first_bytes;
        (!is_full && now.instant < open.opened + LONGEST_SEGMENT).then_some(())?;
        let (last, frames) = self.read_journal(Some(open.last_frame), now)?;
        let watch = self.observer.sources.intake.store.watch_to_save(Some(open.last_change))?;
        let open = self.open.as_mut()?;
        Some(open.segment.file.check_is_there().and_then(|()| open.write(last, &frames, watch, true)))
    }

    fn rewrite(&mut self, disk: &dyn Disk, now: Moment) -> io::Result<()> {
        self.open = None;
        let segment = HOURS.create(disk)?;
        self.unfinished = Some(segment.number);
        let mut open = OpenSegment { segment, opened: now.instant, first_bytes: 0, last_frame: 0, last_change: 0 };
        let (last, frames) = self.read_journal(None, now).unwrap_or_default();
        open.write(last, &frames, self.observer.sources.intake.store.watch_to_save(None).unwrap_or_default(), false)?;
        open.segment.file.sync()?;
        (self.unfinished, open.first_bytes) = (None, open.segment.bytes);
        HOURS.remove_before(disk, open.segment.number)?;
        self.open = Some(open);
        Ok(())
    }
}

impl OpenSegment {
    /// What does not fit into `last` goes into blocks before it, each of which says only as much as is true by then.
    fn write(&mut self, last: Hours, mut frames: &[PackedFrame], watch: WatchMemory, is_whole: bool) -> io::Result<()> {
        let WatchMemory { machines, daemons, changes, last_change, watching_since } = watch;
        let (mut machines, mut daemons, mut changes) = (machines.into_iter(), daemons.into_iter(), changes.into_iter());
        loop {
            let mut bytes = 0;
            let has_room = |frame: &&PackedFrame| {
                let has_room = bytes < BLOCK_BYTES;
                bytes += size_of::<PackedFrame>() + frame.changes.as_bytes().len();
                has_room
            };
            let own;
            (own, frames) = frames.split_at(frames.iter().take_while(has_room).count());
            self.last_frame = own.last().map_or(self.last_frame, |frame| frame.time);
            let mut block = Hours {
                frames: own.iter().map(Into::into).collect(),
                changes: changes.by_ref().take(BLOCK_ITEMS).map(Into::into).collect(),
                machines: machines.by_ref().take(BLOCK_ITEMS).map(Into::into).collect(),
                daemons: daemons.by_ref().take(BLOCK_ITEMS).map(Into::into).collect(),
                horizon: last.horizon.map(|horizon| if frames.is_empty() { horizon } else { self.last_frame }),
                readers: last.readers.iter().map(|own| format::Reader { ..*own }).collect(),
                watching_since,
                ..last
            };
            self.last_change = last_change - changes.len() as u64;
            let is_last = frames.len() + changes.len() + machines.len() + daemons.len() == 0;
            (block.last_change, block.is_whole) = (self.last_change, is_whole || is_last);
            self.segment.append_message(Kind::Hours, &block)?;
            if is_last {
                return Ok(());
            }
        }
    }
}

impl LogWriter for HoursWriter {
    fn save(&mut self, disk: &dyn Disk, is_last: bool, clock: &dyn Fn() -> Moment) -> io::Result<()> {
        self.append(clock()).unwrap_or_else(|| self.rewrite(disk, clock()))?;
        self.open.iter_mut().filter(|_| is_last).try_for_each(|open| open.segment.file.sync())
    }

    /// The last segment that is whole stays, since its hours may be nowhere else.
    fn give_up(&mut self, disk: &dyn Disk) {
        self.open = None;
        self.observer.sources.intake.store.stop_noting_watch();
        if let Some(number) = self.unfinished.take() {
            // If it stays, it does no harm.
            let _ = disk.remove(&HOURS.name(number));
        }
    }
}
