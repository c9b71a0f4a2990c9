//! A supercollector's hours since it last saved them, and what it knows of the times that it has booked.
//! Times are in milliseconds since 1970.

use std::collections::{BTreeMap, HashMap};

use foldhash::fast::RandomState;
use itertools::Itertools;

use super::booked::BookedTime;
use super::clock::{ClockReading, Disagreement, SteadyClock};
use super::cursor::{Bookmark, Cursor};
use super::entries::{Doubt, Entries, Span};
use super::meter::{Measured, Meter};
use super::peaks::Peaks;
use super::placing::{Placement, PoolTime};
use super::tiers::Tiers;
use crate::model::calendar::{Days, start_of};
use crate::model::counters::{Counters, TICK_MS};
use crate::model::journal::{Level, Levels, MAX_AGE_MS, Overlapping, Quality, Subject, apply};
use crate::model::summary::{HomesFrom, Shard};

/// Peaks across pools are worked out this long after their time. A heartbeat comes sooner, so a pool at rest is not asked.
pub const PEAK_DELAY_MS: i64 = 20_000;
/// They wait this long for a leaf that is away. It is longer than the breaks that a leaf bridges by default.
const LONGEST_ABSENCE_MS: i64 = 10 * 60_000;

/// Some time in which a shard's levels are of one quality.
pub struct Stretch<'a> {
    pub pool: &'a str,
    pub shard: Shard,
    pub times: [i64; 2],
    pub quality: Quality,
    /// Each with its time. All are applied, even those at the end.
    pub changes: &'a [(i64, &'a [(Subject, Level)])],
}

/// What the books go on from. Each item is with its pool.
#[derive(Default)]
pub struct SavedBooks {
    /// Names this supercollector to the leaves.
    pub reader: u64,
    /// When they were last saved.
    pub time: i64,
    pub days: Days,
    pub placements: Vec<(String, Placement)>,
    /// Each with the name of its journal.
    pub bookmarks: Vec<(String, u64, Bookmark)>,
    pub booked: Vec<(String, BookedTime)>,
    /// The journals that have open doubts.
    pub witnesses: Vec<(String, u64)>,
}

#[derive(Default)]
pub struct Books {
    pub reader: u64,
    /// When they were last saved, before this process.
    saved_at: i64,
    /// With its first reading. None until then.
    clock: Option<(SteadyClock, ClockReading)>,
    pub(super) pools: HashMap<String, PoolTime, RandomState>,
    pub tiers: Tiers,
    peaks: Peaks,
    /// By pool, for the journals that are read next.
    pub overlapping: HashMap<String, Overlapping>,
    pub unsaved: Entries,
    pub counters: Counters,
}

impl Books {
    pub fn new(saved: SavedBooks) -> Self {
        let tiers = Tiers::of_hours(saved.days);
        let mut books = Self {
            reader: saved.reader,
            saved_at: saved.time,
            peaks: Peaks::new(tiers.clone()),
            tiers,
            ..Self::default()
        };
        for (pool, placement) in saved.placements {
            let pool = books.pools.entry(pool).or_default();
            pool.shift = placement.shift;
            pool.unchecked_since = placement.unchecked_since;
            pool.saved = placement;
        }
        for (pool, origin, bookmark) in saved.bookmarks {
            let cursor = Cursor { saved: Some(bookmark), ..Cursor::new(bookmark) };
            books.pools.entry(pool).or_default().cursors.insert(origin, cursor);
        }
        for (pool, origin) in saved.witnesses {
            books.pools.entry(pool).or_default().witnesses.insert(origin);
        }
        // What waited for its peaks has gone with the last process.
        let last_end = saved.booked.iter().map(|(_, time)| time.end + time.shift).max();
        books.peaks.swept = last_end.map_or(i64::MIN, |end| end.min(saved.time) - PEAK_DELAY_MS);
        for (pool, time) in saved.booked {
            books.pools.entry(pool).or_default().booked.add(time);
        }
        books
    }

    /// For books that take the place of `earlier` ones within one process.
    pub fn carry_on_from(&mut self, earlier: Self) {
        self.clock = earlier.clock;
        self.counters = earlier.counters;
    }

    /// Takes what is saved of one pool in the place of what is known of it, after an amendment.
    pub fn reload_pool(&mut self, name: &str, saved: &mut Self) {
        let saved = saved.pools.remove(name).unwrap_or_default();
        let pool = self.pools.entry(name.to_owned()).or_default();
        pool.booked = saved.booked;
        pool.cursors.retain(|origin, cursor| cursor.saved.is_none() || saved.cursors.contains_key(origin));
    }

