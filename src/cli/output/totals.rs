//! Totals as a table and as CSV.

use std::io;

use super::{csv_text, footnotes, grid, pools};
use crate::query::document::BY_STATE;
use crate::query::{Measures, PoolState, PoolStatus, Totals, is_complete};
use crate::summary::{Resources, SlotState};
use crate::words::caveats::{asides, warnings};
use crate::words::units::{CORES, GPUS, MEMORY, SLOTS, UNKNOWN, count, memory, or_unknown, share, usage};

pub fn table(totals: &Totals) -> String {
    if totals.pools.is_empty() {
        return pools::NONE_YET.into();
    }
    let body = if totals.by.is_empty() { overview(totals) } else { rows(totals) };
    body + &footnotes(totals.total.figures.iter().flat_map(asides).chain(warnings(&totals.pools)))
}

fn is_counted(pool: &PoolStatus) -> bool {
    pool.state != PoolState::Missing && pool.age.is_some() && pool.unanswered.is_none()
}

fn overview(totals: &Totals) -> String {
    let figures = totals.total.figures.unwrap_or_default();
    let row = |name: &str, resource| [name.into()].into_iter().chain(usage(&totals.total, resource)).collect();
    let counted = totals.pools.iter().filter(|pool| is_counted(pool)).count();
    let mut lines = vec![
        ["", "TOTAL", "IN USE", "SHARE", "FREE"].map(String::from).into(),
        vec!["Pools".into(), count(counted as u64)],
        vec!["Machines".into(), or_unknown(totals.total.get("machines"), count)],
        row("Slots", SLOTS),
        row("Cores", CORES),
        row("Memory", MEMORY),
    ];
    lines.extend((figures.whole().gpus > 0).then(|| row("GPUs", GPUS)));
    let listed = |parts: Vec<(&str, u64)>| {
        parts.into_iter().map(|(name, number)| format!("{} {name}", count(number))).collect::<Vec<_>>().join(", ")
    };
    let states: Vec<_> =
        figures.states().map(|(state, held)| (state.as_str(), held.cpus)).filter(|(_, cpus)| *cpus > 0).collect();
    let cores = (!states.is_empty()).then(|| format!("Cores: {}", listed(states)));
    let known = ["running", "idle", "held"].map(|status| Some((status, totals.total.get(&format!("jobs_{status}"))?)));
    let jobs = totals.total.jobs.map(|_| format!("Jobs: {}", listed(known.into_iter().flatten().collect())));
    grid(lines, |column| column == 0) + &footnotes(cores.into_iter().chain(jobs))
}

pub type Column = (&'static str, fn(&Measures) -> Option<String>);

const MACHINE_COLUMNS: [Column; 8] = [
    ("MACHINES", |m| Some(count(m.get("machines")?))),
    ("SLOTS", |m| Some(count(m.get("slots")?))),
    ("CORES", |m| Some(count(m.get("cpus")?))),
    ("IN USE", |m| Some(count(m.get("cpus_claimed")?))),
    ("SHARE", |m| Some(share(m.get("cpus_claimed")?, m.get("cpus")?))),
    ("FREE", |m| Some(count(m.get("cpus_free")?))),
    ("MEMORY", |m| Some(memory(m.get("memory_mib")?))),
    ("SHARE", |m| Some(share(m.get("memory_claimed_mib")?, m.get("memory_mib")?))),
];
const GPU_COLUMNS: [Column; 2] =
    [("GPUS", |m| Some(count(m.get("gpus")?))), ("FREE", |m| Some(count(m.get("gpus_free")?)))];
const JOB_COLUMNS: [Column; 3] = [
    ("RUNNING", |m| Some(count(m.get("jobs_running")?))),
    ("IDLE", |m| Some(count(m.get("jobs_idle")?))),
    ("HELD", |m| Some(count(m.get("jobs_held")?))),
];

/// Those that have something to show.
pub fn columns<'a>(rows: impl Iterator<Item = &'a Measures> + Clone) -> Vec<Column> {
    let any = |has: fn(&Measures) -> bool| rows.clone().any(has);
    let has_machines = any(|m| m.figures.is_some());
    let shown = [
        (&MACHINE_COLUMNS[..], has_machines),
        (&GPU_COLUMNS, any(|m| m.figures.is_some_and(|figures| figures.whole().gpus > 0))),
        (&JOB_COLUMNS, !has_machines || any(|m| m.jobs.is_some())),
    ];
    shown.into_iter().filter(|(_, shown)| *shown).flat_map(|(columns, _)| columns).copied().collect()
}

fn rows(totals: &Totals) -> String {
    let columns = columns(totals.rows.iter().map(|row| &row.measures));
    let line = |mut keys: Vec<String>, measures: &Measures| {
        keys.resize(totals.by.len(), String::new());
        keys.extend(columns.iter().map(|(_, cell)| cell(measures).unwrap_or_else(|| UNKNOWN.into())));
        keys
    };
    let pool_column = totals.by.iter().position(|key| key.eq_ignore_ascii_case("pool"));
    let flagged = |mut keys: Vec<String>| {
        if let Some(name) = pool_column.and_then(|column| keys.get_mut(column))
            && let Some(pool) = totals.pools.iter().find(|pool| pool.name == *name && pool.state != PoolState::Live)
        {
            *name = format!("{name} ({})", pool.state.as_str());
        }
        keys
    };
    let header = totals.by.iter().map(|key| key.to_uppercase()).chain(columns.iter().map(|(title, _)| (*title).into()));
    let mut lines = vec![header.collect()];
    lines.extend(totals.rows.iter().map(|row| line(flagged(row.by.clone()), &row.measures)));
    let missing = totals.pools.iter().filter(|pool| !is_counted(pool) && pool_column == Some(0));
    lines.extend(missing.map(|pool| line(flagged(vec![pool.name.clone()]), &Measures::default())));
    lines.push(line(vec!["TOTAL".into()], &totals.total));
    grid(lines, |column| column < totals.by.len())
}

pub fn csv_header() -> impl Iterator<Item = String> {
    let states = BY_STATE
        .into_iter()
        .flat_map(|(name, _)| SlotState::ALL.map(|state| format!("{name}_state_{}", state.as_str())));
    Measures::names().map(String::from).into_iter().chain(states).chain(["complete".into()])
}

pub fn csv_figures(measures: &Measures, complete: bool) -> impl Iterator<Item = String> {
    let in_state = |part: fn(Resources) -> u64, state| Some(part(measures.figures?.by_state[state as usize]));
    let states = BY_STATE.map(|(name, part)| SlotState::ALL.map(|state| measures.get(name).and(in_state(part, state))));
    let numbers = measures.values().into_iter().chain(states.into_iter().flatten());
    numbers.map(|number| number.map(|number| number.to_string()).unwrap_or_default()).chain([complete.to_string()])
}

/// One line for each row, or for the total if there are no keys, so that a column can be summed.
pub fn csv(totals: &Totals) -> io::Result<()> {
    let header = totals.by.iter().map(|key| csv_text(key)).chain(csv_header()).collect();
    let line = |keys: &[String], measures: &Measures| {
        keys.iter().map(|key| csv_text(key)).chain(csv_figures(measures, is_complete(&totals.pools))).collect()
    };
    let total = totals.by.is_empty().then(|| line(&[], &totals.total));
    super::csv([header].into_iter().chain(total).chain(totals.rows.iter().map(|row| line(&row.by, &row.measures))))
}
