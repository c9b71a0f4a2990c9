//! Reads the journals of leaves, and books each moment of each shard once, from the leaf that saw it best.

use std::sync::Arc;

use super::booking::{Books, Stretch};
use super::clock::ClockReading;
use super::cursor::Cursor;
use super::placing::{PoolTime, Sighting};
use crate::model::calendar::start_of;
use crate::model::counters::TICK_MS;
use crate::model::journal::{Frame, JournalSource, Levels, MAX_AGE_MS, Mark, Page, PageRequest, Quality, apply};
use crate::model::summary::{HomesFrom, MAX_GROUPS, MAX_OVERLAP_GROUPS, MAX_OVERLAP_ROWS, MAX_QUOTAS, MAX_USAGE_ROWS};

/// Even a leaf with nothing new is asked this often, to compare clocks and to learn what it may let go.
const LONGEST_QUIET_MS: i64 = 300_000;
/// A mark that is further than this from where it should be is not gone by.
const MARK_SLACK_MS: i64 = 2000;
/// With the holder `other` of a journal that has lost detail, and those without tags.
const MAX_LEVELS_OF_USE: usize = MAX_USAGE_ROWS + MAX_GROUPS + 2 + MAX_OVERLAP_ROWS + 2 * MAX_OVERLAP_GROUPS;
/// Waiting work has rows from queues that were read, and idle and held ones from those that were not.
const MAX_LEVELS_OF_DEMAND: usize = 3 * MAX_USAGE_ROWS + 1 + MAX_QUOTAS;
/// Busy cores, busy GPUs and their models, and the capacities of GPUs.
const MAX_LEVELS_OF_WORK: usize = 3 * MAX_USAGE_ROWS + MAX_GROUPS + MAX_OVERLAP_GROUPS;
const MAX_LEVELS: usize = MAX_LEVELS_OF_USE + MAX_LEVELS_OF_DEMAND + MAX_LEVELS_OF_WORK;

/// A request, and when it was sent.
#[derive(Clone, Copy)]
pub struct SentRequest {
    pub request: PageRequest,
    pub time: ClockReading,
}

impl Books {
    /// Books what the leaf's mark says alone, and returns what to ask of it, if anything. It is asked for all up to
    /// `wanted`, even if it has reported no change.
    pub fn plan(
        &mut self,
        source: &JournalSource,
        wanted: i64,
        homes: &HomesFrom<'_>,
        reading: ClockReading,
    ) -> Option<PageRequest> {
        let mut request = PageRequest { reader: self.reader, ..PageRequest::default() };
        let Some(pool) = self.pools.get_mut(&source.pool) else { return Some(request) };
        let now = pool.now(reading);
        let replicas = Replicas::of(source, pool);
        let Some(cursor) = pool.cursors.get_mut(&source.origin()) else { return Some(request) };
        request.saved = cursor.saved.map_or(0, |saved| saved.read);
        let contact = cursor.contact.filter(|_| cursor.latest_instance() == source.instance);
        let Some((contact, now)) = contact.zip(now) else { return Some(request) };

        cursor.take_second_best_until(cursor.turn.map_or(cursor.time_at(replicas.read_until), |turn| turn.at));
        cursor.take_turn_if_reached();
        let Mark { last_change, horizon } = source.mark;
        let is_in_place = (cursor.place(horizon) + source.age_ms - now).abs() <= MARK_SLACK_MS;
        let is_at_rest = cursor.levels.is_some() && last_change <= cursor.read && horizon > cursor.read;
        if source.seniors.is_empty() && is_at_rest && is_in_place && cursor.turn.is_none() {
            self.book_page(source, Page { until: horizon, ..Page::default() }, homes, reading);
        }

        let pool = self.pools.get_mut(&source.pool)?;
        let cursor = pool.cursors.get_mut(&source.origin())?;
        let start = cursor.place(cursor.read);
        let [free, until] = *pool.booked.free(source.shard, [start, i64::MAX]).first()?;
        if free > start && cursor.turn.is_none() {
            cursor.move_to(cursor.time_at(free).min(horizon).max(cursor.read));
        }
        let has_more = horizon > cursor.read;
        let is_needed = cursor.turn.is_some()
            || match source.seniors.is_empty() {
                true => has_more || free + pool.shift < wanted,
                // A replica is read only for the times that the others have left out.
                false => has_more && (until != i64::MAX || replicas.is_waited_for),
            };
        request.from = is_needed.then_some(cursor.read);
        request.has_levels = cursor.levels.is_some();
        (is_needed || now - contact.matched >= LONGEST_QUIET_MS).then_some(request)
    }

    /// Returns whether it is worth planning again at once.
    pub fn receive(
        &mut self,
        source: &JournalSource,
        sent: SentRequest,
        page: Page,
        homes: &HomesFrom<'_>,
        reading: ClockReading,
    ) -> bool {
        let (host, SentRequest { request, time: asked }) = (*self.clock(reading), sent);
        let pool = self.pools.entry(source.pool.clone()).or_default();
        let Ok(doubt) = pool.match_clock(source, Sighting { asked, answered: reading, theirs: page.now }, host) else {
            return false;
        };
        self.unsaved.doubts.extend(doubt.map(|doubt| (source.pool.clone(), doubt)));
        let Some(cursor) = pool.cursors.get(&source.origin()) else { return false };
        if request.from.is_none() || doubt.is_some() {
            return true;
        }
        // Another request may have been answered meanwhile.
        if request.from != Some(cursor.read) {
            return false;
        }
        let goes_on = (page.has_more || cursor.turn.is_some()) && page.until > cursor.read;
        self.book_page(source, page, homes, reading);
        goes_on
    }

