//! A stretch of time and its steps, as people write them.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp, ToSpan, ZonedDateTime};

use super::QueryError;
use crate::model::calendar::{DAY, Days, start_of};

pub const MAX_STEPS: u32 = 10_000;

/// Times are text until they reach the server, since "ago" is by its clock.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct PeriodQuestion {
    /// A calendar month, like 2026-11, or last
    #[arg(long, value_name = "MONTH", conflicts_with_all = ["since", "until"])]
    pub month: Option<String>,

    /// From this long ago, or from a month, date or time [default: 24h]
    #[arg(long, value_name = "TIME")]
    pub since: Option<String>,

    /// Up to just before then [default: now]
    #[arg(long, value_name = "TIME")]
    pub until: Option<String>,

    /// In which dates, days and months are taken, like Europe/Berlin [default: the supercollector's, as a rule UTC]
    #[arg(long, value_name = "NAME")]
    pub time_zone: Option<String>,

    /// One mean for each day, week, month, year or length like 6h, or the finest that is kept [default: to suit the format]
    #[arg(long, value_name = "DURATION", value_parser = |text: &str| text.parse::<Step>().map(|_| text.to_owned()))]
    pub step: Option<String>,
}

/// Where a period starts if the question does not say.
#[derive(Clone, Copy)]
pub enum UsualStart {
    DayAgo,
    ThisMonth,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// So many seconds.
    Fixed(i64),
    /// So many days of the time zone, counted from the period's start.
    Days(i64),
    /// These start at midnight, on Mondays, and on the first of a month.
    Day,
    Week,
    Months(i64),
}

/// Times are in seconds since 1970.
#[derive(Clone, Debug)]
pub struct Period {
    pub since: i64,
    /// None is up to now.
    pub until: Option<i64>,
    /// Its start was given as a time ago, or not at all.
    pub is_rolling: bool,
    pub step: Option<Step>,
    pub zone: TimeZone,
}

fn bad(text: impl Into<String>) -> QueryError {
    QueryError::BadQuestion(text.into())
}

pub fn zone_named(name: &str) -> Result<TimeZone, QueryError> {
    let unknown = || bad(format!("there is no time zone {name:?}; write one like Europe/Berlin or UTC"));
    TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()).ok_or_else(unknown)
}

impl PeriodQuestion {
    pub fn resolve(&self, usual: UsualStart, now: i64, usual_zone: TimeZone) -> Result<Period, QueryError> {
        let zone = self.time_zone.as_deref().map_or(Ok(usual_zone), zone_named)?;
        let today = zoned(now, &zone);
        let midnight = |date: Option<Date>| Some(date?.to_zoned_datetime(zone.clone()).ok()?.timestamp().as_second());
        let step = self.step.as_deref().map(str::parse).transpose().map_err(|cause| bad(format!("step: {cause}")))?;
        let (since, until, is_rolling) = match (&self.month, &self.since, usual) {
            (Some(_), ..) if self.since.is_some() || self.until.is_some() => {
                return Err(bad("give either month, or since and until"));
            }
            (Some(month), ..) => {
                let last = || today.date().first_of_month().checked_sub(1.month()).ok();
                let first = if month == "last" { last() } else { first_of(month) };
                let bounds = midnight(first).zip(midnight(first.and_then(|first| first.checked_add(1.month()).ok())));
                let (since, until) = bounds.ok_or_else(|| bad("write month like 2026-11, or as last"))?;
                (since, Some(until), false)
            }
            (None, Some(since), _) => (moment("since", since, &today)?, None, date(since, &zone).is_none()),
            (None, None, UsualStart::DayAgo) => (now - DAY, None, true),
            (None, None, UsualStart::ThisMonth) => {
                (midnight(Some(today.date().first_of_month())).unwrap_or(now), None, false)
            }
        };
        let until = self.until.as_deref().map(|until| moment("until", until, &today)).transpose()?.or(until);
        match until {
            Some(until) if since > until => Err(bad("since is after until")),
            None if since > now => Err(bad("since is after until, which is now")),
            _ => Ok(Period { since, until, is_rolling, step, zone }),
        }
    }
}

fn zoned(time: i64, zone: &TimeZone) -> ZonedDateTime {
    Timestamp::from_second(time).unwrap_or_default().to_zoned_datetime(zone.clone())
}

fn first_of(month: &str) -> Option<Date> {
    format!("{month}-01").parse().ok().filter(|_| month.len() == "2026-11".len())
}

/// A year, a month, a date or a time, in seconds since 1970.
pub fn date(text: &str, zone: &TimeZone) -> Option<i64> {
    let first_day = || first_of(text).or_else(|| first_of(&format!("{text}-01")));
    let local = || zone.to_timestamp(first_day().map(DateTime::from).or_else(|| text.parse().ok())?).ok();
    text.parse::<Timestamp>().ok().or_else(local).map(|time| time.as_second())
}

fn moment(name: &str, text: &str, now: &ZonedDateTime) -> Result<i64, QueryError> {
    let ago = || Some(now.checked_sub(text.parse::<Span>().ok()?.abs()).ok()?.timestamp().as_second());
    date(text, now.time_zone()).or_else(ago).ok_or_else(|| {
        bad(format!(
            "write {name} as a time ago, like 2h or 30d, or like 2026, 2026-12, 2026-12-01 or 2026-12-01T08:00:00Z"
        ))
    })
}

