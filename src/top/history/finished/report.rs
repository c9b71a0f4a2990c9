//! Answers `report --jobs`.

use super::coverage::Coverage;
use super::sources;
use super::tally::{Amounts, Row, Tally};
use crate::base::units::things;
use crate::model::finished::Sum;
use crate::query::recharge::Rates;
use crate::query::{Delivery, JobFigures, Period, QueryError, ReportQuestion, ReportRow, Rows, UsageReport};
use crate::top::history::report::{DROPPED_ROWS, first_seconds};
use crate::top::history::steps::Wanted;
use crate::top::history::{History, Present, sheets};

/// Where nothing has been read, no job is not a count of 0.
fn delivery(found: Option<(JobFigures, Option<f64>)>, coverage: f64, rates: &Rates) -> Delivery {
    let (jobs, cost) = found.or_else(|| (coverage > 0.0).then(|| Amounts::default().priced(rates))).unzip();
    Delivery { jobs, cost: cost.flatten(), coverage, ..Delivery::default() }
}

/// What makes the sums less than certain.
fn doubts(Amounts { sums, .. }: &Amounts, rates: &Rates) -> Vec<String> {
    let mut notes = Vec::new();
    if sums[Sum::WithoutHours] > 0 {
        let jobs = things(sums[Sum::WithoutHours], "job");
        notes.push(format!("the hours of {jobs} are not known, and are left out"));
    }
    // If no job's memory is known, there is no cost at all.
    let without_memory = sums[Sum::WithoutMemory].saturating_sub(sums[Sum::WithoutHours]);
    if without_memory > 0 && sums[Sum::MemorySeconds] > 0 && rates.has_memory() {
        let jobs = things(without_memory, "job");
        notes.push(format!("the memory of {jobs} is not known, and is left out of the cost"));
    }
    if sums[Sum::Estimated] > 0 {
        let jobs = things(sums[Sum::Estimated], "job");
        notes.push(format!(
            "the hours and waits of {jobs} are estimates, since two sources have told of them in sums that overlap"
        ));
    }
    notes
}

impl History {
    /// `period` is not empty, and has begun.
    pub(in crate::top::history) fn report_of_jobs(
        &self,
        question: &ReportQuestion,
        period: &Period,
        rates: Rates,
        present: &Present<'_>,
    ) -> Result<UsageReport, QueryError> {
        let now = present.now;
        let asked = &question.pools;
        let sources = sources::load(&self.database)?;
        let firsts = first_seconds(&self.database)?;
        let is_known = |name: &String| sources.contains_key(name) || firsts.contains_key(name) || present.lists(name);
        if let Some(unknown) = asked.iter().find(|name| !is_known(name)) {
            return Err(QueryError::UnknownPool(unknown.clone()));
        }
        let has_steps = period.step.is_some();
        let wanted = Wanted::of_report(period, self.hour_tiers(), now)?;
        let has_data =
            |times| sources.values().flat_map(|own| own.values()).any(|own| own.read.length_within(times) > 0);
        let (steps, mut notes) = wanted.fit(has_data);
        let tiers = wanted.tiers;
        let mut tally = Tally::new(&self.database, question)?;
        tally.read(&self.database, &steps, &tiers, asked, &rates)?;

        let guests = std::mem::take(&mut tally.guests);
        let coverage = Coverage::new(&sources, present.pools, &firsts, guests, asked, [steps.since(), steps.until()]);
        let frontier =
            Some(coverage.frontier(now)).filter(|frontier| period.until.is_none() && *frontier > steps.since());
        let times @ [since, until] = [steps.since(), frontier.unwrap_or(steps.until())];
        notes.extend(sheets::lacks_any(&self.database, &tiers, &steps.rows(&tiers), now)?.then(|| DROPPED_ROWS.into()));
        notes.extend(coverage.notes(times).into_iter().chain(doubts(&tally.total, &rates)));
        let (figures, cost) = tally.total.priced(&rates);
        let (is_cost_certain, of_rates) =
            rates.review(figures.gpu_hours.unwrap_or_default(), tally.total.models, &tally.used_models);
        let complete = notes.is_empty() && is_cost_certain;
        notes.extend(of_rates);

        let total = delivery((!tally.rows.is_empty()).then_some((figures, cost)), coverage.of_all(times), &rates);
        let begun_steps = steps.bounds[..steps.count()].partition_point(|start| *start < until);
        let own_pools: Vec<_> = if asked.is_empty() { coverage.names().collect() } else { asked.iter().collect() };
        tally.add_blank_rows(begun_steps, own_pools.into_iter())?;
        tally.sort();
        let (has_cost, pools) = (!rates.is_empty(), coverage.by_pool(times));
        let count = if question.by.is_empty() && !has_steps { 0 } else { tally.rows.len() };
        let rows = Rows::new(count, move |number| {
            let Row { step, key, figures, cost } = tally.rows[number];
            // The step in which the readings end is cut there. A later one has a row only for jobs that are known already.
            let end =
                |bounds: &[i64]| if bounds[step] < until { bounds[step + 1].min(until) } else { bounds[step + 1] };
            let times = [steps.bounds[step], end(&steps.bounds)];
            let name = |place: u32| &tally.pools[place as usize];
            let share = match (key.home, key.pool) {
                (Some(home), _) => coverage.of_home(name(home), times),
                (None, Some(pool)) => coverage.of_pool(name(pool), times),
                (None, None) => coverage.of_all(times),
            };
            ReportRow {
                since: steps.dates[step],
                until: end(&steps.dates),
                by: tally.values_of(key).map(String::from).collect(),
                delivery: delivery(figures.map(|own| (own, cost)), share, &rates),
            }
        });
        Ok(UsageReport {
            by: question.by.clone(),
            since,
            until,
            zone: period.zone.clone(),
            has_steps,
            is_of_jobs: true,
            has_cost,
            complete,
            total,
            rows,
            pools,
            notes,
        })
    }
}
