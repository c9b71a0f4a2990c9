//! Rows of several lengths that all cover the same time, of which the shorter are kept for less long. Times are in seconds.

use jiff::Timestamp;
use jiff::tz::TimeZone;

pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

pub struct Tiers {
    /// The step of each, which divides the next, and how long it is kept.
    pub steps: [(i64, i64); 4],
    /// Whether the row of this step at this time is kept for as long as the longest.
    pub is_spared: fn(i64, i64) -> bool,
}

/// Those of hours. So that a month stays exact in any time zone, the days around its start stay in detail.
pub const HOUR_TIERS: Tiers = Tiers {
    steps: [(MINUTE, 6 * HOUR), (15 * MINUTE, 3 * DAY), (HOUR, 62 * DAY), (DAY, 3660 * DAY)],
    is_spared: is_at_turn_of_month,
};

fn is_at_turn_of_month(step: i64, time: i64) -> bool {
    let Ok(time) = Timestamp::from_second(time).map(|time| TimeZone::UTC.to_datetime(time)) else { return false };
    let (is_first, is_last) = (time.day() == 1, time.day() == time.days_in_month());
    // The hours in UTC within which it is midnight in Newfoundland; and in central Australia, India, Nepal and Iran.
    let has_midnight =
        (is_first && [2, 3].contains(&time.hour())) || (is_last && [13, 14, 18, 20].contains(&time.hour()));
    (step == HOUR && (is_first || is_last)) || (step == 15 * MINUTE && has_midnight)
}

pub fn start_of(time: i64, step: i64) -> i64 {
    time - time.rem_euclid(step)
}

impl Tiers {
    /// From when on all rows of each step are kept. Those within one longer row go together.
    pub fn horizons(&self, now: i64) -> impl Iterator<Item = (i64, i64)> {
        let longer = self.steps.into_iter().skip(1).map(|(step, _)| step).chain([DAY]);
        self.steps.into_iter().zip(longer).map(move |((step, kept), longer)| (step, start_of(now - kept, longer)))
    }

    /// The steps whose rows at `time` are kept, the shortest first.
    pub fn kept_at(&self, time: i64, now: i64) -> impl Iterator<Item = i64> {
        let is_within_reach = self.horizons(now).any(|(_, horizon)| time >= horizon);
        let is_kept = move |&(step, horizon): &_| time >= horizon || (is_within_reach && (self.is_spared)(step, time));
        self.horizons(now).filter(is_kept).map(|(step, _)| step)
    }

    /// The start and the end of the shortest row that is kept of `time`.
    pub fn row_at(&self, time: i64, now: i64) -> [i64; 2] {
        let step = self.kept_at(time, now).next().unwrap_or(DAY);
        [start_of(time, step), start_of(time, step) + step]
    }

    /// The fewest rows that make up each of the steps between `bounds`, as ranges of one tier: its step, a start and an end.
    pub fn rows_between(&self, bounds: &[i64]) -> Vec<[i64; 3]> {
        let mut ranges = Vec::<[i64; 3]>::new();
        for &[mut time, end] in bounds.array_windows() {
            while time < end {
                let fits = |step: &i64| time.rem_euclid(*step) == 0 && time + step <= end;
                let step = self.steps.into_iter().map(|(step, _)| step).rfind(fits).unwrap_or(MINUTE);
                let next = if step == DAY { start_of(end, DAY) } else { time + step };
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
