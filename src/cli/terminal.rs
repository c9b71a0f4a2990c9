//! What commands print.

use std::fmt::Display;
use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::Value;

use crate::base::text::printable;
use crate::base::units;
use crate::present::answers::columns::csv_bytes;
use crate::present::answers::{Format, Presented};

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
    styled(total.map_or_else(ProgressBar::no_length, ProgressBar::new), template)
}

pub fn progress_in_bytes(total: u64) -> ProgressBar {
    styled(ProgressBar::new(total), "{wide_bar} {bytes} of {total_bytes}, {eta} left")
}

fn styled(bar: ProgressBar, template: &str) -> ProgressBar {
    bar.with_finish(ProgressFinish::AndClear)
        .with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}

pub fn json(document: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string_pretty(document)?)
}

/// How many ads met each fate.
pub fn counts(format: Format, counts: &[(&str, u64)]) -> io::Result<()> {
    match format {
        Format::Json => json(&counts.iter().copied().collect::<Value>()),
        Format::Csv => io::stdout().write_all(&csv_bytes(vec![
            counts.iter().map(|(name, _)| (*name).into()).collect(),
            counts.iter().map(|(_, count)| count.to_string()).collect(),
        ])),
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

pub fn answer<Q: Presented>(question: &Q, answer: &Q::Answer, format: Format) -> io::Result<()> {
    match format {
        Format::Table => write!(io::stdout(), "{}", question.table(answer)),
        Format::Json => json(&question.json(answer)),
        Format::Csv => {
            question.csv(answer, io::stdout().lock())?;
            Q::warnings(answer).iter().for_each(note);
            Ok(())
        }
    }
}
