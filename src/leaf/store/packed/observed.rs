//! An ad whose facts are being read. The watched attributes are at hand, and it notes whether any other is asked for.

use std::cell::Cell;

use super::delta::{self, Delta};
use super::{Bases, PackedAd};
use crate::classad::{Attributes, Name};

pub struct Observed<'a> {
    ad: &'a PackedAd,
    bases: &'a Bases,
    own: Delta<'a>,
    shared: Delta<'a>,
    has_added: bool,
    strayed: Cell<bool>,
}

impl<'a> Observed<'a> {
    pub fn new(ad: &'a PackedAd, bases: &'a Bases) -> Self {
        let (own, shared) = (Delta::new(&ad.own), Delta::new(&ad.layer.delta));
        let has_added = delta::has_added(&ad.own) || delta::has_added(&ad.layer.delta);
        Self { ad, bases, own, shared, has_added, strayed: Cell::new(false) }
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
        let value_of = |line| self.ad.edited(line, self.own.get(line).or_else(|| self.shared.get(line)));
        let inherited = self.ad.base().watched_line(place).map(value_of);
        let added = || self.has_added.then(|| self.ad.find_added(name))?.map(|(_, value)| value);
        inherited.filter(|value| !value.is_empty()).or_else(added)
    }

    fn count(&self) -> usize {
        self.strayed.set(true);
        self.ad.count()
    }
}
