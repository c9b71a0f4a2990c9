//! Totals as a table and as CSV.

use std::io;

use super::units::{UNKNOWN, count, memory, share, things};
use super::{csv_text, footnotes, grid, pools};
use crate::query::document::{BY_STATE, FIGURES};
use crate::query::{Measures, PoolState, PoolStatus, Totals, is_complete};
use crate::summary::{Figures, Resources, SlotState};

pub fn table(totals: &Totals) -> String {
    if totals.pools.is_empty() {
        return pools::NONE_YET.into();
    }
    let body = if totals.by.is_empty() { overview(totals) } else { rows(totals) };
    body + &footnotes(totals.total.figures.iter().flat_map(asides).chain(pools::warnings(&totals.pools)))
}

fn is_counted(pool: &PoolStatus) -> bool {
    pool.state != PoolState::Missing && pool.age.is_some() && pool.unanswered.is_none()
}

fn overview(totals: &Totals) -> String {
    let figures = totals.total.figures.unwrap_or_default();
    let row = |name: &str, part: fn(Resources) -> u64, show: fn(u64) -> String| {
        let [whole, claimed, free] = [figures.whole(), figures.claimed, figures.free].map(part);
        vec![name.into(), show(whole), show(claimed), share(claimed, whole), show(free)]
    };
    let counted = totals.pools.iter().filter(|pool| is_counted(pool)).count();
    let mut lines = vec![
        ["", "TOTAL", "IN USE", "SHARE", "FREE"].map(String::from).into(),
        vec!["Pools".into(), count(counted as u64)],
        vec!["Machines".into(), count(figures.machines)],
        row("Slots", |held| held.slots, count),
        row("Cores", |held| held.cpus, count),
        row("Memory", |held| held.memory_mib, memory),
    ];
    lines.extend((figures.whole().gpus > 0).then(|| row("GPUs", |held| held.gpus, count)));
    let listed = |parts: Vec<(&str, u64)>| {
        parts.into_iter().map(|(name, number)| format!("{} {name}", count(number))).collect::<Vec<_>>().join(", ")
    };
    let states: Vec<_> =
        figures.states().map(|(state, held)| (state.as_str(), held.cpus)).filter(|(_, cpus)| *cpus > 0).collect();
    let cores = (!states.is_empty()).then(|| format!("Cores: {}", listed(states)));
    let jobs = totals.total.jobs.map(|jobs| format!("Jobs: {}", listed(jobs.by_status().into())));
    grid(lines, |column| column == 0) + &footnotes(cores.into_iter().chain(jobs))
}

type Column = (&'static str, fn(&Measures) -> Option<String>);

const MACHINE_COLUMNS: [Column; 8] = [
    ("MACHINES", |m| Some(count(m.figures?.machines))),
    ("SLOTS", |m| Some(count(m.figures?.whole().slots))),
    ("CORES", |m| Some(count(m.figures?.whole().cpus))),
    ("IN USE", |m| Some(count(m.figures?.claimed.cpus))),
    ("SHARE", |m| Some(share(m.figures?.claimed.cpus, m.figures?.whole().cpus))),
    ("FREE", |m| Some(count(m.figures?.free.cpus))),
    ("MEMORY", |m| Some(memory(m.figures?.whole().memory_mib))),
    ("SHARE", |m| Some(share(m.figures?.claimed.memory_mib, m.figures?.whole().memory_mib))),
];
const GPU_COLUMNS: [Column; 2] =
    [("GPUS", |m| Some(count(m.figures?.whole().gpus))), ("FREE", |m| Some(count(m.figures?.free.gpus)))];
const JOB_COLUMNS: [Column; 3] = [
    ("RUNNING", |m| Some(count(m.jobs?.running))),
    ("IDLE", |m| Some(count(m.jobs?.idle))),
    ("HELD", |m| Some(count(m.jobs?.held))),
];

fn rows(totals: &Totals) -> String {
    let any = |has: fn(&Measures) -> bool| totals.rows.iter().any(|row| has(&row.measures));
    let has_machines = any(|m| m.figures.is_some());
    let shown = [
        (&MACHINE_COLUMNS[..], has_machines),
        (&GPU_COLUMNS, any(|m| m.figures.is_some_and(|figures| figures.whole().gpus > 0))),
        (&JOB_COLUMNS, !has_machines || any(|m| m.jobs.is_some())),
    ];
    let columns: Vec<_> = shown.into_iter().filter(|(_, shown)| *shown).flat_map(|(columns, _)| columns).collect();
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

/// What explains a gap between the columns.
fn asides(figures: &Figures) -> impl Iterator<Item = String> {
    let Figures { stranded, unavailable, backfill_claimed, machines_unavailable, .. } = *figures;
    [
        (stranded.cpus > 0)
            .then(|| format!("Stranded: {} with no memory left to start a job.", things(stranded.cpus, "core"))),
        (unavailable.slots > 0).then(|| {
            let (machines, cores) = (things(machines_unavailable, "machine"), things(unavailable.cpus, "core"));
            format!("Unavailable, and not counted above: {machines}, {cores}.")
        }),
        (backfill_claimed.cpus > 0)
            .then(|| format!("Backfill jobs also use {}.", things(backfill_claimed.cpus, "core"))),
    ]
    .into_iter()
    .flatten()
}

/// One line for each row, or for the total if there are no keys, so that a column can be summed.
pub fn csv(totals: &Totals) -> io::Result<()> {
    let states = || BY_STATE.into_iter().flat_map(|(name, part)| SlotState::ALL.map(|state| (name, part, state)));
    let mut header: Vec<_> = totals.by.iter().map(|key| csv_text(key)).collect();
    header.extend(FIGURES.map(|(name, _)| name.to_owned()));
    header.extend(states().map(|(name, _, state)| format!("{name}_state_{}", state.as_str())));
    header.push("complete".into());
    let line = |keys: &[String], measures: &Measures| {
        let by_state =
            states().map(|(_, part, state)| measures.figures.map(|figures| part(figures.by_state[state as usize])));
        let numbers = FIGURES.map(|(_, figure)| figure(measures)).into_iter().chain(by_state);
        let numbers = numbers.map(|number| number.map(|number| number.to_string()).unwrap_or_default());
        keys.iter().map(|key| csv_text(key)).chain(numbers).chain([is_complete(&totals.pools).to_string()]).collect()
    };
    let total = totals.by.is_empty().then(|| line(&[], &totals.total));
    super::csv([header].into_iter().chain(total).chain(totals.rows.iter().map(|row| line(&row.by, &row.measures))))
}
