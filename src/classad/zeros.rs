//! Finds the zeros that end the lines of an ad on the wire. Lines are too short for a search for each to pay.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

const BLOCK_BYTES: usize = 64;
const BATCH: usize = 128;

pub struct Zeros<'a> {
    rest: &'a [u8],
    offset: u32,
    places: [u32; BATCH + BLOCK_BYTES],
}

/// A bit for each zero byte.
#[inline(always)]
fn zeros_in<S: Simd>(simd: S, block: &[u8; BLOCK_BYTES]) -> u64 {
    u8x64::load_array_ref(simd, block).simd_eq(0).to_bitmask()
}

#[cold]
fn padded(rest: &[u8]) -> [u8; BLOCK_BYTES] {
    let mut block = [u8::MAX; BLOCK_BYTES];
    block[..rest.len()].copy_from_slice(rest);
    block
}

impl<'a> Zeros<'a> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, offset: 0, places: [0; BATCH + BLOCK_BYTES] }
    }

    /// The places of the next few, which may be more than are `wanted`. None if the bytes end too soon.
    #[inline(always)]
    pub fn next_batch<S: Simd>(&mut self, simd: S, wanted: usize) -> Option<&[u32]> {
        let (mut rest, mut offset, mut found) = (self.rest, self.offset, 0);
        while found < wanted.min(BATCH) {
            let mut zeros;
            (zeros, rest) = match rest.split_first_chunk() {
                Some((block, after)) => (zeros_in(simd, block), after),
                None if rest.is_empty() => return None,
                None => (zeros_in(simd, &padded(rest)), &[][..]),
            };
            // Four at a time, though there may be fewer, since no processor can foresee how many a block has.
            let count = zeros.count_ones() as usize;
            for places in self.places[found..found + BLOCK_BYTES].as_chunks_mut::<4>().0 {
                for place in places {
                    *place = offset + zeros.trailing_zeros();
                    zeros &= zeros.wrapping_sub(1);
                }
                if zeros == 0 {
                    break;
                }
            }
            found += count;
            offset += BLOCK_BYTES as u32;
        }
        (self.rest, self.offset) = (rest, offset);
        Some(&self.places[..found])
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn all_are_found_however_dense_they_are() {
        let mut rng = fastrand::Rng::with_seed(1);
        for rarity in (1..80).flat_map(|rarity| [rarity; 5]) {
            let bytes: Vec<_> = (0..rng.usize(..3000)).map(|_| rng.u8(..rarity)).collect();
            let expected: Vec<_> = memchr::memchr_iter(0, &bytes).map(|at| at as u32).collect();
            let (mut zeros, mut found) = (Zeros::new(&bytes), Vec::new());
            let level = if rng.bool() { Level::new() } else { Level::baseline() };
            let mut next = |wanted| dispatch!(level, simd => zeros.next_batch(simd, wanted).map(<[_]>::to_vec));
            while found.len() < expected.len() {
                found.extend(next(expected.len() - found.len()).unwrap());
            }
            assert_eq!((found, next(1)), (expected, None));
        }
    }
}
