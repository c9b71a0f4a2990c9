//! Listings of ads, which are written as they arrive.

use serde_json::{Map, Value};

use super::columns::{Grid, Lines, csv_bytes, csv_text};
use super::{Format, pools};
use crate::base::text::printable;
use crate::classad::{Expr, Literal, Syntax, parse, split_line};
use crate::query::inquiry::AdsInquiry;
use crate::query::{ListedAd, ListingPart, PoolStatus, is_complete};

/// Columns are aligned over this many lines at a time.
const TABLE_LINES: usize = 10_000;

/// A value as a leaf sent it.
pub fn expr(text: &[u8]) -> Expr {
    parse(text, Syntax::Old).unwrap_or(Expr::Literal(Literal::Error))
}

fn default_columns(types: &[String], format: Format) -> Vec<String> {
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

pub struct ListingWriter {
    /// None is HTCondor's long form.
    format: Option<Format>,
    /// The expressions asked for; empty if the ads are whole.
    attributes: Vec<String>,
    has_started: bool,
    /// Lines of a table or of CSV that are not written yet.
    waiting: Lines,
}

impl ListingWriter {
    /// Gives the inquiry some columns, if the format needs them and it has none.
    pub fn new(format: Option<Format>, inquiry: &mut AdsInquiry) -> Self {
        if let Some(format @ (Format::Table | Format::Csv)) = format.filter(|_| inquiry.attributes.is_empty()) {
            inquiry.attributes = default_columns(&inquiry.types, format);
        }
        let cell = if format == Some(Format::Csv) { csv_text } else { str::to_owned };
        let header = ["Pool"].into_iter().chain(inquiry.attributes.iter().map(String::as_str)).map(cell).collect();
        Self { format, attributes: inquiry.attributes.clone(), has_started: false, waiting: vec![header] }
    }

    pub fn write(&mut self, part: &ListingPart) -> Vec<u8> {
        match (self.format, part) {
            (None, ListingPart::Ads(ads)) => ads.iter().map(long).collect::<String>().into(),
            (Some(Format::Json), ListingPart::Ads(ads)) => {
                ads.iter().map(|ad| self.json(ad)).collect::<String>().into()
            }
            (Some(Format::Json), ListingPart::Pools(pools)) => self.json_end(pools).into(),
            (Some(Format::Csv), ListingPart::Ads(ads)) => {
                self.waiting.extend(ads.iter().map(|ad| line(ad, csv_text(&ad.pool), csv_cell)));
                csv_bytes(std::mem::take(&mut self.waiting))
            }
            (Some(Format::Table), ListingPart::Ads(ads)) => {
                self.waiting.extend(ads.iter().map(|ad| line(ad, ad.pool.clone(), Expr::to_plain_text)));
                if self.waiting.len() > TABLE_LINES { self.table() } else { Vec::new() }
            }
            (Some(Format::Table), ListingPart::Pools(_)) => self.table(),
            (None | Some(Format::Csv), ListingPart::Pools(_)) => Vec::new(),
        }
    }

    fn table(&mut self) -> Vec<u8> {
        let lines = std::mem::take(&mut self.waiting);
        let first_ad = lines.get(usize::from(!self.has_started));
        self.has_started = true;
        let is_number = |column: usize| {
            column > 0 && first_ad.and_then(|ad| ad.get(column)).is_some_and(|cell| cell.parse::<f64>().is_ok())
        };
        let is_text = (0..=self.attributes.len()).map(|column| !is_number(column)).collect();
        Grid { lines, is_text }.print().into()
    }

    /// An ad on each line.
    fn json(&mut self, ListedAd { pool, parts }: &ListedAd) -> String {
        let attributes: Map<_, _> = if self.attributes.is_empty() {
            let lines = parts.iter().filter_map(|line| split_line(line));
            lines.map(|(name, value)| (String::from_utf8_lossy(name).into_owned(), expr(value).to_json())).collect()
        } else {
            self.attributes.iter().cloned().zip(parts.iter().map(|value| expr(value).to_json())).collect()
        };
        let start = if std::mem::replace(&mut self.has_started, true) { ",\n" } else { "{\"ads\": [\n" };
        format!(
            "{start}{}",
            Value::from_iter([("pool", pool.as_str().into()), ("attributes", Value::Object(attributes))])
        )
    }

    fn json_end(&self, pools: &[PoolStatus]) -> String {
        let start = if self.has_started { "\n" } else { "{\"ads\": [" };
        format!(
            "{start}],\n\"complete\": {},\n\"pools\": {}}}\n",
            is_complete(pools),
            Value::from_iter(pools::statuses(pools))
        )
    }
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
