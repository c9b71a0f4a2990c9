//! The answer of `report`.

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::TimeZone;
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use serde_json::{Value, json};

use super::Presented;
use super::columns::{Cell, Column, Grid, Lines, csv_lines, footnotes, json_keys, json_members, rounded_share};
use crate::query::{Delivery, Statement, StatementQuestion, StatementRow, time_in};
use crate::summary::Resource;
use crate::words::caveats::as_notes;

/// How many figures stand before the columns `complete` and `notes` in CSV. Programs rely on their order.
const LEADING: usize = 9;

fn figures(zone: &TimeZone) -> [Column<'_, Delivery>; 10] {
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
    ]
}

fn row_figures(zone: &TimeZone) -> impl Iterator<Item = Column<'_, StatementRow>> {
    figures(zone).into_iter().map(|column| column.within(|row: &StatementRow| &row.delivery))
}

/// For people: the keys, and the figures that have something to show.
pub fn shown(statement: &Statement) -> Vec<Column<'_, StatementRow>> {
    let any =
        |has: fn(&Delivery) -> bool| statement.rows.iter().map(|row| &row.delivery).chain([&statement.total]).any(has);
    let has_something = |column: &Column<'_, StatementRow>| match column.key.as_str() {
        "gpu_hours" => any(|own| own.hours_of(Resource::Gpus) > Some(0.0)),
        "coverage" => any(|own| own.coverage < 1.0),
        // A CondorView server kept only these.
        "slot_hours" => any(|own| own.hours_of(Resource::Cpus).is_none() && own.hours_of(Resource::Slots).is_some()),
        "pilot_core_hours" => any(|own| own.pilot_core_hours > Some(0.0)),
        _ => !column.title.is_empty(),
    };
    Column::of_keys(&statement.by, |row: &StatementRow| &row.by)
        .chain(row_figures(&statement.zone).filter(has_something))
        .collect()
}

pub fn total_row(statement: &Statement) -> StatementRow {
    StatementRow { since: statement.since, until: statement.until, by: Vec::new(), delivery: statement.total }
}

fn times(zone: &TimeZone) -> [Column<'_, StatementRow>; 2] {
    [
        Column::text("since", "", |row: &StatementRow| Cell::Time(row.since, zone.clone())),
        Column::text("until", "", |row: &StatementRow| Cell::Time(row.until, zone.clone())),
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

impl Presented for StatementQuestion {
    const NAME: &str = "report";

    fn json(&self, statement: &Statement) -> impl Serialize {
        Document(statement)
    }

    /// One line for each row, or for the total if there are none to be had, so that a column can be summed.
    fn csv(&self, statement: &Statement) -> Lines {
        let mut figures: Vec<_> = row_figures(&statement.zone).collect();
        figures
            .splice(LEADING..LEADING, [Column::complete(statement.complete), Column::notes(Self::warnings(statement))]);
        let columns =
            Column::of_keys(&statement.by, |row: &StatementRow| &row.by).chain(times(&statement.zone)).chain(figures);
        let total = (statement.by.is_empty() && !statement.has_steps).then(|| total_row(statement));
        csv_lines(columns, statement.rows.iter().chain(&total))
    }

    /// Within each step, the largest rows come first.
    fn table(&self, statement: &Statement) -> String {
        let zone = &statement.zone;
        let mut columns = shown(statement);
        if statement.has_steps {
            columns.insert(0, Column::text("", "From", |row: &StatementRow| Cell::Text(local(row.since, zone))));
        }
        let mut legend =
            "USED is the share of all core hours that there were. PEAK is the most cores in use at once.".to_owned();
        for column in &columns {
            legend += match column.key.as_str() {
                "coverage" => " DATA is the share of the time for which there is data.",
                "pilot_core_hours" => {
                    " IN PILOTS are core hours on machines of another pool, which are among CORE HOURS only in a pool's own row."
                }
                _ => "",
            };
        }
        let size = |row: &StatementRow| {
            row.delivery.hours_of(Resource::Cpus).or(row.delivery.hours_of(Resource::Slots)).unwrap_or(-1.0)
        };
        let mut rows: Vec<_> = statement.rows.iter().collect();
        rows.sort_by(|a, b| a.since.cmp(&b.since).then(size(b).total_cmp(&size(a))));
        let grid = Grid::new(columns, rows.into_iter().chain([&total_row(statement)]));
        format!(
            "Use from {} to {}, {}\n\n{}{}",
            local(statement.since, zone),
            local(statement.until, zone),
            zone.iana_name().unwrap_or_default(),
            grid.with_total(statement.has_steps || !statement.by.is_empty()).print(),
            footnotes([legend].into_iter().chain(Self::warnings(statement)))
        )
    }

    fn warnings(statement: &Statement) -> Vec<String> {
        as_notes(&statement.notes).collect()
    }

    fn is_complete(statement: &Statement) -> bool {
        statement.complete
    }
}

/// A report may have 200,000 rows, so they are written as they are made.
struct Document<'a>(&'a Statement);
struct Rows<'a>(&'a Statement);

impl Serialize for Document<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(statement) = *self;
        let pools = statement.pools.iter().map(|pool| {
            let sampled = pool.sampled_every.map(|every| every.as_secs_f64());
            json!({"name": pool.name, "coverage": rounded_share(pool.coverage), "sampled_every_seconds": sampled})
        });
        let mut document = serializer.serialize_map(None)?;
        document.serialize_entry("complete", &statement.complete)?;
        document.serialize_entry("since", &time_in(statement.since, &statement.zone))?;
        document.serialize_entry("until", &time_in(statement.until, &statement.zone))?;
        document.serialize_entry("time_zone", &statement.zone.iana_name())?;
        document
            .serialize_entry("total", &Value::from_iter(json_members(&figures(&statement.zone), &statement.total)))?;
        document.serialize_entry("rows", &Rows(statement))?;
        document.serialize_entry("pools", &Value::from_iter(pools))?;
        document.serialize_entry("notes", &statement.notes)?;
        document.end()
    }
}

impl Serialize for Rows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(statement) = *self;
        let times = times(&statement.zone).into_iter().filter(|_| statement.has_steps);
        let columns: Vec<_> = times.chain(row_figures(&statement.zone)).collect();
        serializer.collect_seq(statement.rows.iter().map(|row| {
            Value::from_iter(
                [("by".to_owned(), json_keys(&statement.by, &row.by))].into_iter().chain(json_members(&columns, row)),
            )
        }))
    }
}
