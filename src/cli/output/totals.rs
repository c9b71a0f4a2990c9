//! Totals as a table and as CSV.

use std::io;

use super::{csv_number, csv_text, footnotes, grid, pools};
use crate::document::{BY_STATE, SumColumns};
use crate::query::{Measures, PoolState, PoolStatus, Totals, TotalsQuestion, is_complete};
use crate::summary::{Figure, JobStatus, Portion, Resource, SlotState, Sums};
use crate::words::caveats::{asides, warnings};
use crate::words::units::{NO_FIGURE, count, memory, or_unknown, share_in_use, usage};

pub fn table(totals: &Totals, question: &TotalsQuestion) -> String {
    if totals.pools.is_empty() {
        return pools::NONE_YET.into();
    }
    let sums = SumColumns::of(question);
    let body = if totals.by.is_empty() && !sums.has_ads { overview(totals) } else { rows(totals, &sums) };
    let notes = totals.total.figures.iter().flat_map(asides).chain(super::sums::notes(&sums, totals.sums.as_ref()));
    body + &footnotes(notes.chain(warnings(&totals.pools)))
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
        vec!["Machines".into(), or_unknown(totals.total.get(Figure::Machines), count)],
        row("Slots", Resource::Slots),
        row("Cores", Resource::Cpus),
        row("Memory", Resource::Memory),
    ];
    lines.extend((figures.whole().gpus > 0).then(|| row("GPUs", Resource::Gpus)));
    let listed = |parts: Vec<(&str, u64)>| {
        parts.into_iter().map(|(name, number)| format!("{} {name}", count(number))).collect::<Vec<_>>().join(", ")
    };
    let states: Vec<_> =
        figures.states().map(|(state, held)| (state.as_str(), held.cpus)).filter(|(_, cpus)| *cpus > 0).collect();
    let cores = (!states.is_empty()).then(|| format!("Cores: {}", listed(states)));
    let known = JobStatus::ALL.into_iter().filter_map(|status| {
        let number = totals.total.get(Figure::Jobs(status))?;
        let words =
            if status == JobStatus::IdleVisiting { "idle in other pools that may come here" } else { status.as_str() };
        (number > 0 || JobStatus::QUEUED.contains(&status)).then_some((words, number))
    });
    let jobs = totals.total.jobs.map(|_| format!("Jobs: {}", listed(known.collect())));
    grid(lines, |column| column == 0) + &footnotes(cores.into_iter().chain(jobs))
}

pub type Column = (&'static str, fn(&Measures) -> Option<String>);

const MACHINE_COLUMNS: [Column; 8] = [
    ("MACHINES", |m| Some(count(m.get(Figure::Machines)?))),
    ("SLOTS", |m| Some(count(m.get(Figure::SLOTS)?))),
    ("CORES", |m| Some(count(m.get(Figure::CPUS)?))),
    ("CORES USED", |m| Some(count(m.get(Figure::CPUS_CLAIMED)?))),
    ("CORES %", |m| share_in_use(m, Resource::Cpus)),
    ("CORES FREE", |m| Some(count(m.get(Figure::CPUS_FREE)?))),
    ("MEMORY", |m| Some(memory(m.get(Figure::MEMORY)?))),
    ("MEMORY %", |m| share_in_use(m, Resource::Memory)),
];
const GPU_COLUMNS: [Column; 3] = [
    ("GPUS", |m| Some(count(m.get(Figure::GPUS)?))),
    ("GPUS USED", |m| Some(count(m.get(Figure::Part(Resource::Gpus, Portion::Claimed))?))),
    ("GPUS FREE", |m| Some(count(m.get(Figure::Part(Resource::Gpus, Portion::Free))?))),
];
const CLAIM_COLUMNS: [Column; 3] = [
    ("CORES IN USE", |m| Some(count(m.get(Figure::CPUS_CLAIMED)?))),
    ("MEMORY", |m| Some(memory(m.get(Figure::Part(Resource::Memory, Portion::Claimed))?))),
    ("GPUS", |m| Some(count(m.get(Figure::Part(Resource::Gpus, Portion::Claimed))?))),
];
const CAPACITY_COLUMN: Column = MACHINE_COLUMNS[2];
const PENDING_COLUMN: Column = ("CORES WANTED", |m| Some(count(m.get(Figure::CpusPending)?)));
const JOB_COLUMNS: [Column; 3] = [
    ("RUNNING", |m| Some(count(m.get(Figure::JOBS_RUNNING)?))),
    ("IDLE", |m| Some(count(m.get(Figure::JOBS_IDLE)?))),
    ("HELD", |m| Some(count(m.get(Figure::JOBS_HELD)?))),
];

/// Those that have something to show.
pub fn columns<'a>(rows: impl Iterator<Item = &'a Measures> + Clone) -> Vec<Column> {
    let any = |has: fn(&Measures) -> bool| rows.clone().any(has);
    let has_machines = any(|m| m.figures.is_some());
    let shown = [
        (&MACHINE_COLUMNS[..], has_machines),
        (&GPU_COLUMNS, any(|m| m.figures.is_some_and(|figures| figures.whole().gpus > 0))),
        (&[CAPACITY_COLUMN], any(|m| m.capacity.is_some())),
        (&CLAIM_COLUMNS, any(|m| m.claimed.iter().any(Option::is_some))),
        (&JOB_COLUMNS, any(|m| m.jobs.is_some()) || !any(|m| m.figures.is_some() || m.claimed != [None; 4])),
        (&[PENDING_COLUMN], !has_machines && any(|m| m.pending_cpus.is_some())),
    ];
    shown.into_iter().filter(|(_, shown)| *shown).flat_map(|(columns, _)| columns).copied().collect()
}

