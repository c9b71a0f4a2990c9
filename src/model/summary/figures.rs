//! The integers that totals are made of.

use std::ops::{AddAssign, Index, IndexMut, SubAssign};

use strum::{IntoStaticStr, VariantArray};

use super::{Figure, Gaps, JobStatus, Portion, Resource};

/// Far above any real pool, and so far below overflow that no pool can spoil a sum.
const MAX_COUNT: u64 = 1_000_000_000;
const MAX_MEMORY_MIB: u64 = 10_000_000_000_000;

fn check_count(count: u64, what: &str, most: u64) -> Result<(), String> {
    if count > most { Err(format!("its {what} are negative or over the limit of {most} for a pool")) } else { Ok(()) }
}

/// A slot's state. The set is closed, so that metrics keep a bounded number of series.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum SlotState {
    Owner,
    Unclaimed,
    Matched,
    Claimed,
    Preempting,
    Backfill,
    Drained,
    Unknown,
}

impl SlotState {
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub fn named(name: &[u8]) -> Self {
        let found = Self::ALL.into_iter().find(|state| name.eq_ignore_ascii_case(state.as_str().as_bytes()));
        found.unwrap_or(Self::Unknown)
    }

    pub fn holds_a_claim(self) -> bool {
        matches!(self, Self::Claimed | Self::Preempting)
    }
}

/// A bundle of counts that adds field by field. Sums saturate, so no peer's figures can overflow.
pub trait Counts: Copy {
    fn zip(self, other: Self, combine: fn(u64, u64) -> u64) -> Self;
}

macro_rules! arithmetic {
    ($($counts:ty),*) => {$(
        impl AddAssign for $counts {
            fn add_assign(&mut self, other: Self) {
                *self = self.zip(other, u64::saturating_add);
            }
        }

        impl SubAssign for $counts {
            fn sub_assign(&mut self, other: Self) {
                *self = self.zip(other, u64::saturating_sub);
            }
        }

        impl std::iter::Sum for $counts {
            fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
                parts.fold(Self::default(), |sum, part| sum.zip(part, u64::saturating_add))
            }
        }
    )*};
}
arithmetic!(Resources, SlotCounts, Jobs);

/// Lets the fields of a bundle be chosen by an enum.
macro_rules! indexed {
    ($bundle:ty, $key:ident, $part:ty, { $($variant:ident: $field:ident),* }) => {
        impl Index<$key> for $bundle {
            type Output = $part;

            fn index(&self, key: $key) -> &$part {
                match key { $($key::$variant => &self.$field),* }
            }
        }

        impl IndexMut<$key> for $bundle {
            fn index_mut(&mut self, key: $key) -> &mut $part {
                match key { $($key::$variant => &mut self.$field),* }
            }
        }
    };
}
indexed!(Resources, Resource, u64, { Slots: slots, Cpus: cpus, Memory: memory_mib, Gpus: gpus });
indexed!(SlotCounts, Portion, Resources, {
    Claimed: claimed, Free: free, Stranded: stranded, Unavailable: unavailable, BackfillClaimed: backfill_claimed,
    Refusing: refusing, Unmeasured: unmeasured
});
indexed!(Jobs, JobStatus, u64, {
    Running: running, Idle: idle, Held: held, IdleVisiting: idle_visiting, Unmaterialized: unmaterialized
});

/// Some slots and what they hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    pub slots: u64,
    pub cpus: u64,
    pub memory_mib: u64,
    pub gpus: u64,
}

impl Resources {
    pub fn check_size(self) -> Result<(), String> {
        check_count(self.slots.max(self.cpus).max(self.gpus), "slots, cores or GPUs", MAX_COUNT)?;
        check_count(self.memory_mib, "MiB of memory", MAX_MEMORY_MIB)
    }
}

impl Counts for Resources {
    #[inline]
    fn zip(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            slots: combine(self.slots, other.slots),
            cpus: combine(self.cpus, other.cpus),
            memory_mib: combine(self.memory_mib, other.memory_mib),
            gpus: combine(self.gpus, other.gpus),
        }
    }
}

