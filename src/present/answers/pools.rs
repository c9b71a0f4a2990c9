//! The answer of `pools`, and what every other answer says of its pools.

use std::io::{self, Write};
use std::time::Duration;

use serde_json::{Value, json};

use super::columns::{Cell, Column, Grid, footnotes, write_csv};
use super::document::Document;
use super::{Presented, figures};
use crate::base::units::{age, count, or_unknown};
use crate::model::summary::{Figure, JobStatus, Resource};
use crate::present::words::share_in_use;
use crate::query::caveats::{self, warnings};
use crate::query::{LeafInfo, PoolEntry, PoolStatus, PoolsQuestion, Replica, is_complete};

pub const NONE_YET: &str =
    "No pool has reported yet. Start one with `supercollector leaf --pool NAME --upstream HOST:PORT`.\n";

impl Presented for PoolsQuestion {
    const NAME: &str = "pools";

    fn json<'a>(&'a self, pools: &'a Vec<PoolEntry>) -> Document<'a> {
        Document::default().with("complete", Self::is_complete(pools)).with_list("pools", pools.iter().map(entry))
    }

    fn csv(&self, pools: &Vec<PoolEntry>, out: impl Write) -> io::Result<()> {
        let [name, state] = names();
        let age =
            Column::new("age_seconds", "", |pool: &PoolEntry| pool.status.age.map(|age| Cell::Number(seconds(age))));
        let skipped = Column::new("skipped", "", |pool: &PoolEntry| {
            pool.status.leaf.as_ref().map(|leaf| Cell::Count(leaf.skipped()))
        });
        let error = Column::text("error", "", |pool: &PoolEntry| pool.status.error.clone().map(Cell::Text));
        let notes = Column::text("notes", "", |pool: &PoolEntry| Cell::Text(caveats::notes(&pool.status).join("; ")));
        let figures = |figures: Vec<Figure>| figures::columns(figures, |pool: &PoolEntry| &pool.measures);
        let columns = [name, state, age]
            .into_iter()
            .chain(leaf_columns())
            .chain([skipped, error])
            .chain(figures(Figure::LEADING.into()))
            .chain([Column::new("rank", "", |pool: &PoolEntry| pool.rank.map(Cell::Number))])
            .chain(figures(Figure::TRAILING.into()))
            .chain([notes])
            .chain(figures(Figure::later().collect()));
        write_csv(columns, pools, out)
    }

    fn table(&self, pools: &Vec<PoolEntry>) -> String {
        if pools.is_empty() && !self.is_ranked() {
            return NONE_YET.into();
        }
        let grid = if self.is_ranked() { ranking(pools) } else { with_leaves(pools) };
        grid.print() + &footnotes(Self::warnings(pools))
    }

    fn warnings(pools: &Vec<PoolEntry>) -> Vec<String> {
        warnings(pools.iter().map(|pool| &pool.status)).collect()
    }

    fn is_complete(pools: &Vec<PoolEntry>) -> bool {
        is_complete(pools.iter().map(|pool| &pool.status))
    }
}

type PoolColumn = Column<'static, PoolEntry>;

fn names() -> [PoolColumn; 2] {
    [
        Column::text("name", "Pool", |pool: &PoolEntry| Cell::text(&pool.status.name)),
        Column::text("state", "State", |pool: &PoolEntry| Cell::text(pool.status.state.as_str())),
    ]
}

fn leaf_columns() -> [PoolColumn; 3] {
    let column = |key, title, text: fn(&LeafInfo) -> String| {
        Column::text(key, title, move |pool: &PoolEntry| pool.status.leaf.as_deref().map(text).map(Cell::Text))
    };
    [
        column("host", "Leaf", |leaf| leaf.host.clone()),
        column("version", "Version", |leaf| leaf.version.clone()),
        column("source", "Source", |leaf| {
            leaf.sources.iter().map(|source| source.name.as_str()).collect::<Vec<_>>().join(", ")
        }),
    ]
}

