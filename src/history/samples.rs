//! Samples in tiers. Each is added to a row of every tier, and the finer tiers are kept for less long.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rusqlite::{Connection, OptionalExtension, params, params_from_iter};

use super::sums::{COLUMN_LIST, COLUMNS, Sums};
use super::{History, HistoryError};
use crate::query::{DEFAULT_SAMPLES, HistoryQuestion, MAX_SAMPLES, Measures, QueryError, Sample, Series};

pub const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// The step of each tier, which divides the next, and how long it is kept.
const TIERS: [(i64, i64); 4] = [(MINUTE, 2 * DAY), (15 * MINUTE, 31 * DAY), (2 * HOUR, 366 * DAY), (DAY, 3650 * DAY)];
const ROUND_STEPS: [i64; 9] =
    [MINUTE, 2 * MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 6 * HOUR, 12 * HOUR];

/// The totals are sampled too, under a name that no pool can have.
const ALL_POOLS: &str = "";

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

#[derive(Clone, Copy)]
pub struct Reading {
    pub measures: Measures,
    pub complete: bool,
    /// It depends on which other pools there are, and so takes the place of an earlier one of its minute.
    pub replaces: bool,
}

fn start_of(time: i64, step: i64) -> i64 {
    time - time.rem_euclid(step)
}

fn round_up(length: i64, unit: i64) -> i64 {
    start_of(length.max(1) + unit - 1, unit)
}

fn pool_id(database: &Connection, name: &str, time: i64) -> rusqlite::Result<i64> {
    let sql = "INSERT INTO pools (name, first_sample) VALUES (?1, ?2)
        ON CONFLICT DO UPDATE SET first_sample = min(first_sample, ?2) RETURNING id";
    database.prepare_cached(sql)?.query_row(params![name, time], |row| row.get(0))
}

fn add(database: &Connection, pool: i64, step: i64, time: i64, row: &Sums) -> rusqlite::Result<()> {
    let values = [pool, step, start_of(time, step)].into_iter().chain(row.0.iter().copied());
    database.prepare_cached(&ADD)?.execute(params_from_iter(values)).map(drop)
}

/// Returns whether anything was written.
fn put(database: &Connection, name: &str, minute: i64, reading: Reading) -> rusqlite::Result<bool> {
    let pool = pool_id(database, name, minute)?;
    let mut select = database.prepare_cached(&SELECT)?;
    let mut change = Sums::of(reading.measures, reading.complete);
    match select.query_row([pool, MINUTE, minute, minute], Sums::read).optional()? {
        Some(old) if reading.replaces => change.add(&old, -1),
        Some(_) => return Ok(false),
        None => {}
    }
    TIERS.into_iter().try_for_each(|(step, _)| add(database, pool, step, minute, &change)).map(|()| true)
}

impl History {
    /// A pool keeps its first sample of a minute, unless the reading `replaces` it. The total goes in if any pool did.
    pub fn sample(&mut self, time: i64, pools: &[(&str, Reading)], total: Reading) -> Result<(), HistoryError> {
        let (change, minute, mut is_new) = (self.database.transaction()?, start_of(time, MINUTE), false);
        for &(name, reading) in pools {
            is_new |= put(&change, name, minute, reading)?;
        }
        if is_new {
            put(&change, ALL_POOLS, minute, total)?;
        }
        Ok(change.commit()?)
    }

    /// Drops what each tier has kept long enough. One call takes an hour or one step off a tier at most,
    /// so a clock that is years wrong for a moment costs little.
    pub fn thin(&mut self, now: i64) -> Result<(), HistoryError> {
        let change = self.database.transaction()?;
        let ids: Vec<i64> =
            change.prepare("SELECT id FROM pools")?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        let sql = "DELETE FROM samples WHERE pool = ?1 AND step = ?2
            AND time < min(?3, (SELECT min(time) + ?4 FROM samples WHERE pool = ?1 AND step = ?2))";
        for (pool, (step, kept)) in ids.into_iter().flat_map(|pool| TIERS.map(|tier| (pool, tier))) {
            change.prepare_cached(sql)?.execute([pool, step, start_of(now - kept, step), HOUR])?;
        }
        Ok(change.commit()?)
    }

