//! Pools as a table and as CSV.

use std::io;

use super::{csv_number, csv_text, footnotes, grid};
use crate::query::{LeafInfo, PoolEntry, Replica};
use crate::summary::{Figure, JobStatus, Resource};
use crate::words::caveats::{notes, warnings};
use crate::words::units::{NO_FIGURE, age, count, usage};

pub const NONE_YET: &str =
    "No pool has reported yet. Start one with `supercollector leaf --pool NAME --upstream HOST:PORT`.\n";

pub fn ranking(pools: &[PoolEntry]) -> String {
    let header = ["POOL", "STATE", "RANK", "FREE CORES", "RUNNING", "IDLE", "VISITING"].map(String::from);
    let line = |PoolEntry { status, measures, rank }: &PoolEntry| {
        let cells = [
            Some(status.name.clone()),
            Some(status.state.as_str().into()),
            rank.map(|rank| ((rank * 1000.0).round() / 1000.0).to_string()),
            measures.get(Figure::CPUS_FREE).map(count),
            measures.get(Figure::JOBS_RUNNING).map(count),
            measures.get(Figure::JOBS_IDLE).map(count),
            measures.get(Figure::Jobs(JobStatus::IdleVisiting)).map(count),
        ];
        cells.map(|cell| cell.unwrap_or_else(|| NO_FIGURE.into())).into()
    };
    let lines = [header.into()].into_iter().chain(pools.iter().map(line));
    grid(lines, |column| column < 2) + &footnotes(warnings(pools.iter().map(|pool| &pool.status)))
}

fn source_names(leaf: &LeafInfo) -> String {
    leaf.sources.iter().map(|source| source.name.as_str()).collect::<Vec<_>>().join(", ")
}

/// Under a pool that has more than one.
fn leaf_lines(leaves: &[Replica]) -> impl Iterator<Item = Vec<String>> {
    let is_sharded = leaves.iter().any(|leaf| leaf.shard > 0);
    leaves.iter().filter(|_| leaves.len() > 1).map(move |leaf| {
        let shard = if is_sharded { format!("shard {}, ", leaf.shard) } else { String::new() };
        let part = format!("  {shard}{}", if leaf.counted { "counted" } else { "not counted" });
        let (machines, cpus, state) = (count(leaf.machines), count(leaf.cpus), leaf.state.as_str().into());
        vec![part, state, age(leaf.age), machines, cpus, String::new(), leaf.host.clone(), leaf.version.clone()]
    })
}

pub fn table(pools: &[PoolEntry]) -> String {
    if pools.is_empty() {
        return NONE_YET.into();
    }
    let header = ["POOL", "STATE", "AGE", "MACHINES", "CORES", "IN USE", "LEAF", "VERSION", "SOURCE"].map(String::from);
    let line = |PoolEntry { status, measures, .. }: &PoolEntry| {
        let ([cpus, _, in_use, _], leaf) = (usage(measures, Resource::Cpus), status.leaf.as_deref());
        let cells = [
            Some(status.name.clone()),
            Some(status.state.as_str().into()),
            status.age.map(age),
            measures.get(Figure::Machines).map(count),
            Some(cpus),
            Some(in_use),
            leaf.map(|leaf| leaf.host.clone()),
            leaf.map(|leaf| leaf.version.clone()),
            leaf.map(source_names),
        ];
        let own = cells.map(|cell| cell.unwrap_or_else(|| NO_FIGURE.into())).into();
        [own].into_iter().chain(leaf_lines(&status.leaves)).collect::<Vec<_>>()
    };
    let lines = [header.into()].into_iter().chain(pools.iter().flat_map(line));
    grid(lines, |column| !(2..6).contains(&column)) + &footnotes(warnings(pools.iter().map(|pool| &pool.status)))
}

pub fn csv(pools: &[PoolEntry]) -> io::Result<()> {
    let header = ["name", "state", "age_seconds", "host", "version", "source", "skipped", "error"];
    let mut header = Vec::from(header.map(String::from));
    header.extend(Figure::LEADING.map(Figure::name));
    header.push("rank".into());
    header.extend(Figure::TRAILING.map(Figure::name));
    header.push("notes".into());
    let line = |PoolEntry { status, measures, rank }: &PoolEntry| {
        let leaf = status.leaf.as_deref();
        let cells = [
            Some(status.name.clone()),
            Some(status.state.as_str().into()),
            status.age.map(|age| age.as_secs_f64().to_string()),
            leaf.map(|leaf| leaf.host.clone()),
            leaf.map(|leaf| leaf.version.clone()),
            leaf.map(source_names),
            leaf.map(|leaf| leaf.skipped().to_string()),
            status.error.clone(),
        ];
        let mut line = Vec::from(cells.map(|cell| csv_text(&cell.unwrap_or_default())));
        line.extend(Figure::LEADING.map(|figure| csv_number(measures.get(figure))));
        line.push(csv_number(*rank));
        line.extend(Figure::TRAILING.map(|figure| csv_number(measures.get(figure))));
        line.push(csv_text(&notes(status).join("; ")));
        line
    };
    super::csv([header].into_iter().chain(pools.iter().map(line)))
}
