//! What counting takes from the ad of a slot.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::FixedState;

use super::capacity::CapacityChange;
use super::labels::Labels;
use super::reader::{FactReader, MAX_AMOUNT, name};
use super::traces::{is_pilot, traces_of};
use crate::classad::{Expr, Name, closed_clause, could_be_true};
use crate::leaf::store::key::AdKey;
use crate::leaf::store::packed::PackedAd;
use crate::model::summary::{Counts, Gaps, Resources, SlotState, Trace, stable_hash};

#[derive(Debug, PartialEq)]
pub struct Slot {
    /// In lower case. The slots of one machine mostly share it.
    pub machine: Arc<[u8]>,
    pub labels: Labels,
    pub shape: Shape,
    pub standing: Standing,
    /// A hash of the `COLLECTOR_HOST` that it reports to.
    pub collector: Option<u64>,
    /// That names more than one.
    pub has_spare_collector: bool,
    /// By these it would be known in another pool. A dynamic slot goes with its parent, and has none.
    pub traces: Box<[Trace]>,
    /// The submitter whose job is suspended in it.
    pub suspended: Option<Box<[u8]>>,
    /// `Cpus`, `Memory` and `GPUs`, as the ad gives them.
    pub holds: Resources,
    /// The part of the capacity that is under this slot's own state.
    pub own: Resources,
    /// A hash of when its startd started, whether that drains, and whether it is a pilot. 0 for a dynamic slot.
    run: u64,
    pub capacity_changes: Box<[CapacityChange]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Standing {
    pub state: SlotState,
    pub unavailable: bool,
    pub backfill: bool,
    /// It would be free, but no job at all can match it.
    pub refuses_jobs: bool,
    pub out_of_memory: bool,
    pub gaps: Gaps,
}

#[derive(Debug, PartialEq)]
pub enum Shape {
    Static,
    Dynamic,
    Partitionable(Offspring),
}

/// What a partitionable slot says of the slots cut from it.
#[derive(Debug, PartialEq)]
pub enum Offspring {
    /// Their number and what they hold, for each state that occurs.
    Described(Box<[(SlotState, Resources)]>),
    /// What they hold together, but not how many they are.
    Unnumbered(Box<Resources>),
    /// Nothing: their own ads have to speak.
    Undescribed,
}

impl Shape {
    /// Whether it says that slots cut from it have any.
    pub fn has_given_gpus(&self) -> bool {
        match self {
            Self::Partitionable(Offspring::Described(states)) => states.iter().any(|(_, held)| held.gpus > 0),
            Self::Partitionable(Offspring::Unnumbered(held)) => held.gpus > 0,
            _ => false,
        }
    }
}

impl Slot {
    /// Whether both are of a partitionable slot, and at most its jobs have changed.
    pub fn is_same_machine(&self, other: &Self) -> bool {
        let outline = |slot: &Self| {
            let Shape::Partitionable(Offspring::Described(children)) = &slot.shape else { return None };
            let size: Resources = children.iter().map(|(_, held)| *held).chain([slot.own]).sum();
            let standing = Standing { refuses_jobs: false, out_of_memory: false, ..slot.standing };
            Some((Resources { slots: 0, ..size }, standing, slot.run))
        };
        outline(self).is_some_and(|ours| Some(ours) == outline(other))
    }

    pub(super) fn is_refusing(&self, ad: &PackedAd) -> bool {
        let Standing { state, unavailable, backfill, out_of_memory, .. } = self.standing;
        if state != SlotState::Unclaimed || self.holds.cpus == 0 || unavailable || backfill || out_of_memory {
            return false;
        }
        policy_of(ad).is_some_and(|policy| !could_be_true(ad, policy, FactReader(ad).written()))
    }
}

fn policy_of(ad: &PackedAd) -> Option<&'static Name> {
    [name!("Requirements"), name!("Start")].into_iter().find(|name| ad.get(name).is_some())
}

/// The part of a refusing slot's policy that is to blame.
pub fn refusing_clause(ad: &PackedAd) -> Option<Expr> {
    closed_clause(ad, policy_of(ad)?, FactReader(ad).written())
}

