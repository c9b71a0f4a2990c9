//! Sums over some samples, with their number, so that rows add up exactly and means are taken last.

use std::sync::LazyLock;

use crate::model::summary::{Figure, Gap, Gaps, JobStatus, Jobs, Portion, Resource, SlotCounts, SlotState};
use crate::query::FigureValues;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    /// How many samples there are.
    Taken,
    Incomplete,
    TakenWithJobs,
    Jobs(JobStatus),
    Machines,
    MachinesUnavailable,
    State(SlotState, Resource),
    Part(Portion, Resource),
    TakenWithout(Gap),
    PendingCpus,
    /// Of the samples that have jobs.
    TakenWithoutPendingCpus,
}

/// In the order of a row's values.
pub static COLUMNS: LazyLock<Vec<Column>> = LazyLock::new(|| {
    let mut columns = vec![Column::Taken, Column::Incomplete, Column::TakenWithJobs];
    columns.extend(JobStatus::ALL.map(Column::Jobs));
    columns.extend([Column::Machines, Column::MachinesUnavailable]);
    columns.extend(SlotState::ALL.iter().flat_map(|&state| Resource::ALL.map(|what| Column::State(state, what))));
    columns.extend(Portion::ALL.iter().flat_map(|&portion| Resource::ALL.map(|what| Column::Part(portion, what))));
    columns.extend(Gap::ALL.map(Column::TakenWithout));
    columns.extend([Column::PendingCpus, Column::TakenWithoutPendingCpus]);
    columns
});

/// Their names, for SQL.
pub static COLUMN_LIST: LazyLock<String> =
    LazyLock::new(|| COLUMNS.iter().map(|column| column.name()).collect::<Vec<_>>().join(", "));

impl Column {
    pub fn name(self) -> String {
        let of = |resource| Figure::Whole(resource).name();
        match self {
            Self::Taken => "taken".into(),
            Self::Incomplete => "incomplete".into(),
            Self::TakenWithJobs => "taken_with_jobs".into(),
            Self::Jobs(status) => Figure::Jobs(status).name(),
            Self::Machines => Figure::Machines.name(),
            Self::MachinesUnavailable => Figure::MachinesUnavailable.name(),
            Self::State(state, resource) => format!("{}_state_{}", of(resource), state.as_str()),
            Self::Part(portion, resource) => format!("{}_{}", of(resource), portion.as_str()),
            Self::TakenWithout(gap) => format!("taken_without_{}", gap.name()),
            Self::PendingCpus => Figure::CpusPending.name(),
            Self::TakenWithoutPendingCpus => format!("taken_without_{}", Figure::CpusPending.name()),
        }
    }

    /// Its figure, if it is one of machines.
    fn within(self, figures: &mut SlotCounts) -> Option<&mut u64> {
        match self {
            Self::Machines => Some(&mut figures.machines),
            Self::MachinesUnavailable => Some(&mut figures.machines_unavailable),
            Self::State(state, resource) => Some(&mut figures.by_state[state as usize][resource]),
            Self::Part(portion, resource) => Some(&mut figures[portion][resource]),
            _ => None,
        }
    }
}

/// A value for each of [`COLUMNS`].
#[derive(Clone, Debug)]
pub struct SampleSums(pub Vec<i64>);

impl Default for SampleSums {
    fn default() -> Self {
        Self(vec![0; COLUMNS.len()])
    }
}

impl SampleSums {
    /// A day's sum of such values still fits.
    const MOST: u64 = i64::MAX as u64 / 2000;

