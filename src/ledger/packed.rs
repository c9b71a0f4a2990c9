//! Levels as a journal keeps them, in one block. Thousands of names that stayed on their own would leave gaps in memory.

use super::levels::{Book, Level, Subject};
use crate::summary::{Resources, Tags};

/// Whether it is a holder's; how many bytes at the start and at the end of its tags are as in the row before; the bytes
/// between those; and its figures.
type Row<'a> = (bool, [usize; 2], &'a [u8], [u64; 5]);

/// It is smallest when the rows are in order, since the tags of neighbours are then much alike.
#[derive(Default)]
pub struct PackedLevels {
    rows: Box<[u8]>,
    count: usize,
}

impl PackedLevels {
    pub fn new<'a>(levels: impl IntoIterator<Item = (&'a Subject, &'a Level)>) -> Self {
        let (mut bytes, mut last, mut count) = (Vec::new(), &[][..], 0);
        for ((book, tags), &Level { claimed: Resources { slots, cpus, memory_mib, gpus }, capacity }) in levels {
            let text = tags.as_str().as_bytes();
            let start = alike(text.iter(), last.iter());
            let end = alike(text[start..].iter().rev(), last.iter().rev());
            let between = &text[start..text.len() - end];
            let row: Row<'_> =
                (*book == Book::Holders, [start, end], between, [slots, cpus, memory_mib, gpus, capacity]);
            bytes = postcard::to_extend(&row, bytes).expect("a vector takes any row");
            (last, count) = (text, count + 1);
        }
        // Shrinking in place could keep twice the room.
        Self { rows: bytes.as_slice().into(), count }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn bytes(&self) -> usize {
        self.rows.len()
    }

    pub fn unpack(&self) -> impl Iterator<Item = (Subject, Level)> {
        let (mut rest, mut last) = (&*self.rows, Vec::new());
        (0..self.count).map(move |_| {
            let row: Row<'_>;
            (row, rest) = postcard::take_from_bytes(rest).expect("so many rows were packed");
            let (is_holder, [start, end], between, [slots, cpus, memory_mib, gpus, capacity]) = row;
            last = [&last[..start], between, &last[last.len() - end..]].concat();
            let tags = Tags::from_stored(str::from_utf8(&last).expect("it was packed from a text"));
            let level = Level { claimed: Resources { slots, cpus, memory_mib, gpus }, capacity };
            ((if is_holder { Book::Holders } else { Book::Machines }, tags), level)
        })
    }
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
        fn levels_come_back_as_they_were(rows in prop::collection::vec((any::<bool>(), "[a\0éèĩ]{0,5}", any::<[u64; 5]>()), 0..12)) {
            let level = |(is_holder, text, [slots, cpus, memory_mib, gpus, capacity]): (_, String, [u64; 5])| {
                let book = if is_holder { Book::Holders } else { Book::Machines };
                ((book, Tags::from_stored(&text)), Level { claimed: Resources { slots, cpus, memory_mib, gpus }, capacity })
            };
            let levels: Vec<_> = rows.into_iter().map(level).collect();
            let packed = PackedLevels::new(levels.iter().map(|(subject, level)| (subject, level)));
            prop_assert_eq!(packed.unpack().collect::<Vec<_>>(), levels);
        }
    }
}
