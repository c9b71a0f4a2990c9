//! Times, in the page's one zone.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use maud::{Markup, html};

use crate::query::time_in;

pub const MINUTE: &str = "%F %H:%M";
pub const SECOND: &str = "%F %T";

pub fn now() -> i64 {
    Timestamp::now().as_second()
}

pub fn local(seconds: i64, zone: &TimeZone) -> DateTime {
    zone.to_datetime(Timestamp::from_second(seconds).unwrap_or_default())
}

pub fn time(seconds: i64, zone: &TimeZone, format: &str) -> Markup {
    html! { time datetime=(time_in(seconds, zone)) { (local(seconds, zone).strftime(format)) } }
}

/// The end has a date only if that is another.
pub fn stretch(since: i64, until: i64, zone: &TimeZone) -> String {
    let [since, until] = [since, until].map(|time| local(time, zone));
    format!(
        "{} to {}",
        since.strftime(MINUTE),
        until.strftime(if since.date() == until.date() { "%H:%M" } else { MINUTE })
    )
}
