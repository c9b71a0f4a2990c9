//! Listings of ads, printed as they arrive.

use std::io::{self, Write};

use super::{Format, csv_text, grid, printable};
use crate::classad::{Expr, Literal};
use crate::document::{ListingWriter, expr};
use crate::query::{ListedAd, PoolStatus};

/// Columns are aligned over this many lines at a time.
const TABLE_LINES: usize = 10_000;

#[derive(Clone, Copy)]
pub enum Style {
    Format(Format),
    Long,
}

pub fn default_columns(types: &[String], format: Format) -> Vec<String> {
    let only_type = if let [my_type] = types { my_type.to_lowercase() } else { String::new() };
    let columns = match only_type.as_str() {
        "machine" | "slot" => "Name OpSys Arch State Activity Cpus Memory",
        "scheduler" => "Name TotalRunningJobs TotalIdleJobs TotalHeldJobs",
        "submitter" => "Name ScheddName RunningJobs IdleJobs HeldJobs",
        "negotiator" => {
            "MyType Name LastNegotiationCycleEnd0 LastNegotiationCycleDuration0 LastNegotiationCycleMatches0"
        }
        "collector" => "MyType Name HostsTotal RunningJobs IdleJobs",
        "daemonmaster" => "MyType Name DaemonStartTime CondorVersion",
        "startd" => "MyType Name TotalCpus TotalMemory TotalSlots",
        "accounting" => "MyType Name Priority PriorityFactor WeightedResourcesUsed",
        "defrag" => "MyType Name MachinesDraining WholeMachines",
        "grid" => "MyType Name RunningJobs IdleJobs",
        _ => "MyType Name Machine",
    };
    // Programs that read CSV expect MyType first in these, even where all ads have the same.
    let is_shown = |name: &&str| *name != "MyType" || format == Format::Csv || only_type.is_empty();
    columns.split(' ').filter(is_shown).map(String::from).collect()
}

pub struct AdPrinter {
    style: Style,
    header: Option<Vec<String>>,
    /// Table lines not yet printed.
    waiting: Vec<Vec<String>>,
    json: ListingWriter,
}

impl AdPrinter {
    pub fn new(style: Style, attributes: Vec<String>) -> Self {
        let header = ["Pool".to_owned()].into_iter().chain(attributes.iter().cloned()).collect();
        Self { style, header: Some(header), waiting: Vec::new(), json: ListingWriter::new(attributes) }
    }

    pub fn ads(&mut self, ads: &[ListedAd]) -> io::Result<()> {
        match self.style {
            Style::Long => print(&ads.iter().map(long).collect::<String>()),
            Style::Format(Format::Json) => print(&self.json.ads(ads)),
            Style::Format(Format::Csv) => {
                let header = self.header.take().map(|names| names.iter().map(|name| csv_text(name)).collect());
                super::csv(header.into_iter().chain(ads.iter().map(|ad| line(ad, csv_text(&ad.pool), csv_cell))))
            }
            Style::Format(Format::Table) => {
                self.waiting.extend(ads.iter().map(|ad| line(ad, ad.pool.clone(), Expr::to_plain_text)));
                if self.waiting.len() >= TABLE_LINES { self.print_table() } else { Ok(()) }
            }
        }
    }

    pub fn end(&mut self, pools: &[PoolStatus]) -> io::Result<()> {
        match self.style {
            Style::Format(Format::Json) => print(&self.json.end(pools)),
            Style::Format(Format::Table) => self.print_table(),
            _ => Ok(()),
        }
    }

    fn print_table(&mut self) -> io::Result<()> {
        let lines = std::mem::take(&mut self.waiting);
        let first = lines.first().cloned().unwrap_or_default();
        let is_text = |column: usize| column == 0 || first.get(column).is_none_or(|cell| cell.parse::<f64>().is_err());
        print(&grid(self.header.take().into_iter().chain(lines), is_text))
    }
}

fn print(text: &str) -> io::Result<()> {
    io::stdout().write_all(text.as_bytes())
}

fn line(ad: &ListedAd, pool: String, cell: fn(&Expr) -> String) -> Vec<String> {
    [pool].into_iter().chain(ad.parts.iter().map(|value| cell(&expr(value)))).collect()
}

fn csv_cell(value: &Expr) -> String {
    match value {
        Expr::Literal(Literal::Undefined) => String::new(),
        Expr::Literal(Literal::Integer(_) | Literal::Real(_)) => value.to_plain_text(),
        _ => csv_text(&value.to_plain_text()),
    }
}

/// HTCondor's tools take the first line for a comment.
fn long(ad: &ListedAd) -> String {
    let lines = ad.parts.iter().map(|line| printable(&String::from_utf8_lossy(line).replace('\0', "")) + "\n");
    format!("# pool {}\n{}\n", printable(&ad.pool), lines.collect::<String>())
}
