//! The days by which history is kept. They are those of the site's time zone, which may have been another before.
//! Times are in seconds since 1970.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;

pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

pub fn start_of(time: i64, step: i64) -> i64 {
    time - time.rem_euclid(step)
}

/// Each zone with the time from which it holds, in order. Before the first, days are those of UTC.
#[derive(Clone, Debug, Default)]
pub struct Days(Arc<[(i64, TimeZone)]>);

impl Days {
    pub fn new(eras: Vec<(i64, TimeZone)>) -> Self {
        Self(eras.into())
    }

    /// The one that was named last, even if it holds only from tomorrow.
    pub fn zone(&self) -> TimeZone {
        self.0.last().map_or(TimeZone::UTC, |(_, zone)| zone.clone())
    }

    /// The start and the end of the day in which `time` lies. The first day of a zone is only a part of one.
    pub fn at(&self, time: i64) -> [i64; 2] {
        let (begun, later) = self.0.split_at(self.0.partition_point(|(since, _)| *since <= time));
        let in_utc = [start_of(time, DAY), start_of(time, DAY) + DAY];
        let [start, end] = begun.last().and_then(|(_, zone)| day_in(zone, time)).unwrap_or(in_utc);
        [
            begun.last().map_or(start, |(since, _)| start.max(*since)),
            later.first().map_or(end, |(since, _)| end.min(*since)),
        ]
    }
}

/// None for the times in which a zone was no whole number of quarter hours from UTC, or had a day twice.
fn day_in(zone: &TimeZone, time: i64) -> Option<[i64; 2]> {
    let today = zone.to_datetime(Timestamp::from_second(time).ok()?).date();
    let midnight = |date: jiff::civil::Date| Some(zone.to_timestamp(date.into()).ok()?.as_second());
    let [start, end] = [midnight(today)?, midnight(today.tomorrow().ok()?)?];
    ((start..end).contains(&time) && start % 900 == 0 && end % 900 == 0).then_some([start, end])
}
