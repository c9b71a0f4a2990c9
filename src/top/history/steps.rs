//! Fits the steps of a period to the rows that are kept.

use std::collections::BTreeMap;

use crate::base::units::length;
use crate::model::calendar::{DAY, HOUR, MINUTE, start_of};
use crate::query::{DEFAULT_SAMPLES, MAX_STEPS, Period, QueryError, Step, time_in};
use crate::top::books::Tiers;

const ROUND_STEPS: [i64; 9] =
    [MINUTE, 2 * MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 6 * HOUR, 12 * HOUR];

fn round_up(length: i64, unit: i64) -> i64 {
    start_of(length.max(1) + unit - 1, unit)
}

/// A multiple of the finest tier that still reaches back to `first`. Without a step, one that gives about `samples`.
pub fn choose(period: &Period, samples: Option<u32>, tiers: &Tiers, first: i64, now: i64) -> Step {
    let finest = tiers.horizons(now).find(|(_, horizon)| first >= *horizon).map_or(DAY, |(step, _)| step);
    let least = (period.until.unwrap_or(now).min(now) - first)
        / i64::from(samples.unwrap_or(DEFAULT_SAMPLES).clamp(1, MAX_STEPS));
    let round = ROUND_STEPS.into_iter().find(|&step| step >= least && step % finest == 0);
    match period.step {
        Some(Step::Fixed(seconds)) => Step::Fixed(round_up(seconds, finest)),
        Some(of_calendar) => of_calendar,
        None => round.map_or(Step::Days(round_up(least, DAY) / DAY), Step::Fixed),
    }
}

/// The steps of a period as they are asked for, before they are fitted to the rows.
pub struct Wanted<'a> {
    pub tiers: Tiers,
    period: &'a Period,
    step: Option<Step>,
    bounds: Vec<i64>,
    end: i64,
    now: i64,
}

impl<'a> Wanted<'a> {
    /// A report has steps only if its question names one.
    pub fn of_report(period: &'a Period, tiers: Tiers, now: i64) -> Result<Self, QueryError> {
        let step = period.step.map(|_| choose(period, None, &tiers, period.since, now));
        Self::new(period, step, period.since, tiers, now)
    }

    /// Steps that end before `first` are left out.
    pub fn new(period: &'a Period, step: Option<Step>, first: i64, tiers: Tiers, now: i64) -> Result<Self, QueryError> {
        let end = period.until.unwrap_or(now).min(now).max(period.since);
        let bounds = match step {
            Some(step) => period.bounds(step, &tiers.days, first.min(end), end)?,
            None => vec![period.since, end],
        };
        Ok(Self { tiers, period, step, bounds, end, now })
    }

    /// Where the first and the last row that they may take in start and end.
    pub fn reach(&self) -> [i64; 2] {
        [self.tiers.row_at(self.bounds[0], self.now)[0], self.tiers.row_at(self.end, self.now)[1]]
    }

    /// As [`Steps::fit`]. Also returns notes of how they then differ from what was asked for.
    pub fn fit(&self, has_data: impl Fn([i64; 2]) -> bool) -> (Steps, Vec<String>) {
        let steps = Steps::fit(&self.bounds, self.step, &self.tiers, has_data, self.now);
        let notes = steps.notes(self.period, self.step, self.end);
        (steps, notes)
    }
}

pub struct Steps {
    /// Where each starts, and where the last ends. It has at least two.
    pub bounds: Vec<i64>,
    /// The same as they are shown. A day or a month bears its own date, even where the rows in it start a little off.
    pub dates: Vec<i64>,
    /// Where the first and the last row that is read start and end.
    reach: [i64; 2],
    /// How many inner bounds have been moved, and the furthest.
    moved: (usize, i64),
}

impl Steps {
    /// The first and the last of the `wanted` bounds move out to those of their rows, and the others to the nearest.
    /// `has_data` says whether that takes in anything; if not, the period is still the one that was wanted.
    pub fn fit(
        wanted: &[i64],
        step: Option<Step>,
        tiers: &Tiers,
        has_data: impl Fn([i64; 2]) -> bool,
        now: i64,
    ) -> Self {
        let since = wanted.first().copied().unwrap_or(now);
        let until = wanted.last().copied().unwrap_or(now);
        let [start, _] = tiers.row_at(since, now);
        let end = match tiers.row_at(until, now) {
            [start, _] if start == until && until < now => until,
            [_, end] => end,
        };
        let inner = wanted.get(1..wanted.len().saturating_sub(1)).unwrap_or_default();
        let nearest = |&bound: &i64| {
            let [start, end] = tiers.row_at(bound, now);
            if bound - start <= end - bound { start } else { end }
        };
        let fitted = inner.iter().map(nearest);
        let moves = inner.iter().zip(fitted.clone()).map(|(bound, fitted)| (bound - fitted).abs()).filter(|&by| by > 0);
        let moved = (moves.clone().count(), moves.max().unwrap_or_default());
        let first = if has_data([start, since]) { start } else { since };
        let mut dated = BTreeMap::from([(first, since)]);
        dated.extend(fitted.zip(inner.iter().copied()).filter(|&(bound, _)| bound > first && bound < until));
        let last = if until < now && has_data([until, end]) { end.min(now) } else { until };
        let (bounds, dates): (Vec<_>, Vec<_>) = dated.into_iter().chain([(last, until)]).unzip();
        let dates = if matches!(step, None | Some(Step::Fixed(_))) { bounds.clone() } else { dates };
        Self { bounds, dates, reach: [start, end], moved }
    }

    pub fn since(&self) -> i64 {
        self.bounds[0]
    }

    pub fn until(&self) -> i64 {
        self.bounds[self.count()]
    }

    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The step in which the row at `time` lies.
    pub fn place(&self, time: i64) -> usize {
        self.bounds[1..self.count()].partition_point(|&bound| bound <= time)
    }

    pub fn rows(&self, tiers: &Tiers) -> Vec<[i64; 3]> {
        let inner = self.bounds[1..self.count()].iter().copied();
        tiers.rows_between(&[self.reach[0]].into_iter().chain(inner).chain([self.reach[1]]).collect::<Vec<_>>())
    }

    /// How they differ from what was asked for. `end` is where the period was to end.
    pub fn notes(&self, period: &Period, step: Option<Step>, end: i64) -> Vec<String> {
        let text = |time| time_in(time, &period.zone);
        let (count, furthest) = self.moved;
        let by = length(round_up(furthest, MINUTE));
        let lengthened = step.filter(|&step| period.step.is_some_and(|wanted| wanted != step));
        [
            lengthened.map(|step| {
                format!("each step is {}, to fit the rows that are kept of that time", length(step.seconds()))
            }),
            (self.since() < period.since).then(|| {
                format!("the period is widened to start at {}, not {}", text(self.since()), text(period.since))
            }),
            (self.until() > end)
                .then(|| format!("the period is widened to end at {}, not {}", text(self.until()), text(end))),
            (count > 0).then(|| {
                format!(
                    "{count} of the steps start up to {by} early or late, since no finer rows are kept of that time"
                )
            }),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}
