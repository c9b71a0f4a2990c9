//! Tags on the wire: each word is sent once, and rows give its place.

use std::collections::HashMap;

use smallvec::SmallVec;

use super::summary::checked;
use crate::model::summary::{MAX_LABELS, MAX_LINKS, Tags};

const MAX_PAIRS: usize = MAX_LABELS + MAX_LINKS;

#[derive(Default)]
pub struct WordList<'a> {
    places: HashMap<&'a str, u32, foldhash::fast::RandomState>,
    pub words: Vec<String>,
}

impl<'a> WordList<'a> {
    pub fn places(&mut self, tags: &'a Tags) -> Vec<u32> {
        let place = |word: &'a str| {
            *self.places.entry(word).or_insert_with(|| {
                self.words.push(word.to_owned());
                self.words.len() as u32 - 1
            })
        };
        tags.iter().flat_map(<[_; 2]>::from).map(place).collect()
    }
}

/// The words of a message, checked.
pub struct Words(Vec<String>);

impl Words {
    pub fn new(sent: Vec<String>) -> Result<Self, String> {
        sent.into_iter().map(checked).collect::<Result<_, _>>().map(Self)
    }

    fn pairs(&self, places: &[u32]) -> Result<SmallVec<[(&str, &str); 8]>, String> {
        let (pairs, odd) = places.as_chunks();
        let word = |place: u32| self.0.get(place as usize).map(String::as_str);
        let pairs = (odd.is_empty() && pairs.len() <= MAX_PAIRS)
            .then(|| pairs.iter().map(|&[name, value]| word(name).zip(word(value))).collect::<Option<_>>());
        pairs.flatten().ok_or_else(|| format!("a row must have up to {MAX_PAIRS} pairs of known words"))
    }

    pub fn tags(&self, places: &[u32]) -> Result<Tags, String> {
        self.pairs(places).map(Tags::new)
    }

    /// For the rows of a table that is kept and dropped as a whole.
    pub fn tags_in_one_block<'a>(&self, rows: impl Iterator<Item = &'a [u32]>) -> Result<Vec<Tags>, String> {
        let mut text = String::with_capacity(64 * rows.size_hint().0);
        let write = |places| {
            Tags::write(self.pairs(places)?, &mut text);
            Ok(text.len())
        };
        let ends: Vec<_> = rows.map(write).collect::<Result<_, String>>()?;
        Ok(Tags::of_block(&text, ends).collect())
    }
}
