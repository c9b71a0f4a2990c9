//! Functions of dates and lengths of time. Local time is that of the process that evaluates.

use std::sync::Arc;

use jiff::civil::DateTime;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, ZonedDateTime};

use super::Function::{Lazy, Plain};
use super::{Table, unary};
use crate::classad::Value::{self, AbsoluteTime, Error, Integer, Real, RelativeTime, Undefined};
use crate::classad::value::{Nested, Scope};
use crate::classad::{Expr, Literal, Name, Value::Ad};

const MAX_FORMAT_BYTES: usize = 1024;
const DAY: i64 = 86_400;

macro_rules! field {
    ($of_date:expr, $of_length:expr) => {
        Plain(|arguments| unary(arguments, |time| field(time, $of_date, $of_length)))
    };
}

pub(super) const TABLE: Table = &[
    ("time", Plain(|arguments| of_now(arguments, |now| Integer(now.timestamp().as_second())))),
    ("currentTime", Plain(|arguments| of_now(arguments, |now| local(now.timestamp().as_second())))),
    ("timeZoneOffset", Plain(|arguments| of_now(arguments, |now| RelativeTime(now.offset().seconds().into())))),
    (
        "dayTime",
        Plain(|arguments| {
            of_now(arguments, |now| RelativeTime(now.time().duration_since(jiff::civil::Time::MIN).as_secs() as f64))
        }),
    ),
    ("absTime", Plain(absolute)),
    (
        "relTime",
        Lazy(|evaluator, arguments, scope| match arguments {
            // HTCondor turns this form into plain seconds as it parses.
            [Expr::Literal(Literal::String(text))] => Ok(parse_relative(text).map_or(Error, Real)),
            _ => Ok(unary(&evaluator.items(arguments, scope)?, relative)),
        }),
    ),
    ("interval", Plain(|arguments| unary(arguments, |seconds| seconds.to_integer().map_or(Error, interval)))),
    ("formatTime", Plain(format_time)),
    ("splitTime", Plain(|arguments| unary(arguments, split_time))),
    ("getYear", field!(|date| Some(date.year()), |_| None)),
    ("getMonth", field!(|date| Some(date.month().into()), |_| None)),
    ("getDayOfYear", field!(|date| Some(date.day_of_year() - 1), |_| None)),
    ("getDayOfMonth", field!(|date| Some(date.day().into()), |_| None)),
    ("getDayOfWeek", field!(|date| Some(date.weekday().to_sunday_zero_offset().into()), |_| None)),
    ("getDays", field!(|_| None, |parts| Some(parts[0]))),
    ("getHours", field!(|date| Some(date.hour().into()), |parts| Some(parts[1]))),
    ("getMinutes", field!(|date| Some(date.minute().into()), |parts| Some(parts[2]))),
    ("getSeconds", field!(|date| Some(date.second().into()), |parts| Some(parts[3]))),
];

#[expect(clippy::disallowed_methods, reason = "`time()` is part of the language")]
pub fn clock() -> Timestamp {
    Timestamp::now()
}

fn of_now(arguments: &[Value], function: fn(ZonedDateTime) -> Value) -> Value {
    if arguments.is_empty() { function(clock().to_zoned_datetime(TimeZone::system())) } else { Error }
}

fn local_offset(seconds: i64) -> i32 {
    Timestamp::from_second(seconds).map_or(0, |time| TimeZone::system().to_offset(time).seconds())
}

fn local(seconds: i64) -> Value {
    AbsoluteTime(seconds, local_offset(seconds))
}

fn zoned(seconds: i64, offset: i32) -> Option<ZonedDateTime> {
    Some(Timestamp::from_second(seconds).ok()?.to_zoned_datetime(TimeZone::fixed(Offset::from_seconds(offset).ok()?)))
}

/// Days, hours, minutes and seconds, each with the sign of the whole.
fn parts(seconds: i64) -> [i64; 4] {
    [seconds / DAY, seconds % DAY / 3600, seconds % 3600 / 60, seconds % 60]
}

