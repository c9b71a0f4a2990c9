//! The few attributes that tell one version of an ad from all others.

use std::collections::{BTreeSet, HashMap};
use std::hash::BuildHasher;

use foldhash::{fast, quality};

use crate::classad::{AdText, is_plain_literal, plain_integer, plain_string};
use crate::leaf::source::load::Fate;

pub const HEARD: &str = "LastHeardFrom";
/// The count tells apart the updates of one second, and those that bring their own time.
pub const STAMP: [&str; 4] = ["MyType", "Name", HEARD, "UpdatesTotal"];
/// Past this many types, all ads come whole.
pub const MAX_TYPES: usize = 64;

#[derive(Clone, Copy)]
pub struct Stamp {
    /// A hash of the ad's type and name.
    pub identity: u64,
    /// A hash of all of it.
    version: u64,
    pub heard: i64,
}

/// Those of one listing.
#[derive(Default)]
pub struct Stamps {
    seed: quality::RandomState,
    /// By version. None where that does not say what will become of the ad.
    fates: HashMap<u64, Option<Fate>, fast::RandomState>,
    /// The types of those ads, in lower case.
    pub whole_types: BTreeSet<Vec<u8>>,
}

pub fn type_of(ad: &AdText) -> Option<&[u8]> {
    ad.get("MyType").and_then(plain_string)
}

impl Stamps {
    pub fn after(last: &Self) -> Self {
        let fates = HashMap::with_capacity_and_hasher(last.count(), fast::RandomState::default());
        Self { seed: last.seed.clone(), fates, whole_types: BTreeSet::new() }
    }

    pub fn count(&self) -> usize {
        self.fates.len()
    }

    /// None unless the ad has all of it.
    pub fn stamp_of(&self, ad: &AdText) -> Option<Stamp> {
        let values = STAMP.map(|name| ad.get(name).filter(|value| is_plain_literal(value)));
        let [Some(my_type), Some(name), Some(heard), Some(_)] = values else { return None };
        let (identity, version) = (self.seed.hash_one((my_type, name)), self.seed.hash_one(values));
        Some(Stamp { identity, version, heard: plain_integer(heard)? })
    }

    /// `fate` is None if the same ad may meet another next time.
    pub fn note(&mut self, ad: &AdText, fate: Option<Fate>) -> Option<Stamp> {
        let stamp = self.stamp_of(ad);
        // Two ads may have one stamp, as a user's at two schedds do.
        let noted = stamp.map(|stamp| self.fates.entry(stamp.version).and_modify(|own| *own = None).or_insert(fate));
        if noted.is_none_or(|fate| fate.is_none()) && self.whole_types.len() <= MAX_TYPES {
            self.whole_types.extend(type_of(ad).map(<[u8]>::to_ascii_lowercase));
        }
        stamp
    }

    pub fn note_again(&mut self, stamp: Stamp, fate: Fate) {
        self.fates.insert(stamp.version, Some(fate));
    }

    pub fn fate_of(&self, stamp: Stamp) -> Option<&Fate> {
        self.fates.get(&stamp.version)?.as_ref()
    }
}