    /// Replaces all samples, for the `length` up to `now`, with what `past` says of each pool and time.
    pub fn invent(
        &mut self,
        now: i64,
        length: i64,
        pools: &[&str],
        past: impl Fn(usize, i64) -> Measures,
    ) -> Result<(), HistoryError> {
        let (change, start) = (self.database.transaction()?, now - length);
        change.execute("DELETE FROM samples", [])?;
        let ids: Vec<_> =
            pools.iter().chain(&[ALL_POOLS]).map(|name| pool_id(&change, name, start)).collect::<Result<_, _>>()?;
        for (step, kept) in TIERS {
            for time in (start_of(start.max(now - kept), step)..=now).step_by(step as usize) {
                let mut total = Measures::default();
                for (index, &pool) in ids.iter().enumerate() {
                    let measures = if index < pools.len() {
                        past(index, now.min(time + step / 2))
                    } else {
                        total.across_pools(pools.len())
                    };
                    total += measures;
                    add(&change, pool, step, time, &Sums::of(measures, true))?;
                }
            }
        }
        Ok(change.commit()?)
    }

    /// `is_listed` tells a pool without samples from a mistaken name.
    pub fn series(
        &self,
        question: &HistoryQuestion,
        is_listed: impl Fn(&str) -> bool,
        now: i64,
    ) -> Result<Series, QueryError> {
        let failed = |error: rusqlite::Error| QueryError::NoHistory(HistoryError::from(error).to_string());
        let [since, until] = question.span(now)?;
        let names = question.pools.iter().map(String::as_str).chain(question.pools.is_empty().then_some(ALL_POOLS));
        let mut pools = Vec::new();
        for name in names.collect::<std::collections::BTreeSet<_>>() {
            let sql = "SELECT id, first_sample FROM pools WHERE name = ?";
            let found: Option<(i64, i64)> =
                self.database.query_row(sql, [name], |row| row.try_into()).optional().map_err(failed)?;
            if found.is_none() && name != ALL_POOLS && !is_listed(name) {
                return Err(QueryError::UnknownPool(name.to_owned()));
            }
            pools.extend(found);
        }
        let first = since.max(pools.iter().map(|(_, first)| *first).min().unwrap_or(until));
        let step = choose_step(question, until.min(now) - first, now - first)?;
        let tier = TIERS.into_iter().map(|(tier, _)| tier).rfind(|tier| step % tier == 0).unwrap_or(MINUTE);

        let mut steps = BTreeMap::<i64, (Sums, usize)>::new();
        for &(pool, _) in &pools {
            for (time, row) in
                self.sums(pool, tier, step, [since, until - i64::from(question.until.is_some())]).map_err(failed)?
            {
                let (all, count) = steps.entry(time).or_default();
                if *count == 0 {
                    *all = row
                } else {
                    all.join(&row)
                }
                *count += 1;
            }
        }
        // A sum without one of its pools would show a fall that never was.
        let begun = |time: i64| pools.iter().filter(|(_, first)| *first < time + step).count();
        let samples = steps
            .into_iter()
            .filter(|(time, (_, count))| *count >= begun(*time))
            .map(|(time, (row, _))| row.mean(time))
            .map(|sample| Sample { measures: sample.measures.across_pools(pools.len()), ..sample });
        Ok(Series { since, until, step, samples: samples.collect() })
    }

    fn sums(&self, pool: i64, tier: i64, step: i64, [since, until]: [i64; 2]) -> rusqlite::Result<BTreeMap<i64, Sums>> {
        let mut select = self.database.prepare_cached(&SELECT)?;
        let (mut rows, mut sums) =
            (select.query([pool, tier, start_of(since, step), until])?, BTreeMap::<_, Sums>::new());
        while let Some(row) = rows.next()? {
            sums.entry(start_of(row.get(COLUMNS.len())?, step)).or_default().add(&Sums::read(row)?, 1);
        }
        Ok(sums)
    }
}

/// A multiple of the finest tier that still reaches back to `age`.
fn choose_step(question: &HistoryQuestion, length: i64, age: i64) -> Result<i64, QueryError> {
    let finest = TIERS.into_iter().find(|(_, kept)| age <= *kept).map_or(DAY, |(step, _)| step);
    let least = length / i64::from(question.samples.unwrap_or(DEFAULT_SAMPLES).clamp(1, MAX_SAMPLES));
    let round =
        || ROUND_STEPS.into_iter().find(|&step| step >= least && step % finest == 0).unwrap_or(round_up(least, DAY));
    let step = question.step.map_or_else(round, |step| round_up(step.as_secs().min(u32::MAX.into()) as i64, finest));
    if length / step > MAX_SAMPLES.into() {
        return Err(QueryError::BadQuestion(format!(
            "that is over the limit of {MAX_SAMPLES} samples; take a longer step"
        )));
    }
    Ok(step)
}
