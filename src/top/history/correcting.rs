//! Renames or merges a pool, and erases a pool's hours. Each is one transaction, which lists it among the changes.

use rusqlite::{Connection, params};

use super::spans::ALL_TIME;
use super::{History, HistoryError, Present, changes, finished, headings, samples, sharing, sheets, spans};
use crate::base::spelling::suggestion;
use crate::base::units::{hours, length, things};
use crate::model::calendar::{DAY, MINUTE};
use crate::model::changes::{Change, kind};
use crate::model::summary::{Resource, facet};
use crate::query::{
    Correction, CorrectionRequest, PeriodQuestion, QueryError, ReportQuestion, UsualStart, time_in, time_text,
};
use crate::top::books::{ALL_POOLS, Books, Span, Tiers};

/// Two leaves' clocks are matched no better than this.
const HARMLESS_OVERLAP_MS: i64 = 2000;

impl History {
    /// Returns what it does or, if it is not confirmed, would do. The books must have been saved.
    pub fn correct(
        &mut self,
        books: &mut Books,
        request: &CorrectionRequest,
        present: &Present<'_>,
    ) -> Result<String, QueryError> {
        let note = |database: &Connection, pool: &str, what: &str| {
            let change =
                Change::new(1000 * present.now, kind::AMENDED, pool.into(), format!("{what}, by {}", request.source));
            changes::insert(database, pool, &change, "")
        };
        let tiers = self.hour_tiers();
        let sample_tiers = self.sample_tiers();
        let (what, pools) = match &request.correction {
            Correction::RenamePool { old, new } => {
                let what = self.describe_renaming(old, new, present)?;
                if !request.is_confirmed {
                    return Ok(what);
                }
                let change = self.database.transaction()?;
                rename(&change, &sample_tiers, old, new, present.now)?;
                note(&change, new, &what)?;
                change.commit()?;
                (what, vec![old, new])
            }
            Correction::Erase { pool, period } => {
                let (times, what) = self.describe_erasing(pool, period, present)?;
                if !request.is_confirmed {
                    return Ok(what);
                }
                // Peaks that are still waiting would bring the pool's part back.
                books.find_peaks(1000 * times[1].min(present.now + 1), 1000 * present.now);
                self.save(books, present.now)?;
                let change = self.database.transaction()?;
                // The pool's part cannot be taken out of a peak across pools.
                for rows in rows_with_hours(&change, &tiers, pool, times, present.now)? {
                    sheets::erase(&change, &tiers, ALL_POOLS, rows)?;
                }
                spans::erase(&change, pool, times.map(|second| 1000 * second))?;
                sheets::erase(&change, &tiers, pool, times)?;
                finished::ids::erase(&change, pool, times)?;
                finished::sources::erase(&change, pool, [times[0], times[1].min(present.now + 1)])?;
                note(&change, pool, &what)?;
                change.commit()?;
                (what, vec![pool])
            }
        };
        let mut saved = self.books()?;
        for pool in pools {
            books.reload_pool(pool, &mut saved);
        }
        Ok(what)
    }

    fn pool_names(&self) -> rusqlite::Result<Vec<String>> {
        let sql = "SELECT name FROM pools WHERE name != ? UNION SELECT pool FROM spans UNION SELECT pool FROM changes
            UNION SELECT pool FROM job_sources";
        self.database.prepare(sql)?.query_map([ALL_POOLS], |row| row.get(0))?.collect()
    }

    fn check_is_known(&self, pool: &str) -> Result<(), QueryError> {
        let names = self.pool_names()?;
        if names.iter().any(|name| name == pool) {
            return Ok(());
        }
        let advice = suggestion(pool, names.iter().map(String::as_str));
        Err(QueryError::Refused(format!("the history has no pool named {pool:?}{advice}")))
    }

