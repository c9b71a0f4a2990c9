//! Samples in tiers. Each is added to a row of every tier, and the finer tiers are kept for less long.
//!
//! That would write several pages for each pool and minute. So new samples go side by side into `recent`, and each cohort
//! of pools has its samples moved to the tiers once in two hours.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rusqlite::{Connection, OptionalExtension, Statement, params, params_from_iter};

use super::sums::{COLUMN_LIST, COLUMNS, SampleSums};
use super::{History, HistoryError};
use crate::model::calendar::{HOUR, MINUTE, start_of};
use crate::query::FigureValues;
use crate::top::books::{ALL_POOLS, Tiers};

const COHORT_POOLS: i64 = 32;
const MINUTES_BETWEEN_MOVES: i64 = 120;

static ADD: LazyLock<String> = LazyLock::new(|| {
    let sums: Vec<_> = COLUMNS.iter().map(|column| format!("{0} = {0} + excluded.{0}", column.name())).collect();
    format!(
        "INSERT INTO samples (pool, step, time, {}) VALUES (?, ?, ?{}) ON CONFLICT DO UPDATE SET {}",
        *COLUMN_LIST,
        ", ?".repeat(sums.len()),
        sums.join(", ")
    )
});

static SELECT: LazyLock<String> = LazyLock::new(|| {
    format!("SELECT {}, time FROM samples WHERE pool = ? AND step = ? AND time BETWEEN ? AND ?", *COLUMN_LIST)
});

static PUT_RECENT: LazyLock<String> = LazyLock::new(|| {
    format!(
        "REPLACE INTO recent (cohort, time, pool, {}) VALUES (?, ?, ?{})",
        *COLUMN_LIST,
        ", ?".repeat(COLUMNS.len())
    )
});

static SELECT_RECENT: LazyLock<String> = LazyLock::new(|| {
    format!("SELECT {}, time FROM recent WHERE cohort = ? AND pool = ? AND time BETWEEN ? AND ?", *COLUMN_LIST)
});

#[derive(Clone, Copy)]
pub struct Reading {
    pub measures: FigureValues,
    pub complete: bool,
    /// It depends on which other pools there are, and so takes the place of an earlier one of its minute.
    pub replaces: bool,
}

pub(super) fn pool_id(database: &Connection, name: &str, time: i64) -> rusqlite::Result<i64> {
    let mut select = database.prepare_cached("SELECT id FROM pools WHERE name = ? AND first_sample <= ?")?;
    if let Some(id) = select.query_row(params![name, time], |row| row.get(0)).optional()? {
        return Ok(id);
    }
    let sql = "INSERT INTO pools (name, first_sample) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET first_sample = ?2 RETURNING id";
    database.prepare_cached(sql)?.query_row(params![name, time], |row| row.get(0))
}

pub(super) fn add(database: &Connection, pool: i64, step: i64, start: i64, row: &SampleSums) -> rusqlite::Result<()> {
    let values = [pool, step, start].into_iter().chain(row.0.iter().copied());
    database.prepare_cached(&ADD)?.execute(params_from_iter(values)).map(drop)
}

/// With their times. `sql` is one of the two that select them.
fn rows(database: &Connection, sql: &str, parameters: [i64; 4]) -> rusqlite::Result<Vec<(i64, SampleSums)>> {
    database
        .prepare_cached(sql)?
        .query_map(parameters, |row| Ok((row.get(COLUMNS.len())?, SampleSums::read(row)?)))?
        .collect()
}

/// The rows of one tier from `since` to before `until`, with their times.
pub(super) fn moved_rows(
    database: &Connection,
    pool: i64,
    [step, since, until]: [i64; 3],
) -> rusqlite::Result<Vec<(i64, SampleSums)>> {
    rows(database, &SELECT, [pool, step, since, until - 1])
}

pub(super) fn recent_rows(
    database: &Connection,
    pool: i64,
    since: i64,
    until: i64,
) -> rusqlite::Result<Vec<(i64, SampleSums)>> {
    rows(database, &SELECT_RECENT, [pool / COHORT_POOLS, pool, since, until - 1])
}

/// Moves all of a pool's recent samples to the tiers, out of its turn.
pub(super) fn settle(database: &Connection, tiers: &Tiers, pool: i64, now: i64) -> rusqlite::Result<()> {
    move_to_tiers(database, tiers, pool, start_of(now, MINUTE))?;
    let delete = "DELETE FROM recent WHERE cohort = ? AND pool = ? AND time < ?";
    database.execute(delete, [pool / COHORT_POOLS, pool, start_of(now, MINUTE)]).map(drop)
}

/// Where both have samples of one time, the mean is over all of them.
pub(super) fn rename(database: &Connection, tiers: &Tiers, old: &str, new: &str, now: i64) -> rusqlite::Result<()> {
    let find = "SELECT id, first_sample FROM pools WHERE name = ?";
    let found: Option<(i64, i64)> = database.query_row(find, [old], |row| row.try_into()).optional()?;
    let Some((old, first)) = found else { return Ok(()) };
    let new = pool_id(database, new, first)?;
    settle(database, tiers, old, now + MINUTE)?;
    for (step, _) in tiers.steps {
        for (time, sums) in moved_rows(database, old, [step, i64::MIN, i64::MAX])? {
            add(database, new, step, time, &sums)?;
        }
    }
    database.execute("DELETE FROM samples WHERE pool = ?", [old])?;
    database.execute("DELETE FROM recent WHERE cohort = ? AND pool = ?", [old / COHORT_POOLS, old])?;
    database.execute("DELETE FROM pools WHERE id = ?", [old]).map(drop)
}