fn rows(totals: &Totals, asked: &SumColumns) -> String {
    let mut columns = columns(totals.rows.iter().map(|row| &row.measures));
    // Sums need the room, and the usual figures are a question away.
    columns.retain(|_| !asked.has_ads);
    let line = |mut keys: Vec<String>, measures: &Measures, sums: &Option<Sums>| {
        keys.resize(totals.by.len(), String::new());
        keys.extend(columns.iter().map(|(_, cell)| cell(measures).unwrap_or_else(|| NO_FIGURE.into())));
        keys.extend(super::sums::cells(asked, sums.as_ref()));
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
    let mut lines = vec![header.chain(super::sums::titles(asked)).collect()];
    lines.extend(totals.rows.iter().map(|row| line(flagged(row.by.clone()), &row.measures, &row.sums)));
    let missing = totals.pools.iter().filter(|pool| !is_counted(pool) && pool_column == Some(0));
    lines.extend(missing.map(|pool| line(flagged(vec![pool.name.clone()]), &Measures::default(), &None)));
    lines.push(line(vec!["TOTAL".into()], &totals.total, &totals.sums));
    grid(lines, |column| column < totals.by.len())
}

pub fn csv_header() -> impl Iterator<Item = String> {
    let states = BY_STATE.into_iter().flat_map(|resource| {
        SlotState::ALL.map(|state| format!("{}_state_{}", Figure::Whole(resource).name(), state.as_str()))
    });
    let leading = Figure::LEADING.map(Figure::name).into_iter();
    leading.chain(states).chain(["complete".into()]).chain(Figure::TRAILING.map(Figure::name))
}

pub fn csv_figures(measures: &Measures, complete: bool) -> impl Iterator<Item = String> {
    let in_state = |resource, state: SlotState| {
        measures
            .get(Figure::Whole(resource))
            .and(measures.figures)
            .map(|figures| figures.by_state[state as usize][resource])
    };
    let states = BY_STATE.map(|resource| SlotState::ALL.map(|state| csv_number(in_state(resource, state))));
    let cell = |figure| csv_number(measures.get(figure));
    let leading = Figure::LEADING.map(cell).into_iter();
    leading.chain(states.into_iter().flatten()).chain([complete.to_string()]).chain(Figure::TRAILING.map(cell))
}

/// One line for each row, or for the total if there are no keys, so that a column can be summed.
/// The warnings are about the whole answer, and stand in its first line.
pub fn csv(totals: &Totals, question: &TotalsQuestion) -> io::Result<()> {
    let asked = SumColumns::of(question);
    let header = totals.by.iter().map(|key| csv_text(key)).chain(csv_header()).chain(["notes".into()]);
    let (complete, mut notes) = (is_complete(&totals.pools), warnings(&totals.pools).collect::<Vec<_>>().join(" "));
    let total = totals.by.is_empty().then_some((&[][..], &totals.total, &totals.sums));
    let rows = totals.rows.iter().map(|row| (&row.by[..], &row.measures, &row.sums));
    let lines = total.into_iter().chain(rows).map(|(keys, measures, sums)| {
        let figures = csv_figures(measures, complete).chain([csv_text(&std::mem::take(&mut notes))]);
        keys.iter()
            .map(|key| csv_text(key))
            .chain(figures)
            .chain(super::sums::csv_cells(&asked, sums.as_ref()))
            .collect()
    });
    super::csv([header.chain(super::sums::csv_header(&asked)).collect()].into_iter().chain(lines))
}
