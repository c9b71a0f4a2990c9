//! Reads the journals of leaves, and books each moment of each shard once, from whichever leaf has it first.
//! Times are in milliseconds: since 1970 if they are signed, and else since a leaf's start.

use std::collections::HashMap;
use std::sync::Arc;

use super::counters::Counters;
use super::entries::{Entries, Sheet, Span, TICK_MS};
use super::journal::{Frame, MAX_AGE_MS, Mark, Page, PageRequest};
use super::levels::{Level, Levels, Quality, Subject, apply};
use super::meter::{Measured, Meter};
use super::peaks::Peaks;
use super::tiers::{HOUR_TIERS, start_of};
use crate::summary::{HomesFrom, MAX_GROUPS, MAX_USAGE_ROWS, Shard};

/// Even a leaf with nothing new is asked this often, to compare clocks and to learn what it may let go.
const LONGEST_QUIET_MS: i64 = 300_000;
/// A slower reply says too little of the leaf's clock to start from.
const SLOWEST_FIRST_REPLY_MS: i64 = 3000;
/// How far the two clocks may drift before they are matched anew.
const DRIFT_MS: i64 = 1000;
const MAX_LEVELS: usize = MAX_USAGE_ROWS + MAX_GROUPS + 1;

/// A run of a leaf that can be asked for its journal.
#[derive(Clone, Debug)]
pub struct Author {
    pub pool: String,
    pub shard: Shard,
    pub instance: u64,
    pub mark: Mark,
    /// Its figures are the ones that count now.
    pub is_speaker: bool,
    pub has_replica: bool,
}

/// How far a run's journal has been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bookmark {
    /// When the run started, by our clock.
    pub started: i64,
    pub read: u64,
}

struct Progress {
    bookmark: Bookmark,
    saved: u64,
    asked: i64,
    /// As they are at the bookmark.
    levels: Option<(Option<Quality>, Levels)>,
}

/// Some time in which a shard's levels are of one quality.
pub struct Stretch<'a> {
    pub pool: &'a str,
    pub shard: Shard,
    pub times: [i64; 2],
    pub quality: Quality,
    /// Each with its time. All are applied, even those at the end.
    pub changes: &'a [(i64, &'a [(Subject, Level)])],
}

#[derive(Default)]
pub struct Books {
    reader: u64,
    progress: HashMap<(String, u64), Progress>,
    /// By pool, the times that are booked, in the order of their starts.
    taken: HashMap<String, Vec<(Shard, [i64; 2])>>,
    peaks: Peaks,
    pub unsaved: Entries,
    pub counters: Counters,
}

impl Bookmark {
    fn our_time(self, theirs: u64) -> i64 {
        start_of(self.started.saturating_add_unsigned(theirs), TICK_MS)
    }
}

impl Books {
    pub fn new(reader: u64, bookmarks: Vec<((String, u64), Bookmark)>, spans: Vec<(String, Span)>) -> Self {
        let reading = |bookmark: Bookmark| Progress { bookmark, saved: bookmark.read, asked: 0, levels: None };
        let progress = bookmarks.into_iter().map(|(run, bookmark)| (run, reading(bookmark))).collect();
        let mut books = Self { reader, progress, ..Self::default() };
        spans.iter().for_each(|(pool, span)| books.take(pool, span));
        books
    }

    /// Those that are to be saved with the entries.
    pub fn moved_bookmarks(&self) -> impl Iterator<Item = (&(String, u64), Bookmark)> {
        let moved = self.progress.iter().filter(|(_, reading)| reading.saved != reading.bookmark.read);
        moved.map(|(run, reading)| (run, reading.bookmark))
    }

    pub fn note_saved(&mut self, now: i64) {
        self.unsaved = Entries::default();
        self.progress.retain(|_, reading| {
            reading.saved = reading.bookmark.read;
            // Its leaf has gone.
            reading.levels.take_if(|_| now - reading.asked > 2 * LONGEST_QUIET_MS);
            reading.asked.max(reading.bookmark.our_time(reading.saved)).saturating_add_unsigned(MAX_AGE_MS) > now
        });
    }

