//! The key of a row in a table: a few named values.

use arcstr::{ArcStr, Substr};
use smallvec::SmallVec;

use super::UNKNOWN;

const SEPARATOR: char = '\0';

/// Names and values by turns, in the order of the names. One shared text keeps a large table small.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tags(Substr);

/// Words are too short for the standard library's search to pay.
#[inline]
fn separator_in(text: &str) -> Option<usize> {
    text.bytes().position(|byte| byte == SEPARATOR as u8)
}

impl Tags {
    /// Each name is given once.
    pub fn new<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut text = String::with_capacity(128);
        Self::write(pairs, &mut text);
        Self(text.into())
    }

    /// Adds what [`Self::as_str`] would give.
    pub fn write<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>, text: &mut String) {
        let mut pairs: SmallVec<[_; 8]> = pairs.into_iter().collect();
        pairs.sort_unstable();
        for word in pairs.into_iter().flat_map(<[_; 2]>::from) {
            match separator_in(word) {
                Some(_) => text.extend(word.split(SEPARATOR)),
                None => text.push_str(word),
            }
            text.push(SEPARATOR);
        }
    }

    /// Cuts a text that [`Self::write`] has made at the `ends` of its tags. They all share one copy of it.
    pub fn of_block(text: &str, ends: impl IntoIterator<Item = usize>) -> impl Iterator<Item = Self> {
        let (block, mut start) = (ArcStr::from(text), 0);
        ends.into_iter().map(move |end| Self(block.substr(std::mem::replace(&mut start, end)..end)))
    }

    /// Moves the tags of all `rows` into one text, which stays for as long as any of them does. Thousands of small texts that
    /// are made again and again would leave gaps in memory.
    pub fn in_one_block<Row>(rows: impl IntoIterator<Item = Row>, tags_of: fn(&mut Row) -> &mut Self) -> Vec<Row> {
        let (mut text, mut ends) = (String::new(), Vec::new());
        let take_text = |mut row| {
            text += std::mem::take(tags_of(&mut row)).as_str();
            ends.push(text.len());
            row
        };
        let mut rows: Vec<_> = rows.into_iter().map(take_text).collect();
        rows.iter_mut().zip(Self::of_block(&text, ends)).for_each(|(row, tags)| *tags_of(row) = tags);
        rows
    }

    /// The reverse of [`Self::as_str`].
    pub fn from_stored(text: &str) -> Self {
        Self(text.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut rest = self.as_str();
        let mut next_word = move || {
            let (word, after) = rest.split_at(separator_in(rest)?);
            rest = &after[1..];
            Some(word)
        };
        std::iter::from_fn(move || next_word().zip(next_word()))
    }

    pub fn get(&self, wanted: &str) -> Option<&str> {
        self.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value)
    }

    pub fn value(&self, name: &str) -> &str {
        self.get(name).unwrap_or(UNKNOWN)
    }

    pub fn without(&self, name: &str) -> Self {
        Self::new(self.iter().filter(|(own, _)| *own != name))
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        Self::new(self.iter().filter(|(own, _)| *own != name).chain([(name, value)]))
    }
}
