//! Answers `report`, and `history` by anything but the pool, from the sheets of hours.

mod coverage;
mod doubts;
mod extras;
mod keys;
mod overlaps;
mod rows;
mod tally;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::sync::Arc;

use self::coverage::Coverage;
pub use self::coverage::first_seconds;
use self::doubts::Doubts;
use self::keys::Keys;
pub use self::keys::checked_keys;
use self::overlaps::Presence;
pub use self::tally::{MAX_ROWS, push_row, too_many_rows};
use self::tally::{Tally, Unit};
use super::series::{MAX_SAMPLES, too_many};
use super::steps::{self, Steps, Wanted};
use super::{History, Present, sheets, spans};
use crate::base::units::percent;
use crate::model::cause::Cause;
use crate::model::journal::Book;
use crate::model::summary::{Jobs, Relation, Resource, facet};
use crate::query::caveats::{in_pools, named};
use crate::query::recharge::{NameMap, Rates};
use crate::query::{
    FigureValues, HistoryQuestion, Period, QueryError, ReportQuestion, Sample, Series, UsageReport, UsualStart, time_in,
};
use crate::top::books::Tiers;

const MAX_NOTES_OF_OVERLAPS: usize = 10;
pub const DROPPED_ROWS: &str =
    "a clock that was ahead has dropped short rows of this period too soon; ask for whole days";

/// The steps of a period, and what there is of them.
pub struct Layout {
    tiers: Tiers,
    steps: Steps,
    coverage: Coverage,
    presence: Presence,
    doubts: Doubts,
    /// Some rows that it needs have been dropped too soon.
    lacks_rows: bool,
    /// How it differs from what was asked for.
    notes: Vec<String>,
}

impl History {
    pub fn report(&self, question: &ReportQuestion, present: &Present<'_>) -> Result<UsageReport, QueryError> {
        let period = question.period.resolve(UsualStart::ThisMonth, present.now, self.time_zone())?;
        let now = present.now;
        if period.since > now {
            return Err(QueryError::BadQuestion("that period has not begun".into()));
        } else if period.until == Some(period.since) {
            return Err(QueryError::BadQuestion("that period is empty, since until is not included".into()));
        }
        let rates = Rates::new(&question.rates).map_err(QueryError::BadQuestion)?;
        let mut report = match question.jobs {
            true => self.report_of_jobs(question, &period, rates, present)?,
            false => self.report_of_hours(question, &period, rates, present)?,
        };
        if period.until.is_some_and(|until| until > now) {
            let note = format!("the period has not ended, so this is up to {}", time_in(now, &period.zone));
            report.notes.insert(0, note);
            report.complete = false;
        }
        if let Some(map) = &question.map {
            report.notes.extend(self.note_of_map(map)?);
        }
        if report.has_cost && report.total.coverage < 1.0 {
            let share = percent(report.total.coverage);
            report.notes.push(format!("the cost is only of the time that has data, which is {share} of the period"));
        }
        if report.has_cost && report.total.coverage > 0.0 && report.total.cost.is_none() {
            report.notes.push("the cost is not known, since some hours that have a rate are not".into());
            report.complete = false;
        }
        Ok(report)
    }

