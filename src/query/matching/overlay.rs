//! An ad as it would be.

use crate::classad::{Attributes, Name};

pub struct Overlay<'a> {
    ad: &'a dyn Attributes,
    /// None hides an attribute.
    changes: Vec<(&'a Name, Option<Vec<u8>>)>,
}

impl<'a> Overlay<'a> {
    pub fn new(ad: &'a dyn Attributes) -> Self {
        Self { ad, changes: Vec::new() }
    }

    pub fn set(&mut self, name: &'a Name, value: Option<Vec<u8>>) {
        match self.changes.iter_mut().find(|(own, _)| *own == name) {
            Some((_, known)) => *known = value,
            None => self.changes.push((name, value)),
        }
    }

    pub fn set_number(&mut self, name: &'a Name, number: f64) {
        let text = if number.fract() == 0.0 { (number as i64).to_string() } else { number.to_string() };
        self.set(name, Some(text.into_bytes()));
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