    pub(super) fn clock(&mut self, reading: ClockReading) -> &mut SteadyClock {
        &mut self.clock.get_or_insert_with(|| (SteadyClock::new(reading, self.saved_at), reading)).0
    }

    /// The time of day, which does not follow the host's clock through a brief step.
    pub fn now(&mut self, reading: ClockReading) -> i64 {
        self.clock(reading).now(reading)
    }

    pub fn disagreement_with_host(&self) -> Option<Disagreement> {
        self.clock?.0.disagreement()
    }

    /// How long this process has kept books.
    pub fn uptime(&self, reading: ClockReading) -> i64 {
        self.clock.map_or(0, |(_, first)| reading.steady - first.steady)
    }

    /// Is called about once a second. Returns the step, if the time of day has now made one.
    pub fn watch_clock(&mut self, reading: ClockReading) -> Option<Disagreement> {
        for (name, pool) in &mut self.pools {
            if let Some(doubt) = pool.watch_clock(reading) {
                self.unsaved.doubts.push((name.clone(), doubt));
            }
        }
        let is_borne_out = self.pools.values().any(PoolTime::vouches_for_host);
        let clock = self.clock(reading);
        let step = clock.watch(reading).or_else(|| if is_borne_out { clock.give_in() } else { None });
        let now = clock.now(reading);
        if self.peaks.swept > now {
            self.peaks.start_again(now, &mut self.unsaved);
        }
        step
    }

    /// Those of steps that may yet be undone.
    pub fn open_doubts(&self, reading: ClockReading) -> Vec<(String, Doubt)> {
        self.pools.iter().filter_map(|(name, pool)| Some((name.clone(), pool.open_doubt(reading)?))).collect()
    }

    /// Comes before a save, since the hours must not outlive the doubts about them.
    pub fn enter_open_doubts(&mut self, reading: ClockReading) {
        for (name, pool) in &mut self.pools {
            for (origin, doubt) in pool.review_open_doubts(reading) {
                self.unsaved.open_doubts.insert((name.clone(), origin), doubt);
            }
        }
    }

    /// Those that are to be saved with the entries, each with its pool and the name of its journal.
    pub fn moved_bookmarks(&self) -> impl Iterator<Item = (&str, u64, Bookmark)> {
        let cursors = self.pools.iter().flat_map(|(name, pool)| pool.cursors.iter().map(move |own| (name, own)));
        let moved = cursors.filter(|(_, (_, cursor))| cursor.saved != Some(cursor.bookmark()));
        moved.map(|(name, (origin, cursor))| (name.as_str(), *origin, cursor.bookmark()))
    }

    /// The same for placements.
    pub fn moved_placements(&self) -> impl Iterator<Item = (&str, Placement)> {
        let moved = self.pools.iter().filter(|(_, pool)| pool.saved != pool.placement());
        moved.map(|(name, pool)| (name.as_str(), pool.placement()))
    }

    pub fn note_saved(&mut self, now: i64) {
        self.unsaved = Entries::default();
        for pool in self.pools.values_mut() {
            pool.saved = pool.placement();
            let now = now - pool.shift;
            pool.cursors.retain(|_, cursor| {
                cursor.saved = Some(cursor.bookmark());
                let heard = cursor.contact.map_or(i64::MIN, |contact| contact.matched).max(cursor.place(cursor.read));
                if now - heard > LONGEST_ABSENCE_MS {
                    cursor.levels = None;
                }
                heard.saturating_add_unsigned(2 * MAX_AGE_MS) > now
            });
        }
    }

    /// Books as much of it as has no hours yet. `levels` are taken from its start to its end.
    pub fn enter(&mut self, stretch: Stretch<'_>, levels: &mut Levels, homes: &HomesFrom<'_>, now: i64) {
        let booked = &self.pools.entry(stretch.pool.to_owned()).or_default().booked;
        let free = booked.free_on_calendar(stretch.shard, stretch.times);
        self.enter_parts(stretch, free, levels, (homes, &Overlapping::default()), now);
    }