    pub fn of(measures: FigureValues, complete: bool) -> Self {
        let mut figures = measures.figures.unwrap_or_default();
        let jobs = measures.jobs.unwrap_or_default();
        let value = |&column: &Column| match column {
            Column::Taken => 1,
            Column::Incomplete => (!complete).into(),
            Column::TakenWithJobs => measures.jobs.is_some().into(),
            Column::Jobs(status) => jobs[status],
            Column::TakenWithout(gap) => measures.unknown.contains(gap).into(),
            Column::PendingCpus => measures.pending_cpus.unwrap_or_default(),
            Column::TakenWithoutPendingCpus => (measures.jobs.is_some() && measures.pending_cpus.is_none()).into(),
            _ => column.within(&mut figures).map_or(0, |figure| *figure),
        };
        Self(COLUMNS.iter().map(value).map(|value| value.min(Self::MOST) as i64).collect())
    }

    /// The row must start with [`COLUMN_LIST`].
    pub fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
        let mut sums = (0..COLUMNS.len()).map(|column| row.get(column)).collect::<Result<_, _>>().map(Self)?;
        // A migration marks a figure as lacking from more samples than any row has.
        let taken = sums.get(Column::Taken);
        for (_, value) in sums.cells().filter(|(column, _)| matches!(column, Column::TakenWithout(_))) {
            *value = taken.min(*value);
        }
        Ok(sums)
    }

    pub fn get(&self, wanted: Column) -> i64 {
        COLUMNS.iter().zip(&self.0).find(|(column, _)| **column == wanted).map_or(0, |(_, value)| *value)
    }

    fn cells(&mut self) -> impl Iterator<Item = (Column, &mut i64)> {
        COLUMNS.iter().copied().zip(&mut self.0)
    }

    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(sum, value)| *sum = sum.saturating_add(*value));
    }

    /// As if it had been sampled so often.
    pub fn times(mut self, count: i64) -> Self {
        self.0.iter_mut().for_each(|value| *value = value.saturating_mul(count));
        self
    }

    /// No more samples than there are minutes.
    pub fn within(mut self, minutes: i64) -> Self {
        let is_count =
            |column: &Column| matches!(column, Column::Taken | Column::TakenWithJobs | Column::TakenWithout(_));
        self.cells().filter(|(column, _)| is_count(column)).for_each(|(_, count)| *count = minutes.min(*count));
        self
    }

    /// Adds another pool over the same time. For moments at which only one was sampled, the other counts as nothing.
    pub fn join(&mut self, other: &Self) {
        let is_uneven = self.get(Column::Taken) != other.get(Column::Taken);
        for ((column, ours), &theirs) in self.cells().zip(&other.0) {
            *ours = match column {
                Column::Taken | Column::TakenWithJobs => theirs.max(*ours),
                Column::TakenWithout(_) => theirs.min(*ours),
                Column::Incomplete => ours.saturating_add(theirs).saturating_add(is_uneven.into()),
                _ => ours.saturating_add(theirs),
            };
        }
    }

    /// A figure that any of its samples lacked is unknown, since its mean would be too low.
    pub fn mean(&self) -> FigureValues {
        let mean = |sum: i64, count: i64| (sum.saturating_add(count / 2) / count.max(1)).max(0) as u64;
        let [taken, with_jobs] = [Column::Taken, Column::TakenWithJobs].map(|column| self.get(column));
        let mut figures = SlotCounts::default();
        let mut jobs = Jobs::default();
        let mut unknown = Gaps::default();
        for (&column, &sum) in COLUMNS.iter().zip(&self.0) {
            match column {
                Column::Jobs(status) => jobs[status] = mean(sum, with_jobs),
                Column::TakenWithout(gap) if sum > 0 => unknown = unknown | Gaps::of(&[gap]),
                _ => {
                    if let Some(figure) = column.within(&mut figures) {
                        *figure = mean(sum, taken);
                    }
                }
            }
        }
        let knows_pending = with_jobs > 0 && self.get(Column::TakenWithoutPendingCpus) == 0;
        FigureValues {
            pending_cpus: knows_pending.then(|| mean(self.get(Column::PendingCpus), with_jobs)),
            ..FigureValues::new(Some(figures), (with_jobs > 0).then_some(jobs), unknown)
        }
    }
}
