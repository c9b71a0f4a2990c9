//! The figures of machines and jobs, which several answers have.

use serde_json::{Map, Value, json};

use super::columns::{Cell, Column};
use crate::model::summary::{Figure, Portion, Resource, SlotCounts, SlotState};
use crate::present::words::share_in_use;
use crate::query::FigureValues;

/// The figures that are also given for each state.
const BY_STATE: [Resource; 2] = [Resource::Slots, Resource::Cpus];

type Columns = Vec<Column<'static, FigureValues>>;

pub fn column(title: &str, figure: Figure) -> Column<'static, FigureValues> {
    let is_memory = matches!(figure, Figure::MEMORY | Figure::Part(Resource::Memory, _));
    let cell = if is_memory { Cell::Mebibytes } else { Cell::Count };
    Column::new(&figure.name(), title, move |measures: &FigureValues| measures.get(figure).map(cell))
}

/// For CSV.
pub fn columns<'a, R: 'a>(
    figures: impl IntoIterator<Item = Figure>,
    part: fn(&R) -> &FigureValues,
) -> impl Iterator<Item = Column<'a, R>> {
    figures.into_iter().map(move |figure| Column::<'a>::within(column("", figure), part))
}

pub fn state_columns<'a, R: 'a>(part: fn(&R) -> &FigureValues) -> impl Iterator<Item = Column<'a, R>> {
    let of_state = move |resource, state: SlotState| {
        let whole = Figure::Whole(resource);
        Column::new(&format!("{}_state_{}", whole.name(), state.as_str()), "", move |row| {
            let figures = part(row).get(whole).and(part(row).figures);
            figures.map(|figures| Cell::Count(figures.by_state[state as usize][resource]))
        })
    };
    BY_STATE.into_iter().flat_map(move |resource| SlotState::ALL.map(|state| of_state(resource, state)))
}

/// For a table: those that have something to show.
pub fn shown<'a>(rows: impl Iterator<Item = &'a FigureValues> + Clone) -> Columns {
    let any = |has: fn(&FigureValues) -> bool| rows.clone().any(has);
    let share =
        |title, resource| Column::new("", title, move |measures| share_in_use(measures, resource).map(Cell::Text));
    let gpus = |portion| Figure::Part(Resource::Gpus, portion);
    let has_machines = any(|measures| measures.figures.is_some());
    let has_claims = any(|measures| measures.claimed.iter().any(Option::is_some));
    let has_gpus = any(|measures| measures.figures.is_some_and(|figures| figures.whole().gpus > 0));
    let has_jobs = any(|measures| measures.jobs.is_some()) || !(has_machines || has_claims);
    let is_of_waiting = !any(|measures| measures.get(Figure::JOBS_RUNNING).is_some()) && !has_machines && !has_claims;
    let has_wishes = !has_machines && any(|measures| measures.pending_cpus.is_some());
    let columns = [
        (has_machines, column("Machines", Figure::Machines)),
        (has_machines, column("Slots", Figure::SLOTS)),
        (has_machines, column("Cores", Figure::CPUS)),
        (has_machines, column("Cores used", Figure::CPUS_CLAIMED)),
        (has_machines, share("Cores %", Resource::Cpus)),
        (has_machines, column("Cores free", Figure::CPUS_FREE)),
        (has_machines, column("Memory", Figure::MEMORY)),
        (has_machines, share("Memory %", Resource::Memory)),
        (has_gpus, column("GPUs", Figure::GPUS)),
        (has_gpus, column("GPUs used", gpus(Portion::Claimed))),
        (has_gpus, column("GPUs free", gpus(Portion::Free))),
        (any(|measures| measures.capacity.is_some()), column("Cores", Figure::CPUS)),
        (has_claims, column("Cores in use", Figure::CPUS_CLAIMED)),
        (has_claims, column("Memory", Figure::Part(Resource::Memory, Portion::Claimed))),
        (has_claims, column("GPUs", gpus(Portion::Claimed))),
        (has_jobs && !is_of_waiting, column("Running", Figure::JOBS_RUNNING)),
        (has_jobs, column("Idle", Figure::JOBS_IDLE)),
        (has_jobs, column("Held", Figure::JOBS_HELD)),
        (has_wishes, column("Cores wanted", Figure::CpusPending)),
    ];
    columns.into_iter().filter_map(|(is_shown, column)| is_shown.then_some(column)).collect()
}

pub fn json(measures: &FigureValues) -> Map<String, Value> {
    let by_state = |figures: SlotCounts, resource: Resource| {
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
