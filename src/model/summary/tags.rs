//! The key of a row in a table: a few named values.

use arcstr::{ArcStr, Substr};
use smallvec::SmallVec;

use super::UNKNOWN;

const SEPARATOR: char = '\0';

/// Names and values by turns, in the order of the names. One shared text keeps a large table small.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tags(Substr);

impl Tags {
    /// Each name is given once.
    pub fn new<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut pairs: SmallVec<[_; 8]> = pairs.into_iter().collect();
        pairs.sort_unstable();
        let mut text = String::with_capacity(128);
        for word in pairs.into_iter().flat_map(<[_; 2]>::from) {
            text.extend(word.split(SEPARATOR));
            text.push(SEPARATOR);
        }
        Self(text.into())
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
        let (block, mut start) = (ArcStr::from(text), 0);
        for (row, end) in rows.iter_mut().zip(ends) {
            (*tags_of(row), start) = (Self(block.substr(start..end)), end);
        }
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
        let mut words = self.0.split(SEPARATOR);
        std::iter::from_fn(move || words.next().zip(words.next()))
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
