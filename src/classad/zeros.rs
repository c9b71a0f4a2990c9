//! Finds the zeros that end the lines of an ad on the wire. Lines are too short for a search for each to pay.

use wide::u8x16;

const BLOCK_BYTES: usize = 64;
/// With those of one more block, their number still fits in a byte.
const BATCH: usize = 128;

pub struct Zeros<'a> {
    rest: &'a [u8],
    offset: u32,
    places: [u32; 256],
}

/// A bit for each zero byte.
#[inline(always)]
fn zeros_in(block: &[u8; BLOCK_BYTES]) -> u64 {
    let zeros = |part: &[u8; 16]| u64::from(u8x16::from_array(*part).simd_eq(u8x16::splat(0)).to_bitmask());
    block.as_chunks().0.iter().rfold(0, |mask, part| mask << 16 | zeros(part))
}

#[cold]
fn zeros_in_end(rest: &[u8]) -> u64 {
    let mut block = [u8::MAX; BLOCK_BYTES];
    block[..rest.len()].copy_from_slice(rest);
    zeros_in(&block)
}

impl<'a> Zeros<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, offset: 0, places: [0; 256] }
    }

    /// The places of the next few, which may be more than are `wanted`. None if the bytes end too soon.
    #[inline(always)]
    pub fn next_batch(&mut self, wanted: usize) -> Option<&[u32]> {
        let (mut rest, mut offset, mut found) = (self.rest, self.offset, 0_u8);
        while usize::from(found) < wanted.min(BATCH) {
            let mut zeros;
            (zeros, rest) = match rest.split_first_chunk() {
                Some((block, after)) => (zeros_in(block), after),
                None if rest.is_empty() => return None,
                None => (zeros_in_end(rest), &[][..]),
            };
            // Three at a time, though there may be fewer, since no processor can foresee how many a block has.
            loop {
                for _ in 0..3 {
                    self.places[usize::from(found)] = offset + zeros.trailing_zeros();
                    found += u8::from(zeros != 0);
                    zeros &= zeros.wrapping_sub(1);
                }
                if zeros == 0 {
                    break;
                }
            }
            offset += BLOCK_BYTES as u32;
        }
        (self.rest, self.offset) = (rest, offset);
        Some(&self.places[..found.into()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_are_found_however_dense_they_are() {
        let mut rng = fastrand::Rng::with_seed(1);
        for rarity in (1..80).flat_map(|rarity| [rarity; 5]) {
            let bytes: Vec<_> = (0..rng.usize(..3000)).map(|_| rng.u8(..rarity)).collect();
            let expected: Vec<_> = memchr::memchr_iter(0, &bytes).map(|at| at as u32).collect();
            let (mut zeros, mut found) = (Zeros::new(&bytes), Vec::new());
            while found.len() < expected.len() {
                found.extend_from_slice(zeros.next_batch(expected.len() - found.len()).unwrap());
            }
            assert_eq!((found, zeros.next_batch(1)), (expected, None));
        }
    }
}
