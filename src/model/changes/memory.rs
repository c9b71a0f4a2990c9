//! What a leaf saves of its watch over the pool, and takes up again after a restart.

use std::collections::HashSet;
use std::hash::Hash;

use foldhash::fast::RandomState;

use super::{Change, KnownDaemon, KnownMachine};

/// All of it, or what has changed. What is None has been forgotten.
#[derive(Debug, Default)]
pub struct WatchMemory {
    pub machines: Vec<(Box<[u8]>, Option<KnownMachine>)>,
    /// Each by its role and its name.
    pub daemons: Vec<([String; 2], Option<KnownDaemon>)>,
    /// Up to the one whose number is `last_change`.
    pub changes: Vec<Change>,
    pub last_change: u64,
    pub watching_since: Option<i64>,
}

/// The keys whose entries have changed since they were last saved. None are noted until someone saves them.
pub(super) struct Unsaved<K>(Option<HashSet<K, RandomState>>);

impl<K> Default for Unsaved<K> {
    fn default() -> Self {
        Self(None)
    }
}

impl<K: Eq + Hash> Unsaved<K> {
    pub fn note(&mut self, key: impl Into<K>) {
        if let Some(keys) = &mut self.0 {
            keys.insert(key.into());
        }
    }

    pub fn take(&mut self) -> HashSet<K, RandomState> {
        self.0.replace(HashSet::default()).unwrap_or_default()
    }

    pub fn stop(&mut self) {
        self.0 = None;
    }
}
