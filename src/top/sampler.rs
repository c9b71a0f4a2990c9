//! Takes one sample a minute of each pool, and marks the minutes in which a pool was not live throughout.
//! Times are in seconds since 1970.

use std::collections::BTreeSet;

use crate::federation::{Timing, state};
use crate::model::calendar::{MINUTE, start_of};
use crate::query::{FigureValues, PoolState, PoolStatus, PoolView, Settlement, is_complete, overall};
use crate::top::history::{History, HistoryError, Reading};

/// A pool that turns stale has been without news for some time already. No more than this is marked afterwards.
const LONGEST_HINDSIGHT: i64 = 60 * MINUTE;

/// The second of a minute from which on nothing is waited for.
const LAST_CALL: i64 = 50;

#[derive(Default)]
pub struct Sampler {
    minute: i64,
    /// Of the table of pools. Those that have been sound ever since have their sample.
    pub revision: u64,
    /// The pools that have a sample in that minute, and those that were not live at some time in it.
    sampled: BTreeSet<String>,
    lapsed: BTreeSet<String>,
    /// Those that were not live at the last look.
    lapsing: BTreeSet<String>,
    /// Those that were recalled or have had a sample. What any other was before its first sample is of no account.
    pub established: BTreeSet<String>,
}

impl Sampler {
    /// Returns whether `now` is in another minute than the last time.
    pub fn enter_minute(&mut self, now: i64) -> bool {
        let is_new = self.minute != start_of(now, MINUTE);
        if is_new {
            (self.minute, self.revision) = (start_of(now, MINUTE), 0);
            self.sampled.clear();
            self.lapsed.clear();
        }
        is_new
    }

    /// A sample is taken at one moment, but stands for its whole minute. `views` must have all pools that are not live.
    pub fn mark_lapses(
        &mut self,
        history: &mut History,
        views: &[PoolView],
        timing: Timing,
        now: i64,
    ) -> Result<(), HistoryError> {
        let statuses = views.iter().map(|view| &view.status);
        let lapsing: Vec<_> =
            statuses.filter(|pool| has_lapsed(pool, timing) && self.established.contains(&pool.name)).collect();
        let since = |pool: &PoolStatus| match pool.age.filter(|_| !self.lapsing.contains(&pool.name)) {
            Some(age) => now - age.as_secs().min(LONGEST_HINDSIGHT as u64) as i64,
            None => now,
        };
        let unmarked = lapsing.iter().filter(|pool| !self.lapsed.contains(&pool.name));
        history.mark_incomplete(&unmarked.map(|pool| (pool.name.as_str(), since(pool))).collect::<Vec<_>>())?;
        self.lapsing = lapsing.into_iter().map(|pool| pool.name.clone()).collect();
        self.lapsed.extend(self.lapsing.iter().cloned());
        Ok(())
    }

    /// Whether one of them is due for a sample.
    pub fn wants_any(&self, views: &[PoolView], now: i64) -> bool {
        views.iter().any(|pool| !self.sampled.contains(&pool.status.name) && self.reading(pool, now).is_some())
    }

    /// A total that may count machines twice is put off, as an empty pool is.
    pub fn puts_off(views: &[PoolView], now: i64) -> bool {
        now % MINUTE < LAST_CALL && views.iter().any(|pool| matches!(pool.settlement, Settlement::Open(_)))
    }

    /// Of the pools that have no sample in this minute yet and, if there are any, of those that share jobs with others.
    pub fn readings<'a>(&self, views: &'a [PoolView], now: i64) -> Vec<(&'a str, Reading)> {
        let named = |pool: &'a PoolView| Some((pool.status.name.as_str(), self.reading(pool, now)?));
        let (done, due): (Vec<_>, Vec<_>) = views.iter().partition(|pool| self.sampled.contains(&pool.status.name));
        let mut readings: Vec<_> = due.into_iter().filter_map(named).collect();
        if !readings.is_empty() {
            readings.extend(done.into_iter().filter(|pool| pool.shares_queues).filter_map(named));
        }
        readings
    }

    /// Old figures are not sampled, and neither is a zero unless the pool is live.
    fn reading(&self, pool: &PoolView, now: i64) -> Option<Reading> {
        let summary = pool.summary.as_deref()?;
        let is_live = pool.status.state == PoolState::Live;
        let is_worth_keeping = if summary.groups.is_empty() {
            // An empty pool may be about to get its first ads, so it has most of the minute to do so.
            is_live && now % MINUTE >= LAST_CALL
        } else {
            pool.status.state.is_up() || pool.status.has_fresh_slots
        };
        is_worth_keeping.then(|| Reading {
            measures: FigureValues::of(summary),
            complete: is_live && !self.lapsed.contains(&pool.status.name),
            replaces: pool.shares_queues,
        })
    }

    pub fn write(
        &mut self,
        history: &mut History,
        readings: &[(&str, Reading)],
        views: &[PoolView],
        now: i64,
    ) -> Result<(), HistoryError> {
        if readings.is_empty() {
            return Ok(());
        }
        let (measures, views) = overall(views);
        let complete = is_complete(views.iter().map(|pool| &pool.status)) && self.lapsed.is_empty();
        history.sample(now, readings, Reading { measures, complete, replaces: true })?;
        let pairs = views.iter().flat_map(|pool| {
            pool.left_out.twins.iter().chain(&pool.left_out.hosts).map(|other| (&*pool.status.name, &**other))
        });
        history.note_sharing(pairs, now)?;
        for names in [&mut self.sampled, &mut self.established] {
            names.extend(readings.iter().map(|(name, _)| (*name).to_owned()));
        }
        Ok(())
    }
}

/// After our own start, a pool is stale until it reports. If it does so in time, it has been live all along.
fn has_lapsed(pool: &PoolStatus, timing: Timing) -> bool {
    let as_if_watched =
        pool.leaf.as_ref().zip(pool.age).map(|(leaf, age)| state::pool_state(&leaf.sources, age, timing));
    pool.state != PoolState::Live && (pool.state != PoolState::Stale || as_if_watched != Some(PoolState::Live))
}
