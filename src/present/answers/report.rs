//! The answer of `report`.

use std::io::{self, Write};

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::Presented;
use super::columns::{Cell, Column, Grid, footnotes, json_keys, json_members, rounded_share, write_csv};
use super::document::Document;
use super::report_columns::{figures, legend, shown_figures};
use crate::model::summary::{Resource, facet};
use crate::query::caveats::as_notes;
use crate::query::{Delivery, ReportQuestion, ReportRow, UsageReport, time_in};

/// In CSV, so many figures of hours stand before the columns `complete` and `notes`. Programs rely on their order.
const LEADING: usize = 9;

fn in_rows(columns: Vec<Column<'_, Delivery>>) -> impl Iterator<Item = Column<'_, ReportRow>> {
    columns.into_iter().map(|column| column.within(|row: &ReportRow| &row.delivery))
}

/// For people: the start of each step, the keys, and the figures that have something to show.
pub fn shown(report: &UsageReport) -> Vec<Column<'_, ReportRow>> {
    let start = Column::text("since", "From", |row: &ReportRow| Cell::Text(local(row.since, &report.zone)));
    let keys = Column::of_keys(&report.by, |row: &ReportRow| &row.by);
    report.has_steps.then_some(start).into_iter().chain(keys).chain(in_rows(shown_figures(report))).collect()
}

/// Within each step the largest come first, unless they are classes of sizes.
pub fn ranked_rows(report: &UsageReport) -> Vec<ReportRow> {
    let size = |ReportRow { delivery: own, .. }: &ReportRow| {
        let of_slots =
            [Resource::Cpus, Resource::Slots, Resource::Gpus].into_iter().find_map(|what| own.hours_of(what));
        own.cost.or(of_slots).or(own.jobs.and_then(|jobs| jobs.core_hours)).unwrap_or(-1.0)
    };
    let mut rows: Vec<_> = report.rows.iter().collect();
    if !report.by.iter().any(|key| report.is_of_jobs && key.eq_ignore_ascii_case(facet::SIZE)) {
        rows.sort_by(|a, b| a.since.cmp(&b.since).then(size(b).total_cmp(&size(a))));
    }
    rows
}

/// What it is of, and its period.
pub fn title(report: &UsageReport) -> String {
    let [since, until] = [report.since, report.until].map(|time| local(time, &report.zone));
    let what = if report.is_of_jobs { "Jobs that ended" } else { "Use" };
    format!("{what} from {since} to {until}, {}", report.zone.iana_name().unwrap_or_default())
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

pub fn csv_columns(report: &UsageReport) -> Vec<Column<'_, ReportRow>> {
    let mut figures: Vec<_> = in_rows(figures(report)).collect();
    let leading = if report.is_of_jobs { figures.len() } else { LEADING };
    figures
        .splice(leading..leading, [Column::complete(report.complete), Column::notes(ReportQuestion::warnings(report))]);
    Column::of_keys(&report.by, |row: &ReportRow| &row.by).chain(times(&report.zone)).chain(figures).collect()
}

/// As short as it can be.
pub fn local(time: i64, zone: &TimeZone) -> String {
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
        let columns: Vec<_> = times.chain(in_rows(figures(report))).collect();
        let row = move |row: ReportRow| {
            let by = ("by".to_owned(), json_keys(&report.by, &row.by));
            Value::from_iter([by].into_iter().chain(json_members(&columns, &row)))
        };
        Document::default()
            .with("complete", report.complete)
            .with("since", time_in(report.since, &report.zone))
            .with("until", time_in(report.until, &report.zone))
            .with("time_zone", report.zone.iana_name())
            .with("total", Value::from_iter(json_members(&figures(report), &report.total)))
            .with_list("rows", report.rows.iter().map(row))
            .with_list("pools", pools)
            .with("notes", &report.notes[..])
    }

    /// One line for each row, or for the total if there are none to be had, so that a column can be summed.
    fn csv(&self, report: &UsageReport, out: impl Write) -> io::Result<()> {
        let total = (report.by.is_empty() && !report.has_steps).then(|| total_row(report));
        write_csv(csv_columns(report), report.rows.iter().chain(total), out)
    }

    fn table(&self, report: &UsageReport) -> String {
        let columns = shown(report);
        let legend = Some(legend(&columns, str::to_uppercase)).filter(|text| !text.is_empty());
        let grid = Grid::new(columns, ranked_rows(report).iter().chain([&total_row(report)]));
        let grid = grid.with_total(report.has_steps || !report.by.is_empty()).print();
        format!("{}\n\n{grid}{}", title(report), footnotes(legend.into_iter().chain(Self::warnings(report))))
    }

    fn warnings(report: &UsageReport) -> Vec<String> {
        as_notes(&report.notes).collect()
    }

    fn is_complete(report: &UsageReport) -> bool {
        report.complete
    }
}
