//! Decoded bytes with look-ahead and a line count.

use std::io::{self, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use memchr::memchr;

use crate::classad::MAX_AD_BYTES;

const CHUNK_BYTES: usize = 64 << 10;
/// A small compressed file can unpack to gigabytes in which no ad ever ends.
const MAX_BYTES_WITHOUT_AD: usize = 64 << 20;

pub struct Input<R> {
    source: DecodeReaderBytes<R, Vec<u8>>,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    line: u64,
    at_line_start: bool,
    /// How much has been read in search of the next ad. None if it is no ad that is being read.
    sought: Option<usize>,
}

pub struct Line<'a> {
    pub number: u64,
    /// None if the line is longer than any ad may be.
    pub text: Option<&'a [u8]>,
}

impl<R: Read> Input<R> {
    pub fn new(source: R) -> Self {
        let source = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
        Self { source, buffer: Vec::new(), start: 0, end: 0, line: 1, at_line_start: true, sought: None }
    }

    /// From now on, only so much is read as could hold an ad.
    pub fn seek_ad(&mut self) {
        self.sought = Some(0);
    }

    /// For another system's listing, which has limits of its own.
    pub fn seek_no_ad(&mut self) {
        self.sought = None;
    }

    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn at_line_start(&self) -> bool {
        self.at_line_start
    }

    /// What comes next: at least `wanted` bytes, unless the input ends first.
    #[inline]
    pub fn ahead(&mut self, wanted: usize) -> io::Result<&[u8]> {
        while self.end - self.start < wanted && self.read_more()? {}
        Ok(&self.buffer[self.start..self.end])
    }

    #[cold]
    fn read_more(&mut self) -> io::Result<bool> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        if self.buffer.len() < self.end + CHUNK_BYTES {
            self.buffer.resize(self.end + CHUNK_BYTES, 0);
        }
        let length = self.source.read(&mut self.buffer[self.end..])?;
        self.end += length;
        self.sought = self.sought.map(|sought| sought + length);
        if self.sought > Some(MAX_BYTES_WITHOUT_AD) {
            return Err(io::Error::other(format!(
                "it is over the limit of {} MiB without an ad",
                MAX_BYTES_WITHOUT_AD >> 20
            )));
        }
        Ok(length > 0)
    }

    /// Passes over bytes seen with [`Self::ahead`], of which only the last may be a line end.
    pub fn advance(&mut self, length: usize) {
        self.start += length;
        self.at_line_start = self.buffer[self.start - 1] == b'\n';
        self.line += u64::from(self.at_line_start);
    }

    /// The same for bytes that may hold many lines.
    pub fn advance_over_lines(&mut self, length: usize) {
        if length > 0 {
            let before_last = &self.buffer[self.start..self.start + length - 1];
            self.line += before_last.iter().filter(|&&byte| byte == b'\n').count() as u64;
            self.advance(length);
        }
    }

    /// Puts back the line that [`Self::next_line`] has just given, of this length.
    pub fn unread_line(&mut self, length: usize) {
        self.start -= length;
        self.line -= u64::from(self.at_line_start);
        self.at_line_start = true;
    }

    pub fn skip_whitespace(&mut self) -> io::Result<()> {
        while self.ahead(1)?.first().is_some_and(u8::is_ascii_whitespace) {
            self.advance(1);
        }
        Ok(())
    }

    #[inline]
    pub fn next_line(&mut self) -> io::Result<Option<Line<'_>>> {
        let (number, mut too_long) = (self.line, false);
        let length = loop {
            let waiting = self.end - self.start;
            if let Some(end) = memchr(b'\n', &self.buffer[self.start..self.end]) {
                break end + 1;
            }
            if waiting > MAX_AD_BYTES {
                too_long = true;
                self.advance(waiting - 1);
            } else if !self.read_more()? {
                break waiting;
            }
        };
        if length == 0 {
            return Ok(None);
        }
        self.advance(length);
        Ok(Some(Line { number, text: (!too_long).then(|| &self.buffer[self.start - length..self.start]) }))
    }
}
