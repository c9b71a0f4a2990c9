//! A slot's ad with what has been looked up in it. Matching reads a few dozen attributes, each of them many times.

use std::cell::Cell;

use crate::classad::{Attributes, Name};

const PLACES: usize = 128;

/// The hash of a name, and its value.
type Lookup<'a> = (u64, Option<&'a [u8]>);

pub struct Lookups<'a> {
    ad: &'a dyn Attributes,
    last: [Cell<Option<Lookup<'a>>>; PLACES],
}

impl<'a> Lookups<'a> {
    pub fn new(ad: &'a dyn Attributes) -> Self {
        Self { ad, last: [const { Cell::new(None) }; PLACES] }
    }
}

impl Attributes for Lookups<'_> {
    fn get(&self, name: &Name) -> Option<&[u8]> {
        let place = &self.last[name.hash() as usize % PLACES];
        if let Some((_, value)) = place.get().filter(|(hash, _)| *hash == name.hash()) {
            return value;
        }
        let value = self.ad.get(name);
        place.set(Some((name.hash(), value)));
        value
    }

    fn count(&self) -> usize {
        self.ad.count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_start_and_end_alike_keep_their_own_values() {
        let ad = vec![(Name::new("Device11Memory"), b"1".to_vec()), (Name::new("Device111Memory"), b"2".to_vec())];
        let lookups = Lookups::new(&ad);
        for (name, value) in &ad {
            assert_eq!(lookups.get(name), Some(&value[..]), "{name}");
        }
    }
}