    /// Like `1,200 core hours`, of the rows that these times reach into.
    fn hours_in_words(&self, pool: &str, times: [i64; 2], present: &Present<'_>) -> Result<String, QueryError> {
        let [since, until] = times.map(|time| Some(time_text(time)));
        let period = PeriodQuestion { since, until, ..PeriodQuestion::default() };
        let total = self
            .report(&ReportQuestion { period, pools: vec![pool.into()], ..ReportQuestion::default() }, present)?
            .total;
        Ok(match (total.hours_of(Resource::Cpus), total.hours_of(Resource::Slots)) {
            (None, Some(slot_hours)) => format!("{} slot hours", hours(slot_hours)),
            (core_hours, _) => format!("{} core hours", hours(core_hours.unwrap_or_default())),
        })
    }

    /// Like `12 finished jobs`, of those that the pool's own schedds or cluster have told of.
    fn jobs_in_words(&self, pool: &str, times: [i64; 2], present: &Present<'_>) -> Result<Option<String>, QueryError> {
        let [since, until] = times.map(|time| Some(time_text(time)));
        let period = PeriodQuestion { since, until, ..PeriodQuestion::default() };
        let question = ReportQuestion { period, by: vec![facet::HOME.into()], jobs: true, ..ReportQuestion::default() };
        let own = self.report(&question, present)?.rows.iter().find(|row| row.by == [pool]);
        Ok(own.and_then(|row| row.delivery.jobs).map(|jobs| things(jobs.finished, "finished job")))
    }

    fn describe_renaming(&self, old: &str, new: &str, present: &Present<'_>) -> Result<String, QueryError> {
        if old == new {
            return Err(QueryError::BadQuestion("the new name is the same as the old".into()));
        }
        self.check_is_known(old)?;
        let [ours, theirs] = [old, new].map(|pool| spans::of_pool(&self.database, pool, ALL_TIME));
        let ours = ours?;
        let theirs = theirs?;
        let of_jobs = finished::sources::overlap(&self.database, [old, new])?.map(|times| times.map(|own| 1000 * own));
        if let Some([since, until]) = overlap(&ours, &theirs).or(of_jobs) {
            return Err(QueryError::Refused(format!(
                "{old} and {new} both have hours between {} and {}, which would count twice; first take that time out of \
                 one of them with `amend erase`",
                time_text(since.div_euclid(1000)),
                time_text(until.div_euclid(1000) + 1)
            )));
        }
        let verb = if self.pool_names()?.iter().any(|name| name == new) { "merged into" } else { "renamed to" };
        let first = ours.first().map(|span| span.start.div_euclid(1000)).filter(|&first| first < present.now);
        let jobs = self.jobs_in_words(old, [self.hour_tiers().reach(present.now), present.now + 1], present)?;
        let jobs = jobs.map(|jobs| format!(", and {jobs}")).unwrap_or_default();
        let Some(first) = first else { return Ok(format!("{old} is {verb} {new}, with no hours{jobs}")) };
        let amount = self.hours_in_words(old, [first, present.now], present)?;
        Ok(format!("{old} is {verb} {new}, with {amount} since {}{jobs}", time_text(first)))
    }

