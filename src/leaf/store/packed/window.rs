//! Compares short texts all at once. Their lengths are too varied for a loop to be foreseen.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

pub const WINDOW_BYTES: usize = 64;

pub type Window = [u8; WINDOW_BYTES];

/// None near the end of the text.
#[inline(always)]
pub fn window(text: &[u8], start: usize) -> Option<&Window> {
    text.get(start..start + WINDOW_BYTES)?.first_chunk()
}

/// How many bytes are the same before the first that is not.
#[inline(always)]
pub fn common_start<S: Simd>(simd: S, a: &Window, b: &Window) -> usize {
    u8x64::load_array_ref(simd, a).simd_eq(u8x64::load_array_ref(simd, b)).to_bitmask().trailing_ones() as usize
}