    /// Books what the author's mark says alone, and returns what to ask of it, if anything. It is asked for all up to
    /// `wanted`, even if it has reported no change.
    pub fn plan(&mut self, author: &Author, wanted: i64, homes: &HomesFrom<'_>, now: i64) -> Option<PageRequest> {
        let run = (author.pool.clone(), author.instance);
        let greeting = PageRequest { reader: self.reader, ..PageRequest::default() };
        let Some(Progress { bookmark, levels, .. }) = self.progress.get(&run) else { return Some(greeting) };
        let Mark { last_change, horizon } = author.mark;
        // A mark from the future would book time that has not passed.
        let is_at_rest = last_change <= bookmark.read && bookmark.our_time(horizon) <= now + DRIFT_MS;
        if author.is_speaker && levels.is_some() && is_at_rest && horizon > bookmark.read {
            self.book_page(author, Page { until: horizon, ..Page::default() }, homes, now);
        }
        let bookmark = self.progress.get(&run)?.bookmark;
        let start = bookmark.our_time(bookmark.read);
        let [free, until] = *self.free(&author.pool, author.shard, [start, i64::MAX]).first()?;
        let reading = self.progress.get_mut(&run)?;
        if free > start {
            (reading.bookmark.read, reading.levels) = (free.abs_diff(bookmark.started), None);
        }
        let is_behind = horizon > reading.bookmark.read || free < wanted;
        // A replica is read only for the times that its fellows have left out.
        let is_needed = if author.is_speaker { is_behind } else { until != i64::MAX };
        let from = is_needed.then_some(reading.bookmark.read);
        (is_needed || now.abs_diff(reading.asked) >= LONGEST_QUIET_MS as u64).then_some(PageRequest {
            saved: reading.saved,
            from,
            has_levels: reading.levels.is_some(),
            ..greeting
        })
    }

    /// `asked` is when the request was sent. Returns whether it is worth planning again at once.
    pub fn receive(
        &mut self,
        author: &Author,
        (request, asked): (PageRequest, i64),
        page: Page,
        homes: &HomesFrom<'_>,
        now: i64,
    ) -> bool {
        let run = (author.pool.clone(), author.instance);
        let [earliest, latest] = [asked, now].map(|time| time.saturating_sub_unsigned(page.now));
        let started = earliest.midpoint(latest);
        let Some(reading) = self.progress.get_mut(&run) else {
            let is_prompt = (0..=SLOWEST_FIRST_REPLY_MS).contains(&(now - asked));
            let reading = Progress { bookmark: Bookmark { started, read: 0 }, saved: 0, asked: now, levels: None };
            self.progress.extend(is_prompt.then_some((run, reading)));
            return is_prompt;
        };
        if !(earliest.saturating_sub(DRIFT_MS)..=latest.saturating_add(DRIFT_MS)).contains(&reading.bookmark.started) {
            reading.bookmark.started = started;
        }
        reading.asked = now;
        // Another request may have been answered meanwhile.
        let is_current = request.from == Some(reading.bookmark.read);
        let has_more = page.has_more && page.until > reading.bookmark.read;
        if is_current {
            self.book_page(author, page, homes, now);
        }
        is_current && has_more
    }

    fn book_page(
        &mut self,
        author: &Author,
        Page { opening, frames, until, .. }: Page,
        homes: &HomesFrom<'_>,
        now: i64,
    ) {
        let run = (author.pool.clone(), author.instance);
        let Some(reading) = self.progress.get_mut(&run) else { return };
        let (bookmark, known) = (reading.bookmark, reading.levels.take());
        let from = opening.as_ref().map_or(bookmark.read, |opening| opening.time);
        let opened = opening.map(|Frame { quality, changes, .. }| (quality, changes.into_iter().collect()));
        let Some((mut quality, mut levels)) = opened.or(known).filter(|_| until >= from.max(bookmark.read)) else {
            return;
        };
        // No leaf keeps more, so a page that is longer is not worked through.
        let time = |theirs: u64| {
            bookmark.our_time(theirs.clamp(from, until)).max(start_of(now - 2 * MAX_AGE_MS as i64, TICK_MS))
        };
        let (mut start, mut rest) = (time(bookmark.read), &frames[..]);
        loop {
            let alike = rest.iter().take_while(|frame| frame.quality == quality).count();
            let (own, next) = (&rest[..rest.len().min(alike + 1)], rest.get(alike));
            let end = time(next.map_or(until, |next| next.time));
            let changes: Vec<_> = own.iter().map(|frame| (time(frame.time), &frame.changes[..])).collect();
            // What a filling leaf saw must not keep out what its replica saw.
            match quality.filter(|quality| quality.is_whole || !author.has_replica) {
                Some(quality) => {
                    let (pool, shard) = (&author.pool, author.shard);
                    let counted = self.enter(
                        Stretch { pool, shard, times: [start, end], quality, changes: &changes },
                        &mut levels,
                        homes,
                        now,
                    );
                    let counters = Arc::make_mut(self.counters.entry(author.pool.clone()).or_default());
                    counters.add(&counted);
                    counters.unknown = quality.unknown | quality.unattributed;
                }
                None => own.iter().for_each(|frame| apply(&mut levels, &frame.changes)),
            }
            let Some(next) = next else { break };
            (start, quality, rest) = (end, next.quality, &rest[alike + 1..]);
        }
        if let Some(reading) = self.progress.get_mut(&run) {
            (reading.bookmark.read, reading.levels) =
                (until, (levels.len() <= MAX_LEVELS).then_some((quality, levels)));
        }
    }

