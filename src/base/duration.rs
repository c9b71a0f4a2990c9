//! Lengths of time as people write them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

const LONGEST: Duration = Duration::from_secs(3650 * 24 * 60 * 60);
const SHORTEST_PERIOD: Duration = Duration::from_millis(10);

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let span: Span = text.parse().map_err(|_| "write a number with a unit, like 30s, 15m or 2h")?;
    let length = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok().and_then(|length| length.try_into().ok());
    length.filter(|length| *length <= LONGEST).ok_or("write from 0s to 3650d, in units of a day or less")
}

/// A duration that something repeats at or waits for, so not zero.
pub fn period(text: &str) -> Result<Duration, &'static str> {
    duration(text).and_then(|length| if length < SHORTEST_PERIOD { Err("write at least 10ms") } else { Ok(length) })
}
