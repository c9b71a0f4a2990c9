//! The key of a row in a table: a few named values.

use std::sync::Arc;

use smallvec::SmallVec;

use super::UNKNOWN;

const SEPARATOR: char = '\0';

/// Names and values by turns, in the order of the names. One shared text keeps a large table small.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tags(Arc<str>);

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