    fn book_page(&mut self, source: &JournalSource, page: Page, homes: &HomesFrom<'_>, reading: ClockReading) {
        let host_now = self.now(reading);
        let Some(pool) = self.pools.get_mut(&source.pool) else { return };
        let Some((now, mut cursor)) = pool.now(reading).zip(pool.cursors.remove(&source.origin())) else { return };
        // Rows must be as short as either clock expects them to be.
        let times = Times { now, shift: pool.shift, for_rows: host_now.min(now + pool.shift) };
        self.book_frames(source, &mut cursor, page, times, homes);
        self.pools.entry(source.pool.clone()).or_default().cursors.insert(source.origin(), cursor);
    }

    fn book_frames(
        &mut self,
        source: &JournalSource,
        cursor: &mut Cursor,
        page: Page,
        times: Times,
        homes: &HomesFrom<'_>,
    ) {
        let Page { opening, mut frames, until, .. } = page;
        let from = opening.as_ref().map_or(cursor.read, |opening| opening.time).max(cursor.read);
        let until = cursor.turn.map_or(until, |turn| until.min(turn.at));
        let opened = opening.map(|Frame { quality, changes, .. }| (quality, changes.into_iter().collect::<Levels>()));
        let Some((mut quality, mut levels)) = opened.or(cursor.levels.take()).filter(|_| until >= from) else {
            // The journal may have let go of all before a turn.
            return cursor.move_to(until.max(cursor.read));
        };
        frames.retain(|frame| frame.time <= until);
        let shortfall = if from == cursor.read { std::mem::take(&mut cursor.shortfall) } else { 0 };
        // No leaf keeps more, so a page that is longer is not worked through.
        let oldest = start_of(times.now - 4 * MAX_AGE_MS as i64, TICK_MS);
        let mut start = from;
        let mut rest = &frames[..];
        loop {
            let alike = rest.iter().take_while(|frame| frame.quality == quality).count();
            let own = &rest[..rest.len().min(alike + 1)];
            let next = rest.get(alike);
            let end = next.map_or(until, |next| next.time.max(from));
            let mut taken_until = end;
            if quality.is_some_and(Quality::is_second_best) && end > cursor.takes_second_best_until {
                taken_until = cursor.takes_second_best_until.max(start);
                cursor.passed_over.get_or_insert(taken_until);
            }
            let place = |time: u64| cursor.place(time.max(from)).max(oldest);
            let first = start_of(place(start) - if start == from { shortfall } else { 0 }, TICK_MS);
            match quality.filter(|_| taken_until > start) {
                Some(quality) => {
                    let changes: Vec<_> =
                        own.iter().map(|frame| (place(frame.time) + times.shift, &frame.changes[..])).collect();
                    let pool = source.pool.as_str();
                    let shard = source.shard;
                    let stretch =
                        Stretch { pool, shard, times: [first, place(taken_until)], quality, changes: &changes };
                    self.book_stretch(stretch, &mut levels, times, homes);
                }
                None => own.iter().for_each(|frame| apply(&mut levels, &frame.changes)),
            }
            let Some(next) = next else { break };
            start = end;
            quality = next.quality;
            rest = &rest[alike + 1..];
        }
        cursor.read = until;
        cursor.levels = (levels.len() <= MAX_LEVELS).then_some((quality, levels));
    }

    /// Its own times are the pool's, and those of its changes the calendar's.
    fn book_stretch(&mut self, stretch: Stretch<'_>, levels: &mut Levels, times: Times, homes: &HomesFrom<'_>) {
        let Stretch { pool, shard, quality, .. } = stretch;
        let free = self.pools.get(pool).map(|own| own.booked.free(shard, stretch.times)).unwrap_or_default();
        let on_calendar = free.into_iter().map(|part| part.map(|time| time + times.shift)).collect();
        let overlapping = self.overlapping.get(pool).cloned().unwrap_or_default();
        let cells = self.enter_parts(stretch, on_calendar, levels, (homes, &overlapping), times.for_rows);
        let counters = Arc::make_mut(self.counters.entry(pool.to_owned()).or_default());
        for ((book, holder), amounts) in cells {
            counters.add(book, &holder, amounts);
        }
        counters.unknown = quality.unknown | quality.unattributed;
    }
}

#[derive(Clone, Copy)]
struct Times {
    /// In the pool's time.
    now: i64,
    shift: i64,
    /// The present on the calendar, which decides how long the rows of earlier times are.
    for_rows: i64,
}

/// How far the other leaves of a leaf's shard have got.
struct Replicas {
    /// Before this they have nothing better to offer.
    read_until: i64,
    /// One of them has passed over some time, until the leaf has been read.
    is_waited_for: bool,
}

impl Replicas {
    fn of(source: &JournalSource, pool: &PoolTime) -> Self {
        let reach = |origin: &u64, time: fn(&Cursor) -> u64| {
            pool.cursors.get(origin).map_or(i64::MIN, |cursor| cursor.place(time(cursor)))
        };
        // Between times that are both second best, the senior's is booked.
        let of_seniors = source.seniors.iter().map(|origin| reach(origin, Cursor::settled));
        let of_juniors = source.juniors.iter().map(|origin| reach(origin, |cursor| cursor.read));
        let mut cursors = source.seniors.iter().chain(&source.juniors).filter_map(|origin| pool.cursors.get(origin));
        Self {
            read_until: of_seniors.chain(of_juniors).min().unwrap_or(i64::MAX),
            is_waited_for: cursors.any(|cursor| cursor.passed_over.is_some()),
        }
    }
}