fn field(time: &Value, of_date: fn(DateTime) -> Option<i16>, of_length: fn([i64; 4]) -> Option<i64>) -> Value {
    let field = match *time {
        AbsoluteTime(seconds, _) => {
            zoned(seconds, local_offset(seconds)).and_then(|time| of_date(time.datetime())).map(i64::from)
        }
        RelativeTime(seconds) => of_length(parts(seconds as i64)),
        _ => None,
    };
    field.map_or(Error, Integer)
}

fn absolute(arguments: &[Value]) -> Value {
    let (time, offset) = match arguments {
        [] => return local(clock().as_second()),
        [time] => (time, None),
        [time, offset @ (Integer(_) | Real(_) | RelativeTime(_))] => (time, offset.to_integer()),
        _ => return Error,
    };
    match (time, time.to_integer()) {
        (AbsoluteTime(..), _) => time.clone(),
        (Value::String(text), _) => parse_absolute(text).unwrap_or(Error),
        (Integer(_) | Real(_) | RelativeTime(_), Some(seconds)) => {
            offset.map_or_else(|| local(seconds), |offset| AbsoluteTime(seconds, offset as i32))
        }
        _ => time.unconverted(),
    }
}

/// `2026-12-25T13:05:00+01:00`, with any separators or none, and as much left off the end as wished.
fn parse_absolute(text: &[u8]) -> Option<Value> {
    let number = |digits: &[u8]| {
        str::from_utf8(digits).ok().filter(|_| digits.iter().all(u8::is_ascii_digit))?.parse::<i32>().ok()
    };
    let (mut rest, offset) = match text.trim_ascii() {
        [rest @ .., b'z' | b'Z'] => (rest, Some(0)),
        [rest @ .., sign @ (b'+' | b'-'), h, hh, b':', m, mm] | [rest @ .., sign @ (b'+' | b'-'), h, hh, m, mm]
            if let (Some(hours), Some(minutes)) = (number(&[*h, *hh]), number(&[*m, *mm])) =>
        {
            (rest, Some((hours * 3600 + minutes * 60) * if *sign == b'-' { -1 } else { 1 }))
        }
        rest => (rest, None),
    };
    let [year, month, day, hour, minute, second] = [4, 2, 2, 2, 2, 2].map(|width| {
        rest = &rest[rest.iter().take_while(|byte| !byte.is_ascii_digit()).count()..];
        rest.split_off(..width).and_then(number)
    });
    let clock = [hour, minute, second].map(|part| part.unwrap_or(0) as i8);
    let date =
        DateTime::new(year? as i16, month.unwrap_or(1) as i8, day.unwrap_or(1) as i8, clock[0], clock[1], clock[2], 0)
            .ok()?;
    let zone =
        offset.map_or(Some(TimeZone::system()), |offset| Offset::from_seconds(offset).ok().map(TimeZone::fixed))?;
    let time = date.to_zoned_datetime(zone).ok().filter(|_| !rest.iter().any(u8::is_ascii_digit))?;
    Some(AbsoluteTime(time.timestamp().as_second(), time.offset().seconds()))
}

fn relative(length: &Value) -> Value {
    match *length {
        Integer(seconds) | AbsoluteTime(seconds, _) => RelativeTime(seconds as f64),
        Real(seconds) | RelativeTime(seconds) => RelativeTime(seconds),
        Value::String(ref text) => parse_relative(text).map_or(Error, RelativeTime),
        _ => length.unconverted(),
    }
}

/// `-1+02:03:04.5` or `1d 2h 3m 4s`, read from the right.
fn parse_relative(text: &[u8]) -> Option<f64> {
    let mut rest = str::from_utf8(text).ok()?.trim();
    let mut seconds = 0.0;
    for (marks, size) in [("sS", 1.0), ("mM:", 60.0), ("hH:", 3600.0), ("dD+", DAY as f64)] {
        let unmarked = rest.strip_suffix(|mark| marks.contains(mark));
        let Some(before) = unmarked.or((size == 1.0).then_some(rest)).map(str::trim_end) else { continue };
        let start = before.trim_end_matches(|letter: char| letter.is_ascii_digit() || (letter == '.' && size == 1.0));
        seconds += size * before[start.len()..].parse().unwrap_or(0.0);
        rest = start.trim_end();
    }
    match rest {
        "" => Some(seconds),
        "-" => Some(-seconds),
        _ => None,
    }
}

