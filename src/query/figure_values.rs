//! The figures of an answer, and which of them are unknown.

use std::ops::AddAssign;

use crate::model::summary::{Figure, Gap, Gaps, Jobs, Portion, Resource, Resources, SlotCounts, Summary};

/// What is None, or among the `unknown`, is not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FigureValues {
    pub figures: Option<SlotCounts>,
    pub jobs: Option<Jobs>,
    pub unknown: Gaps,
    /// Of a holder, who has no machines and so no `figures`. Indexed by [`Resource`].
    pub claimed: [Option<u64>; 4],
    pub pending_cpus: Option<u64>,
    /// In the history of a label, which has no `figures` either.
    pub capacity: Option<u64>,
}

impl FigureValues {
    /// What is unknown is made nothing, so that it adds nothing to another pool's.
    pub fn new(mut figures: Option<SlotCounts>, jobs: Option<Jobs>, unknown: Gaps) -> Self {
        if let Some(figures) = &mut figures {
            figures.blank(unknown);
        }
        let measures = Self { figures, jobs, unknown, ..Self::default() };
        Self { unknown: unknown - measures.absent(), ..measures }
    }

    pub fn of(summary: &Summary) -> Self {
        Self { pending_cpus: summary.pending_cpus(), ..Self::new(Some(summary.total()), summary.jobs, summary.unknown) }
    }

    /// Of idle and held `jobs` that wait for one cause.
    pub fn waiting(jobs: Jobs, pending_cpus: Option<u64>) -> Self {
        let others = Gaps::of(&[Gap::JobsRunning, Gap::JobsIdleVisiting, Gap::JobsUnmaterialized]);
        Self { pending_cpus, ..Self::new(None, Some(jobs), others) }
    }

    /// Makes it that of a holder who has `claimed` this.
    pub fn claiming(self, claimed: Resources, unknown: Gaps) -> Self {
        let is_known = |resource| !unknown.hides_use(resource);
        Self { claimed: Resource::ALL.map(|resource| is_known(resource).then_some(claimed[resource])), ..self }
    }

    fn absent(&self) -> Gaps {
        let of_slots = self.figures.is_none().then_some(Gaps::of(&Gap::ALL) - Gaps::OF_JOBS);
        of_slots.unwrap_or_default() | self.jobs.map_or(Gaps::OF_JOBS, |_| Gaps::default())
    }

    pub fn get(&self, figure: Figure) -> Option<u64> {
        let value = match figure {
            Figure::Machines => self.figures?.machines,
            Figure::MachinesUnavailable => self.figures?.machines_unavailable,
            Figure::CPUS if self.figures.is_none() => self.capacity?,
            Figure::Whole(resource) => self.figures.as_ref()?.whole()[resource],
            Figure::Part(resource, Portion::Claimed) if self.figures.is_none() => self.claimed[resource as usize]?,
            Figure::Part(resource, portion) => self.figures.as_ref()?[portion][resource],
            Figure::Jobs(status) => self.jobs?[status],
            Figure::CpusPending => self.pending_cpus?,
        };
        (!self.unknown.hides(figure)).then_some(value)
    }

    /// What is in use, and the part of the whole that this is a share of.
    pub fn use_of(&self, resource: Resource) -> Option<[u64; 2]> {
        let part = |portion| self.get(Figure::Part(resource, portion));
        Some([part(Portion::Claimed)?, self.get(Figure::Whole(resource))?.saturating_sub(part(Portion::Unmeasured)?)])
    }

    /// A job may wait for several pools, so their visitors cannot be added up.
    pub fn across_pools(self, pools: usize) -> Self {
        let visiting = Gaps::from_iter((pools > 1 && self.jobs.is_some()).then_some(Gap::JobsIdleVisiting));
        Self { unknown: self.unknown | visiting, ..self }
    }
}

/// A sum is unknown only if all its parts are.
impl AddAssign for FigureValues {
    fn add_assign(&mut self, other: Self) {
        let unknown = (self.unknown | self.absent()) & (other.unknown | other.absent());
        // No answer says which pools lack this one, so it is known only if all give it.
        self.pending_cpus = match (self.jobs, other.jobs) {
            (None, _) => other.pending_cpus,
            (_, None) => self.pending_cpus,
            _ => self.pending_cpus.zip(other.pending_cpus).map(|(ours, theirs)| ours.saturating_add(theirs)),
        };
        for (ours, theirs) in self.claimed.iter_mut().zip(other.claimed) {
            *ours = [*ours, theirs].into_iter().flatten().reduce(u64::saturating_add);
        }
        self.figures = [self.figures, other.figures].into_iter().flatten().reduce(|a, b| [a, b].into_iter().sum());
        self.jobs = [self.jobs, other.jobs].into_iter().flatten().reduce(|a, b| [a, b].into_iter().sum());
        self.unknown = unknown - self.absent();
    }
}