    fn report_of_hours(
        &self,
        question: &ReportQuestion,
        period: &Period,
        rates: Rates,
        present: &Present<'_>,
    ) -> Result<UsageReport, QueryError> {
        let mut keys = Keys::new(&self.database, &question.by, question.map.clone(), present)?.priced(rates)?;
        keys.only.clone_from(&question.only);
        let has_steps = period.step.is_some();
        let wanted = Wanted::of_report(period, self.hour_tiers(), present.now)?;
        let layout = self.lay_out(wanted, &question.pools, present)?;
        let (Layout { steps, coverage, doubts, .. }, mut notes) = (&*layout, layout.notes.clone());
        let times = [steps.since(), steps.until()].map(|second| 1000 * second);
        let tally = Tally::read(&self.database, keys, layout.clone(), Unit::Hours, present)?;
        if !tally.folded.is_empty() {
            let pools: Vec<_> = tally.folded.iter().map(|&pool| coverage.pools[pool].as_str()).collect();
            notes.push(in_pools(&pools, "there was too much to keep by name, so some hours are only in the row other"));
        }
        let of_waiting = notes_of_waiting_work(&tally);
        let lacks_waiting = tally.keys.book == Book::Waiting && !of_waiting.is_empty();
        notes.extend(tally.note_of_unknown_models());
        let (is_cost_certain, of_rates) = tally.review_of_cost();
        let complete =
            notes.is_empty() && coverage.is_whole() && !doubts.spoil(None, times) && !lacks_waiting && is_cost_certain;
        notes.extend(of_rates);
        notes.extend(of_waiting);
        notes.extend(coverage.notes(tally.keys.book == Book::Holders));
        notes.extend(tally.set_apart.iter().take(MAX_NOTES_OF_OVERLAPS).map(|(pool, relation, other)| {
            let note = match relation {
                Relation::Twin => format!("some slots were in {other} too, and their hours count once across pools"),
                Relation::Pilot => format!("some slots were pilots on machines of {other}, and across pools their hours are only in pilot_core_hours"),
            };
            in_pools(&[&coverage.pools[*pool]], &note)
        }));
        notes.extend(doubts.notes(times, period));
        notes.extend(self.note_of_erasures(times, &question.pools)?);
        Ok(UsageReport {
            by: question.by.clone(),
            since: steps.since(),
            until: steps.until(),
            zone: period.zone.clone(),
            has_steps,
            is_of_jobs: false,
            has_cost: !tally.keys.rates.is_empty(),
            complete,
            total: tally.total(),
            rows: if question.by.is_empty() && !has_steps { Vec::new().into() } else { rows::of(tally) },
            pools: coverage.by_pool(),
            notes,
        })
    }

    pub(super) fn series_of_hours(
        &self,
        question: &HistoryQuestion,
        present: &Present<'_>,
    ) -> Result<Series, QueryError> {
        let period = question.period.resolve(UsualStart::DayAgo, present.now, self.time_zone())?;
        let now = present.now;
        let keys = Keys::new(&self.database, &question.by, None, present)?;
        if keys.book == Book::GpuUse {
            return Err(QueryError::BadQuestion("only a report has the key gpu_model".into()));
        }
        let first = coverage::first_seconds(&self.database)?.into_values().min().unwrap_or(now).max(period.since);
        let step = steps::choose(&period, question.samples, &self.hour_tiers(), first, now);
        let wanted = Wanted::new(&period, Some(step), first, self.hour_tiers(), now)?;
        let layout = self.lay_out(wanted, &question.pools, present)?;
        let (Layout { steps, coverage, doubts, lacks_rows, .. }, mut notes) = (&*layout, layout.notes.clone());
        let Keys { book, pool_at, .. } = keys;
        let is_across_pools = pool_at.is_none();
        let may_count_twice: Vec<_> =
            (0..steps.count()).map(|step| is_across_pools && coverage.may_count_twice(Some(step))).collect();
        let cause_at =
            question.by.iter().position(|key| book == Book::Waiting && key.eq_ignore_ascii_case(facet::CAUSE));
        let tally = Tally::read(&self.database, keys, layout.clone(), Unit::Mean, present)?;
        let of_waiting = notes_of_waiting_work(&tally);
        let lacks_waiting = !of_waiting.is_empty();
        notes.extend(of_waiting);
        let rows = rows::of(tally);
        if rows.len() > MAX_SAMPLES {
            return Err(too_many());
        }
        notes.extend(doubts.notes([steps.since(), steps.until()].map(|second| 1000 * second), &period));
        let mut samples = Vec::with_capacity(rows.len());
        samples.extend(rows.iter().filter(|row| row.delivery.hours != [None; 4]).map(|row| {
            let whole = |mean: Option<f64>| mean.map(|mean| mean.round() as u64);
            let capacity = whole(row.delivery.capacity_core_hours).filter(|_| book == Book::Machines);
            let claimed = Resource::ALL.map(|resource| whole(row.delivery.hours_of(resource)));
            let measures = match cause_at {
                Some(place) => waiting_work(&row.by[place], claimed),
                None => FigureValues { claimed, capacity, ..FigureValues::default() },
            };
            let coverage = row.delivery.coverage;
            let pool = pool_at.map(|place| row.by[place].as_str());
            let is_in_doubt = *lacks_rows
                || lacks_waiting
                || may_count_twice[steps.place(row.since.midpoint(row.until))]
                || doubts.spoil(pool, [row.since, row.until].map(|second| 1000 * second));
            Sample {
                time: row.since,
                until: row.until,
                by: row.by,
                complete: coverage == 1.0 && !is_in_doubt,
                coverage,
                measures,
            }
        }));
        Ok(Series {
            failure: None,
            by: question.by.clone(),
            since: period.since.min(steps.since()),
            until: steps.until(),
            step: step.seconds(),
            zone: period.zone.clone(),
            samples,
            notes,
        })
    }

