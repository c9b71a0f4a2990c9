//! Cells of CSV, and the one answer that HTTP gives in that form too.

use std::io;

use serde_json::Value;

use super::past::{DELIVERY_FIGURES, DeliveryFigure, LATER_FIGURES};
use crate::query::{Statement, StatementRow, time_in};
use crate::words::caveats::as_notes;
use crate::words::text::printable;

pub fn bytes(rows: impl IntoIterator<Item = Vec<String>>) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.into_iter().try_for_each(|row| writer.write_record(row))?;
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// What is unknown is an empty cell.
pub fn number(number: Option<impl ToString>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}

/// A spreadsheet would run a cell that starts like a formula.
pub fn text(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

/// One line for each row, or for the total if there are none to be had, so that a column can be summed.
pub fn report(statement: &Statement) -> Vec<Vec<String>> {
    let names = ["since", "until"]
        .into_iter()
        .chain(DELIVERY_FIGURES.map(|(name, _)| name))
        .chain(["complete", "notes"])
        .chain(LATER_FIGURES.map(|(name, _)| name));
    let header = statement.by.iter().map(|key| text(key)).chain(names.map(String::from)).collect();
    let whole =
        StatementRow { since: statement.since, until: statement.until, by: Vec::new(), delivery: statement.total };
    let mut notes = as_notes(&statement.notes).collect::<Vec<_>>().join(" ");
    let rows = statement.rows.iter().chain((statement.by.is_empty() && !statement.has_steps).then_some(&whole));
    let lines = rows.map(|row| {
        let cell = |(_, figure): DeliveryFigure| match figure(&row.delivery) {
            Value::Null => String::new(),
            Value::String(own) => own,
            Value::Number(number) => number.as_f64().unwrap_or_default().to_string(),
            other => other.to_string(),
        };
        let times = [row.since, row.until].map(|time| time_in(time, &statement.zone));
        let last = [statement.complete.to_string(), text(&std::mem::take(&mut notes))];
        row.by
            .iter()
            .map(|key| text(key))
            .chain(times)
            .chain(DELIVERY_FIGURES.map(cell))
            .chain(last)
            .chain(LATER_FIGURES.map(cell))
            .collect()
    });
    [header].into_iter().chain(lines).collect()
}
