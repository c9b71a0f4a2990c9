//! The ads that were invalidated lately, so that an update that was held up at another shard cannot bring one back.

use std::collections::HashMap;
use std::time::Instant;

use crate::leaf::store::AdKey;

/// Between this many and twice as many are remembered.
const GENERATION: usize = 50_000;

#[derive(Default)]
pub struct Departures {
    recent: HashMap<AdKey, Instant>,
    earlier: HashMap<AdKey, Instant>,
}

impl Departures {
    pub fn note(&mut self, key: &AdKey, time: Instant) {
        if self.recent.len() >= GENERATION {
            self.earlier = std::mem::take(&mut self.recent);
        }
        self.recent.insert(key.clone(), time);
    }

    pub fn time_of(&self, key: &AdKey) -> Option<Instant> {
        self.recent.get(key).or_else(|| self.earlier.get(key)).copied()
    }
}
