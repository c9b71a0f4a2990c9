//! Reads from an ad, once, the few things that counting needs.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use super::labels::{Labeller, Labels};
use crate::classad::{Attributes, Expr, Name, Value, attribute_value};
use crate::store::key::{AdKey, AdKind};
use crate::store::packed::PackedAd;
use crate::summary::{Counts, Gaps, Jobs, Resources, SlotState};

/// No real amount is larger, and it takes ten such ads to put a pool over a parent's limits.
const MAX_AMOUNT: u64 = 100_000_000;

/// What counting reads of an ad. A name that is missing here only makes updates slower.
pub const READ: &str = "Absent Arch BackfillSlot ChildCpus ChildGPUs ChildMemory ChildState ClassAdLifetime \
    Cpus DynamicSlot GPUs HeldJobs IdleJobs IsAccountingGroup Machine Memory \
    NumDynamicSlots Offline OpSys PartitionableSlot RunningJobs SlotType Start State \
    SupercollectorFallback SupercollectorLacks \
    TotalCpus TotalGPUs TotalHeldJobs TotalIdleJobs TotalMemory TotalRunningJobs TotalSlotCpus TotalSlotGPUs \
    TotalSlotMemory";

macro_rules! name {
    ($text:literal) => {{
        static NAME: LazyLock<Name> = LazyLock::new(|| Name::new($text));
        &*NAME
    }};
}

#[derive(Debug, PartialEq)]
pub enum Facts {
    Slot(Slot),
    Scheduler(Queue),
    Submitter(Jobs),
    Accounting { is_group: bool },
    Uncounted,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Queue {
    pub jobs: Jobs,
    pub gaps: Gaps,
    /// It counts only if there is no other.
    pub is_fallback: bool,
}

#[derive(Debug, PartialEq)]
pub struct Slot {
    /// In lower case.
    pub machine: Box<[u8]>,
    pub labels: Labels,
    pub shape: Shape,
    pub standing: Standing,
    pub gaps: Gaps,
    /// `Cpus`, `Memory` and `GPUs`, as the ad gives them.
    pub holds: Resources,
    /// The part of the capacity that is under this slot's own state.
    pub own: Resources,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Standing {
    pub state: SlotState,
    pub unavailable: bool,
    pub backfill: bool,
    /// `Start` is plain false, so no job can match.
    pub refuses_jobs: bool,
    pub out_of_memory: bool,
}

#[derive(Debug, PartialEq)]
pub enum Shape {
    Static,
    Dynamic,
    Partitionable(Children),
}

/// What a partitionable slot says of the slots cut from it.
#[derive(Debug, PartialEq)]
pub enum Children {
    /// Their number and what they hold, for each state that occurs.
    Described(Box<[(SlotState, Resources)]>),
    /// What they hold together, but not how many they are.
    Unnumbered(Box<Resources>),
    /// Nothing: their own ads have to speak.
    Undescribed,
}

impl Facts {
    pub fn of(key: &AdKey, ad: &dyn Attributes, labeller: &Labeller, previous: Option<&Self>) -> Result<Self, String> {
        let ad = Reader(ad);
        let jobs = |names| {
            ad.sizes(names).map(|sizes| sizes.map(Option::unwrap_or_default)).map(|[running, idle, held]| Jobs {
                running,
                idle,
                held,
            })
        };
        Ok(match key.kind() {
            AdKind::Slot => {
                let labels = labeller.labels(ad.0, previous.and_then(Self::slot).map(|slot| &slot.labels));
                Self::Slot(ad.slot(key, labels)?)
            }
            // A daemon that is gone says nothing of today's jobs.
            _ if ad.flag(name!("Absent")) => Self::Uncounted,
            AdKind::Scheduler => {
                let jobs = jobs([name!("TotalRunningJobs"), name!("TotalIdleJobs"), name!("TotalHeldJobs")])?;
                Self::Scheduler(Queue { jobs, gaps: ad.gaps(), is_fallback: ad.flag(name!("SupercollectorFallback")) })
            }
            AdKind::Submitter => Self::Submitter(jobs([name!("RunningJobs"), name!("IdleJobs"), name!("HeldJobs")])?),
            AdKind::Accounting => Self::Accounting { is_group: ad.flag(name!("IsAccountingGroup")) },
            AdKind::Other => Self::Uncounted,
        })
    }

    pub fn slot(&self) -> Option<&Slot> {
        match self {
            Self::Slot(slot) => Some(slot),
            _ => None,
        }
    }
}

/// How long the ad asks to be kept.
pub fn lifetime(ad: &PackedAd) -> Option<Duration> {
    let seconds = Reader(ad).value(name!("ClassAdLifetime")).number()?.round() as u32;
    (seconds > 0).then(|| Duration::from_secs(seconds.into()))
}

#[derive(Clone, Copy)]
struct Reader<'a>(&'a dyn Attributes);

impl Reader<'_> {
    fn value(self, name: &Name) -> Value {
        attribute_value(self.0, name)
    }

    fn string(self, name: &Name) -> Option<Arc<[u8]>> {
        string(self.value(name))
    }

    fn amount(self, name: &Name) -> Option<u64> {
        amount(&self.value(name))
    }

    /// An ad may lack these, but one that is there and is no number would count as nothing, unseen.
    fn sizes(self, names: [&Name; 3]) -> Result<[Option<u64>; 3], String> {
        let sizes = names.map(|name| self.amount(name));
        let is_stated = |name| self.0.get(name).is_some_and(|text| !text.eq_ignore_ascii_case(b"undefined"));
        match names.into_iter().zip(sizes).find(|(name, size)| size.is_none() && is_stated(name)) {
            Some((name, _)) => Err(format!("{name} is not a number up to the limit of {MAX_AMOUNT}")),
            None => Ok(sizes),
        }
    }

