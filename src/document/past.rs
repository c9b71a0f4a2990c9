//! The answers of `history` and `report`.

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use serde_json::{Value, json};

use super::{keyed, measures};
use crate::query::{Delivery, Series, Statement, StatementRow, time_in, time_text};
use crate::summary::Resource;

pub type DeliveryFigure = (&'static str, fn(&Delivery) -> Value);

/// In CSV too. Programs rely on their order.
pub const DELIVERY_FIGURES: [DeliveryFigure; 9] = [
    ("core_hours", |delivery| rounded(delivery.hours_of(Resource::Cpus))),
    ("gpu_hours", |delivery| rounded(delivery.hours_of(Resource::Gpus))),
    ("memory_gib_hours", |delivery| rounded(delivery.hours_of(Resource::Memory))),
    ("capacity_core_hours", |delivery| rounded(delivery.capacity_core_hours)),
    ("utilisation", |delivery| rounded(delivery.utilisation())),
    ("peak_cpus", |delivery| delivery.peak_cpus.into()),
    ("peak_time", |delivery| delivery.peak_time.map(time_text).into()),
    ("coverage", |delivery| rounded_share(delivery.coverage).into()),
    ("slot_hours", |delivery| rounded(delivery.hours_of(Resource::Slots))),
];
/// In CSV, these come after the notes.
pub const LATER_FIGURES: [DeliveryFigure; 1] = [("pilot_core_hours", |delivery| rounded(delivery.pilot_core_hours))];

/// A millionth of an hour is finer than anything that is kept.
fn rounded(number: Option<f64>) -> Value {
    number.map(|number| (number * 1e6).round() / 1e6).into()
}

/// Only none is 0, and only all is 1.
pub fn rounded_share(share: f64) -> f64 {
    if share > 0.0 && share < 1.0 { ((share * 1e6).round() / 1e6).clamp(1e-6, 1.0 - 1e-6) } else { share }
}

pub fn history(series: &Series) -> Value {
    let text = |time| time_in(time, &series.zone);
    let samples = series.samples.iter().map(|sample| {
        let own = [
            ("time", text(sample.time).into()),
            ("complete", sample.complete.into()),
            ("coverage", sample.coverage.map(rounded_share).into()),
        ];
        let own = own.into_iter().chain((!series.by.is_empty()).then(|| ("by", keyed(&series.by, &sample.by))));
        Value::from_iter(own.map(|(name, value)| (name.to_owned(), value)).chain(measures(&sample.measures)))
    });
    json!({
        "since": text(series.since),
        "until": text(series.until),
        "step_seconds": series.step,
        "samples": Value::from_iter(samples),
        "notes": series.notes,
    })
}

/// It may have 200,000 rows, so they are written as they are made.
pub fn report(statement: &Statement) -> impl Serialize {
    Report(statement)
}

struct Report<'a>(&'a Statement);

/// The total has no row.
struct Line<'a>(&'a Statement, Option<&'a StatementRow>);

impl Serialize for Report<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (statement, mut document) = (self.0, serializer.serialize_map(None)?);
        let pools = statement.pools.iter().map(|pool| {
            let sampled = pool.sampled_every.map(|every| every.as_secs_f64());
            json!({"name": pool.name, "coverage": rounded_share(pool.coverage), "sampled_every_seconds": sampled})
        });
        document.serialize_entry("complete", &statement.complete)?;
        document.serialize_entry("since", &time_in(statement.since, &statement.zone))?;
        document.serialize_entry("until", &time_in(statement.until, &statement.zone))?;
        document.serialize_entry("time_zone", &statement.zone.iana_name())?;
        document.serialize_entry("total", &Line(statement, None))?;
        document.serialize_entry(
            "rows",
            &statement.rows.iter().map(|row| Line(statement, Some(row))).collect::<Vec<_>>(),
        )?;
        document.serialize_entry("pools", &Value::from_iter(pools))?;
        document.serialize_entry("notes", &statement.notes)?;
        document.end()
    }
}

impl Serialize for Line<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (Self(statement, row), mut document) = (self, serializer.serialize_map(None)?);
        if let Some(row) = row {
            document.serialize_entry("by", &keyed(&statement.by, &row.by))?;
            if statement.has_steps {
                document.serialize_entry("since", &time_in(row.since, &statement.zone))?;
                document.serialize_entry("until", &time_in(row.until, &statement.zone))?;
            }
        }
        for (name, figure) in DELIVERY_FIGURES.into_iter().chain(LATER_FIGURES) {
            document.serialize_entry(name, &figure(row.map_or(&statement.total, |row| &row.delivery)))?;
        }
        document.end()
    }
}
