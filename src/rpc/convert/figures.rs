//! Figures, and which of them are unknown.

use crate::query::Measures;
use crate::rpc::proto;
use crate::summary::{Figures, Gaps, Jobs, Resources, SlotState};

/// Grows when figures are added, so that a client does not take an older server's silence for zero.
pub const EDITION: u32 = 1;

/// Conversions in both directions between two structs with the same plain fields.
macro_rules! same_fields {
    ($ours:ident { $($field:ident),* }) => {
        impl From<$ours> for proto::$ours {
            fn from($ours { $($field),* }: $ours) -> Self {
                Self { $($field),* }
            }
        }

        impl From<proto::$ours> for $ours {
            fn from(proto::$ours { $($field),* }: proto::$ours) -> Self {
                Self { $($field),* }
            }
        }
    };
}
same_fields!(Resources { slots, cpus, memory_mib, gpus });
same_fields!(Jobs { running, idle, held, idle_visiting, unmaterialized });

pub fn names_of(gaps: Gaps) -> Vec<String> {
    gaps.names().map(String::from).collect()
}

impl From<Figures> for proto::Figures {
    fn from(figures: Figures) -> Self {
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
        }
    }
}

impl From<proto::Figures> for Figures {
    fn from(figures: proto::Figures) -> Self {
        let mut by_state = [Resources::default(); SlotState::ALL.len()];
        for (state, held) in figures.by_state {
            by_state[SlotState::named(state.as_bytes()) as usize] += held.into();
        }
        let or_none = |held: Option<proto::Resources>| held.unwrap_or_default().into();
        Self {
            machines: figures.machines,
            machines_unavailable: figures.machines_unavailable,
            by_state,
            claimed: or_none(figures.claimed),
            free: or_none(figures.free),
            stranded: or_none(figures.stranded),
            unavailable: or_none(figures.unavailable),
            backfill_claimed: or_none(figures.backfill_claimed),
            refusing: or_none(figures.refusing),
            unmeasured: or_none(figures.unmeasured),
        }
    }
}

impl From<Measures> for proto::Measures {
    fn from(measures: Measures) -> Self {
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
            edition: EDITION,
        }
    }
}

impl From<Option<proto::Measures>> for Measures {
    fn from(measures: Option<proto::Measures>) -> Self {
        let measures = measures.unwrap_or_default();
        let too_new = if measures.edition == 0 { Gaps::OF_FIRST_VERSION } else { Gaps::default() };
        let unknown = Gaps::named(measures.unknown) | too_new;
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
