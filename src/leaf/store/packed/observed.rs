//! An ad whose facts are being read. The watched attributes are at hand, and it notes whether any other is asked for.

use std::cell::Cell;

use smallvec::{SmallVec, smallvec};

use super::delta::{ADDED, Delta};
use super::{Bases, PackedAd};
use crate::classad::{Attributes, Name};

pub struct Observed<'a> {
    ad: &'a PackedAd,
    bases: &'a Bases,
    /// For each watched name, the edit that counts.
    edits: SmallVec<[Option<&'a [u8]>; 96]>,
    has_added: bool,
    strayed: Cell<bool>,
}

impl<'a> Observed<'a> {
    pub fn new(ad: &'a PackedAd, bases: &'a Bases) -> Self {
        let mut edits = smallvec![None; bases.watchlist.len()];
        let mut has_added = false;
        for delta in [&ad.layer.delta, &ad.own].map(|bytes| Delta::new(bytes)) {
            for (index, key) in delta.keys().enumerate() {
                if key >= ADDED {
                    has_added = true;
                    break;
                } else if let Some(place) = ad.base().place_in_watchlist(key.into()) {
                    edits[place] = Some(delta.text(index));
                }
            }
        }
        Self { ad, bases, edits, has_added, strayed: Cell::new(false) }
    }

    /// If not, the facts will hold for a version that agrees in the watched attributes.
    pub fn has_strayed(&self) -> bool {
        self.strayed.get()
    }
}

impl Attributes for Observed<'_> {
    fn get(&self, name: &Name) -> Option<&[u8]> {
        let Some(place) = self.bases.watchlist.place_of(name.hash()) else {
            self.strayed.set(true);
            return self.ad.get(name);
        };
        let inherited = self.ad.base().watched_line(place).map(|line| self.ad.edited(line, self.edits[place]));
        let added = || self.has_added.then(|| self.ad.find_added(name))?.map(|(_, value)| value);
        inherited.filter(|value| !value.is_empty()).or_else(added)
    }

    fn count(&self) -> usize {
        self.strayed.set(true);
        self.ad.count()
    }
}
