//! Reads an ad of a bracketed form that is laid out as HTCondor prints it, one attribute at a time.
//!
//! Plain values are copied. The others repeat from ad to ad, so each is converted once. At anything unexpected it gives
//! up, and leaves the ad to the reader that can say what is wrong.

use std::collections::HashMap;
use std::io::{self, Read};

use foldhash::fast::RandomState;
use memchr::{memchr, memchr_iter, memmem};

use super::brackets::{Brackets, Convert};
use super::input::Input;
use crate::classad::{AdText, MAX_AD_BYTES};

const MAX_REMEMBERED_BYTES: usize = 1 << 20;
/// How many separators may lie within one attribute of an ad on one line.
const MAX_TRIES: usize = 64;

#[derive(Default)]
pub struct QuickReader {
    /// An attribute as it is written, and its line.
    converted: HashMap<Box<[u8]>, Box<[u8]>, RandomState>,
    remembered_bytes: usize,
    /// The form that they are of, by its opening bracket.
    form: &'static [u8],
    line: Vec<u8>,
    single: AdText,
}

impl QuickReader {
    /// `input` is at the start of an ad. If this returns false, it still is.
    pub fn read(
        &mut self,
        input: &mut Input<impl Read>,
        brackets: &Brackets,
        convert: Convert,
        ad: &mut AdText,
    ) -> io::Result<bool> {
        let [open, close] = brackets.ad;
        if std::mem::replace(&mut self.form, open) != open {
            self.converted.clear();
        }
        let is_on_one_line = !matches!(input.ahead(open.len() + 1)?.get(open.len()), Some(b'\n' | b'\r'));
        // Only the new syntax is taken apart within a line.
        if is_on_one_line && brackets.separator != b";" {
            return Ok(false);
        }
        let ending = if is_on_one_line { b"\n".to_vec() } else { [b"\n", close].concat() };
        let (first_line, mut wanted) = (input.line(), 1);
        let length = loop {
            let ahead = input.ahead(wanted)?;
            match memmem::find(ahead, &ending) {
                Some(at) => break at + ending.len(),
                None if ahead.len() < wanted || ahead.len() > MAX_AD_BYTES => return Ok(false),
                None => wanted = 2 * ahead.len(),
            }
        };
        let text = input.ahead(length)?[..length].trim_ascii_end();
        let (length, body) = (text.len(), text[open.len()..].strip_suffix(close));
        let mut take = |member: &[u8]| self.take(member, brackets, convert, ad, first_line);
        let is_read = body.is_some_and(|body| match is_on_one_line {
            true => on_one_line(body, &mut take),
            false => on_many_lines(body, brackets.separator, &mut take),
        });
        if is_read {
            input.advance_over_lines(length)
        } else {
            ad.clear()
        }
        Ok(is_read)
    }

    /// Returns whether `member` is one whole attribute.
    fn take(&mut self, member: &[u8], brackets: &Brackets, convert: Convert, ad: &mut AdText, number: u64) -> bool {
        self.line.clear();
        if (brackets.copy_plain)(member, &mut self.line).is_some() {
            return ad.push_line(&self.line, number).is_ok();
        }
        if let Some(known) = self.converted.get(member) {
            return ad.push_line(known, number).is_ok();
        }
        self.single.clear();
        let is_whole = convert(&[brackets.ad[0], member, brackets.ad[1]].concat(), number, &mut self.single).is_ok();
        // A private attribute has no line, and must not be remembered.
        if is_whole && self.single.len() == 1 {
            if self.remembered_bytes > MAX_REMEMBERED_BYTES {
                (self.converted, self.remembered_bytes) = Default::default();
            }
            self.remembered_bytes += member.len() + self.single.size() + size_of::<[Box<[u8]>; 2]>();
            self.converted.insert(member.into(), self.single.line(0).into());
        }
        is_whole && self.single.lines().all(|line| ad.push_line(line, number).is_ok())
    }
}

/// A semicolon within a string or a nested ad leaves something that is no whole attribute.
fn on_one_line(mut body: &[u8], take: &mut impl FnMut(&[u8]) -> bool) -> bool {
    while !body.trim_ascii_start().is_empty() {
        let mut ends = memchr_iter(b';', body).chain([body.len()]).take(MAX_TRIES);
        let Some(end) = ends.find(|&end| take(body[..end].trim_ascii())) else { return false };
        body = body.get(end + 1..).unwrap_or_default();
    }
    true
}

/// What is within an attribute is indented further than it is, but for the bracket that closes it.
fn on_many_lines(body: &[u8], separator: &[u8], take: &mut impl FnMut(&[u8]) -> bool) -> bool {
    let mut rest = &body[memchr(b'\n', body).map_or(0, |at| at + 1)..];
    let depth = rest.iter().take_while(|&&byte| byte == b' ').count();
    let goes_on = |line: &[u8]| matches!(line.get(depth), Some(b' ' | b']' | b'}'));
    while !rest.is_empty() {
        let Some(end) = memchr_iter(b'\n', rest).find(|&end| !goes_on(&rest[end + 1..])) else { return false };
        let member = rest[..end].trim_ascii();
        rest = &rest[end + 1..];
        let member = if rest.is_empty() { Some(member) } else { member.strip_suffix(separator) };
        if depth == 0 || !member.is_some_and(|member| !member.is_empty() && take(member)) {
            return false;
        }
    }
    true
}
