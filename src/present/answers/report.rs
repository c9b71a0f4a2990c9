//! The answer of `report`.

use std::io::{self, Write};

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::Presented;
use super::columns::{Cell, Column, Grid, footnotes, json_keys, json_members, rounded_share, write_csv};
use super::document::Document;
use crate::model::summary::Resource;
use crate::query::caveats::as_notes;
use crate::query::{Delivery, ReportQuestion, ReportRow, UsageReport, time_in};

/// How many figures stand before the columns `complete` and `notes` in CSV. Programs rely on their order.
const LEADING: usize = 9;

fn figures(zone: &TimeZone) -> [Column<'_, Delivery>; 13] {
    let hours =
        |key, title, resource| Column::new(key, title, move |own: &Delivery| own.hours_of(resource).map(Cell::Hours));
    [
        hours("core_hours", "Core hours", Resource::Cpus),
        hours("gpu_hours", "GPU hours", Resource::Gpus),
        hours("memory_gib_hours", "GiB hours", Resource::Memory),
        Column::new("capacity_core_hours", "", |own: &Delivery| own.capacity_core_hours.map(Cell::Hours)),
        Column::new("utilisation", "Used", |own: &Delivery| own.utilisation().map(Cell::Share)),
        Column::new("peak_cpus", "Peak", |own: &Delivery| own.peak_cpus.map(Cell::Count)),
        Column::new("peak_time", "Peak at", |own: &Delivery| {
            own.peak_time.map(|time| Cell::Moment(time, zone.clone()))
        }),
        Column::new("coverage", "Data", |own: &Delivery| Cell::Share(own.coverage)),
        hours("slot_hours", "Slot hours", Resource::Slots),
        Column::new("pilot_core_hours", "In pilots", |own: &Delivery| own.pilot_core_hours.map(Cell::Hours)),
        Column::new("quota_core_hours", "Quota", |own: &Delivery| own.quota_core_hours.map(Cell::Hours)),
        Column::new("waiting_core_hours", "Waiting", |own: &Delivery| own.waiting_core_hours.map(Cell::Hours)),
        Column::new("starved_hours", "Starved", |own: &Delivery| own.starved_hours.map(Cell::Hours)),
    ]
}

fn row_figures(zone: &TimeZone) -> impl Iterator<Item = Column<'_, ReportRow>> {
    figures(zone).into_iter().map(|column| column.within(|row: &ReportRow| &row.delivery))
}

/// For people: the keys, and the figures that have something to show.
pub fn shown(report: &UsageReport) -> Vec<Column<'_, ReportRow>> {
    let any = |has: fn(&Delivery) -> bool| {
        report.rows.iter().map(|row| row.delivery).chain([report.total]).any(|own| has(&own))
    };
    let has_something = |column: &Column<'_, ReportRow>| match column.key.as_str() {
        "gpu_hours" => any(|own| own.hours_of(Resource::Gpus) > Some(0.0)),
        "coverage" => any(|own| own.coverage < 1.0),
        // A CondorView server kept only these.
        "slot_hours" => any(|own| own.hours_of(Resource::Cpus).is_none() && own.hours_of(Resource::Slots).is_some()),
        "pilot_core_hours" => any(|own| own.pilot_core_hours > Some(0.0)),
        "quota_core_hours" | "starved_hours" => any(|own| own.starved_hours.is_some()),
        "waiting_core_hours" => any(|own| own.waiting_core_hours > Some(0.0)),
        _ => !column.title.is_empty(),
    };
    Column::of_keys(&report.by, |row: &ReportRow| &row.by)
        .chain(row_figures(&report.zone).filter(has_something))
        .collect()
}

pub fn total_row(report: &UsageReport) -> ReportRow {
    ReportRow { since: report.since, until: report.until, by: Vec::new(), delivery: report.total }
}

fn times(zone: &TimeZone) -> [Column<'_, ReportRow>; 2] {
    [
        Column::text("since", "", |row: &ReportRow| Cell::Time(row.since, zone.clone())),
        Column::text("until", "", |row: &ReportRow| Cell::Time(row.until, zone.clone())),
    ]
}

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

