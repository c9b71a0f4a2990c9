//! Figures that a batch system cannot give.

use std::ops::{BitAnd, BitOr, Sub};

/// Each stands for its relatives too: `machines` for slots, and `cpus_claimed` for free and stranded cores.
pub const GAP_NAMES: [&str; 10] = [
    "machines",
    "cpus",
    "cpus_claimed",
    "memory_mib",
    "memory_claimed_mib",
    "gpus",
    "gpus_claimed",
    "jobs_running",
    "jobs_idle",
    "jobs_held",
];

/// A set of [`GAP_NAMES`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Gaps(u16);

impl Gaps {
    pub const OF_SLOTS: Self = Self(0b000_1111111);
    pub const OF_JOBS: Self = Self(0b111_0000000);

    /// Names from a later version are passed over.
    pub fn named<N: AsRef<str>>(names: impl IntoIterator<Item = N>) -> Self {
        let places = names.into_iter().filter_map(|name| GAP_NAMES.iter().position(|known| *known == name.as_ref()));
        Self(places.fold(0, |bits, place| bits | 1 << place))
    }

    pub fn flags(self) -> [bool; GAP_NAMES.len()] {
        std::array::from_fn(|place| self.0 >> place & 1 == 1)
    }

    pub fn where_true(holds: impl Fn(usize) -> bool) -> Self {
        Self((0..GAP_NAMES.len()).fold(0, |bits, place| bits | u16::from(holds(place)) << place))
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        GAP_NAMES.into_iter().zip(self.flags()).filter_map(|(name, is_gap)| is_gap.then_some(name))
    }

    /// Whether this covers the figure or metric of that name.
    pub fn hides(self, figure: &str) -> bool {
        let is_use = || ["claimed", "free", "stranded"].iter().any(|word| figure.contains(word));
        self.names().any(|gap| match gap.split('_').next().unwrap_or_default() {
            "machines" => figure.contains("machines") || figure.contains("slots"),
            "jobs" => figure == gap,
            resource => figure.contains(resource) && (is_use() || !gap.contains("claimed")),
        })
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
