//! What the reader of a journal knows of it beforehand.

use super::pages::{Mark, Resumption};
use crate::model::summary::{Links, Shard};

/// A run of a leaf that can be asked for its journal.
#[derive(Clone, Debug)]
pub struct JournalSource {
    pub pool: String,
    pub shard: Shard,
    pub instance: u64,
    pub resumption: Option<Resumption>,
    pub mark: Mark,
    /// How long ago it gave its mark.
    pub age_ms: i64,
    /// The journals of the shard's other leaves: those that count before this one, and those that count after it.
    pub seniors: Vec<u64>,
    pub juniors: Vec<u64>,
}

impl JournalSource {
    /// The name of its journal.
    pub fn origin(&self) -> u64 {
        self.resumption.map_or(self.instance, |resumption| resumption.origin)
    }

    pub fn has_replica(&self) -> bool {
        !self.seniors.is_empty() || !self.juniors.is_empty()
    }
}

/// What is known of the machines that a pool shares with others, beyond what its journal says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Overlapping {
    /// These have all its slots, so also those that were not marked in time.
    pub whole_twins: Links,
    /// The times in which its marks may have been out of date.
    pub unsettled: Vec<[i64; 2]>,
}
