//! An answer's columns, declared once for JSON, CSV, tables and the page.

use std::borrow::Borrow;
use std::io::{self, Write};
use std::time::Duration;

use comfy_table::{CellAlignment, Table, presets};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

use crate::base::text::printable;
use crate::base::units::{NO_FIGURE, age, count, hours, hundredths, memory, money, number, percent, wait};
use crate::query::{time_in, time_text};

pub enum Cell {
    Unknown,
    Text(String),
    /// A name like `machine_gone`, which people read with a space.
    Kind(String),
    Flag(bool),
    Count(u64),
    Mebibytes(u64),
    Number(f64),
    /// Of cores or the like, to a hundredth.
    Amount(f64),
    Hours(f64),
    /// To the cent.
    Money(f64),
    /// Programs get them as a number.
    Seconds(f64),
    /// Programs get it in seconds.
    Age(Duration),
    /// From 0 to 1, or more for a job that has used more than it was given.
    Share(f64),
    /// In seconds since 1970.
    Time(i64, TimeZone),
    /// The same, but programs get it in UTC, and people to the minute.
    Moment(i64, TimeZone),
    /// For JSON, and the same in words.
    Nested(Value, String),
}

impl From<Option<Cell>> for Cell {
    fn from(cell: Option<Cell>) -> Self {
        cell.unwrap_or(Self::Unknown)
    }
}

/// A millionth of an hour is finer than anything that is kept.
fn rounded(number: f64) -> f64 {
    (number * 1e6).round() / 1e6
}

/// Only none is 0, and only all is 1.
pub fn rounded_share(share: f64) -> f64 {
    if share > 0.0 && share < 1.0 { rounded(share).clamp(1e-6, 1.0 - 1e-6) } else { share }
}

impl Cell {
    pub fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub fn json(self) -> Value {
        match self {
            Self::Unknown => Value::Null,
            Self::Text(text) | Self::Kind(text) => text.into(),
            Self::Flag(flag) => flag.into(),
            Self::Count(whole) | Self::Mebibytes(whole) => whole.into(),
            Self::Number(number) if number as i64 as f64 == number => (number as i64).into(),
            Self::Number(number) => number.into(),
            Self::Amount(amount) => Self::Number(hundredths(amount)).json(),
            Self::Age(time) => time.as_secs().into(),
            Self::Hours(own) | Self::Seconds(own) => rounded(own).into(),
            Self::Money(amount) => amount.into(),
            Self::Share(share) => rounded_share(share).into(),
            Self::Time(time, zone) => time_in(time, &zone).into(),
            Self::Moment(time, _) => time_text(time).into(),
            Self::Nested(value, _) => value,
        }
    }

    pub fn csv(self) -> String {
        let value = match self {
            Self::Money(amount) => return format!("{amount:.2}"),
            Self::Nested(_, words) => words.into(),
            other => other.json(),
        };
        match value {
            Value::Null => String::new(),
            Value::String(text) => csv_text(&text),
            Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
            other => other.to_string(),
        }
    }

    pub fn for_people(self) -> String {
        match self {
            Self::Unknown => NO_FIGURE.into(),
            Self::Text(text) | Self::Nested(_, text) => text,
            Self::Kind(kind) => kind.replace('_', " "),
            Self::Flag(flag) => flag.to_string(),
            Self::Count(whole) => count(whole),
            Self::Mebibytes(mib) => memory(mib),
            Self::Number(own) => number(own),
            Self::Amount(own) if own >= 1000.0 => number(own),
            Self::Amount(own) => hundredths(own).to_string(),
            Self::Age(time) => age(time),
            Self::Hours(own) => hours(own),
            Self::Money(amount) => money(amount),
            Self::Seconds(own) => wait(own),
            Self::Share(share) if share > 1.0 => format!("{:.0}%", 100.0 * share),
            Self::Share(share) => percent(share),
            Self::Time(time, zone) => time_in(time, &zone),
            Self::Moment(time, zone) => {
                zone.to_datetime(Timestamp::from_second(time).unwrap_or_default()).strftime("%F %H:%M").to_string()
            }
        }
    }

    /// What it sorts by, unless that is its text.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Count(whole) | Self::Mebibytes(whole) => Some(whole as f64),
            Self::Number(number) | Self::Amount(number) | Self::Hours(number) | Self::Share(number) => Some(number),
            Self::Money(number) | Self::Seconds(number) => Some(number),
            Self::Age(time) => Some(time.as_secs_f64()),
            Self::Time(time, _) | Self::Moment(time, _) => Some(time as f64),
            _ => None,
        }
    }
}

pub struct Column<'a, R> {
    /// Its name in JSON and CSV. Empty if it is only for people.
    pub key: String,
    /// Its name in a table and on the page. Empty if it is only for programs.
    pub title: String,
    /// It is aligned to the left.
    pub is_text: bool,
    pub cell: Box<dyn Fn(&R) -> Cell + 'a>,
}

