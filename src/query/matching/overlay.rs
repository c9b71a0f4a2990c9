//! An ad as it would be.

use compact_str::ToCompactString;
use smallvec::SmallVec;

use crate::classad::{Attributes, Name};

const USUAL_CHANGES: usize = 16;

/// Most are numbers, which then need no memory of their own.
type Text = SmallVec<[u8; 24]>;

pub struct Overlay<'a> {
    ad: &'a dyn Attributes,
    /// None hides an attribute.
    changes: Vec<(&'a Name, Option<Text>)>,
}

impl<'a> Overlay<'a> {
    pub fn new(ad: &'a dyn Attributes) -> Self {
        Self { ad, changes: Vec::with_capacity(USUAL_CHANGES) }
    }

    pub fn set(&mut self, name: &'a Name, value: Option<&[u8]>) {
        let value = value.map(Text::from_slice);
        match self.changes.iter_mut().find(|(own, _)| *own == name) {
            Some((_, known)) => *known = value,
            None => self.changes.push((name, value)),
        }
    }

    pub fn set_number(&mut self, name: &'a Name, number: f64) {
        let text = if number.fract() == 0.0 { (number as i64).to_compact_string() } else { number.to_string().into() };
        self.set(name, Some(text.as_bytes()));
    }

    pub fn changes(&self, name: &Name) -> bool {
        self.changes.iter().any(|(own, _)| *own == name)
    }
}

impl Attributes for Overlay<'_> {
    fn get(&self, name: &Name) -> Option<&[u8]> {
        self.changes
            .iter()
            .find(|(own, _)| *own == name)
            .map_or_else(|| self.ad.get(name), |(_, value)| value.as_deref())
    }

    fn count(&self) -> usize {
        self.ad.count()
    }
}