impl std::str::FromStr for Step {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const ADVICE: &str = "write day, week, month or year, or a number with a unit, like 15m, 2h, 30d or 3mo";
        let span: Span = match &*text.to_lowercase() {
            "day" => return Ok(Self::Day),
            "week" => return Ok(Self::Week),
            "month" => 1.month(),
            "year" => 1.year(),
            _ => text.parse().map_err(|_| ADVICE)?,
        };
        let months = 12 * i64::from(span.get_years()) + i64::from(span.get_months());
        let rest = span.years(0).months(0);
        let length = rest.to_duration(SpanRelativeTo::days_are_24_hours()).map_err(|_| ADVICE)?;
        let seconds = length.as_secs() + i64::from(length.subsec_nanos() > 0);
        match (months, seconds) {
            (1..=120, 0) => Ok(Self::Months(months)),
            (0, 1..=315_360_000) if rest.weeks(0).days(0).is_zero() => Ok(Self::Days(seconds / DAY)),
            (0, 1..=315_360_000) => Ok(Self::Fixed(seconds)),
            _ => Err(ADVICE),
        }
    }
}

impl Step {
    /// As a rule.
    pub fn seconds(self) -> i64 {
        match self {
            Self::Fixed(seconds) => seconds,
            Self::Days(days) => days * DAY,
            Self::Day => DAY,
            Self::Week => 7 * DAY,
            Self::Months(months) => months * 30 * DAY,
        }
    }
}

impl Period {
    /// Where its steps start, and where the last ends. Steps that end before `first` are left out. Steps of a fixed
    /// length keep to the `days` by which rows are kept.
    pub fn bounds(&self, step: Step, days: &Days, first: i64, end: i64) -> Result<Vec<i64>, QueryError> {
        let start = zoned(self.since, &self.zone);
        let (today, is_on_grid) = (start.date(), self.is_rolling && DAY % step.seconds() == 0);
        let midnight = |date: Date| date.to_zoned_datetime(self.zone.clone()).unwrap_or_else(|_| start.clone());
        let [morning, _] = days.at(self.since);
        let origin = match step {
            Step::Fixed(seconds) if is_on_grid => zoned(morning + start_of(self.since - morning, seconds), &self.zone),
            Step::Days(1) if is_on_grid => midnight(today),
            Step::Fixed(_) | Step::Days(_) => start.clone(),
            Step::Day => midnight(today),
            Step::Week => midnight(today.saturating_sub(today.weekday().to_monday_zero_offset().days())),
            Step::Months(12) => midnight(today.first_of_year()),
            Step::Months(_) => midnight(today.first_of_month()),
        };
        let nth = |count: i64| {
            let span = match step {
                Step::Fixed(seconds) => return origin.timestamp().as_second() + count * seconds,
                Step::Months(months) => Span::new().try_months(count * months),
                _ => Span::new().try_days(count * step.seconds() / DAY),
            };
            span.and_then(|span| origin.checked_add(span)).map_or(i64::MAX, |time| time.timestamp().as_second())
        };
        // No step is longer than this, so the count errs on the early side.
        let longest = if matches!(step, Step::Fixed(_)) { step.seconds() } else { step.seconds() * 25 / 24 };
        let skipped = (first.min(end) - self.since).max(0) / longest;
        let starts = (skipped..)
            .take_while(|&count| nth(count) < end || count == skipped)
            .filter(|count| nth(count + 1) > first);
        let mut bounds: Vec<_> = starts.map(nth).take(MAX_STEPS as usize + 2).collect();
        if bounds.len() > MAX_STEPS as usize + 1 {
            return Err(bad(format!("that is over the limit of {MAX_STEPS} samples; take a longer step")));
        }
        if let Some(start) = bounds.first_mut().filter(|_| !is_on_grid) {
            *start = self.since.max(*start);
        }
        bounds.push(end);
        Ok(bounds)
    }
}

/// In RFC 3339.
pub fn time_text(seconds: i64) -> String {
    time_in(seconds, &TimeZone::UTC)
}

/// In RFC 3339, with the offset that the zone had then.
pub fn time_in(seconds: i64, zone: &TimeZone) -> String {
    let time = Timestamp::from_second(seconds).unwrap_or_default();
    match zone.to_offset(time) {
        offset if offset.is_zero() => time.to_string(),
        offset => time.display_with_offset(offset).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bounds(since: &str, until: &str, step: &str, zone: &str) -> Vec<String> {
        let [since, until, step, time_zone] = [since, until, step, zone].map(|text| Some(text.to_owned()));
        let now = "2027-01-10T12:34:56Z".parse::<Timestamp>().unwrap().as_second();
        let period = PeriodQuestion { since, until, month: None, step, time_zone }
            .resolve(UsualStart::DayAgo, now, TimeZone::UTC)
            .unwrap();
        let bounds =
            period.bounds(period.step.unwrap(), &Days::default(), period.since, period.until.unwrap()).unwrap();
        bounds.into_iter().map(|time| time_text(time)[5..16].to_owned()).collect()
    }

    #[test]
    fn steps_follow_the_calendar_of_their_time_zone() {
        let sydney = "Australia/Sydney";
        assert_eq!(
            bounds("2026-09", "2026-12", "1mo", sydney),
            ["08-31T14:00", "09-30T14:00", "10-31T13:00", "11-30T13:00"]
        );
        assert_eq!(bounds("2026-10-03", "2026-10-05", "day", sydney), ["10-02T14:00", "10-03T14:00", "10-04T13:00"]);
        assert_eq!(
            bounds("2026-11-05", "2026-11-17", "week", "UTC"),
            ["11-05T00:00", "11-09T00:00", "11-16T00:00", "11-17T00:00"]
        );
        assert_eq!(bounds("2026-11-01", "2026-12-01", "30d", "UTC"), ["11-01T00:00", "12-01T00:00"]);
        assert_eq!(bounds("2h", "1h", "1h", "UTC"), ["01-10T10:00", "01-10T11:00", "01-10T11:34"]);
    }
}
