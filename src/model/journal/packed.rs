//! Levels as a journal keeps them, in one block. Thousands of names that stayed on their own would leave gaps in memory.
//!
//! A leaf's state holds these bytes, so their format never changes. A row is the number of its book; how many bytes at
//! the start and at the end of its tags are as in the row before; how many lie between those, and these bytes; and its five
//! figures. All numbers are varints.

use std::cmp::Ordering;
use std::sync::Arc;

use prost::encoding::{decode_varint, encode_varint};

use super::levels::{Book, Level, Subject};
use crate::model::summary::{Resources, Tags};

/// It is smallest when the rows are in order, since the tags of neighbours are then much alike.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PackedLevels(Arc<[u8]>);

impl PackedLevels {
    pub fn new<'a>(levels: impl IntoIterator<Item = (&'a Subject, &'a Level)>) -> Self {
        let mut writer = Writer::default();
        levels.into_iter().for_each(|((book, tags), level)| writer.push(*book, tags.as_str().as_bytes(), *level));
        writer.finish()
    }

    /// None if they are not what [`Self::as_bytes`] gives.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader::new(bytes);
        while !reader.rest.is_empty() {
            reader.next_row()?;
            str::from_utf8(&reader.tags).ok()?;
        }
        Some(Self(bytes.into()))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn unpack(&self) -> impl Iterator<Item = (Subject, Level)> {
        let mut reader = Reader::new(&self.0);
        std::iter::from_fn(move || {
            let (book, level) = reader.next_row()?;
            Some(((book, Tags::from_stored(str::from_utf8(&reader.tags).ok()?)), level))
        })
    }

    /// What makes the second of each pair of the first. The rows of both are in order.
    pub fn changes<'a>(pairs: impl IntoIterator<Item = (&'a Self, &'a Self)>) -> Self {
        let mut writer = Writer::default();
        for (before, after) in pairs.into_iter().filter(|(before, after)| before != after) {
            writer.push_changes(Reader::new(&before.0), Reader::new(&after.0));
        }
        writer.finish()
    }
}

#[derive(Default)]
struct Writer {
    bytes: Vec<u8>,
    /// Of the last row.
    tags: Vec<u8>,
}

impl Writer {
    fn push(&mut self, book: Book, tags: &[u8], Level { claimed, capacity }: Level) {
        let start = alike_at_start(tags, &self.tags);
        let end = alike_at_end(&tags[start..], &self.tags);
        let between = &tags[start..tags.len() - end];
        for number in [book as usize, start, end, between.len()] {
            encode_varint(number as u64, &mut self.bytes);
        }
        self.bytes.extend_from_slice(between);
        for figure in [claimed.slots, claimed.cpus, claimed.memory_mib, claimed.gpus, capacity] {
            encode_varint(figure, &mut self.bytes);
        }
        tags.clone_into(&mut self.tags);
    }

    fn push_changes(&mut self, mut before: Reader<'_>, mut after: Reader<'_>) {
        let (mut old, mut new) = (before.next_row(), after.next_row());
        loop {
            let order = match (old, new) {
                (None, None) => return,
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (Some((old_book, _)), Some((new_book, _))) => (old_book, &before.tags).cmp(&(new_book, &after.tags)),
            };
            match (order, old, new) {
                (Ordering::Equal, ..) if old == new => {}
                (Ordering::Less, Some((book, _)), _) => self.push(book, &before.tags, Level::default()),
                (.., Some((book, level))) => self.push(book, &after.tags, level),
                _ => {}
            }
            if order.is_le() {
                old = before.next_row();
            }
            if order.is_ge() {
                new = after.next_row();
            }
        }
    }

    fn finish(self) -> PackedLevels {
        PackedLevels(self.bytes.into())
    }
}

struct Reader<'a> {
    rest: &'a [u8],
    /// Of the row that was read last.
    tags: Vec<u8>,
}

impl<'a> Reader<'a> {
    fn new(rest: &'a [u8]) -> Self {
        Self { rest, tags: Vec::new() }
    }

    fn next_row(&mut self) -> Option<(Book, Level)> {
        let Self { rest, tags } = self;
        let mut size = || usize::try_from(decode_varint(rest).ok()?).ok();
        let book = Book::numbered(size()?)?;
        let start = size()?;
        let end = size()?;
        let length = size()?;
        let between = rest.split_off(..length)?;
        let before = Some(tags.len()).filter(|&before| start.max(end) <= before)?;
        tags.extend_from_slice(between);
        tags.extend_from_within(before - end..before);
        tags.drain(start..before);
        let mut figure = || decode_varint(rest).ok();
        let claimed = Resources { slots: figure()?, cpus: figure()?, memory_mib: figure()?, gpus: figure()? };
        Some((book, Level { claimed, capacity: figure()? }))
    }
}

/// Most of two neighbours' tags is alike, so they are compared a word at a time.
fn alike_at_start(ours: &[u8], theirs: &[u8]) -> usize {
    let words = 8 * alike(ours.as_chunks::<8>().0.iter(), theirs.as_chunks().0.iter());
    words + alike(ours[words..].iter(), theirs[words..].iter())
}

fn alike_at_end(ours: &[u8], theirs: &[u8]) -> usize {
    let words = 8 * alike(ours.as_rchunks::<8>().1.iter().rev(), theirs.as_rchunks().1.iter().rev());
    words + alike(ours.iter().rev().skip(words), theirs.iter().rev().skip(words))
}

fn alike<T: PartialEq>(ours: impl Iterator<Item = T>, theirs: impl Iterator<Item = T>) -> usize {
    ours.zip(theirs).take_while(|(ours, theirs)| ours == theirs).count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::model::journal::levels::{Levels, changes};

    fn some_levels() -> impl Strategy<Value = Levels> {
        let tags = "(a long start )?[ab]{0,2}( and a long end)?".prop_map(|text| Tags::from_stored(&text));
        let level = (1..3_u64).prop_map(|capacity| Level { capacity, ..Level::default() });
        prop::collection::btree_map((prop::sample::select(&[Book::Machines, Book::Holders][..]), tags), level, 0..30)
    }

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

        #[test]
        fn changes_are_those_of_the_unpacked_levels(before in some_levels(), after in some_levels()) {
            let found = PackedLevels::changes([(&PackedLevels::new(&before), &PackedLevels::new(&after))]);
            prop_assert_eq!(found.unpack().collect::<Vec<_>>(), Vec::from_iter(changes(before.into_iter(), &after)));
        }
    }
}
