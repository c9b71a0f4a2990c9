//! Tells whether an ad's facts will hold for its next version.

use std::cell::Cell;

use super::packed::{Bases, PackedAd};
use crate::classad::{Attributes, Name};

/// Notes whether anything is read that the bases do not watch.
pub struct Observed<'a> {
    ad: &'a PackedAd,
    bases: &'a Bases,
    strayed: Cell<bool>,
}

impl<'a> Observed<'a> {
    pub fn new(ad: &'a PackedAd, bases: &'a Bases) -> Self {
        Self { ad, bases, strayed: Cell::new(false) }
    }

    pub fn has_strayed(&self) -> bool {
        self.strayed.get()
    }
}

impl Attributes for Observed<'_> {
    fn get(&self, name: &Name) -> Option<&[u8]> {
        self.strayed.set(self.strayed.get() || !self.bases.watches(name.hash()));
        self.ad.get(name)
    }

    fn count(&self) -> usize {
        self.strayed.set(true);
        self.ad.count()
    }
}
