//! A pool's claims by claimant. A busy machine changes many times between two summaries, so it is only marked then.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use foldhash::fast::RandomState;

use crate::summary::{Resources, Tags};

/// All that one claimant has on one machine.
type Holding = (Tags, Resources);

#[derive(Default)]
pub struct Claims {
    pub by_claimant: HashMap<Tags, Resources, RandomState>,
    by_machine: HashMap<Box<[u8]>, Box<[Holding]>, RandomState>,
}

impl Claims {
    pub fn set(&mut self, machine: Box<[u8]>, mut claims: Vec<Holding>) {
        for (claimant, claimed) in &mut claims {
            let entry = self.by_claimant.entry(claimant.clone());
            // All machines then share one copy of its name.
            *claimant = entry.key().clone();
            *entry.or_default() += *claimed;
        }
        let before = if claims.is_empty() {
            self.by_machine.remove(&machine)
        } else {
            self.by_machine.insert(machine, claims.into())
        };
        for (claimant, claimed) in before.into_iter().flatten() {
            if let Entry::Occupied(mut entry) = self.by_claimant.entry(claimant) {
                *entry.get_mut() -= claimed;
                if *entry.get() == Resources::default() {
                    entry.remove();
                }
            }
        }
    }

    /// Gives memory back once a burst of short-lived machines has gone.
    pub fn shrink(&mut self) {
        self.by_machine.shrink_to(2 * self.by_machine.len());
        self.by_claimant.shrink_to(2 * self.by_claimant.len());
    }
}
