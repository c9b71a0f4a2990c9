//! Takes in a pool's past from elsewhere. Time that has data already is left as it is.

use std::collections::{BTreeMap, HashSet};

use rusqlite::Connection;

use super::samples::{self, moved_rows, pool_id};
use super::sums::SampleSums;
use super::{History, HistoryError};
use crate::model::calendar::{MINUTE, start_of};
use crate::model::journal::{Book, Quality};
use crate::model::summary::{Figure, Gap, Homes, Portion, Resource, Resources, Shard};
use crate::query::Past;
use crate::top::books::{ALL_POOLS, Books, Stretch, Tiers};

impl History {
    /// Returns how many seconds of hours were new.
    pub fn import(
        &mut self,
        books: &mut Books,
        pool: &str,
        mut past: Vec<Past>,
        homes: &Homes<'_>,
        now: i64,
    ) -> Result<u64, HistoryError> {
        let tiers = self.sample_tiers();
        let horizon = tiers.reach(now);
        for Past { since, until, .. } in &mut past {
            (*since, *until) = (horizon.max(*since), start_of(now, MINUTE).min(*until));
        }
        past.retain(|past| past.since < past.until);
        self.save(books, now)?;
        let change = self.database.transaction()?;
        add_samples(&change, &tiers, pool, &past, now)?;
        change.commit()?;

        let homes = homes.seen_from(pool);
        for Past { since, until, measures, mut levels } in past {
            let of_holders =
                levels.iter().filter(|((book, tags), _)| *book == Book::Holders && tags.iter().next().is_some());
            let attributed: Resources = of_holders.map(|(_, level)| level.claimed).sum();
            let claimed = |resource| measures.get(Figure::Part(resource, Portion::Claimed));
            let gaps = |is_so: &dyn Fn(Resource) -> bool| {
                Resource::ALL.into_iter().filter(|&own| is_so(own)).map(Gap::of_use).collect()
            };
            let quality = Quality {
                is_whole: true,
                unknown: gaps(&|resource| claimed(resource).is_none()),
                unattributed: gaps(&|resource| claimed(resource) > Some(0) && attributed[resource] == 0),
                ..Quality::default()
            };
            books.enter(
                Stretch { pool, shard: Shard::WHOLE, times: [1000 * since, 1000 * until], quality, changes: &[] },
                &mut levels,
                &homes,
                1000 * now,
            );
        }
        let new_ms: i64 = books.unsaved.spans.values().flatten().map(|span| span.end - span.start).sum();
        self.save(books, now)?;
        Ok(new_ms as u64 / 1000)
    }
}

/// A sample for each minute that starts in the past, unless the shortest row that is kept of it has any.
fn add_samples(database: &Connection, tiers: &Tiers, name: &str, past: &[Past], now: i64) -> rusqlite::Result<()> {
    let Some((first, last)) = past.first().zip(past.last()) else { return Ok(()) };
    let [pool, total] = [pool_id(database, name, first.since)?, pool_id(database, ALL_POOLS, first.since)?];
    [pool, total].into_iter().try_for_each(|id| samples::settle(database, tiers, id, now))?;
    let mut held = HashSet::new();
    for (step, _) in tiers.steps {
        let rows = moved_rows(database, pool, [step, tiers.row(step, first.since)[0], last.until])?;
        held.extend(rows.into_iter().map(|(time, _)| tiers.row(step, time)));
    }
    let mut added = BTreeMap::<[i64; 2], SampleSums>::new();
    for Past { since, until, measures, .. } in past {
        let mut minute = start_of(since + MINUTE - 1, MINUTE);
        while minute < *until {
            let row = tiers.row_at(minute, now);
            let count = (row[1].min(*until) - minute + MINUTE - 1) / MINUTE;
            for step in tiers.kept_at(minute, now).filter(|_| !held.contains(&row)) {
                added
                    .entry([step, tiers.row(step, minute)[0]])
                    .or_default()
                    .add(&SampleSums::of(*measures, true).times(count));
            }
            minute += count * MINUTE;
        }
    }
    for ([step, time], sums) in added {
        let own_before = moved_rows(database, pool, [step, time, time + 1])?.pop();
        samples::add(database, pool, step, time, &sums)?;
        // The totals have other pools' samples of the same minutes, but this pool's of other minutes.
        let mut joined = moved_rows(database, total, [step, time, time + 1])?.pop().map(|(_, row)| row);
        match (&mut joined, own_before) {
            (Some(row), None) => row.join(&sums),
            (row, _) => row.get_or_insert_default().add(&sums),
        }
        database.execute("DELETE FROM samples WHERE pool = ? AND step = ? AND time = ?", [total, step, time])?;
        samples::add(
            database,
            total,
            step,
            time,
            &joined.unwrap_or_default().within((tiers.row(step, time)[1] - time) / MINUTE),
        )?;
    }
    Ok(())
}
