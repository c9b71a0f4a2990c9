//! A report as a table that can be pasted into a mail, and as CSV.

use std::io;

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::TimeZone;

use super::{as_notes, footnotes, grid};
use crate::document;
use crate::query::{Delivery, Statement, StatementRow};
use crate::summary::Resource;
use crate::words::units::{NO_FIGURE, count, hours, percent};

/// As short as it can be.
fn local(time: i64, zone: &TimeZone) -> String {
    let time = zone.to_datetime(Timestamp::from_second(time).unwrap_or_default());
    let format = match time.second() {
        _ if time.time() == Time::midnight() => "%F",
        0 => "%F %H:%M",
        _ => "%F %T",
    };
    time.strftime(format).to_string()
}

type Column = (&'static str, fn(&Delivery, &TimeZone) -> Option<String>);

const SLOT_HOURS: Column = ("SLOT HOURS", |own, _| own.hours_of(Resource::Slots).map(hours));
const CORE_HOURS: Column = ("CORE HOURS", |own, _| own.hours_of(Resource::Cpus).map(hours));
const PILOT_HOURS: Column = ("IN PILOTS", |own, _| own.pilot_core_hours.map(hours));
const GPU_HOURS: Column = ("GPU HOURS", |own, _| own.hours_of(Resource::Gpus).map(hours));
const OTHERS: [Column; 4] = [
    ("GIB HOURS", |own, _| own.hours_of(Resource::Memory).map(hours)),
    ("USED", |own, _| own.utilisation().map(percent)),
    ("PEAK", |own, _| own.peak_cpus.map(count)),
    ("PEAK AT", |own, zone| {
        Some(zone.to_datetime(Timestamp::from_second(own.peak_time?).ok()?).strftime("%F %H:%M").to_string())
    }),
];
const COVERAGE: Column = ("DATA", |own, _| Some(percent(own.coverage)));

/// Those that have something to show.
fn columns(statement: &Statement) -> Vec<Column> {
    let any =
        |has: fn(&Delivery) -> bool| statement.rows.iter().map(|row| &row.delivery).chain([&statement.total]).any(has);
    let has_only_slots = any(|own| own.hours_of(Resource::Cpus).is_none() && own.hours_of(Resource::Slots).is_some());
    let has_gpus = any(|own| own.hours_of(Resource::Gpus) > Some(0.0));
    let first = [
        has_only_slots.then_some(SLOT_HOURS),
        Some(CORE_HOURS),
        any(|own| own.pilot_core_hours > Some(0.0)).then_some(PILOT_HOURS),
        has_gpus.then_some(GPU_HOURS),
    ];
    first.into_iter().flatten().chain(OTHERS).chain(any(|own| own.coverage < 1.0).then_some(COVERAGE)).collect()
}

/// Within each step, the largest rows come first.
pub fn table(statement: &Statement) -> String {
    let (zone, columns) = (&statement.zone, columns(statement));
    let keys = statement.has_steps.then_some("FROM").into_iter().chain(statement.by.iter().map(String::as_str));
    let mut header: Vec<_> = keys.map(str::to_uppercase).collect();
    let width = header.len().max(1);
    let line = |mut keys: Vec<String>, delivery: &Delivery| {
        keys.resize(width, String::new());
        keys.extend(columns.iter().map(|(_, cell)| cell(delivery, zone).unwrap_or_else(|| NO_FIGURE.into())));
        keys
    };
    header.resize(width, String::new());
    header.extend(columns.iter().map(|(title, _)| (*title).to_owned()));
    let mut rows: Vec<_> = statement.rows.iter().collect();
    let size = |row: &StatementRow| row.delivery.hours_of(Resource::Cpus).or(row.delivery.hours_of(Resource::Slots));
    rows.sort_by(|a, b| a.since.cmp(&b.since).then(size(b).unwrap_or(-1.0).total_cmp(&size(a).unwrap_or(-1.0))));
    let rows = rows.into_iter().map(|row| {
        let from = statement.has_steps.then(|| local(row.since, zone));
        line(from.into_iter().chain(row.by.iter().cloned()).collect(), &row.delivery)
    });
    let lines = [header].into_iter().chain(rows).chain([line(vec!["TOTAL".into()], &statement.total)]);
    let [since, until] = [statement.since, statement.until].map(|time| local(time, zone));
    let mut legend =
        "USED is the share of all core hours that there were. PEAK is the most cores in use at once.".to_owned();
    if columns.iter().any(|(title, _)| *title == PILOT_HOURS.0) {
        legend += " IN PILOTS are core hours on machines of another pool, which are among CORE HOURS only in a pool's own row.";
    }
    if columns.iter().any(|(title, _)| *title == COVERAGE.0) {
        legend += " DATA is the share of the time for which there is data.";
    }
    format!(
        "Use from {since} to {until}, {}\n\n{}{}",
        zone.iana_name().unwrap_or_default(),
        grid(lines, |column| column < width),
        footnotes([legend].into_iter().chain(as_notes(&statement.notes)))
    )
}

pub fn csv(statement: &Statement) -> io::Result<()> {
    super::csv(document::csv::report(statement))
}
