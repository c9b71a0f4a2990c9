//! Notices when a machine's size changes between updates.

use std::sync::LazyLock;
use std::time::Instant;

use super::reader::amount;
use super::slot_ads::{Shape, Slot};
use crate::classad::{Attributes, Name, attribute_value};
use crate::leaf::store::Record;

const WATCHED: [&str; 6] =
    ["TotalCpus", "TotalMemory", "TotalGPUs", "TotalSlotCpus", "TotalSlotMemory", "TotalSlotGPUs"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CapacityChange {
    pub attribute: &'static str,
    pub from: u64,
    pub to: u64,
    pub when: Instant,
}

/// The last change of each attribute, over all versions of the slot's ad up to `ad`.
pub fn capacity_changes(previous: &Record, ad: &dyn Attributes, slot: &Slot, now: Instant) -> Box<[CapacityChange]> {
    static NAMES: LazyLock<[Name; 6]> = LazyLock::new(|| WATCHED.map(Name::new));
    // The name of a dynamic slot is used again for the next job, whatever its size.
    if slot.shape == Shape::Dynamic {
        return Box::default();
    }
    let last_change = |(attribute, name): (&'static str, &Name)| {
        let amounts = || [&previous.ad, ad].map(|ad| amount(&attribute_value(ad, name)));
        match (previous.ad.get(name) != ad.get(name)).then(amounts) {
            Some([Some(from), Some(to)]) if from != to => Some(CapacityChange { attribute, from, to, when: now }),
            _ => previous.facts.slot()?.capacity_changes.iter().find(|change| change.attribute == attribute).copied(),
        }
    };
    WATCHED.into_iter().zip(&*NAMES).filter_map(last_change).collect()
}
