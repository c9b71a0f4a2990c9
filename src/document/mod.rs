//! Answers as JSON. The command line and the HTTP API give the same documents.

mod changes;
pub mod csv;
mod fit;
mod past;
mod sums;

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Map, Value, json};

pub use self::changes::changes;
pub use self::fit::fit;
pub use self::past::{history, report, rounded_share};
pub use self::sums::SumColumns;
use crate::classad::{Expr, Literal, Syntax, parse, split_line};
use crate::query::inquiry::Finding;
use crate::query::{
    CheckReport, ListedAd, Measures, PoolEntry, PoolStatus, Replica, Totals, TotalsQuestion, is_complete,
};
use crate::summary::{Figure, Figures, Resource, Sums};
use crate::words::caveats;

/// The figures that are also given for each state.
pub const BY_STATE: [Resource; 2] = [Resource::Slots, Resource::Cpus];

pub fn totals(totals: &Totals, question: &TotalsQuestion) -> Value {
    let columns = SumColumns::of(question);
    let figures = |own: &Measures, sums: &Option<Sums>| measures(own).into_iter().chain(columns.json(sums.as_ref()));
    let rows = totals.rows.iter().map(|row| {
        let by = ("by".to_owned(), keyed(&totals.by, &row.by));
        Value::from_iter([by].into_iter().chain(figures(&row.measures, &row.sums)))
    });
    json!({
        "complete": is_complete(&totals.pools),
        "total": Value::from_iter(figures(&totals.total, &totals.sums)),
        "rows": Value::from_iter(rows),
        "pools": Value::from_iter(totals.pools.iter().map(pool)),
    })
}

pub fn pools(entries: &[PoolEntry]) -> Value {
    let entry = |entry: &PoolEntry| {
        let mut document = pool(&entry.status);
        let leaf = entry.status.leaf.as_deref();
        let sources = leaf.iter().flat_map(|leaf| &leaf.sources).map(|source| {
            json!({
                "name": source.name,
                "state": source.state.as_str(),
                "age_seconds": source.age.map(seconds),
                "ads": source.ads,
                "skipped": source.skipped,
                "skip_reason": source.skip_reason,
                "odd": source.oddities.count,
                "odd_reason": source.oddities.first,
                "error": source.error,
            })
        });
        document["rank"] = json!(entry.rank);
        document["host"] = json!(leaf.map(|leaf| &leaf.host));
        document["version"] = json!(leaf.map(|leaf| &leaf.version));
        document["sources"] = sources.collect();
        document["leaves"] = entry.status.leaves.iter().map(replica).collect();
        document["leaves_disagree"] = entry.status.leaves_disagree.into();
        document["total"] = measures(&entry.measures).into();
        document
    };
    json!({
        "complete": is_complete(entries.iter().map(|entry| &entry.status)),
        "pools": Value::from_iter(entries.iter().map(entry)),
    })
}

pub fn check(report: &CheckReport, now: Timestamp) -> Value {
    let finding = |finding: &Finding| {
        json!({
            "pool": finding.pool,
            "machine": finding.machine,
            "kind": finding.kind,
            "detail": finding.detail,
            "values": Value::from_iter(finding.values.iter().map(|(name, text)| (name.as_str(), expr(text).to_json()))),
            "time": time_of(finding, now),
        })
    };
    json!({
        "complete": is_complete(&report.pools),
        "findings": Value::from_iter(report.findings.iter().map(finding)),
        "undefined": Value::from_iter(report.undefined.iter().map(finding)),
        "omitted": report.omitted,
        "pools": Value::from_iter(report.pools.iter().map(pool)),
    })
}

/// When it happened by this host's clock, in RFC 3339.
pub fn time_of(finding: &Finding, now: Timestamp) -> Option<String> {
    Some(format!("{:.0}", now.checked_sub(finding.age?).ok()?))
}

/// A value as a leaf sent it.
pub fn expr(text: &[u8]) -> Expr {
    parse(text, Syntax::Old).unwrap_or(Expr::Literal(Literal::Error))
}

/// Writes a listing piece by piece, an ad on each line.
pub struct ListingWriter {
    /// The expressions asked for; empty if the ads are whole.
    attributes: Vec<String>,
    started: bool,
}

impl ListingWriter {
    pub fn new(attributes: Vec<String>) -> Self {
        Self { attributes, started: false }
    }

    pub fn ads(&mut self, ads: &[ListedAd]) -> String {
        let mut text = String::new();
        for ListedAd { pool, parts } in ads {
            let attributes: Map<_, _> = if self.attributes.is_empty() {
                let lines = parts.iter().filter_map(|line| split_line(line));
                lines.map(|(name, value)| (String::from_utf8_lossy(name).into_owned(), expr(value).to_json())).collect()
            } else {
                self.attributes.iter().cloned().zip(parts.iter().map(|value| expr(value).to_json())).collect()
            };
            text += if std::mem::replace(&mut self.started, true) { ",\n" } else { "{\"ads\": [\n" };
            text += &Value::from_iter([("pool", pool.as_str().into()), ("attributes", Value::Object(attributes))])
                .to_string();
        }
        text
    }

    pub fn end(&self, pools: &[PoolStatus]) -> String {
        let start = if self.started { "\n" } else { "{\"ads\": [" };
        format!(
            "{start}],\n\"complete\": {},\n\"pools\": {}}}\n",
            is_complete(pools),
            Value::from_iter(pools.iter().map(pool))
        )
    }
}

fn keyed(keys: &[String], values: &[String]) -> Value {
    keys.iter().cloned().zip(values.iter().cloned()).collect()
}

fn pool(status: &PoolStatus) -> Value {
    json!({
        "name": status.name,
        "state": status.state.as_str(),
        "age_seconds": status.age.map(seconds),
        "answered": status.unanswered.is_none(),
        "error": status.unanswered.as_ref().filter(|_| status.state.is_up()).or(status.error.as_ref()).or(status.unanswered.as_ref()),
        "lacks": status.lacks.names(),
        "notes": caveats::notes(status),
    })
}

fn replica(leaf: &Replica) -> Value {
    json!({
        "host": leaf.host,
        "version": leaf.version,
        "instance": format!("{:016x}", leaf.instance),
        "shard": leaf.shard,
        "state": leaf.state.as_str(),
        "age_seconds": seconds(leaf.age),
        "counted": leaf.counted,
        "machines": leaf.machines,
        "cpus": leaf.cpus,
    })
}

fn seconds(age: Duration) -> f64 {
    age.as_millis() as f64 / 1000.0
}

fn measures(measures: &Measures) -> Map<String, Value> {
    let by_state = |figures: Figures, resource: Resource| {
        let present = figures.states().filter(|(_, held)| held[resource] > 0);
        Value::from_iter(present.map(|(state, held)| (state.as_str(), held[resource])))
    };
    let mut document = Map::new();
    for figure in Figure::all() {
        let (name, value) = (figure.name(), measures.get(figure));
        document.insert(name.clone(), json!(value));
        if let Figure::Whole(resource) = figure
            && BY_STATE.contains(&resource)
        {
            let states = value.and(measures.figures).map(|figures| by_state(figures, resource));
            document.insert(format!("{name}_by_state"), json!(states));
        }
    }
    document
}
