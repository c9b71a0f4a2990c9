//! Figures, and which of them are unknown.

use crate::model::summary::{Gaps, JobStatus, Jobs, Portion, Resources, SlotCounts, SlotState, edition};
use crate::query::FigureValues;
use crate::rpc::proto;

impl From<Resources> for proto::Resources {
    fn from(Resources { slots, cpus, memory_mib, gpus }: Resources) -> Self {
        Self { slots, cpus, memory_mib, gpus }
    }
}

impl From<proto::Resources> for Resources {
    fn from(proto::Resources { slots, cpus, memory_mib, gpus }: proto::Resources) -> Self {
        Self { slots, cpus, memory_mib, gpus }
    }
}

impl From<Jobs> for proto::Jobs {
    fn from(jobs: Jobs) -> Self {
        let Jobs { running, idle, held, idle_visiting, unmaterialized, .. } = jobs;
        let later = JobStatus::later().iter().map(|&status| (status.as_str().into(), jobs[status])).collect();
        Self { running, idle, held, idle_visiting, unmaterialized, later }
    }
}

impl From<proto::Jobs> for Jobs {
    fn from(sent: proto::Jobs) -> Self {
        let fields = [sent.running, sent.idle, sent.held, sent.idle_visiting, sent.unmaterialized];
        let later =
            JobStatus::later().iter().map(|status| sent.later.get(status.as_str()).copied().unwrap_or_default());
        let mut jobs = Self::default();
        for (status, count) in JobStatus::ALL.into_iter().zip(fields.into_iter().chain(later)) {
            jobs[status] = count;
        }
        jobs
    }
}

pub fn names_of(gaps: Gaps) -> Vec<String> {
    gaps.names().map(String::from).collect()
}

impl From<SlotCounts> for proto::Figures {
    fn from(figures: SlotCounts) -> Self {
        let present = |held: Resources| (held != Resources::default()).then(|| held.into());
        Self {
            machines: figures.machines,
            machines_unavailable: figures.machines_unavailable,
            by_state: figures
                .states()
                .filter_map(|(state, held)| Some((state.as_str().into(), present(held)?)))
                .collect(),
            claimed: present(figures.claimed),
            free: present(figures.free),
            stranded: present(figures.stranded),
            unavailable: present(figures.unavailable),
            backfill_claimed: present(figures.backfill_claimed),
            refusing: present(figures.refusing),
            unmeasured: present(figures.unmeasured),
            later: Portion::later()
                .iter()
                .filter_map(|&portion| Some((portion.as_str().into(), present(figures[portion])?)))
                .collect(),
        }
    }
}

impl From<proto::Figures> for SlotCounts {
    fn from(figures: proto::Figures) -> Self {
        let mut by_state = [Resources::default(); SlotState::ALL.len()];
        for (state, held) in figures.by_state {
            by_state[SlotState::named(state.as_bytes()) as usize] += held.into();
        }
        let proto::Figures { claimed, free, stranded, unavailable, backfill_claimed, refusing, unmeasured, .. } =
            figures;
        let fields = [claimed, free, stranded, unavailable, backfill_claimed, refusing, unmeasured];
        let proto::Figures { machines, machines_unavailable, .. } = figures;
        let mut own = Self { machines, machines_unavailable, by_state, ..Self::default() };
        let later = Portion::later().iter().map(|portion| figures.later.get(portion.as_str()).copied());
        for (portion, held) in Portion::ALL.into_iter().zip(fields.into_iter().chain(later)) {
            own[portion] = held.unwrap_or_default().into();
        }
        own
    }
}

impl From<FigureValues> for proto::Measures {
    fn from(measures: FigureValues) -> Self {
        let [slots_claimed, cpus_claimed, memory_claimed_mib, gpus_claimed] = measures.claimed;
        Self {
            slots_claimed,
            cpus_claimed,
            memory_claimed_mib,
            gpus_claimed,
            cpus_pending: measures.pending_cpus,
            cpus: measures.capacity,
            figures: measures.figures.map(Into::into),
            jobs: measures.jobs.map(Into::into),
            unknown: names_of(measures.unknown),
            edition: edition(),
        }
    }
}

impl From<Option<proto::Measures>> for FigureValues {
    fn from(measures: Option<proto::Measures>) -> Self {
        let measures = measures.unwrap_or_default();
        let unknown = Gaps::named(measures.unknown) | Gaps::beyond(measures.edition);
        Self {
            claimed: [
                measures.slots_claimed,
                measures.cpus_claimed,
                measures.memory_claimed_mib,
                measures.gpus_claimed,
            ],
            pending_cpus: measures.cpus_pending,
            capacity: measures.cpus,
            ..Self::new(measures.figures.map(Into::into), measures.jobs.map(Into::into), unknown)
        }
    }
}
