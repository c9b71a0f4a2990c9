//! Sums over some samples, with their number, so that rows add up exactly and means are taken last.

use std::sync::LazyLock;

use crate::query::{Measures, Sample};
use crate::summary::{Figures, GAP_NAMES, Gaps, Jobs, Resources, SlotState};

const COUNTS: [&str; 3] = ["taken", "incomplete", "taken_with_jobs"];
const JOBS: [&str; 3] = ["jobs_running", "jobs_idle", "jobs_held"];
const PORTIONS: [&str; 5] = ["claimed", "free", "stranded", "unavailable", "backfill_claimed"];

/// In the order of a row's values.
pub static COLUMNS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let parts =
        SlotState::ALL.map(|state| format!("state_{}", state.as_str())).into_iter().chain(PORTIONS.map(String::from));
    let resources = parts.flat_map(|part| ["slots", "cpus", "memory_mib", "gpus"].map(|what| format!("{what}_{part}")));
    COUNTS
        .into_iter()
        .chain(JOBS)
        .chain(["machines", "machines_unavailable"])
        .map(String::from)
        .chain(resources)
        .chain(GAP_NAMES.map(|name| format!("taken_without_{name}")))
        .collect()
});

fn cells(figures: &mut Figures) -> impl Iterator<Item = &mut u64> {
    let Figures { machines, machines_unavailable, by_state, claimed, free, stranded, unavailable, backfill_claimed } =
        figures;
    let parts = by_state.iter_mut().chain([claimed, free, stranded, unavailable, backfill_claimed]);
    let resources = parts.flat_map(|Resources { slots, cpus, memory_mib, gpus }| [slots, cpus, memory_mib, gpus]);
    [machines, machines_unavailable].into_iter().chain(resources)
}

#[derive(Clone, Debug)]
pub struct Row(pub Vec<i64>);

impl Default for Row {
    fn default() -> Self {
        Self(vec![0; COLUMNS.len()])
    }
}

impl Row {
    /// A day's sum of such values still fits.
    const MOST: u64 = i64::MAX as u64 / 2000;

    pub fn of(measures: Measures, complete: bool) -> Self {
        let (mut figures, jobs) = (measures.figures.unwrap_or_default(), measures.jobs.unwrap_or_default());
        let first = [1, u64::from(!complete), measures.jobs.is_some().into(), jobs.running, jobs.idle, jobs.held];
        Self(
            first
                .into_iter()
                .chain(cells(&mut figures).map(|cell| *cell))
                .chain(measures.unknown.flags().map(u64::from))
                .map(|value| value.min(Self::MOST) as i64)
                .collect(),
        )
    }

    /// `from` is the place of the first of [`COLUMNS`].
    pub fn read(row: &rusqlite::Row<'_>, from: usize) -> rusqlite::Result<Self> {
        (0..COLUMNS.len()).map(|column| row.get(from + column)).collect::<Result<_, _>>().map(Self)
    }

    pub fn add(&mut self, other: &Self, times: i64) {
        self.0.iter_mut().zip(&other.0).for_each(|(sum, value)| *sum = sum.saturating_add(value.saturating_mul(times)));
    }

    /// Adds another pool over the same time. For moments at which only one was sampled, the other counts as nothing.
    pub fn join(&mut self, other: &Self) {
        let [taken, with_jobs] = [0, 2].map(|count| self.0[count].max(other.0[count]));
        let is_uneven = self.0[0] != other.0[0];
        let without: Vec<_> =
            self.without().iter().zip(other.without()).map(|(ours, theirs)| *ours.min(theirs)).collect();
        self.add(other, 1);
        self.0.splice(COLUMNS.len() - without.len().., without);
        (self.0[0], self.0[1], self.0[2]) = (taken, self.0[1].saturating_add(is_uneven.into()), with_jobs);
    }

    /// How many samples had each gap.
    fn without(&self) -> &[i64] {
        &self.0[COLUMNS.len() - GAP_NAMES.len()..]
    }

    /// A figure that any of its samples lacked is unknown, since its mean would be too low.
    pub fn mean(&self, time: i64) -> Sample {
        let mean = |sum: i64, count: i64| (sum.saturating_add(count / 2) / count.max(1)).max(0) as u64;
        let [taken, incomplete, with_jobs, running, idle, held] = std::array::from_fn(|column| self.0[column]);
        let mut figures = Figures::default();
        cells(&mut figures).zip(&self.0[COUNTS.len() + JOBS.len()..]).for_each(|(cell, &sum)| *cell = mean(sum, taken));
        let [running, idle, held] = [running, idle, held].map(|sum| mean(sum, with_jobs));
        let jobs = (with_jobs > 0).then_some(Jobs { running, idle, held });
        Sample {
            time,
            complete: incomplete == 0,
            measures: Measures::new(Some(figures), jobs, Gaps::where_true(|gap| self.without()[gap] > 0)),
        }
    }
}
