//! The order in which the answers of pools and shards are merged.

use std::cmp::Ordering;

use bytes::Bytes;

use crate::classad::{Value, compare_ignoring_case};

pub const MAX_KEY_BYTES: usize = 256;

/// Numbers first, then text without regard to case, then all else.
#[derive(Clone, Debug)]
pub enum SortKey {
    Number(f64),
    Text(Bytes),
    Other,
}

/// Each number in it gets its length in front, so that `n2` sorts before `n10`.
fn in_natural_order(text: &[u8]) -> Vec<u8> {
    let mut key = Vec::with_capacity(text.len() + 4);
    for run in text.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        key.extend(run[0].is_ascii_digit().then(|| b'0' + run.len().min(9) as u8));
        key.extend_from_slice(run);
    }
    key
}

impl SortKey {
    pub fn text(text: &[u8]) -> Self {
        Self::Text(Bytes::copy_from_slice(&text[..text.len().min(MAX_KEY_BYTES)]))
    }

    /// Text that sorts the other way round. It is text itself, so that every version on the way merges it rightly.
    pub fn text_downwards(text: &[u8]) -> Self {
        let inverted = in_natural_order(text).into_iter().take(MAX_KEY_BYTES).map(|byte| !byte.to_ascii_lowercase());
        // Half a byte becomes a sign that has no case. The last puts a text after all that start with it.
        Self::Text(inverted.flat_map(|byte| [byte >> 4, byte & 0xf].map(|half| b' ' + half)).chain([b'~']).collect())
    }

    pub fn of(value: &Value) -> Self {
        let number = value.number().filter(|number| !number.is_nan());
        number
            .map(Self::Number)
            .or_else(|| value.bytes().map(|text| Self::text(&in_natural_order(text))))
            .unwrap_or(Self::Other)
    }
}

impl Ord for SortKey {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(ours), Self::Number(theirs)) => ours.total_cmp(theirs),
            (Self::Text(ours), Self::Text(theirs)) => compare_ignoring_case(ours, theirs),
            (Self::Other, Self::Other) => Ordering::Equal,
            (Self::Number(_), _) | (_, Self::Other) => Ordering::Less,
            _ => Ordering::Greater,
        }
    }
}

impl PartialOrd for SortKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for SortKey {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for SortKey {}
