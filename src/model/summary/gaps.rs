//! Figures that a batch system, or an older peer, cannot give.

use std::ops::{BitAnd, BitOr, Sub};

use strum::{IntoStaticStr, VariantArray};

use super::{Figure, Portion, Resource};

/// Each stands for its relatives too: `Machines` for slots, and `CpusClaimed` for free and stranded cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Gap {
    Machines,
    Cpus,
    CpusClaimed,
    #[strum(serialize = "memory_mib")]
    Memory,
    #[strum(serialize = "memory_claimed_mib")]
    MemoryClaimed,
    Gpus,
    GpusClaimed,
    JobsRunning,
    JobsIdle,
    JobsHeld,
    #[strum(serialize = "cpus_refusing")]
    Refusing,
    JobsIdleVisiting,
    JobsUnmaterialized,
    /// Slots are known by their states, but not their machines, nor which are free.
    #[strum(serialize = "slots_free")]
    SlotDetails,
}

impl Gap {
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    /// The one that hides how much of a resource is in use.
    pub fn of_use(resource: Resource) -> Self {
        resource.gaps()[1]
    }

    /// The first edition of the figures that counts this. A new gap takes the next number.
    const fn edition(self) -> u32 {
        use Gap::*;
        match self {
            Machines | Cpus | CpusClaimed | Memory | MemoryClaimed | Gpus | GpusClaimed | SlotDetails => 0,
            JobsRunning | JobsIdle | JobsHeld => 0,
            Refusing | JobsIdleVisiting | JobsUnmaterialized => 1,
        }
    }

    /// As in ads, JSON and the protos.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Which figures this program counts. It goes with all figures that are sent.
pub fn edition() -> u32 {
    Gap::ALL.into_iter().map(Gap::edition).max().unwrap_or_default()
}

/// A set of [`Gap`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Gaps(u32);

impl Gaps {
    /// Between them, these hide every figure of slots.
    pub const OF_SLOTS: Self = Self::of(&[
        Gap::Machines,
        Gap::Cpus,
        Gap::CpusClaimed,
        Gap::Memory,
        Gap::MemoryClaimed,
        Gap::Gpus,
        Gap::GpusClaimed,
    ]);
    pub const OF_JOBS: Self =
        Self::of(&[Gap::JobsRunning, Gap::JobsIdle, Gap::JobsHeld, Gap::JobsIdleVisiting, Gap::JobsUnmaterialized]);

    pub const fn of(mut gaps: &[Gap]) -> Self {
        let mut bits = 0;
        while let [gap, rest @ ..] = gaps {
            bits |= 1 << *gap as u16;
            gaps = rest;
        }
        Self(bits)
    }

    /// What a peer of that edition does not count, and so sends as nothing.
    pub fn beyond(edition: u32) -> Self {
        Gap::ALL.into_iter().filter(|gap| gap.edition() > edition).collect()
    }

    /// Names from a later version are passed over.
    pub fn named<N: AsRef<str>>(names: impl IntoIterator<Item = N>) -> Self {
        names.into_iter().filter_map(|name| Gap::ALL.into_iter().find(|gap| gap.name() == name.as_ref())).collect()
    }

    pub fn contains(self, gap: Gap) -> bool {
        self.0 >> gap as u16 & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = Gap> {
        Gap::ALL.into_iter().filter(move |&gap| self.contains(gap))
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.iter().map(Gap::name)
    }

    pub fn hides(self, figure: Figure) -> bool {
        !(self & figure.hidden_by()).is_empty()
    }

    pub fn hides_use(self, resource: Resource) -> bool {
        self.hides(Figure::Part(resource, Portion::Claimed))
    }
}

impl FromIterator<Gap> for Gaps {
    fn from_iter<I: IntoIterator<Item = Gap>>(gaps: I) -> Self {
        gaps.into_iter().fold(Self::default(), |all, gap| all | Self::of(&[gap]))
    }
}

impl BitOr for Gaps {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Gaps {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Gaps {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// The figures that a pool cannot give.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PoolGaps {
    pub figures: Gaps,
    /// It says nothing of jobs.
    pub all_jobs: bool,
}

impl PoolGaps {
    const ALL_JOBS: &str = "jobs";

    pub fn named(names: &[String]) -> Self {
        Self { figures: Gaps::named(names), all_jobs: names.iter().any(|name| name == Self::ALL_JOBS) }
    }

    pub fn names(self) -> Vec<String> {
        self.figures.names().chain(self.all_jobs.then_some(Self::ALL_JOBS)).map(String::from).collect()
    }

    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    pub fn in_words(self) -> String {
        let Self { figures, all_jobs } = self;
        let unless = |whole, words| (!figures.contains(whole)).then_some(words);
        let words = figures.iter().filter_map(|gap| match gap {
            Gap::Machines => Some("machines"),
            Gap::Cpus => Some("cores"),
            Gap::CpusClaimed => unless(Gap::Cpus, "cores in use"),
            Gap::Memory => Some("memory"),
            Gap::MemoryClaimed => unless(Gap::Memory, "memory in use"),
            Gap::Gpus => Some("GPUs"),
            Gap::GpusClaimed => unless(Gap::Gpus, "GPUs in use"),
            Gap::JobsRunning => Some("running jobs"),
            Gap::JobsIdle => Some("idle jobs"),
            Gap::JobsHeld => Some("held jobs"),
            Gap::SlotDetails => unless(Gap::Machines, "machines and free slots"),
            Gap::Refusing => Some("refusing slots"),
            Gap::JobsIdleVisiting => Some("visiting jobs"),
            Gap::JobsUnmaterialized => Some("unmaterialized jobs"),
        });
        words.chain(all_jobs.then_some("jobs")).collect::<Vec<_>>().join(", ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// If this fails for a new figure, give that a gap of a new edition. The numbers never change.
    #[test]
    fn no_later_figure_is_taken_from_an_earlier_edition() {
        let known_to = |edition| Figure::all().filter(|&figure| !Gaps::beyond(edition).hides(figure)).count();
        assert_eq!([0, 1].map(known_to), [31, 37]);
    }
}