fn mark_incomplete(database: &Connection, tiers: &Tiers, name: &str, since: i64) -> rusqlite::Result<()> {
    let find = "SELECT id FROM pools WHERE name = ?";
    let Some(pool) = database.prepare_cached(find)?.query_row([name], |row| row.get::<_, i64>(0)).optional()? else {
        return Ok(());
    };
    let recent = "UPDATE recent SET incomplete = 1 WHERE cohort = ? AND pool = ? AND time >= ? AND incomplete = 0";
    database.prepare_cached(recent)?.execute([pool / COHORT_POOLS, pool, start_of(since, MINUTE)])?;
    let moved = "UPDATE samples SET incomplete = 1 WHERE pool = ? AND step = ? AND time >= ? AND incomplete = 0";
    let has_moved = database.prepare_cached(moved)?.execute([pool, MINUTE, start_of(since, MINUTE)])? > 0;
    for (step, _) in tiers.steps.into_iter().skip(1).filter(|_| has_moved) {
        database.prepare_cached(moved)?.execute([pool, step, tiers.row(step, since)[0]])?;
    }
    Ok(())
}

/// Returns whether anything was written. `insert` is [`PUT_RECENT`], which is too long to look up for each pool.
fn put(
    database: &Connection,
    insert: &mut Statement<'_>,
    name: &str,
    minute: i64,
    reading: Reading,
) -> rusqlite::Result<bool> {
    let pool = pool_id(database, name, minute)?;
    let cohort = pool / COHORT_POOLS;
    // A clock that was put back meets minutes that are in the tiers already.
    let taken = "SELECT 1 FROM samples WHERE pool = ?1 AND step = ?2 AND time = ?3
        UNION ALL SELECT 1 FROM recent WHERE cohort = ?4 AND pool = ?1 AND time = ?3 AND NOT ?5";
    if database.prepare_cached(taken)?.exists([pool, MINUTE, minute, cohort, reading.replaces.into()])? {
        return Ok(false);
    }
    let values = [cohort, minute, pool].into_iter().chain(SampleSums::of(reading.measures, reading.complete).0);
    insert.execute(params_from_iter(values)).map(|_| true)
}

/// Moves a pool's recent samples from before `until` to the tiers, and drops what each has kept long enough. That is at
/// most four hours or one step, so a clock that is years wrong for a moment costs little.
fn move_to_tiers(database: &Connection, tiers: &Tiers, pool: i64, until: i64) -> rusqlite::Result<()> {
    let recent = rows(database, &SELECT_RECENT, [pool / COHORT_POOLS, pool, i64::MIN, until - 1])?;
    let thin = "DELETE FROM samples WHERE pool = ?1 AND step = ?2
        AND time < min(?3, (SELECT min(time) + ?4 FROM samples WHERE pool = ?1 AND step = ?2))";
    for (step, horizon) in tiers.horizons(until) {
        for (time, sums) in by_row(&recent, |time| tiers.row(step, time)[0]) {
            add(database, pool, step, time, &sums)?;
        }
        database.prepare_cached(thin)?.execute([pool, step, horizon, 4 * HOUR])?;
    }
    Ok(())
}

fn by_row(rows: &[(i64, SampleSums)], start_of_row: impl Fn(i64) -> i64) -> BTreeMap<i64, SampleSums> {
    let mut sums = BTreeMap::<_, SampleSums>::new();
    for (time, row) in rows {
        sums.entry(start_of_row(*time)).or_default().add(row);
    }
    sums
}

impl History {
    /// A pool keeps its first sample of a minute, unless the reading `replaces` it. The total goes in if any pool did.
    pub fn sample(&mut self, time: i64, pools: &[(&str, Reading)], total: Reading) -> Result<(), HistoryError> {
        let change = self.database.transaction()?;
        let minute = start_of(time, MINUTE);
        let (mut insert, mut is_new) = (change.prepare_cached(&PUT_RECENT)?, false);
        for &(name, reading) in pools {
            is_new |= put(&change, &mut insert, name, minute, reading)?;
        }
        if is_new {
            put(&change, &mut insert, ALL_POOLS, minute, total)?;
        }
        drop(insert);
        Ok(change.commit()?)
    }

    /// These pools have not been live since these times, whatever their samples say. So neither have the totals.
    pub fn mark_incomplete(&mut self, pools: &[(&str, i64)]) -> Result<(), HistoryError> {
        let Some(earliest) = pools.iter().map(|(_, since)| *since).min() else { return Ok(()) };
        let tiers = self.sample_tiers();
        let change = self.database.transaction()?;
        for &(name, since) in pools.iter().chain(&[(ALL_POOLS, earliest)]) {
            mark_incomplete(&change, &tiers, name, since)?;
        }
        Ok(change.commit()?)
    }

    /// Is called once a minute, and attends to the cohorts whose turn it is.
    pub fn tidy(&mut self, now: i64) -> Result<(), HistoryError> {
        if now % HOUR < MINUTE {
            self.thin_hours(now)?;
        }
        let tiers = self.sample_tiers();
        let change = self.database.transaction()?;
        let minute = start_of(now, MINUTE);
        let ids: Vec<i64> = change
            .prepare("SELECT id FROM pools ORDER BY id")?
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        for pools in ids.chunk_by(|a, b| a / COHORT_POOLS == b / COHORT_POOLS) {
            let cohort = pools[0] / COHORT_POOLS;
            // A step that has no factor in common with the period spreads the cohorts over it.
            if (minute / MINUTE + 7 * cohort) % MINUTES_BETWEEN_MOVES == 0 {
                pools.iter().try_for_each(|&pool| move_to_tiers(&change, &tiers, pool, minute))?;
                change.execute("DELETE FROM recent WHERE cohort = ? AND time < ?", [cohort, minute])?;
            }
        }
        Ok(change.commit()?)
    }
}
