//! Rows of several lengths that all cover the same time, of which the shorter are kept for less long. Times are in seconds.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::entries::Row;
use crate::model::calendar::{DAY, Days, HOUR, MINUTE, start_of};

/// Rows of an hour or more are counted from the start of their day, and end with it at the latest.
#[derive(Clone)]
pub struct Tiers {
    /// The usual length of each tier's rows, which divides the next, and how long they are kept.
    pub steps: [(i64, i64); 4],
    /// So that a month stays exact in any time zone, the days around its start stay in detail.
    spares_turn_of_month: bool,
    pub days: Days,
}

impl Default for Tiers {
    fn default() -> Self {
        Self::of_hours(Days::default())
    }
}

/// Whether it is the first day of a month in UTC, whether it is the last, and the hour.
fn place_in_month(time: i64) -> (bool, bool, i8) {
    let time = TimeZone::UTC.to_datetime(Timestamp::from_second(time).unwrap_or(Timestamp::MAX));
    (time.day() == 1, time.day() == time.days_in_month(), time.hour())
}

impl Tiers {
    pub fn of_hours(days: Days) -> Self {
        let steps = [(MINUTE, 6 * HOUR), (15 * MINUTE, 3 * DAY), (HOUR, 62 * DAY), (DAY, 3660 * DAY)];
        Self { steps, spares_turn_of_month: true, days }
    }

    pub fn of_samples(days: Days) -> Self {
        let steps = [(MINUTE, 2 * DAY), (15 * MINUTE, 31 * DAY), (2 * HOUR, 366 * DAY), (DAY, 3650 * DAY)];
        Self { steps, spares_turn_of_month: false, days }
    }

    /// The start and the end of the row of this tier in which `time` lies.
    pub fn row(&self, step: i64, time: i64) -> [i64; 2] {
        if step < HOUR {
            return [start_of(time, step), start_of(time, step) + step];
        }
        let day @ [morning, night] = self.days.at(time);
        let start = morning + start_of(time - morning, step);
        if step == DAY { day } else { [start, night.min(start + step)] }
    }

    /// Whether the row of this tier at this time is kept for as long as the longest.
    pub fn is_spared(&self, step: i64, time: i64) -> bool {
        let is_at_turn = |time| matches!(place_in_month(time), (true, ..) | (_, true, _));
        // The hours in UTC within which it is midnight in Newfoundland; and in central Australia, India, Nepal and Iran.
        let has_midnight = |time| matches!(place_in_month(time), (true, _, 2 | 3) | (_, true, 13 | 14 | 18 | 20));
        // Where rows do not start at the full hour, most zones have their midnight within one.
        let may_have_midnight = |time| matches!(place_in_month(time), (true, _, ..=12) | (_, true, 9..));
        if !self.spares_turn_of_month || step == MINUTE || step == DAY {
            return false;
        }
        let ([morning, night], [hour, end]) = (self.days.at(time), self.row(HOUR, time));
        match step {
            HOUR => is_at_turn(morning) || is_at_turn(night - 1),
            _ if hour % HOUR == 0 => has_midnight(hour),
            _ => may_have_midnight(hour) || may_have_midnight(end - 1),
        }
    }

    /// From when on all rows of each step are kept. Those within one longer row go together.
    pub fn horizons(&self, now: i64) -> impl Iterator<Item = (i64, i64)> {
        let longer = self.steps.into_iter().skip(1).map(|(step, _)| step).chain([DAY]);
        self.steps.into_iter().zip(longer).map(move |((step, kept), longer)| (step, self.row(longer, now - kept)[0]))
    }

    /// From when on any rows are kept.
    pub fn reach(&self, now: i64) -> i64 {
        self.horizons(now).map(|(_, horizon)| horizon).min().unwrap_or_default()
    }

    /// The steps whose rows at `time` are kept, the shortest first.
    pub fn kept_at(&self, time: i64, now: i64) -> impl Iterator<Item = i64> {
        let is_within_reach = self.horizons(now).any(|(_, horizon)| time >= horizon);
        let is_kept = move |&(step, horizon): &_| time >= horizon || (is_within_reach && self.is_spared(step, time));
        self.horizons(now).filter(is_kept).map(|(step, _)| step)
    }

    /// The shortest row that is kept of `time`.
    pub fn shortest_at(&self, time: i64, now: i64) -> Row {
        let step = self.kept_at(time, now).next().unwrap_or(DAY);
        Row { start: self.row(step, time)[0], step }
    }

    /// Its start and its end.
    pub fn row_at(&self, time: i64, now: i64) -> [i64; 2] {
        self.row(self.shortest_at(time, now).step, time)
    }

    /// The fewest rows that make up each of the steps between `bounds`, as ranges of one tier: its step, a start and an end.
    pub fn rows_between(&self, bounds: &[i64]) -> Vec<[i64; 3]> {
        let mut ranges = Vec::<[i64; 3]>::new();
        for &[mut time, end] in bounds.array_windows() {
            while time < end {
                let fits = |&step: &i64| matches!(self.row(step, time), [start, stop] if start == time && stop <= end);
                let step = self.steps.into_iter().map(|(step, _)| step).rfind(fits).unwrap_or(MINUTE);
                let next = if step == DAY {
                    self.row(DAY, end)[0].max(self.row(DAY, time)[1])
                } else {
                    self.row(step, time)[1]
                };
                match ranges.last_mut() {
                    Some([own, _, until]) if *own == step => *until = next,
                    _ => ranges.push([step, time, next]),
                }
                time = next;
            }
        }
        ranges
    }
}