    /// Goes by all of the history, since a name that was only idle in the period is no mistake.
    fn note_of_map(&self, map: &NameMap) -> rusqlite::Result<Option<String>> {
        let mut matched = HashSet::new();
        for book in [Book::Holders, Book::Waiting, Book::Finished] {
            super::headings::visit(&self.database, book, |_, heading| matched.extend(map.lines_of(&heading.tags)))?;
        }
        Ok(map.note_of_unmatched(&matched))
    }

    fn note_of_erasures(&self, times: [i64; 2], asked: &[String]) -> rusqlite::Result<Option<String>> {
        let erased = spans::erased_within(&self.database, times)?;
        let meant: Vec<_> =
            erased.iter().filter(|pool| asked.is_empty() || asked.contains(pool)).map(String::as_str).collect();
        let note = format!("hours of {} were erased, and peaks across pools in that time with them", named(&meant));
        Ok((!meant.is_empty()).then_some(note))
    }

    fn lay_out(&self, wanted: Wanted<'_>, pools: &[String], present: &Present<'_>) -> Result<Arc<Layout>, QueryError> {
        let reach = wanted.reach().map(|second| 1000 * second);
        let mut spans = spans::within(&self.database, reach)?;
        spans.retain(|(pool, _)| pools.is_empty() || pools.contains(pool));
        let has_data = |[start, end]: [i64; 2]| {
            start < end && spans.iter().any(|(_, span)| span.start < 1000 * end && span.end > 1000 * start)
        };
        let (steps, mut notes) = wanted.fit(has_data);
        let tiers = wanted.tiers;
        let coverage = Coverage::new(&self.database, &spans, &steps, pools, present)?;
        let doubts = Doubts::new(&self.database, &spans, &coverage.pools, reach, present)?;
        let lacks_rows = sheets::lacks_any(&self.database, &tiers, &steps.rows(&tiers), present.now)?;
        notes.extend(lacks_rows.then(|| DROPPED_ROWS.into()));
        let presence = Presence::new(spans, coverage::first_seconds(&self.database)?);
        Ok(Arc::new(Layout { tiers, steps, coverage, presence, doubts, lacks_rows, notes }))
    }
}

/// What the figures of waiting work are short of.
fn notes_of_waiting_work(tally: &Tally) -> Vec<String> {
    /// A pool's slots and its jobs are first heard of at different moments.
    const NEARLY_ALL: f64 = 0.98;
    let (silent, share) = (tally.pools_without_waiting_work(), tally.share_with_waiting_work());
    let of_silent = (!silent.is_empty()).then(|| in_pools(&silent, "waiting work is not known, and is left out"));
    let of_part =
        (share < NEARLY_ALL).then(|| format!("waiting work is known for only {} of the time", percent(share)));
    of_silent.into_iter().chain(of_part).collect()
}

/// `levels` are as in the book of waiting work. Without its queue, a schedd does not tell the cores of held jobs.
fn waiting_work(cause: &str, [jobs, cpus, ..]: [Option<u64>; 4]) -> FigureValues {
    let (count, is_held) = (jobs.unwrap_or_default(), cause == Cause::Held.as_str());
    let jobs = if is_held { Jobs { held: count, ..Jobs::default() } } else { Jobs { idle: count, ..Jobs::default() } };
    FigureValues::waiting(jobs, cpus.filter(|&cpus| cpus > 0 || count == 0))
}