impl FactReader<'_> {
    pub(super) fn slot(self, key: &AdKey, labels: Labels, previous: Option<&Slot>) -> Result<Slot, String> {
        let holds = self.sizes([name!("Cpus"), name!("Memory"), name!("GPUs")])?;
        let standing = Standing {
            state: SlotState::named(&self.text(name!("State")).unwrap_or_default()),
            unavailable: self.flag(name!("Absent")) || self.flag(name!("Offline")),
            backfill: self.flag(name!("BackfillSlot")),
            refuses_jobs: false,
            out_of_memory: holds[1] == Some(0),
            gaps: self.gaps(),
        };
        let holds = holds.map(Option::unwrap_or_default);
        let totals =
            || [name!("TotalSlotCpus"), name!("TotalSlotMemory"), name!("TotalSlotGPUs")].map(|name| self.amount(name));
        let slot_type = self.text(name!("SlotType")).unwrap_or_default();
        let (shape, own) = if slot_type.eq_ignore_ascii_case(b"Dynamic") || self.flag(name!("DynamicSlot")) {
            (Shape::Dynamic, resources(1, holds))
        } else if slot_type.eq_ignore_ascii_case(b"Partitionable") || self.flag(name!("PartitionableSlot")) {
            let (children, leftover) = self.partition(totals(), holds, standing.backfill);
            (Shape::Partitionable(children), leftover)
        } else {
            (Shape::Static, resources(1, or_else(totals(), holds)))
        };
        let machine = self.text(name!("Machine"));
        let machine = in_lower_case(machine.as_deref().unwrap_or_else(|| key.host()), previous);
        let (hosts, suspended) = (self.text(name!("COLLECTOR_HOST_STRING")), self.suspended_submitter());
        let collector = hosts.as_deref().map(stable_hash);
        let has_spare_collector = hosts.is_some_and(|hosts| hosts.iter().any(|byte| matches!(byte, b',' | b' ')));
        let mut slot = Slot {
            machine,
            labels,
            shape,
            standing,
            collector,
            has_spare_collector,
            traces: Box::default(),
            suspended,
            holds: resources(1, holds),
            own,
            run: 0,
            capacity_changes: Box::default(),
        };
        if slot.shape != Shape::Dynamic {
            let (started, is_pilot) = (self.value(name!("DaemonStartTime")).number(), is_pilot(self, key));
            slot.run =
                FixedState::default().hash_one((started.map(f64::to_bits), self.flag(name!("Draining")), is_pilot));
            slot.traces = traces_of(self, key, &slot, is_pilot);
        }
        Ok(slot)
    }

    fn suspended_submitter(self) -> Option<Box<[u8]>> {
        self.0.get(name!("Activity")).filter(|activity| activity.eq_ignore_ascii_case(b"\"Suspended\""))?;
        self.string(name!("AccountingGroup")).or_else(|| self.string(name!("RemoteUser"))).map(|name| (*name).into())
    }

    /// A partitionable slot's children, and what is left to the slot itself.
    fn partition(self, totals: [Option<u64>; 3], holds: [u64; 3], backfill: bool) -> (Offspring, Resources) {
        let left = resources(1, holds);
        let mut in_use = resources(0, or_else(totals, holds));
        in_use -= left;
        if let Some(children) = self.listed_offspring(in_use) {
            let given: Resources = children.iter().map(|(_, held)| *held).sum();
            let given = [given.cpus, given.memory_mib, given.gpus];
            let leftover =
                std::array::from_fn(|at| totals[at].map_or(holds[at], |total| total.saturating_sub(given[at])));
            return (Offspring::Described(children), resources(1, leftover));
        }
        // What a backfill slot lacks includes what the primary slots took from it.
        if backfill || totals[0].is_none() {
            return (Offspring::Undescribed, left);
        }
        let children = match self.amount(name!("NumDynamicSlots")) {
            Some(slots) => Offspring::Described([(SlotState::Claimed, Resources { slots, ..in_use })].into()),
            None => Offspring::Unnumbered(Box::new(in_use)),
        };
        (children, left.zip(resources(1, or_else(totals, holds)), u64::min))
    }

    /// A resource that has no list of its own is taken to be claimed as far as it is `in_use`.
    fn listed_offspring(self, in_use: Resources) -> Option<Box<[(SlotState, Resources)]>> {
        let states = self.states(name!("ChildState"))?;
        let lists = [name!("ChildCpus"), name!("ChildMemory"), name!("ChildGPUs")]
            .map(|name| self.amounts(name).filter(|list| list.len() == states.len()));
        lists[0].as_ref()?;
        let mut by_state = [Resources::default(); SlotState::ALL.len()];
        for (child, &state) in states.iter().enumerate() {
            let held = lists.each_ref().map(|list| list.as_ref().map_or(0, |list| list[child].into()));
            by_state[state as usize] += resources(1, held);
        }
        if !states.is_empty() {
            let unlisted = |at: usize, amount| if lists[at].is_none() { amount } else { 0 };
            by_state[SlotState::Claimed as usize] +=
                resources(0, [0, unlisted(1, in_use.memory_mib), unlisted(2, in_use.gpus)]);
        }
        let bounded = by_state.map(|held| held.zip(held, |amount, _| amount.min(MAX_AMOUNT)));
        Some(SlotState::ALL.into_iter().zip(bounded).filter(|(_, held)| *held != Resources::default()).collect())
    }
}

fn in_lower_case(machine: &[u8], previous: Option<&Slot>) -> Arc<[u8]> {
    let known = previous.map(|slot| &slot.machine).filter(|known| known.eq_ignore_ascii_case(machine));
    known.cloned().unwrap_or_else(|| machine.iter().map(u8::to_ascii_lowercase).collect())
}

fn resources(slots: u64, [cpus, memory_mib, gpus]: [u64; 3]) -> Resources {
    Resources { slots, cpus, memory_mib, gpus }
}

fn or_else(preferred: [Option<u64>; 3], fallback: [u64; 3]) -> [u64; 3] {
    std::array::from_fn(|at| preferred[at].unwrap_or(fallback[at]))
}
