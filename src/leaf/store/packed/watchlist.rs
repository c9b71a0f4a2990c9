//! The names whose values an ad's fingerprint covers.

use hashbrown::HashTable;

use crate::classad::Name;

/// Further names go unwatched, which only makes updates slower.
const MAX_NAMES: usize = 1024;

/// Each name goes by its hash, and has a place below [`Self::len`].
#[derive(Default)]
pub struct Watchlist(HashTable<(u64, u16)>);

impl Watchlist {
    pub fn of<'a>(names: impl IntoIterator<Item = &'a Name>) -> Self {
        let mut list = Self::default();
        for hash in names.into_iter().map(Name::hash) {
            if list.len() < MAX_NAMES && list.place_of(hash).is_none() {
                list.0.insert_unique(hash, (hash, list.len() as u16), |(own, _)| *own);
            }
        }
        list
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn place_of(&self, name_hash: u64) -> Option<usize> {
        self.0.find(name_hash, |(own, _)| *own == name_hash).map(|&(_, place)| place.into())
    }
}