    /// Books as much of it as is free, and returns the sums of that. `levels` are taken from its start to its end.
    pub fn enter(&mut self, stretch: Stretch<'_>, levels: &mut Levels, homes: &HomesFrom<'_>, now: i64) -> Sheet {
        let (Stretch { pool, shard, times: [start, end], quality, mut changes }, mut booked) =
            (stretch, Sheet::default());
        if self.peaks.is_full() {
            self.find_peaks(now, now);
        }
        let swept = self.peaks.swept.max(start).min(end);
        for [mut start, end] in [[start, swept], [swept, end]].map(|times| self.free(pool, shard, times)).concat() {
            let own = Span { shard, start, end, quality, is_late: start < swept };
            self.take(pool, &own);
            self.unsaved.add_span(pool, own);
            while start < end {
                let [row, row_end] = HOUR_TIERS.row_at(start.div_euclid(1000), now / 1000);
                let stop = end.min(1000 * row_end);
                let before;
                (before, changes) = changes.split_at(changes.partition_point(|(time, _)| *time <= start));
                before.iter().for_each(|(_, changed)| apply(levels, changed));
                let mut meter = Meter::start(start, levels, homes);
                for (time, changed) in changes.iter().take_while(|(time, _)| *time < stop) {
                    meter.set(*time, changed.iter().map(|(subject, level)| (subject, *level)));
                }
                let Measured { cells, shifts } = meter.stop(stop);
                if !own.is_late {
                    self.peaks.add((shard.count > 1).then_some(pool), shifts);
                }
                cells.iter().for_each(|(heading, cell)| *booked.entry(heading.clone()).or_default() += *cell);
                self.unsaved.add(pool, row, cells);
                start = stop;
            }
        }
        changes.iter().for_each(|(_, changed)| apply(levels, changed));
        booked
    }

    /// Finds the peaks across pools and shards up to then. It is called once all that can be had of that time is booked.
    pub fn find_peaks(&mut self, until: i64, now: i64) {
        self.peaks.sweep(start_of(until, TICK_MS), now, &mut self.unsaved);
    }

    /// The parts of a time that are not booked yet. Under another number of shards, all have the same machines.
    fn free(&self, pool: &str, shard: Shard, [mut start, end]: [i64; 2]) -> Vec<[i64; 2]> {
        let all = self.taken.get(pool).into_iter().flatten();
        let mut free = Vec::new();
        for &(_, [from, until]) in all.filter(|(other, _)| *other == shard || other.count != shard.count) {
            free.extend((start < from.min(end)).then_some([start, from.min(end)]));
            start = start.max(until);
        }
        free.extend((start < end).then_some([start, end]));
        free
    }

    fn take(&mut self, pool: &str, &Span { shard, start, end, .. }: &Span) {
        let taken = self.taken.entry(pool.to_owned()).or_default();
        let place = taken.partition_point(|(_, [from, _])| *from < start);
        match taken[..place].iter_mut().rfind(|(own, _)| *own == shard).filter(|(_, [_, until])| *until == start) {
            Some((_, [_, until])) => *until = end,
            None => taken.insert(place, (shard, [start, end])),
        }
    }
}
