//! One stored ad.

use super::counting::{CapacityChange, Facts};
use super::key::AdKey;
use super::packed::PackedAd;

/// Never changed once made, so a reader needs no lock while it holds one.
#[derive(Debug)]
pub struct Record {
    pub key: AdKey,
    pub ad: PackedAd,
    pub(super) facts: Facts,
    pub(super) capacity_changes: Box<[CapacityChange]>,
}

impl Record {
    /// The machine of a slot, in lower case.
    pub fn machine(&self) -> Option<&[u8]> {
        self.facts.slot().map(|slot| &*slot.machine)
    }
}