/// What is known of a set of machines. `docs/counting.md` defines each figure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SlotCounts {
    pub machines: u64,
    pub machines_unavailable: u64,
    /// Indexed by [`SlotState`]; adds up to the whole.
    pub by_state: [Resources; SlotState::ALL.len()],
    pub claimed: Resources,
    pub free: Resources,
    pub stranded: Resources,
    /// Absent or offline; no part of the whole.
    pub unavailable: Resources,
    /// Claimed in backfill slots, on hardware that other slots already count.
    pub backfill_claimed: Resources,
    /// Unclaimed, but in a slot that would take no job at all.
    pub refusing: Resources,
    /// The part of the whole whose use is unknown.
    pub unmeasured: Resources,
}

impl SlotCounts {
    pub fn whole(&self) -> Resources {
        self.by_state.into_iter().sum()
    }

    /// Takes out what only looks like a figure, because the ads had to put it somewhere.
    pub fn blank(&mut self, unknown: Gaps) {
        if unknown.hides(Figure::Machines) {
            (self.machines, self.machines_unavailable) = (0, 0);
        }
        for resource in Resource::ALL.into_iter().filter(|&resource| unknown.hides(Figure::Whole(resource))) {
            self.by_state.iter_mut().for_each(|held| held[resource] = 0);
            Portion::ALL.into_iter().for_each(|portion| self[portion][resource] = 0);
        }
        self.blank_use(unknown);
    }

    /// Where the use of a resource is unknown, none of it is claimed or free, and all of it is unmeasured.
    pub fn blank_use(&mut self, unknown: Gaps) {
        for resource in [Resource::Cpus, Resource::Memory, Resource::Gpus] {
            if unknown.hides_use(resource) {
                let apart = [Portion::Unavailable, Portion::BackfillClaimed];
                for portion in Portion::ALL.into_iter().filter(|portion| !apart.contains(portion)) {
                    self[portion][resource] = 0;
                }
                self.unmeasured[resource] = self.whole()[resource];
            }
        }
    }

    pub fn check_size(&self) -> Result<(), String> {
        check_count(self.machines.max(self.machines_unavailable), "machines", MAX_COUNT)?;
        let most = Portion::ALL.into_iter().fold(self.whole(), |most, portion| most.zip(self[portion], u64::max));
        most.check_size()
    }

    pub fn states(&self) -> impl Iterator<Item = (SlotState, Resources)> {
        SlotState::ALL.into_iter().zip(self.by_state)
    }
}

impl Counts for SlotCounts {
    #[inline]
    fn zip(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            machines: combine(self.machines, other.machines),
            machines_unavailable: combine(self.machines_unavailable, other.machines_unavailable),
            by_state: std::array::from_fn(|state| self.by_state[state].zip(other.by_state[state], combine)),
            claimed: self.claimed.zip(other.claimed, combine),
            free: self.free.zip(other.free, combine),
            stranded: self.stranded.zip(other.stranded, combine),
            unavailable: self.unavailable.zip(other.unavailable, combine),
            backfill_claimed: self.backfill_claimed.zip(other.backfill_claimed, combine),
            refusing: self.refusing.zip(other.refusing, combine),
            unmeasured: self.unmeasured.zip(other.unmeasured, combine),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Jobs {
    pub running: u64,
    pub idle: u64,
    pub held: u64,
    /// Idle jobs of other pools that may flock here. They are not among `idle`.
    pub idle_visiting: u64,
    /// Submitted, but not yet in a queue.
    pub unmaterialized: u64,
}

impl Jobs {
    pub fn check_size(self) -> Result<(), String> {
        JobStatus::ALL.into_iter().try_for_each(|status| check_count(self[status], "jobs", MAX_COUNT))
    }

    /// How many are in a queue.
    pub fn queued(self) -> u64 {
        self.running.saturating_add(self.idle).saturating_add(self.held)
    }
}

impl Counts for Jobs {
    fn zip(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            running: combine(self.running, other.running),
            idle: combine(self.idle, other.idle),
            held: combine(self.held, other.held),
            idle_visiting: combine(self.idle_visiting, other.idle_visiting),
            unmaterialized: combine(self.unmaterialized, other.unmaterialized),
        }
    }
}
