//! What the slots of one startd have in common, as edits to a base.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use dashmap::DashMap;
use foldhash::fast::RandomState;

use super::base::Base;

/// The layer itself, and its entry in the register.
const OVERHEAD_BYTES: usize = 96;

/// What all of a store's ads know of each other.
#[derive(Debug, Default)]
pub struct Register {
    pub base_bytes: AtomicUsize,
    pub ad_bytes: AtomicUsize,
    /// The newest layer of each family.
    pub layers: DashMap<u64, Weak<Layer>, RandomState>,
}

impl Register {
    pub fn layer_of(&self, family: u64) -> Option<Arc<Layer>> {
        self.layers.get(&family)?.upgrade()
    }
}

/// What the allocator takes for so many bytes, with the gaps that churn leaves.
pub fn allocated(bytes: usize) -> usize {
    bytes + bytes * 3 / 8
}

/// The differences of the ad from which it was made. Its siblings and later versions keep only where they differ from it.
#[derive(Debug)]
pub struct Layer {
    pub base: Arc<Base>,
    pub delta: Box<[u8]>,
    family: Option<u64>,
    /// How poorly the base fitted when it was chosen.
    pub cost: u32,
    /// The last generation of the log that has it.
    pub written_in: AtomicU32,
}

impl Layer {
    pub fn new(base: Arc<Base>, delta: Box<[u8]>, family: Option<u64>, cost: usize) -> Arc<Self> {
        let layer = Arc::new(Self { base, delta, family, cost: cost as u32, written_in: AtomicU32::new(0) });
        let register = &layer.base.register;
        register.ad_bytes.fetch_add(layer.weight(), Relaxed);
        if let Some(family) = family {
            register.layers.insert(family, Arc::downgrade(&layer));
        }
        layer
    }

    /// Of its family. Only the register has weak pointers.
    pub fn is_newest(self: &Arc<Self>) -> bool {
        Arc::weak_count(self) > 0
    }

    pub fn weight(&self) -> usize {
        OVERHEAD_BYTES + allocated(self.delta.len())
    }
}

impl Drop for Layer {
    fn drop(&mut self) {
        let register = &self.base.register;
        register.ad_bytes.fetch_sub(self.weight(), Relaxed);
        if let Some(family) = self.family {
            register.layers.remove_if(&family, |_, newest| newest.strong_count() == 0);
        }
    }
}
