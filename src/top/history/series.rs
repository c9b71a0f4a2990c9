//! Answers `history`.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::OptionalExtension;

use super::samples::{moved_rows, recent_rows};
use super::steps::{self, Steps};
use super::sums::{Column, SampleSums};
use super::{History, Present, sharing};
use crate::model::calendar::MINUTE;
use crate::query::{HistoryQuestion, QueryError, Sample, Series, UsualStart};
use crate::top::books::ALL_POOLS;

pub const MAX_SAMPLES: usize = 50_000;

/// A pool that has samples.
struct Sampled {
    name: String,
    id: i64,
    first: i64,
}

impl History {
    pub fn series(&self, question: &HistoryQuestion, present: &Present<'_>) -> Result<Series, QueryError> {
        if !question.is_of_samples() {
            return self.series_of_hours(question, present);
        }
        let is_by_pool = !question.by.is_empty();
        let period = question.period.resolve(UsualStart::DayAgo, present.now, self.time_zone())?;
        let now = present.now;
        let tiers = self.sample_tiers();
        let pools = self.sampled(&question.pools, is_by_pool, present)?;
        let end = period.until.unwrap_or(now).min(now).max(period.since);
        let first = period.since.max(pools.iter().map(|pool| pool.first).min().unwrap_or(end)).min(end);
        let step = steps::choose(&period, question.samples, &tiers, first, now);
        // A sample stands for its whole minute, which counts as soon as it has begun.
        let last = if end == now { now + 1 } else { end };
        let steps = Steps::fit(
            &period.bounds(step, &tiers.days, first, last)?,
            Some(step),
            &tiers,
            |[start, end]| start < end,
            now,
        );

        // Samples are large, so they are never copied.
        let most = steps.count() * if is_by_pool { pools.len() } else { 1 };
        let mut samples = Vec::with_capacity(most.min(MAX_SAMPLES + steps.count()));
        for together in pools.chunks(if is_by_pool { 1 } else { pools.len().max(1) }) {
            let by: Vec<_> = together.iter().filter(|_| is_by_pool).map(|pool| pool.name.clone()).collect();
            samples.extend(self.samples(together, &steps, now)?.map(|sample| Sample { by: by.clone(), ..sample }));
            if samples.len() > MAX_SAMPLES {
                return Err(too_many());
            }
        }
        samples.sort_unstable_by(|a, b| (a.time, &a.by).cmp(&(b.time, &b.by)));
        let mut notes = steps.notes(&period, Some(step), last);
        let added_up = if is_by_pool { &[] } else { &question.pools[..] };
        let shared = sharing::among(&self.database, added_up, [steps.since(), steps.until()])?;
        for sample in &mut samples {
            sample.complete &= !shared.iter().any(|(.., since, until)| *since < sample.until && *until > sample.time);
        }
        notes.extend(shared.first().map(|(pool, other, ..)| {
            format!("{pool} and {other} shared machines, which count twice in this sum; they count once in that of all pools")
        }));
        Ok(Series {
            failure: None,
            by: question.by.clone(),
            since: period.since.min(steps.since()),
            until: period.until.unwrap_or(now).max(steps.until().min(now)),
            step: step.seconds(),
            notes,
            zone: period.zone,
            samples,
        })
    }

    /// In the order of their names.
    fn sampled(&self, names: &[String], is_by_pool: bool, present: &Present<'_>) -> Result<Vec<Sampled>, QueryError> {
        let read = |row: &rusqlite::Row<'_>| Ok(Sampled { name: row.get(0)?, id: row.get(1)?, first: row.get(2)? });
        if names.is_empty() {
            let sql = "SELECT name, id, first_sample FROM pools WHERE (name != ?) = ? ORDER BY name";
            let mut select = self.database.prepare_cached(sql)?;
            return Ok(select.query_map((ALL_POOLS, is_by_pool), read)?.collect::<Result<_, _>>()?);
        }
        let mut pools = Vec::new();
        for name in names.iter().collect::<BTreeSet<_>>() {
            let sql = "SELECT name, id, first_sample FROM pools WHERE name = ?";
            match self.database.query_row(sql, [name], read).optional()? {
                None if !present.lists(name) => return Err(QueryError::UnknownPool(name.clone())),
                found => pools.extend(found),
            }
        }
        Ok(pools)
    }

    /// Of the pools together.
    fn samples(&self, pools: &[Sampled], steps: &Steps, now: i64) -> rusqlite::Result<impl Iterator<Item = Sample>> {
        let ranges = steps.rows(&self.sample_tiers());
        let mut joined = BTreeMap::<usize, (SampleSums, usize)>::new();
        let reach = ranges.first().zip(ranges.last()).map_or([0; 2], |(first, last)| [first[1], last[2]]);
        for pool in pools {
            let mut own = BTreeMap::<usize, SampleSums>::new();
            let moved = ranges.iter().map(|&range| moved_rows(&self.database, pool.id, range));
            for rows in moved.chain([recent_rows(&self.database, pool.id, reach[0], reach[1])]) {
                for (time, row) in rows? {
                    own.entry(steps.place(time)).or_default().add(&row);
                }
            }
            for (place, row) in own {
                let (_, count) = joined.entry(place).and_modify(|(all, _)| all.join(&row)).or_insert((row, 0));
                *count += 1;
            }
        }
        Ok(joined.into_iter().filter_map(move |(place, (sums, count))| {
            let time = steps.bounds[place];
            let until = steps.bounds[place + 1];
            // A sum without one of its pools would show a fall that never was.
            let begun = pools.iter().filter(|pool| pool.first < until).count();
            let coverage = (sums.get(Column::Taken) as f64 / ((until.min(now) - time) / MINUTE).max(1) as f64).min(1.0);
            let complete = sums.get(Column::Incomplete) == 0 && coverage == 1.0;
            let measures = sums.mean();
            let measures = measures.across_pools(pools.len());
            (count >= begun).then(|| Sample {
                time: steps.dates[place],
                until: steps.dates[place + 1],
                by: Vec::new(),
                complete,
                coverage,
                measures,
            })
        }))
    }
}

pub fn too_many() -> QueryError {
    QueryError::BadQuestion(format!(
        "that is over the limit of {MAX_SAMPLES} samples in all; take a longer step or fewer keys"
    ))
}