pub fn absolute_text(seconds: i64, offset: i32) -> String {
    let date =
        zoned(seconds.saturating_add(offset.into()), 0).map(|time| time.strftime("%Y-%m-%dT%H:%M:%S").to_string());
    let (sign, size) = (if offset > 0 { '+' } else { '-' }, offset.unsigned_abs());
    format!("{}{sign}{:02}:{:02}", date.unwrap_or_default(), size / 3600, size / 60 % 60)
}

pub fn relative_text(length: f64) -> String {
    let [days, hours, minutes, seconds] = parts(length.abs() as i64);
    // Six significant digits, like C's %g.
    let scale = if seconds < 10 { 1e5 } else { 1e4 };
    let seconds = ((seconds as f64 + length.abs().fract()) * scale).round() / scale;
    let larger = match (days, hours, minutes) {
        (0, 0, 0) => String::new(),
        (0, 0, _) => format!("{minutes:02}:"),
        (0, ..) => format!("{hours:02}:{minutes:02}:"),
        _ => format!("{days}+{hours:02}:{minutes:02}:"),
    };
    format!("{}{larger}{seconds:02}", if length < 0.0 { "-" } else { "" })
}

fn interval(seconds: i64) -> Value {
    let signed = parts((seconds as i32).into());
    let [_, hours, minutes, seconds] = signed.map(i64::abs);
    Value::string(match signed {
        [0, 0, 0, seconds] => seconds.to_string(),
        [0, 0, minutes, _] => format!("{minutes}:{seconds:02}"),
        [0, hours, ..] => format!("{hours}:{minutes:02}:{seconds:02}"),
        [days, ..] => format!("{days}+{hours:02}:{minutes:02}:{seconds:02}"),
    })
}

fn as_date(time: &Value) -> Option<ZonedDateTime> {
    match *time {
        AbsoluteTime(seconds, offset) => zoned(seconds, offset),
        Integer(_) | Real(_) => {
            Some(Timestamp::from_second(time.to_integer()?).ok()?.to_zoned_datetime(TimeZone::system()))
        }
        _ => None,
    }
}

fn format_time(arguments: &[Value]) -> Value {
    let (time, format) = match arguments {
        [] => (Some(clock().to_zoned_datetime(TimeZone::system())), &b"%c"[..]),
        [time] => (as_date(time), &b"%c"[..]),
        [time, Value::String(format)] if format.len() <= MAX_FORMAT_BYTES => (as_date(time), &**format),
        _ => return Error,
    };
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    time.and_then(|time| BrokenDownTime::from(&time).to_string_with_config(&config, format).ok())
        .map_or(Error, Value::string)
}

fn split_time(time: &Value) -> Value {
    let mut fields = if let RelativeTime(length) = *time {
        let mut whole = parts(length.abs() as i64);
        let mut seconds = whole[3] as f64 + length.abs().fract();
        // Only the largest part that is not zero has the sign.
        match whole[..3].iter_mut().find(|part| **part > 0) {
            Some(largest) if length < 0.0 => *largest = -*largest,
            None if length < 0.0 => seconds = -seconds,
            _ => {}
        }
        let whole = ["Days", "Hours", "Minutes"].into_iter().zip(whole.map(Integer));
        [("Type", Value::string("RelativeTime")), ("Seconds", Real(seconds))]
            .into_iter()
            .chain(whole)
            .collect::<Vec<_>>()
    } else if let Some(date) = as_date(time) {
        let small =
            [date.month(), date.day(), date.hour(), date.minute(), date.second()].map(|part| Integer(part.into()));
        let large = [("Year", Integer(date.year().into())), ("Offset", Integer(date.offset().seconds().into()))];
        let small = ["Month", "Day", "Hours", "Minutes", "Seconds"].into_iter().zip(small);
        [("Type", Value::string("AbsoluteTime"))].into_iter().chain(large).chain(small).collect()
    } else {
        return if matches!(time, Undefined) { Undefined } else { Error };
    };
    // HTCondor prints the shortest names first.
    fields.sort_by_key(|(name, _)| (name.len(), *name));
    let attributes = fields.into_iter().map(|(name, value)| (Name::new(name), value.to_expr())).collect();
    Ad(Scope::Nested(Arc::new(Nested { attributes, parent: Scope::Own })))
}
