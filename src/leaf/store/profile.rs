//! A digest of the few attributes that most questions read. Slots are much alike in those, so a scan needs to judge only
//! one slot of each profile, and leaves the others' ads unread.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::quality::RandomState;

use crate::classad::{Attributes, Name};

pub const READ: [&str; 10] =
    ["Activity", "Arch", "Cpus", "DynamicSlot", "GPUs", "Memory", "OpSys", "PartitionableSlot", "SlotType", "State"];

/// It is as long as the room that a record has to spare.
#[derive(Clone, Copy, Debug)]
pub struct Profile([u8; 7]);

impl Profile {
    pub fn of(ad: &impl Attributes) -> Self {
        static NAMES: LazyLock<([Name; READ.len()], RandomState)> =
            LazyLock::new(|| (READ.map(Name::new), RandomState::default()));
        let (names, seed) = &*NAMES;
        let [_, digest @ ..] = seed.hash_one(names.each_ref().map(|name| ad.get(name))).to_le_bytes();
        Self(digest)
    }

    pub fn covers(name: &Name) -> bool {
        READ.iter().any(|own| name.matches(own))
    }

    #[inline]
    pub fn number(self) -> u64 {
        let mut bytes = [0; 8];
        bytes[..7].copy_from_slice(&self.0);
        u64::from_le_bytes(bytes)
    }
}
