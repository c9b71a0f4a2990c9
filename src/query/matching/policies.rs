//! The clauses of the slots' policies. A pool has few.

use std::collections::HashMap;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use super::Side;
use super::clause::Clause;
use super::reads::{Pair, Reads};
use crate::classad::Name;

const MAX_POLICIES: usize = 512;

pub struct Policies {
    /// By a hash of the attributes that tell most of them apart. Each has all that was read to split it.
    known: HashMap<u64, (Reads, Vec<Clause>), RandomState>,
    /// The key of the last slot's. The next is most likely the same.
    last: u64,
    names: [Name; 4],
}

impl Default for Policies {
    fn default() -> Self {
        Self {
            known: HashMap::default(),
            last: 0,
            names: ["NegotiatorRequirements", "Requirements", "Start", "WithinResourceLimits"].map(Name::new),
        }
    }
}

impl Policies {
    /// A slot without `Requirements`, as of another batch system, goes by its `Start`, or takes any job.
    pub fn of(&mut self, pair: Pair<'_>) -> &mut [Clause] {
        let fits = |(reads, clauses): &(Reads, Vec<Clause>)| !clauses.is_empty() && reads.hold_for(pair, None);
        if self.known.get(&self.last).is_some_and(fits) {
            return &mut self.known.entry(self.last).or_default().1;
        } else if self.known.len() > MAX_POLICIES {
            self.known.clear();
        }
        self.last = self.known.hasher().hash_one(self.names.each_ref().map(|name| pair.slot.get(name)));
        let known = self.known.entry(self.last).or_default();
        let is_outdated = !fits(known);
        let (reads, clauses) = known;
        if is_outdated {
            *clauses = reads.note(pair, |Pair { slot, .. }| {
                let policy = self.names[..3].iter().find(|name| slot.get(name).is_some());
                policy.map(|name| Clause::all_of(Side::Machine, slot, name)).unwrap_or_default()
            });
        }
        clauses
    }
}
