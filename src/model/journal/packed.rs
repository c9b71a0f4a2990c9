//! Levels as a journal keeps them, in one block. Thousands of names that stayed on their own would leave gaps in memory.
//!
//! A leaf's state holds these bytes, so their format never changes. A row is the number of its book; how many bytes at
//! the start and at the end of its tags are as in the row before; how many lie between those, and these bytes; and its five
//! figures. All numbers are varints.

use std::sync::Arc;

use prost::encoding::{decode_varint, encode_varint};

use super::levels::{Book, Level, Subject};
use crate::model::summary::{Resources, Tags};

/// It is smallest when the rows are in order, since the tags of neighbours are then much alike.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PackedLevels(Arc<[u8]>);

impl PackedLevels {
    pub fn new<'a>(levels: impl IntoIterator<Item = (&'a Subject, &'a Level)>) -> Self {
        let mut bytes = Vec::new();
        let mut last = &[][..];
        for ((book, tags), &Level { claimed: Resources { slots, cpus, memory_mib, gpus }, capacity }) in levels {
            let text = tags.as_str().as_bytes();
            let start = alike(text.iter(), last.iter());
            let end = alike(text[start..].iter().rev(), last.iter().rev());
            let between = &text[start..text.len() - end];
            for number in [*book as usize, start, end, between.len()] {
                encode_varint(number as u64, &mut bytes);
            }
            bytes.extend_from_slice(between);
            for figure in [slots, cpus, memory_mib, gpus, capacity] {
                encode_varint(figure, &mut bytes);
            }
            last = text;
        }
        Self(bytes.into())
    }

    /// None if they are not what [`Self::as_bytes`] gives.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut rest = bytes;
        let mut last = Vec::new();
        while !rest.is_empty() {
            take_row(&mut rest, &mut last)?;
        }
        Some(Self(bytes.into()))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn unpack(&self) -> impl Iterator<Item = (Subject, Level)> {
        let mut rest = &*self.0;
        let mut last = Vec::new();
        std::iter::from_fn(move || take_row(&mut rest, &mut last))
    }
}

/// `last` holds the tags of the row before, and then of this one.
fn take_row(rest: &mut &[u8], last: &mut Vec<u8>) -> Option<(Subject, Level)> {
    let mut size = || usize::try_from(decode_varint(rest).ok()?).ok();
    let book = Book::numbered(size()?)?;
    let start = size()?;
    let end = size()?;
    let length = size()?;
    let between = rest.split_off(..length)?;
    let before = Some(last.len()).filter(|&before| start.max(end) <= before)?;
    last.extend_from_slice(between);
    last.extend_from_within(before - end..before);
    last.drain(start..before);
    let mut figure = || decode_varint(rest).ok();
    let claimed = Resources { slots: figure()?, cpus: figure()?, memory_mib: figure()?, gpus: figure()? };
    Some(((book, Tags::from_stored(str::from_utf8(last).ok()?)), Level { claimed, capacity: figure()? }))
}

fn alike<'a>(ours: impl Iterator<Item = &'a u8>, theirs: impl Iterator<Item = &'a u8>) -> usize {
    ours.zip(theirs).take_while(|(ours, theirs)| ours == theirs).count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        /// The accented letters share their first byte or their last.
        #[test]
        fn levels_come_back_as_they_were(rows in prop::collection::vec((any::<bool>(), "[a\0éèĩ]{0,5}", any::<[u64; 5]>()), 1..12)) {
            let level = |(is_holder, text, [slots, cpus, memory_mib, gpus, capacity]): (_, String, [u64; 5])| {
                let book = if is_holder { Book::Holders } else { Book::Machines };
                ((book, Tags::from_stored(&text)), Level { claimed: Resources { slots, cpus, memory_mib, gpus }, capacity })
            };
            let levels: Vec<_> = rows.into_iter().map(level).collect();
            let packed = PackedLevels::new(levels.iter().map(|(subject, level)| (subject, level)));
            let bytes = packed.as_bytes();
            prop_assert_eq!(PackedLevels::from_bytes(bytes).unwrap().unpack().collect::<Vec<_>>(), levels);
            prop_assert_eq!(PackedLevels::from_bytes(&bytes[..bytes.len() - 1]), None);
        }
    }
}