    fn gaps(self) -> Gaps {
        self.string(name!("SupercollectorLacks"))
            .map(|names| Gaps::named(String::from_utf8_lossy(&names).split(',')))
            .unwrap_or_default()
    }

    fn flag(self, name: &Name) -> bool {
        self.value(name).truth() == Some(true)
    }

    fn list(self, name: &Name) -> Option<Arc<[Expr]>> {
        match self.value(name) {
            Value::List(items, _) => Some(items),
            _ => None,
        }
    }

    fn slot(self, key: &AdKey, labels: Labels) -> Result<Slot, String> {
        let holds = self.sizes([name!("Cpus"), name!("Memory"), name!("GPUs")])?;
        let standing = Standing {
            state: SlotState::named(&self.string(name!("State")).unwrap_or_default()),
            unavailable: self.flag(name!("Absent")) || self.flag(name!("Offline")),
            backfill: self.flag(name!("BackfillSlot")),
            refuses_jobs: self.0.get(name!("Start")).is_some_and(|start| start.eq_ignore_ascii_case(b"false")),
            out_of_memory: holds[1] == Some(0),
        };
        let holds = holds.map(Option::unwrap_or_default);
        let totals =
            || [name!("TotalSlotCpus"), name!("TotalSlotMemory"), name!("TotalSlotGPUs")].map(|name| self.amount(name));
        let slot_type = self.string(name!("SlotType")).unwrap_or_default();
        let (shape, own) = if slot_type.eq_ignore_ascii_case(b"Dynamic") || self.flag(name!("DynamicSlot")) {
            (Shape::Dynamic, resources(1, holds))
        } else if slot_type.eq_ignore_ascii_case(b"Partitionable") || self.flag(name!("PartitionableSlot")) {
            let (children, leftover) = self.partition(totals(), holds, standing.backfill);
            (Shape::Partitionable(children), leftover)
        } else {
            (Shape::Static, resources(1, or_else(totals(), holds)))
        };
        let machine = self.string(name!("Machine")).filter(|machine| !machine.is_empty());
        let machine = machine.as_deref().unwrap_or(key.host()).to_ascii_lowercase().into();
        Ok(Slot { machine, labels, shape, standing, gaps: self.gaps(), holds: resources(1, holds), own })
    }

    /// A partitionable slot's children, and what is left to the slot itself.
    fn partition(self, totals: [Option<u64>; 3], holds: [u64; 3], backfill: bool) -> (Children, Resources) {
        let left = resources(1, holds);
        let mut in_use = resources(0, or_else(totals, holds));
        in_use -= left;
        if let Some(children) = self.listed_children(in_use) {
            let given: Resources = children.iter().map(|(_, held)| *held).sum();
            let given = [given.cpus, given.memory_mib, given.gpus];
            let leftover =
                std::array::from_fn(|at| totals[at].map_or(holds[at], |total| total.saturating_sub(given[at])));
            return (Children::Described(children), resources(1, leftover));
        }
        // What a backfill slot lacks includes what the primary slots took from it.
        if backfill || totals[0].is_none() {
            return (Children::Undescribed, left);
        }
        let children = match self.amount(name!("NumDynamicSlots")) {
            Some(slots) => Children::Described([(SlotState::Claimed, Resources { slots, ..in_use })].into()),
            None => Children::Unnumbered(Box::new(in_use)),
        };
        (children, left.zip(resources(1, or_else(totals, holds)), u64::min))
    }

    /// A resource that has no list of its own is taken to be claimed as far as it is `in_use`.
    fn listed_children(self, in_use: Resources) -> Option<Box<[(SlotState, Resources)]>> {
        let states = self.list(name!("ChildState"))?;
        let lists = [name!("ChildCpus"), name!("ChildMemory"), name!("ChildGPUs")]
            .map(|name| self.list(name).filter(|list| list.len() == states.len()));
        lists[0].as_ref()?;
        let mut by_state = [Resources::default(); SlotState::ALL.len()];
        for (child, state) in states.iter().enumerate() {
            let held = lists
                .each_ref()
                .map(|list| list.as_ref().and_then(|list| amount(&item(&list[child]))).unwrap_or_default());
            by_state[SlotState::named(&string(item(state)).unwrap_or_default()) as usize] += resources(1, held);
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

fn resources(slots: u64, [cpus, memory_mib, gpus]: [u64; 3]) -> Resources {
    Resources { slots, cpus, memory_mib, gpus }
}

fn or_else(preferred: [Option<u64>; 3], fallback: [u64; 3]) -> [u64; 3] {
    std::array::from_fn(|at| preferred[at].unwrap_or(fallback[at]))
}

/// A startd lists only literals.
fn item(expr: &Expr) -> Value {
    match expr {
        Expr::Literal(literal) => literal.into(),
        _ => Value::Undefined,
    }
}

fn string(value: Value) -> Option<Arc<[u8]>> {
    match value {
        Value::String(text) => Some(text),
        _ => None,
    }
}

/// A slot that has given away more than it had says so with a negative number, and holds nothing.
pub fn amount(value: &Value) -> Option<u64> {
    value.number().map(|amount| amount.round() as u64).filter(|&amount| amount <= MAX_AMOUNT)
}