impl<'a, R: 'a> Column<'a, R> {
    pub fn new<C: Into<Cell>>(key: &str, title: &str, cell: impl Fn(&R) -> C + 'a) -> Self {
        Self { key: key.into(), title: title.into(), is_text: false, cell: Box::new(move |row| cell(row).into()) }
    }

    pub fn text<C: Into<Cell>>(key: &str, title: &str, cell: impl Fn(&R) -> C + 'a) -> Self {
        Self { is_text: true, ..Self::new(key, title, cell) }
    }

    /// One for each key of a question.
    pub fn of_keys(keys: &[String], values: fn(&R) -> &[String]) -> impl Iterator<Item = Self> {
        keys.iter().enumerate().map(move |(at, key)| {
            Self::text(key, key, move |row| Cell::text(values(row).get(at).map_or("", String::as_str)))
        })
    }

    pub fn complete(is_complete: bool) -> Self {
        Self::new("complete", "", move |_| Cell::Flag(is_complete))
    }

    /// They are about the whole answer, and stand only in its first line.
    pub fn notes(sentences: Vec<String>) -> Self {
        let unsaid = std::cell::Cell::new(sentences.join(" "));
        Self::text("notes", "", move |_| Cell::Text(unsaid.take()))
    }

    /// Its moments are in their zones for programs too.
    pub fn in_local_time(self) -> Self {
        let Self { key, title, is_text, cell } = self;
        let local = move |row: &R| match cell(row) {
            Cell::Moment(time, zone) => Cell::Time(time, zone),
            other => other,
        };
        Self { key, title, is_text, cell: Box::new(local) }
    }

    /// The same column of rows that hold such a row.
    pub fn within<Outer: 'a>(self, part: fn(&Outer) -> &R) -> Column<'a, Outer> {
        let Self { key, title, is_text, cell } = self;
        Column { key, title, is_text, cell: Box::new(move |outer| cell(part(outer))) }
    }
}

pub type Lines = Vec<Vec<String>>;

pub fn json_members<R>(columns: &[Column<'_, R>], row: &R) -> impl Iterator<Item = (String, Value)> {
    columns.iter().filter(|column| !column.key.is_empty()).map(|column| (column.key.clone(), (column.cell)(row).json()))
}

pub fn json_rows<'a, R: 'a>(
    columns: impl AsRef<[Column<'a, R>]> + 'a,
    rows: &'a [R],
) -> impl Iterator<Item = Value> + 'a {
    rows.iter().map(move |row| Value::from_iter(json_members(columns.as_ref(), row)))
}

/// The member `by` of a row.
pub fn json_keys(keys: &[String], values: &[String]) -> Value {
    keys.iter().cloned().zip(values.iter().cloned()).collect()
}

/// With their header.
pub fn write_csv<'a, R>(
    columns: impl IntoIterator<Item = Column<'a, R>>,
    rows: impl IntoIterator<Item = impl Borrow<R>>,
    out: impl Write,
) -> io::Result<()> {
    let columns: Vec<_> = columns.into_iter().filter(|column| !column.key.is_empty()).collect();
    let header = columns.iter().map(|column| csv_text(&column.key)).collect();
    let lines = rows.into_iter().map(|row| columns.iter().map(|column| (column.cell)(row.borrow()).csv()).collect());
    write_lines([header].into_iter().chain(lines), out)
}

fn write_lines(mut lines: impl Iterator<Item = Vec<String>>, out: impl Write) -> io::Result<()> {
    let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(out);
    // A closed pipe must keep its kind.
    lines.try_for_each(|line| writer.write_record(line)).map_err(|error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    })?;
    writer.flush()
}

pub fn csv_bytes(lines: Lines) -> Vec<u8> {
    let mut bytes = Vec::new();
    // Writing to memory cannot fail.
    let _ = write_lines(lines.into_iter(), &mut bytes);
    bytes
}

/// A spreadsheet would run a cell that starts like a formula.
pub fn csv_text(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

/// A table for a terminal. Its lines may be changed before it is printed.
pub struct Grid {
    pub lines: Lines,
    pub is_text: Vec<bool>,
}

impl Grid {
    pub fn new<'a, 'r, R: 'r>(
        columns: impl IntoIterator<Item = Column<'a, R>>,
        rows: impl IntoIterator<Item = &'r R>,
    ) -> Self {
        let columns: Vec<_> = columns.into_iter().filter(|column| !column.title.is_empty()).collect();
        // The expression in `sum(Disk)` keeps its case.
        let header = columns.iter().map(|column| match column.title.split_once('(').filter(|_| !column.is_text) {
            Some((function, rest)) => format!("{}({rest}", function.to_uppercase()),
            None => column.title.to_uppercase(),
        });
        let lines = rows.into_iter().map(|row| columns.iter().map(|column| (column.cell)(row).for_people()).collect());
        Self {
            lines: [header.collect()].into_iter().chain(lines).collect(),
            is_text: columns.iter().map(|column| column.is_text).collect(),
        }
    }

    /// Its last row is that of the total. A table without keys gets a column to say so.
    pub fn with_total(mut self, has_keys: bool) -> Self {
        if !has_keys {
            self.lines.iter_mut().for_each(|line| line.insert(0, String::new()));
            self.is_text.insert(0, true);
        }
        if let Some(first) = self.lines.last_mut().and_then(|line| line.first_mut()) {
            *first = "TOTAL".into();
        }
        self
    }

    pub fn print(self) -> String {
        let mut table = Table::new();
        table.load_style(presets::NOTHING);
        table.add_rows(self.lines.into_iter().map(|line| line.iter().map(|cell| printable(cell)).collect::<Vec<_>>()));
        for (column, is_text) in table.column_iter_mut().zip(self.is_text) {
            column.set_padding((0, 2));
            column.set_cell_alignment(if is_text { CellAlignment::Left } else { CellAlignment::Right });
        }
        table.lines().map(|line| format!("{}\n", line.trim_end())).collect()
    }
}

/// Lines under a table, set off by a blank one.
pub fn footnotes(lines: impl IntoIterator<Item = String>) -> String {
    let text: String = lines.into_iter().map(|line| printable(&line) + "\n").collect();
    if text.is_empty() { text } else { format!("\n{text}") }
}
