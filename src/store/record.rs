//! One stored ad.

use std::sync::Arc;

use super::counting::{CapacityChange, Facts};
use super::key::AdKey;
use super::packed::PackedAd;

/// Never changed once made, so a reader needs no lock while it holds one.
#[derive(Debug)]
pub struct Record {
    pub key: AdKey,
    pub ad: PackedAd,
    pub(super) facts: Arc<Facts>,
    /// The facts rest on watched attributes alone, so they hold for a version that agrees in those.
    pub(super) facts_are_watched: bool,
    pub(super) capacity_changes: Box<[CapacityChange]>,
}

impl Record {
    /// The machine of a slot, in lower case.
    pub fn machine(&self) -> Option<&[u8]> {
        self.facts.slot().map(|slot| &*slot.machine)
    }
}