    /// Also returns the start and the end of the rows that it takes.
    fn describe_erasing(
        &self,
        pool: &str,
        question: &PeriodQuestion,
        present: &Present<'_>,
    ) -> Result<([i64; 2], String), QueryError> {
        self.check_is_known(pool)?;
        question.since.as_ref().ok_or_else(|| QueryError::BadQuestion("say since when to erase".into()))?;
        let period = question.resolve(UsualStart::DayAgo, present.now, self.time_zone())?;
        let now = present.now;
        let tiers = self.hour_tiers();
        let since = period.since;
        let until = period.until.unwrap_or(now).min(now);
        let text = |time| time_in(time, &period.zone);
        let times = [tiers.row_at(since, now)[0], tiers.row_at(until - 1, now)[1]];
        let jobs = if since < until { self.jobs_in_words(pool, times, present)? } else { None };
        let has_hours = since < until && !spans::of_pool(&self.database, pool, times.map(|own| 1000 * own))?.is_empty();
        if !has_hours && jobs.is_none() {
            return Err(QueryError::Refused(format!("{pool} has no hours from {} to {}", text(since), text(until))));
        }
        let widened = (since - times[0]).max(times[1] - until);
        if widened >= MINUTE {
            return Err(QueryError::BadQuestion(format!(
                "the hours of that time are kept in rows that reach up to {} further; erase from {} to {}, or less",
                length((widened + MINUTE - 1) / MINUTE * MINUTE),
                text(times[0]),
                text(times[1])
            )));
        }
        let days = [tiers.row(DAY, times[0])[0], times[0], times[1], tiers.row(DAY, times[1] - 1)[1]];
        if sheets::lacks_any(&self.database, &tiers, &tiers.rows_between(&days), now)? {
            let advice = "a clock that was ahead has dropped short rows of that time too soon; erase whole days";
            return Err(QueryError::Refused(advice.into()));
        }
        let hours = has_hours.then(|| self.hours_in_words(pool, times, present)).transpose()?;
        let amount = hours.into_iter().chain(jobs).collect::<Vec<_>>().join(" and ");
        Ok((times, format!("{amount} of {pool} are erased, from {} to {}", text(times[0]), text(times[1]))))
    }
}

/// The parts of a time in which the pool has hours, each widened to whole rows.
fn rows_with_hours(
    database: &Connection,
    tiers: &Tiers,
    pool: &str,
    [since, until]: [i64; 2],
    now: i64,
) -> rusqlite::Result<Vec<[i64; 2]>> {
    let mut parts = Vec::<[i64; 2]>::new();
    for span in spans::of_pool(database, pool, [1000 * since, 1000 * until])? {
        let start = tiers.row_at(span.start.div_euclid(1000).max(since), now)[0];
        let end = tiers.row_at((span.end - 1).div_euclid(1000).min(until - 1), now)[1];
        match parts.last_mut().filter(|[_, last]| *last >= start) {
            Some([_, last]) => *last = end.max(*last),
            None => parts.push([start, end]),
        }
    }
    Ok(parts)
}

/// From the first to the last moment in which both have hours. Each is in the order of its starts.
fn overlap(ours: &[Span], theirs: &[Span]) -> Option<[i64; 2]> {
    let shared = ours.iter().flat_map(|own| {
        let earlier = &theirs[..theirs.partition_point(|other| other.start < own.end)];
        let overlapping = earlier.iter().filter(|other| other.end > own.start);
        overlapping.map(|other| [own.start.max(other.start), own.end.min(other.end)])
    });
    let shared: Vec<_> = shared.collect();
    let reach = [shared.iter().map(|[start, _]| *start).min()?, shared.iter().map(|[_, end]| *end).max()?];
    (shared.iter().map(|[start, end]| end - start).sum::<i64>() > HARMLESS_OVERLAP_MS).then_some(reach)
}

/// The bookmarks stay under the old name, so that a leaf which comes back under it brings nothing twice.
fn rename(database: &Connection, sample_tiers: &Tiers, old: &str, new: &str, now: i64) -> Result<(), HistoryError> {
    sheets::rename(database, old, new)?;
    headings::rename_pool(database, old, new)?;
    sharing::rename(database, old, new)?;
    finished::sources::rename(database, old, new)?;
    samples::rename(database, sample_tiers, old, new, now)?;
    for table in ["spans", "erased"] {
        let shift = "coalesce((SELECT shift_ms FROM placements WHERE pool = ?1), 0)";
        database.execute(&format!("UPDATE {table} SET pool = ?1, shift_ms = {shift} WHERE pool = ?2"), [new, old])?;
    }
    for table in ["doubts", "changes"] {
        database.execute(&format!("UPDATE {table} SET pool = ? WHERE pool = ?"), [new, old])?;
    }
    database.execute("DELETE FROM last_reports WHERE pool = ?", params![old])?;
    Ok(())
}
