//! The single figures that an answer holds, and their names.

use strum::{IntoStaticStr, VariantArray};

use super::{Gap, Gaps};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Slots,
    Cpus,
    Memory,
    Gpus,
}

impl Resource {
    pub const ALL: [Self; 4] = [Self::Slots, Self::Cpus, Self::Memory, Self::Gpus];

    /// What stands before and after a portion in a figure's name.
    fn affixes(self) -> (&'static str, &'static str) {
        match self {
            Self::Slots => ("slots", ""),
            Self::Cpus => ("cpus", ""),
            Self::Memory => ("memory", "_mib"),
            Self::Gpus => ("gpus", ""),
        }
    }

    /// The gaps that hide how much there is of it, and how much of that is in use.
    pub(super) fn gaps(self) -> [Gap; 2] {
        match self {
            Self::Slots => [Gap::Machines; 2],
            Self::Cpus => [Gap::Cpus, Gap::CpusClaimed],
            Self::Memory => [Gap::Memory, Gap::MemoryClaimed],
            Self::Gpus => [Gap::Gpus, Gap::GpusClaimed],
        }
    }
}

/// `docs/counting.md` defines each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Portion {
    Claimed,
    Free,
    Stranded,
    Unavailable,
    BackfillClaimed,
    Refusing,
    Unmeasured,
}

impl Portion {
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    /// Those that have come since version 0.2. They travel by their names.
    pub fn later() -> &'static [Self] {
        &Self::ALL[Self::Unmeasured as usize + 1..]
    }

    /// Each that has come since edition 0 has one of its own.
    fn gap(self) -> Option<Gap> {
        match self {
            Self::Claimed | Self::Free | Self::Stranded | Self::Unavailable | Self::BackfillClaimed => None,
            Self::Unmeasured => None,
            Self::Refusing => Some(Gap::Refusing),
        }
    }

    /// For the help of its metric. None where the figure is nothing by definition.
    pub fn meaning(self, resource: Resource) -> Option<&'static str> {
        Some(match (self, resource) {
            (Self::Stranded, Resource::Memory) | (Self::Unmeasured, Resource::Slots) => return None,
            (Self::Claimed, _) => "held by claimed static and dynamic slots",
            (Self::Free, _) => "unclaimed and able to start a job",
            (Self::Stranded, _) => "left in partitionable slots that have no memory left",
            (Self::Unavailable, _) => "of absent and offline machines, and no part of the whole",
            (Self::BackfillClaimed, _) => "claimed as backfill, on hardware that is counted already",
            (Self::Refusing, _) => "unclaimed, in slots that would take no job at all",
            (Self::Unmeasured, _) => "of the whole whose use is unknown",
        })
    }

    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum JobStatus {
    Running,
    Idle,
    Held,
    IdleVisiting,
    Unmaterialized,
}

impl JobStatus {
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();
    /// Every job in a queue has exactly one of these.
    pub const QUEUED: [Self; 3] = [Self::Running, Self::Idle, Self::Held];

    /// As for [`Portion::later`].
    pub fn later() -> &'static [Self] {
        &Self::ALL[Self::Unmaterialized as usize + 1..]
    }

    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    Machines,
    MachinesUnavailable,
    Whole(Resource),
    Part(Resource, Portion),
    Jobs(JobStatus),
    /// The cores that idle and held jobs ask for.
    CpusPending,
}

impl Figure {
    pub const SLOTS: Self = Self::Whole(Resource::Slots);
    pub const CPUS: Self = Self::Whole(Resource::Cpus);
    pub const MEMORY: Self = Self::Whole(Resource::Memory);
    pub const GPUS: Self = Self::Whole(Resource::Gpus);
    pub const CPUS_CLAIMED: Self = Self::Part(Resource::Cpus, Portion::Claimed);
    pub const CPUS_FREE: Self = Self::Part(Resource::Cpus, Portion::Free);
    pub const JOBS_RUNNING: Self = Self::Jobs(JobStatus::Running);
    pub const JOBS_IDLE: Self = Self::Jobs(JobStatus::Idle);
    pub const JOBS_HELD: Self = Self::Jobs(JobStatus::Held);

