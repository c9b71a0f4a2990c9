//! What has become of each line of a base in an incoming ad.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::lines::WORD_BITS;

pub const SAME: u8 = 0;
pub const MISSING: u8 = u8::MAX;
/// The line is kept whole, as if the base lacked it.
pub const RESPELLED: u8 = u8::MAX - 1;

/// They are plain numbers, so that they can be set without a branch.
#[derive(Default)]
pub struct Fates {
    /// Where the value starts in the incoming line, or one of the constants above.
    pub value_starts: Vec<u8>,
    /// The incoming ad's line of that name.
    pub lines: Vec<u16>,
}

impl Fates {
    /// All of so many lines are missing.
    pub fn reset(&mut self, count: usize) {
        self.value_starts.clear();
        self.value_starts.resize(count, MISSING);
        self.value_starts.resize(count.next_multiple_of(WORD_BITS), SAME);
        self.lines.resize(count, 0);
    }

    /// Sets the bits of the lines that are not the same.
    #[inline(always)]
    pub fn find_unequal<S: Simd>(&self, simd: S, words: &mut Vec<u64>) {
        words.clear();
        for starts in self.value_starts.as_chunks().0 {
            words.push(!u8x64::load_array_ref(simd, starts).simd_eq(SAME).to_bitmask());
        }
    }
}