fn figure(title: &str, figure: Figure) -> PoolColumn {
    figures::column(title, figure).within(|pool: &PoolEntry| &pool.measures)
}

fn ranking(pools: &[PoolEntry]) -> Grid {
    let rounded = |rank: f64| Cell::Text(((rank * 1000.0).round() / 1000.0).to_string());
    let figures = [
        Column::new("", "Rank", move |pool: &PoolEntry| pool.rank.map(rounded)),
        figure("Free cores", Figure::CPUS_FREE),
        figure("Running", Figure::JOBS_RUNNING),
        figure("Idle", Figure::JOBS_IDLE),
        figure("Visiting", Figure::Jobs(JobStatus::IdleVisiting)),
    ];
    Grid::new(names().into_iter().chain(figures), pools)
}

fn with_leaves(pools: &[PoolEntry]) -> Grid {
    let figures = [
        Column::new("", "Age", |pool: &PoolEntry| pool.status.age.map(age).map(Cell::Text)),
        figure("Machines", Figure::Machines),
        figure("Cores", Figure::CPUS),
        Column::new("", "In use", |pool: &PoolEntry| share_in_use(&pool.measures, Resource::Cpus).map(Cell::Text)),
    ];
    let mut grid = Grid::new(names().into_iter().chain(figures).chain(leaf_columns()), pools);
    for (line, pool) in grid.lines.split_off(1).into_iter().zip(pools) {
        grid.lines.push(line);
        grid.lines.extend(leaf_lines(&pool.status));
    }
    grid
}

/// Under a pool that has more than one.
fn leaf_lines(pool: &PoolStatus) -> impl Iterator<Item = Vec<String>> {
    let leaves = &pool.leaves;
    let is_sharded = leaves.iter().any(|leaf| leaf.shard > 0);
    leaves.iter().filter(|_| leaves.len() > 1).map(move |leaf| {
        let shard = if is_sharded { format!("shard {}, ", leaf.shard) } else { String::new() };
        let part = format!("  {shard}{}", if leaf.counted { "counted" } else { "not counted" });
        let (machines, cpus, state) =
            (count(leaf.machines), or_unknown(leaf.known_cpus(pool), count), leaf.state.as_str().into());
        vec![part, state, age(leaf.age), machines, cpus, String::new(), leaf.host.clone(), leaf.version.clone()]
    })
}

fn entry(entry: &PoolEntry) -> Value {
    let mut document = status(&entry.status);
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
    document["leaves"] = entry.status.leaves.iter().map(|leaf| replica(leaf, &entry.status)).collect();
    document["leaves_disagree"] = entry.status.leaves_disagree.into();
    document["total"] = figures::json(&entry.measures).into();
    document
}

/// The member `pools` of an answer.
pub fn statuses(pools: &[PoolStatus]) -> impl Iterator<Item = Value> {
    pools.iter().map(status)
}

fn status(status: &PoolStatus) -> Value {
    json!({
        "name": status.name,
        "state": status.state.as_str(),
        "age_seconds": status.age.map(seconds),
        "answered": status.unanswered.is_none(),
        "error": error_of(status),
        "lacks": status.lacks.names(),
        "notes": caveats::notes(status),
    })
}

fn replica(leaf: &Replica, pool: &PoolStatus) -> Value {
    json!({
        "host": leaf.host,
        "version": leaf.version,
        "instance": format!("{:016x}", leaf.instance),
        "shard": leaf.shard,
        "state": leaf.state.as_str(),
        "age_seconds": seconds(leaf.age),
        "counted": leaf.counted,
        "machines": leaf.machines,
        "cpus": leaf.known_cpus(pool),
    })
}

fn seconds(age: Duration) -> f64 {
    age.as_millis() as f64 / 1000.0
}

/// Why a pool is down says more than why it has not answered.
fn error_of(status: &PoolStatus) -> Option<String> {
    let unanswered = status.unanswered.as_ref().map(ToString::to_string);
    if status.state.is_up() { unanswered.or(status.error.clone()) } else { status.error.clone().or(unanswered) }
}
