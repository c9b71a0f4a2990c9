//! Totals over time.

use std::time::Duration;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use super::{Measures, QueryError};

const DEFAULT_SINCE: &str = "24h";
pub const DEFAULT_SAMPLES: u32 = 360;
pub const MAX_SAMPLES: u32 = 10_000;

/// Times are text until they reach the server, since "ago" is by its clock.
#[derive(Clone, Debug, Default)]
pub struct HistoryQuestion {
    pub since: Option<String>,
    pub until: Option<String>,
    pub step: Option<Duration>,
    /// Without a step, about how many samples are wanted at most.
    pub samples: Option<u32>,
    /// Empty means all.
    pub pools: Vec<String>,
}

/// Times are in seconds since 1970.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Series {
    pub since: i64,
    pub until: i64,
    pub step: i64,
    /// A step without data has none.
    pub samples: Vec<Sample>,
}

/// The mean over the step that starts at `time`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sample {
    pub time: i64,
    /// Every pool in it was live whenever it was sampled.
    pub complete: bool,
    pub measures: Measures,
}

impl HistoryQuestion {
    pub fn span(&self, now: i64) -> Result<[i64; 2], QueryError> {
        let since = moment("since", self.since.as_deref().unwrap_or(DEFAULT_SINCE), now)?;
        let until = self.until.as_deref().map_or(Ok(now), |text| moment("until", text, now))?;
        if since > until { Err(QueryError::BadQuestion("since is after until".into())) } else { Ok([since, until]) }
    }
}

fn moment(name: &str, text: &str, now: i64) -> Result<i64, QueryError> {
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    let ago = || {
        let then =
            TimeZone::UTC.to_datetime(Timestamp::from_second(now).ok()?).checked_sub(text.parse::<Span>().ok()?.abs());
        Some(TimeZone::UTC.to_timestamp(then.ok()?).ok()?.as_second())
    };
    let date = text.parse::<Timestamp>().ok().or_else(in_utc).map(|time| time.as_second());
    date.or_else(ago).ok_or_else(|| {
        QueryError::BadQuestion(format!(
            "write {name} as a time ago, like 2h or 30d, or like 2026-12-01 or 2026-12-01T08:00:00Z"
        ))
    })
}

impl Series {
    /// The samples between gaps.
    pub fn runs(&self) -> impl Iterator<Item = &[Sample]> {
        self.samples.chunk_by(|a, b| a.time.saturating_add(self.step) == b.time)
    }
}

/// In RFC 3339.
pub fn time_text(seconds: i64) -> String {
    Timestamp::from_second(seconds).unwrap_or_default().to_string()
}
