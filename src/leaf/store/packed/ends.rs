//! Where each text of a delta ends. Most texts are short numbers, beside which a second byte for each end would be much.
//!
//! So only the lowest byte of each end is kept. For each 256 bytes of text there is a carry, which is the place of the first
//! end that reaches so far.

use std::ops::Range;

const CARRY_BYTES: usize = 256;
/// A delta counts its carries in 16 bits. No ad comes near this.
pub const MAX_TEXT_BYTES: usize = CARRY_BYTES * u16::MAX as usize;

#[derive(Clone, Copy, Default)]
pub struct Ends<'a> {
    pub carries: &'a [[u8; 2]],
    pub lowest_bytes: &'a [u8],
}

/// How many carries so many bytes of text have.
pub fn carries_for(text_bytes: usize) -> usize {
    text_bytes / CARRY_BYTES
}

/// Adds the carries to `out`, and then the lowest bytes. `ends` are in order.
pub fn put_ends(ends: &[u32], out: &mut Vec<u8>) {
    for carry in 1..=carries_for(ends.last().map_or(0, |&last| last as usize)) {
        let place = ends.partition_point(|&end| (end as usize) < carry * CARRY_BYTES);
        out.extend_from_slice(&(place as u16).to_le_bytes());
    }
    out.extend(ends.iter().map(|&end| end as u8));
}

impl<'a> Ends<'a> {
    /// Of the text at that place.
    #[inline(always)]
    pub fn span(self, place: usize) -> Range<usize> {
        self.spans_from(place).next().unwrap_or_default()
    }

    /// Of the text at that place, and of each that follows.
    #[inline(always)]
    pub fn spans_from(self, place: usize) -> Spans<'a> {
        let carried = self.carries.partition_point(|carry| usize::from(u16::from_le_bytes(*carry)) < place);
        let lowest = place.checked_sub(1).map_or(0, |before| self.lowest_bytes[before]);
        Spans { ends: self, place, carried, start: carried * CARRY_BYTES + usize::from(lowest) }
    }
}

pub struct Spans<'a> {
    ends: Ends<'a>,
    place: usize,
    /// How many carries belong to earlier places.
    carried: usize,
    start: usize,
}

impl Iterator for Spans<'_> {
    type Item = Range<usize>;

    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        let lowest = *self.ends.lowest_bytes.get(self.place)?;
        while self.ends.carries.get(self.carried) == Some(&(self.place as u16).to_le_bytes()) {
            self.carried += 1;
        }
        let end = self.carried * CARRY_BYTES + usize::from(lowest);
        self.place += 1;
        Some(std::mem::replace(&mut self.start, end)..end)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn each_text_is_found_from_any_place(
            lengths in prop::collection::vec(prop::sample::select(&[0, 1, 7, 128, 255, 256, 257, 70_000][..]), 0..20),
        ) {
            let (mut spans, mut end) = (Vec::new(), 0);
            for length in lengths {
                spans.push(end..end + length);
                end += length;
            }
            let mut bytes = Vec::new();
            put_ends(&spans.iter().map(|span| span.end as u32).collect::<Vec<_>>(), &mut bytes);
            let (carries, lowest_bytes) = bytes.split_at(2 * carries_for(end));
            let ends = Ends { carries: carries.as_chunks().0, lowest_bytes };
            for place in 0..=spans.len() {
                prop_assert_eq!(&ends.spans_from(place).collect::<Vec<_>>(), &spans[place..]);
            }
        }
    }
}
