//! Answers for people and for programs.

pub mod ads;
pub mod changes;
pub mod findings;
pub mod fit;
pub mod history;
pub mod pools;
pub mod report;
mod sums;
pub mod totals;

use std::fmt::Display;
use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::Value;

use crate::document::csv::{number as csv_number, text as csv_text};
pub use crate::words::caveats::as_notes;
pub use crate::words::text::printable;
use crate::words::units;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
}

#[derive(clap::Args)]
pub struct FormatOption {
    /// How to print the answer
    #[arg(long, default_value = "table", ignore_case = true)]
    pub format: Format,
}

/// One line on stderr.
pub fn note(line: impl Display) {
    // There is nowhere left to complain to.
    let _ = writeln!(io::stderr(), "{}", printable(&line.to_string()));
}

/// Counts ads on stderr, if that is a terminal, and leaves nothing behind.
pub fn progress(total: Option<u64>) -> ProgressBar {
    let template = if total.is_some() {
        "{prefix} {wide_bar} {human_pos} of {human_len} ads"
    } else {
        "{prefix}: {human_pos} ads"
    };
    let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new).with_finish(ProgressFinish::AndClear);
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}

pub fn json(document: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string_pretty(document)?)
}

/// How many ads met each fate.
pub fn counts(format: Format, counts: &[(&str, u64)]) -> io::Result<()> {
    match format {
        Format::Json => json(&counts.iter().copied().collect::<Value>()),
        Format::Csv => csv([
            counts.iter().map(|(name, _)| (*name).into()).collect(),
            counts.iter().map(|(_, count)| count.to_string()).collect(),
        ]),
        Format::Table => {
            let parts = counts
                .iter()
                .filter(|(_, count)| *count > 0)
                .map(|(name, count)| format!("{} {name}", units::count(*count)));
            let parts = parts.collect::<Vec<_>>().join(", ");
            writeln!(io::stdout(), "Ads: {}.", if parts.is_empty() { "none changed" } else { &parts })
        }
    }
}

/// Aligned columns under a header, which is the first row.
fn grid(rows: impl IntoIterator<Item = Vec<String>>, is_text: impl Fn(usize) -> bool) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.add_rows(rows.into_iter().map(|row| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>()));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if is_text(index) { CellAlignment::Left } else { CellAlignment::Right });
    }
    table.lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

/// Lines under a table, set off by a blank one.
fn footnotes(lines: impl IntoIterator<Item = String>) -> String {
    let text: String = lines.into_iter().map(|line| printable(&line) + "\n").collect();
    if text.is_empty() { text } else { format!("\n{text}") }
}

fn csv(rows: impl IntoIterator<Item = Vec<String>>) -> io::Result<()> {
    io::stdout().write_all(&crate::document::csv::bytes(rows)?)
}