impl Presented for ReportQuestion {
    const NAME: &str = "report";

    fn json<'a>(&'a self, report: &'a UsageReport) -> Document<'a> {
        let pools = report.pools.iter().map(|pool| {
            let sampled = pool.sampled_every.map(|every| every.as_secs_f64());
            json!({"name": pool.name, "coverage": rounded_share(pool.coverage), "sampled_every_seconds": sampled})
        });
        let times = times(&report.zone).into_iter().filter(|_| report.has_steps);
        let columns: Vec<_> = times.chain(row_figures(&report.zone)).collect();
        let row = move |row: ReportRow| {
            let by = ("by".to_owned(), json_keys(&report.by, &row.by));
            Value::from_iter([by].into_iter().chain(json_members(&columns, &row)))
        };
        Document::default()
            .with("complete", report.complete)
            .with("since", time_in(report.since, &report.zone))
            .with("until", time_in(report.until, &report.zone))
            .with("time_zone", report.zone.iana_name())
            .with("total", Value::from_iter(json_members(&figures(&report.zone), &report.total)))
            .with_list("rows", report.rows.iter().map(row))
            .with_list("pools", pools)
            .with("notes", &report.notes[..])
    }

    /// One line for each row, or for the total if there are none to be had, so that a column can be summed.
    fn csv(&self, report: &UsageReport, out: impl Write) -> io::Result<()> {
        let mut figures: Vec<_> = row_figures(&report.zone).collect();
        figures.splice(LEADING..LEADING, [Column::complete(report.complete), Column::notes(Self::warnings(report))]);
        let columns = Column::of_keys(&report.by, |row: &ReportRow| &row.by).chain(times(&report.zone)).chain(figures);
        let total = (report.by.is_empty() && !report.has_steps).then(|| total_row(report));
        write_csv(columns, report.rows.iter().chain(total), out)
    }

    /// Within each step, the largest rows come first.
    fn table(&self, report: &UsageReport) -> String {
        let zone = &report.zone;
        let mut columns = shown(report);
        if report.has_steps {
            columns.insert(0, Column::text("", "From", |row: &ReportRow| Cell::Text(local(row.since, zone))));
        }
        let mut legend =
            "USED is the share of all core hours that there were. PEAK is the most cores in use at once.".to_owned();
        for column in &columns {
            legend += match column.key.as_str() {
                "coverage" => " DATA is the share of the time for which there is data.",
                "pilot_core_hours" => {
                    " IN PILOTS are core hours on machines of another pool, which are among CORE HOURS only in a pool's own row."
                }
                "quota_core_hours" => " QUOTA is the core hours of a group's quota, without those of its subgroups.",
                "waiting_core_hours" => " WAITING is the core hours that idle jobs asked for.",
                "starved_hours" => {
                    " STARVED is the hours in which a group had idle jobs and was below its quota, added up over pools."
                }
                _ => "",
            };
        }
        let size = |row: &ReportRow| {
            row.delivery.hours_of(Resource::Cpus).or(row.delivery.hours_of(Resource::Slots)).unwrap_or(-1.0)
        };
        let mut rows: Vec<_> = report.rows.iter().collect();
        rows.sort_by(|a, b| a.since.cmp(&b.since).then(size(b).total_cmp(&size(a))));
        let grid = Grid::new(columns, rows.iter().chain([&total_row(report)]));
        format!(
            "Use from {} to {}, {}\n\n{}{}",
            local(report.since, zone),
            local(report.until, zone),
            zone.iana_name().unwrap_or_default(),
            grid.with_total(report.has_steps || !report.by.is_empty()).print(),
            footnotes([legend].into_iter().chain(Self::warnings(report)))
        )
    }

    fn warnings(report: &UsageReport) -> Vec<String> {
        as_notes(&report.notes).collect()
    }

    fn is_complete(report: &UsageReport) -> bool {
        report.complete
    }
}
