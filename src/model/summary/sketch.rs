//! The little that a pool says unasked of which machines it has: enough to see that two pools may share some.

use std::collections::BTreeMap;

/// Over this, the areas of a role become [`Area::ANYWHERE`].
pub const MAX_AREAS: usize = 1024;

/// What a slot would be to another pool that has the same key in the opposite role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// The very same slot.
    Twin,
    /// A pilot on one of its machines.
    Guest,
    /// The busy machine on which one of its pilots runs.
    Host,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Twin, Self::Guest, Self::Host];

    pub fn opposite(self) -> Self {
        match self {
            Self::Twin => Self::Twin,
            Self::Guest => Self::Host,
            Self::Host => Self::Guest,
        }
    }
}

/// The slots of one role in one domain or network. Equal keys are always in the same place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Area {
    pub role: Role,
    pub place: u32,
}

impl Area {
    pub const ANYWHERE: u32 = 0;

    pub fn opposite(self) -> Self {
        Self { role: self.role.opposite(), ..self }
    }

    pub fn widened(self) -> Self {
        Self { place: Self::ANYWHERE, ..self }
    }
}

/// A hash by which a slot is known in another pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trace {
    pub area: Area,
    pub key: u64,
}

/// The keys of a pool's traces in some areas.
pub type Roster = BTreeMap<Area, Vec<u64>>;

/// Changes when the keys do, whatever their order.
pub fn checksum<'a>(keys: impl IntoIterator<Item = &'a u64>) -> u64 {
    keys.into_iter().fold(0, |sum, key| sum.wrapping_add(*key))
}

/// The checksum of each area in which a pool has traces.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sketch(pub BTreeMap<Area, u64>);

impl Sketch {
    /// An area may be given several times.
    pub fn new(checksums: impl IntoIterator<Item = (Area, u64)>) -> Self {
        let checksums: Vec<_> = checksums.into_iter().collect();
        let exact = Self::added(checksums.iter().copied());
        let is_wide = Role::ALL.map(|role| {
            let mut own = exact.0.keys().filter(|area| area.role == role);
            own.clone().count() > MAX_AREAS || own.any(|area| area.place == Area::ANYWHERE)
        });
        let widened = |(area, sum): (Area, u64)| (if is_wide[area.role as usize] { area.widened() } else { area }, sum);
        Self::added(checksums.into_iter().map(widened))
    }

    fn added(checksums: impl Iterator<Item = (Area, u64)>) -> Self {
        let mut sums = BTreeMap::<_, u64>::new();
        for (area, own) in checksums {
            let sum = sums.entry(area).or_default();
            *sum = sum.wrapping_add(own);
        }
        Self(sums)
    }
}
