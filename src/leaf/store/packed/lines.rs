//! Sets of a base's lines, with a bit for each.

pub const WORD_BITS: usize = 64;

/// The word that has a line's bit, and that bit.
#[inline(always)]
pub fn place(line: usize) -> (usize, u64) {
    (line / WORD_BITS, 1 << (line % WORD_BITS))
}

/// The lines in the word of that `number`.
#[inline(always)]
pub fn lines_in(number: usize, mut word: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let line = (word != 0).then(|| number * WORD_BITS + word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        line
    })
}
