//! Every version of every ad, by its key.

use std::hash::{BuildHasher, Hasher};
use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use parking_lot::RwLock;

use super::prefetch::prefetch;
use super::versions::Versions;
use super::{AdKey, MAP_SHARDS, Record};
use crate::classad::name_hash;

type Shard = RwLock<HashTable<Versions>>;

/// No lock is held for more than one shard's ads.
pub struct Index {
    shards: Box<[Shard]>,
    seed: RandomState,
}

impl Default for Index {
    fn default() -> Self {
        Self { shards: (0..MAP_SHARDS).map(|_| Shard::default()).collect(), seed: RandomState::default() }
    }
}

fn is_of(versions: &Versions, key: &[u8]) -> bool {
    // Its key is seldom in a cache, and its other parts can come meanwhile.
    versions.current().inspect(|record| record.prefetch_parts()).is_some_and(|record| record.key.as_bytes() == key)
}

impl Index {
    /// Keys that differ only in letter case lie together, since `==` finds them all.
    fn place(&self, key: &[u8]) -> (u64, &Shard) {
        let mut hasher = self.seed.build_hasher();
        hasher.write_u64(name_hash(key));
        let hash = hasher.finish();
        (hash, &self.shards[(hash >> 32) as usize % MAP_SHARDS])
    }

    fn hash_of(&self, versions: &Versions) -> u64 {
        versions.current().map_or(0, |record| self.place(record.key.as_bytes()).0)
    }

    /// Keeps a table's size near its need. Removed ads leave marks that use up its room, and left to itself it would then
    /// double, though it holds no more. Nor would it shrink after a burst.
    fn refit(&self, table: &mut HashTable<Versions>) {
        let is_sparse = table.num_buckets() > 3 * table.len() + 16;
        if table.len() < table.capacity() && !is_sparse {
            return;
        }
        // The keys are long out of the caches, and are fetched far faster together than one by one.
        table.iter().filter_map(Versions::current).for_each(|record| prefetch(record.key.as_bytes()));
        let fitting = HashTable::with_capacity(table.len() + table.len() / 8 + 1);
        for versions in std::mem::replace(table, fitting) {
            table.insert_unique(self.hash_of(&versions), versions, |versions| self.hash_of(versions));
        }
    }

    pub fn read<T>(&self, key: &AdKey, read: impl FnOnce(&Versions) -> Option<T>) -> Option<T> {
        self.read_by_bytes(key.as_bytes(), read)
    }

    /// The version that counts, by the bytes of its key.
    pub fn current(&self, key: &[u8]) -> Option<Arc<Record>> {
        self.read_by_bytes(key, |versions| versions.current().cloned())
    }

    fn read_by_bytes<T>(&self, key: &[u8], read: impl FnOnce(&Versions) -> Option<T>) -> Option<T> {
        let (hash, shard) = self.place(key);
        read(shard.read().find(hash, |versions| is_of(versions, key))?)
    }

    pub fn in_any_case(&self, key: &AdKey) -> Vec<Arc<Record>> {
        let (hash, shard) = self.place(key.as_bytes());
        let shard = shard.read();
        let near = shard.iter_hash(hash).filter_map(Versions::current);
        near.filter(|record| record.key.as_bytes().eq_ignore_ascii_case(key.as_bytes())).cloned().collect()
    }

    /// No other change to this ad happens during `edit`.
    pub fn edit<T>(&self, key: &AdKey, edit: impl FnOnce(&mut Versions) -> T) -> T {
        let key = key.as_bytes();
        let (hash, shard) = self.place(key);
        let mut shard = shard.write();
        self.refit(&mut shard);
        let found = shard.entry(hash, |versions| is_of(versions, key), |versions| self.hash_of(versions));
        let mut entry = match found {
            Entry::Occupied(entry) => entry,
            Entry::Vacant(place) => place.insert(Versions::default()),
        };
        let outcome = edit(entry.get_mut());
        if entry.get().current().is_none() {
            entry.remove();
        }
        outcome
    }

    pub fn edit_all(&self, mut edit: impl FnMut(&mut Versions)) {
        for shard in &self.shards {
            let mut shard = shard.write();
            shard.retain(|versions| {
                edit(versions);
                versions.current().is_some()
            });
            self.refit(&mut shard);
        }
    }

    /// No ad of that part changes meanwhile.
    pub fn visit_part(&self, part: usize, mut visit: impl FnMut(&Versions)) {
        self.shards[part].read().iter().for_each(&mut visit);
    }

    /// It may stop counting at `enough`.
    pub fn count(&self, is_wanted: impl Fn(&Versions) -> bool, enough: usize) -> usize {
        self.shards.iter().fold(0, |count, shard| {
            count + shard.read().iter().filter(|versions| is_wanted(versions)).take(enough - count).count()
        })
    }
}