    /// Books the `parts` of a stretch, and returns what each holder has had in each of their rows, times ticks.
    pub(super) fn enter_parts(
        &mut self,
        stretch: Stretch<'_>,
        parts: Vec<[i64; 2]>,
        levels: &mut Levels,
        (homes, overlapping): (&HomesFrom<'_>, &Overlapping),
        now: i64,
    ) -> Vec<(Subject, Level)> {
        let Stretch { pool, shard, quality, mut changes, .. } = stretch;
        let mut claims = Vec::new();
        self.peaks.make_room(now, &mut self.unsaved);
        let swept = start_of(self.peaks.swept.max(i64::MIN / 2) + TICK_MS - 1, TICK_MS);
        let unsettled: Vec<_> = overlapping
            .unsettled
            .iter()
            .map(|times| times.map(|time| start_of(time.max(i64::MIN / 2), TICK_MS)))
            .collect();
        for [mut start, end] in cut_at(parts, unsettled.iter().flatten().chain([&swept])) {
            let is_unsettled = unsettled.iter().any(|&[since, until]| (since..until).contains(&start));
            let own = self.pools.entry(pool.to_owned()).or_default();
            let shift = own.shift;
            let is_late = start < swept;
            own.booked.add(BookedTime { shard, start: start - shift, end: end - shift, shift, is_erased: false });
            self.unsaved.add_span(pool, Span { shard, start, end, quality, is_late, is_unsettled, shift });
            let before;
            (before, changes) = changes.split_at(changes.partition_point(|(time, _)| *time <= start));
            for (_, changed) in before {
                apply(levels, changed);
            }
            let mut meter = Meter::new(start, levels, homes, &overlapping.whole_twins);
            let mut unmeasured = changes.iter().peekable();
            while start < end {
                let row = self.tiers.shortest_at(start.div_euclid(1000), now / 1000);
                let stop = end.min(1000 * self.tiers.row(row.step, start.div_euclid(1000))[1]);
                let first = unmeasured.peeking_take_while(|(time, _)| *time <= start);
                meter.start(start, first.flat_map(|(_, changed)| *changed));
                for (time, changed) in unmeasured.peeking_take_while(|(time, _)| *time < stop) {
                    meter.set(*time, changed);
                }
                let Measured { cells, shifts } = meter.stop(stop);
                if !is_late {
                    self.peaks.add((shard.count > 1).then_some(pool), shifts);
                }
                let of_holders = cells.iter().filter(|(heading, _)| heading.book.is_by_holder() && !heading.is_peak);
                claims.extend(of_holders.map(|(heading, cell)| ((heading.book, heading.tags.clone()), cell.amounts())));
                self.unsaved.add(pool, row, cells);
                start = stop;
            }
        }
        for (_, changed) in changes {
            apply(levels, changed);
        }
        claims
    }

    /// Finds the peaks across pools and shards up to then. What is booked of that time later is in none of them.
    pub fn find_peaks(&mut self, until: i64, now: i64) {
        self.peaks.sweep(start_of(until, TICK_MS), now, &mut self.unsaved);
    }

    /// The same, as far as every leaf that is likely to bring more has been read.
    pub fn find_settled_peaks(&mut self, reading: ClockReading) {
        let now = self.now(reading);
        let uptime = self.uptime(reading);
        // After a start, the pools take some time to come back.
        if uptime > PEAK_DELAY_MS {
            let awaited = self.pools.values().filter_map(|pool| awaited_from(pool, uptime, reading));
            self.find_peaks(awaited.fold(now - PEAK_DELAY_MS, i64::min), now);
        }
    }

    /// Enters the peaks that what is booked so far shows, and gives up waiting for none. More can only raise them.
    pub fn enter_peaks_so_far(&mut self, now: i64) {
        self.peaks.enter_so_far(now, &mut self.unsaved);
    }
}

/// None of the pieces is empty, or has any of the `cuts` within it.
fn cut_at<'a>(mut parts: Vec<[i64; 2]>, cuts: impl Iterator<Item = &'a i64>) -> Vec<[i64; 2]> {
    for &cut in cuts {
        let halves = parts.into_iter().flat_map(|[start, end]| [[start, end.min(cut)], [start.max(cut), end]]);
        parts = halves.filter(|[start, end]| start < end).collect();
    }
    parts
}

/// From when on the pool's hours are still expected, if any are.
fn awaited_from(pool: &PoolTime, uptime: i64, reading: ClockReading) -> Option<i64> {
    let mut by_shard = BTreeMap::new();
    for cursor in pool.cursors.values() {
        let shard = match cursor.contact.zip(pool.now(reading)) {
            Some((contact, now)) if now - contact.matched < LONGEST_ABSENCE_MS => Some(contact.shard.index),
            None if uptime < LONGEST_ABSENCE_MS && pool.now(reading).is_none() => None,
            _ => continue,
        };
        let furthest = by_shard.entry(shard).or_insert(i64::MIN);
        *furthest = cursor.place(cursor.settled()).max(*furthest);
    }
    by_shard.into_values().min().map(|time| time + pool.shift)
}