    /// In CSV these come first. Programs rely on their order.
    pub const LEADING: [Self; 27] = {
        use Portion::*;
        use Resource::*;
        [
            Self::Machines,
            Self::MachinesUnavailable,
            Self::SLOTS,
            Self::Part(Slots, Claimed),
            Self::Part(Slots, Free),
            Self::Part(Slots, Unavailable),
            Self::Part(Slots, BackfillClaimed),
            Self::CPUS,
            Self::CPUS_CLAIMED,
            Self::CPUS_FREE,
            Self::Part(Cpus, Stranded),
            Self::Part(Cpus, Unavailable),
            Self::Part(Cpus, BackfillClaimed),
            Self::MEMORY,
            Self::Part(Memory, Claimed),
            Self::Part(Memory, Free),
            Self::Part(Memory, Unavailable),
            Self::Part(Memory, BackfillClaimed),
            Self::GPUS,
            Self::Part(Gpus, Claimed),
            Self::Part(Gpus, Free),
            Self::Part(Gpus, Stranded),
            Self::Part(Gpus, Unavailable),
            Self::Part(Gpus, BackfillClaimed),
            Self::JOBS_RUNNING,
            Self::JOBS_IDLE,
            Self::JOBS_HELD,
        ]
    };

    /// In CSV these come after the columns that are no figures, so that those keep their places.
    pub const TRAILING: [Self; 10] = {
        use Portion::*;
        use Resource::*;
        [
            Self::Part(Slots, Refusing),
            Self::Part(Cpus, Refusing),
            Self::Part(Memory, Refusing),
            Self::Part(Gpus, Refusing),
            Self::Part(Cpus, Unmeasured),
            Self::Part(Memory, Unmeasured),
            Self::Part(Gpus, Unmeasured),
            Self::Jobs(JobStatus::IdleVisiting),
            Self::Jobs(JobStatus::Unmaterialized),
            Self::CpusPending,
        ]
    };

    /// Those that have come since version 0.2. In CSV they are the last columns.
    pub fn later() -> impl Iterator<Item = Self> + Clone {
        let parts =
            Portion::later().iter().flat_map(|&portion| Resource::ALL.map(|resource| Self::Part(resource, portion)));
        parts.chain(JobStatus::later().iter().copied().map(Self::Jobs))
    }

    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::LEADING.into_iter().chain(Self::TRAILING).chain(Self::later())
    }

    /// As in JSON and CSV.
    pub fn name(self) -> String {
        match self {
            Self::Machines => "machines".into(),
            Self::MachinesUnavailable => "machines_unavailable".into(),
            Self::Whole(resource) => <[_; 2]>::from(resource.affixes()).concat(),
            Self::Part(resource, portion) => {
                let (start, unit) = resource.affixes();
                [start, "_", portion.as_str(), unit].concat()
            }
            Self::Jobs(status) => ["jobs_", status.as_str()].concat(),
            Self::CpusPending => "cpus_pending".into(),
        }
    }

    /// Any one of these makes the figure unknown.
    pub(super) fn hidden_by(self) -> Gaps {
        let of_portion = if let Self::Part(_, portion) = self { portion.gap() } else { None };
        let of_resource = match self {
            Self::Part(Resource::Slots, Portion::Claimed) => Gaps::of(&[Gap::Machines]),
            Self::Machines | Self::MachinesUnavailable | Self::Part(Resource::Slots, _) => {
                Gaps::of(&[Gap::Machines, Gap::SlotDetails])
            }
            Self::Whole(resource) | Self::Part(resource, Portion::Unavailable | Portion::Unmeasured) => {
                Gaps::of(&resource.gaps()[..1])
            }
            Self::Part(resource, _) => Gaps::of(&resource.gaps()),
            Self::Jobs(JobStatus::Running) => Gaps::of(&[Gap::JobsRunning]),
            Self::Jobs(JobStatus::Idle) | Self::CpusPending => Gaps::of(&[Gap::JobsIdle]),
            Self::Jobs(JobStatus::Held) => Gaps::of(&[Gap::JobsHeld]),
            Self::Jobs(JobStatus::IdleVisiting) => Gaps::of(&[Gap::JobsIdleVisiting]),
            Self::Jobs(JobStatus::Unmaterialized) => Gaps::of(&[Gap::JobsUnmaterialized]),
        };
        of_resource | Gaps::from_iter(of_portion)
    }
}
