//! Answers `report --jobs`.

use super::coverage::Coverage;
use super::sources;
use super::tally::{Amounts, Row, Tally};
use crate::base::units::things;
use crate::model::finished::Sum;
use crate::query::recharge::Rates;
use crate::query::{Delivery, JobFigures, Period, QueryError, ReportQuestion, ReportRow, Rows, UsageReport};
use crate::top::history::report::{DROPPED_ROWS, first_seconds};
use crate::top::history::steps::{self, Steps};
use crate::top::history::{History, Present, sheets};

/// Where nothing has been read, no job is not a count of 0.
fn delivery(found: Option<(JobFigures, Option<f64>)>, coverage: f64, rates: &Rates) -> Delivery {
    let (jobs, cost) = found.or_else(|| (coverage > 0.0).then(|| Amounts::default().priced(rates))).unzip();
    Delivery { jobs, cost: cost.flatten(), coverage, ..Delivery::default() }
}

/// What makes the sums less than certain.
fn doubts(Amounts { sums, .. }: &Amounts) -> impl Iterator<Item = String> {
    let causes = [
        (Sum::WithoutHours, "the hours of {} are not known, and are left out"),
        (
            Sum::Estimated,
            "the hours and waits of {} are estimates, since two sources have told of them in sums that overlap",
        ),
    ];
    causes
        .into_iter()
        .filter(|(sum, _)| sums[*sum] > 0)
        .map(|(sum, text)| text.replace("{}", &things(sums[sum], "job")))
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
        let (now, asked, tiers) = (present.now, &question.pools, self.hour_tiers());
        let (sources, firsts) = (sources::load(&self.database)?, first_seconds(&self.database)?);
        let is_known = |name: &String| sources.contains_key(name) || firsts.contains_key(name) || present.lists(name);
        if let Some(unknown) = asked.iter().find(|name| !is_known(name)) {
            return Err(QueryError::UnknownPool(unknown.clone()));
        }
        let end = period.until.unwrap_or(now).min(now);
        let step = period.step.map(|_| steps::choose(period, None, &tiers, period.since, now));
        let wanted =
            step.map_or(Ok(vec![period.since, end]), |step| period.bounds(step, &tiers.days, period.since, end))?;
        let has_data =
            |times| sources.values().flat_map(|own| own.values()).any(|own| own.read.length_within(times) > 0);
        let steps = Steps::fit(&wanted, step, &tiers, has_data, now);
        let mut tally = Tally::new(&self.database, question)?;
        tally.read(&self.database, (&steps, &tiers), asked, &rates)?;

        let (guests, first_of) = (std::mem::take(&mut tally.guests), |pool: &str| firsts.get(pool).copied());
        let coverage =
            Coverage::new(&sources, present.pools, &first_of, guests, (asked, [steps.since(), steps.until()]));
        let frontier =
            Some(coverage.frontier(now)).filter(|frontier| period.until.is_none() && *frontier > steps.since());
        let times @ [since, until] = [steps.since(), frontier.unwrap_or(steps.until())];
        let mut notes = steps.notes(period, step, end);
        notes.extend(sheets::lacks_any(&self.database, &tiers, &steps.rows(&tiers), now)?.then(|| DROPPED_ROWS.into()));
        notes.extend(coverage.notes(times).into_iter().chain(doubts(&tally.total)));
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
        let count = if question.by.is_empty() && step.is_none() { 0 } else { tally.rows.len() };
        let rows = Rows::new(count, move |number| {
            let Row { step, key, figures, cost } = tally.rows[number];
            let end =
                |bounds: &[i64]| if bounds[step] < until { bounds[step + 1].min(until) } else { bounds[step + 1] };
            let (times, name) = ([steps.bounds[step], end(&steps.bounds)], |place: u32| &tally.pools[place as usize]);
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
        let (by, zone, has_steps) = (question.by.clone(), period.zone.clone(), step.is_some());
        Ok(UsageReport {
            by,
            since,
            until,
            zone,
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
