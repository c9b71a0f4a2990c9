//! The figures of an answer, by name, and which of them are unknown.

use std::ops::AddAssign;

use crate::summary::{Figures, Gaps, Jobs, Summary};

type Figure = fn(&Measures) -> Option<u64>;

/// Every plain figure, under the name it has in JSON and CSV.
const FIGURES: [(&str, Figure); 27] = [
    ("machines", |m| Some(m.figures?.machines)),
    ("machines_unavailable", |m| Some(m.figures?.machines_unavailable)),
    ("slots", |m| Some(m.figures?.whole().slots)),
    ("slots_claimed", |m| Some(m.figures?.claimed.slots)),
    ("slots_free", |m| Some(m.figures?.free.slots)),
    ("slots_unavailable", |m| Some(m.figures?.unavailable.slots)),
    ("slots_backfill_claimed", |m| Some(m.figures?.backfill_claimed.slots)),
    ("cpus", |m| Some(m.figures?.whole().cpus)),
    ("cpus_claimed", |m| Some(m.figures?.claimed.cpus)),
    ("cpus_free", |m| Some(m.figures?.free.cpus)),
    ("cpus_stranded", |m| Some(m.figures?.stranded.cpus)),
    ("cpus_unavailable", |m| Some(m.figures?.unavailable.cpus)),
    ("cpus_backfill_claimed", |m| Some(m.figures?.backfill_claimed.cpus)),
    ("memory_mib", |m| Some(m.figures?.whole().memory_mib)),
    ("memory_claimed_mib", |m| Some(m.figures?.claimed.memory_mib)),
    ("memory_free_mib", |m| Some(m.figures?.free.memory_mib)),
    ("memory_unavailable_mib", |m| Some(m.figures?.unavailable.memory_mib)),
    ("memory_backfill_claimed_mib", |m| Some(m.figures?.backfill_claimed.memory_mib)),
    ("gpus", |m| Some(m.figures?.whole().gpus)),
    ("gpus_claimed", |m| Some(m.figures?.claimed.gpus)),
    ("gpus_free", |m| Some(m.figures?.free.gpus)),
    ("gpus_stranded", |m| Some(m.figures?.stranded.gpus)),
    ("gpus_unavailable", |m| Some(m.figures?.unavailable.gpus)),
    ("gpus_backfill_claimed", |m| Some(m.figures?.backfill_claimed.gpus)),
    ("jobs_running", |m| Some(m.jobs?.running)),
    ("jobs_idle", |m| Some(m.jobs?.idle)),
    ("jobs_held", |m| Some(m.jobs?.held)),
];

/// What is None, or among the `unknown`, is not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Measures {
    pub figures: Option<Figures>,
    pub jobs: Option<Jobs>,
    pub unknown: Gaps,
}

impl Measures {
    /// What is unknown is made nothing, so that it adds nothing to another pool's.
    pub fn new(mut figures: Option<Figures>, jobs: Option<Jobs>, unknown: Gaps) -> Self {
        if let Some(figures) = &mut figures {
            figures.blank(unknown);
        }
        let measures = Self { figures, jobs, unknown };
        Self { unknown: unknown - measures.absent(), ..measures }
    }

    pub fn of(summary: &Summary) -> Self {
        Self::new(Some(summary.total()), summary.jobs, summary.unknown)
    }

    fn absent(&self) -> Gaps {
        self.figures.map_or(Gaps::OF_SLOTS, |_| Gaps::default()) | self.jobs.map_or(Gaps::OF_JOBS, |_| Gaps::default())
    }

    /// By its name in JSON.
    pub fn get(&self, name: &str) -> Option<u64> {
        let (_, figure) = FIGURES.iter().find(|(known, _)| *known == name)?;
        figure(self).filter(|_| !self.unknown.hides(name))
    }

    pub fn names() -> [&'static str; FIGURES.len()] {
        FIGURES.map(|(name, _)| name)
    }

    /// In the order of [`Self::names`].
    pub fn values(&self) -> [Option<u64>; FIGURES.len()] {
        FIGURES.map(|(name, figure)| figure(self).filter(|_| !self.unknown.hides(name)))
    }
}

/// A sum is unknown only if all its parts are.
impl AddAssign for Measures {
    fn add_assign(&mut self, other: Self) {
        let unknown = (self.unknown | self.absent()) & (other.unknown | other.absent());
        self.figures = [self.figures, other.figures].into_iter().flatten().reduce(|a, b| [a, b].into_iter().sum());
        self.jobs = [self.jobs, other.jobs].into_iter().flatten().reduce(|a, b| [a, b].into_iter().sum());
        self.unknown = unknown - self.absent();
    }
}
