//! An ad as it would be.

use compact_str::ToCompactString;
use smallvec::SmallVec;

use crate::classad::{Attributes, Name};

/// Most are numbers, which then need no memory of their own.
type Text = SmallVec<[u8; 24]>;

/// Names go by their hashes.
pub struct Overlay<'a> {
    ad: &'a dyn Attributes,
    /// A bit for each change, which spares most names the search.
    changed: u64,
    /// None hides an attribute.
    changes: SmallVec<[(u64, Option<Text>); 6]>,
}

fn bit_of(name: &Name) -> u64 {
    1 << (name.hash() >> 58)
}

impl<'a> Overlay<'a> {
    pub fn new(ad: &'a dyn Attributes) -> Self {
        Self { ad, changed: 0, changes: SmallVec::new() }
    }

    #[inline]
    fn place_of(&self, name: &Name) -> Option<usize> {
        (self.changed & bit_of(name) != 0).then(|| self.changes.iter().position(|(own, _)| *own == name.hash()))?
    }

    pub fn set(&mut self, name: &Name, value: Option<&[u8]>) {
        let value = value.map(Text::from_slice);
        match self.place_of(name) {
            Some(place) => self.changes[place].1 = value,
            None => self.changes.push((name.hash(), value)),
        }
        self.changed |= bit_of(name);
    }

    pub fn set_number(&mut self, name: &Name, number: f64) {
        let text = if number.fract() == 0.0 { (number as i64).to_compact_string() } else { number.to_string().into() };
        self.set(name, Some(text.as_bytes()));
    }

    pub fn changes(&self, name: &Name) -> bool {
        self.place_of(name).is_some()
    }
}

impl Attributes for Overlay<'_> {
    fn get(&self, name: &Name) -> Option<&[u8]> {
        match self.place_of(name) {
            Some(place) => self.changes[place].1.as_deref(),
            None => self.ad.get(name),
        }
    }

    fn count(&self) -> usize {
        self.ad.count()
    }
}
