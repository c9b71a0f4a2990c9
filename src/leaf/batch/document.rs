//! One JSON or XML document within the input, as a stream that reads no further than its parser does.

use std::cell::Cell;
use std::io::{self, BufRead, Read};

use crate::classad::read::Input;

const MAX_ITEM_BYTES: usize = 4 << 20;
const WINDOW_BYTES: usize = 4 << 10;
const LONGEST_LETTER: usize = 4;

/// How many bytes have been read since the last node or job. A parser holds one of those at a time.
#[derive(Default)]
pub struct ItemSize(Cell<usize>);

impl ItemSize {
    pub fn reset(&self) {
        self.0.set(0);
    }
}

/// Bytes that are not UTF-8 come as `?`, since the systems pass any byte through and the parsers do not.
pub struct Document<'a, R> {
    input: &'a mut Input<R>,
    item_size: &'a ItemSize,
    /// How many of the bytes ahead are known to be UTF-8.
    checked: usize,
}

impl<'a, R: Read> Document<'a, R> {
    pub fn new(input: &'a mut Input<R>, item_size: &'a ItemSize) -> Self {
        Self { input, item_size, checked: 0 }
    }
}

impl<R: Read> BufRead for Document<'_, R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.item_size.0.get() > MAX_ITEM_BYTES {
            return Err(io::Error::other(format!("one item is over the limit of {} MiB", MAX_ITEM_BYTES >> 20)));
        }
        let ahead = self.input.ahead(LONGEST_LETTER)?;
        if self.checked == 0 {
            let window = &ahead[..ahead.len().min(WINDOW_BYTES)];
            self.checked = window.utf8_chunks().next().map_or(0, |chunk| chunk.valid().len());
        }
        Ok(if self.checked == 0 && !ahead.is_empty() { b"?" } else { &ahead[..self.checked] })
    }

    fn consume(&mut self, length: usize) {
        self.checked = self.checked.saturating_sub(length);
        self.item_size.0.update(|size| size + length);
        self.input.advance_over_lines(length);
    }
}

impl<R: Read> Read for Document<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}
