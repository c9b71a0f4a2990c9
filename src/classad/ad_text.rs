//! An ad as it arrives: `Name = value` lines in the old syntax, not yet parsed.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};

use super::zeros::Zeros;
use super::{Attributes, Expr, Literal, Name, Syntax, SyntaxError, check_value, parse, plain_string};

pub const MAX_AD_BYTES: usize = 1 << 20;
pub const MAX_ATTRIBUTES: usize = 16_384;
const MAX_NAME_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum FlawKind {
    Malformed,
    TooLarge,
    /// Nothing says which ad this is.
    Unnamed,
    /// The ad is fine, but its receiver is at a limit.
    NoRoom,
}

impl FlawKind {
    pub const ALL: [Self; 4] = [Self::Malformed, Self::TooLarge, Self::Unnamed, Self::NoRoom];

    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// Why one ad cannot be taken. Never quotes a value, which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Flaw {
    pub kind: FlawKind,
    /// Counted from 1, in a file or else among the ad's own lines.
    pub line: u64,
    pub message: String,
}

impl Flaw {
    pub fn new(kind: FlawKind, line: u64, message: impl fmt::Display) -> Self {
        Self { kind, line, message: message.to_string() }
    }

    pub fn malformed(line: u64, message: impl fmt::Display) -> Self {
        Self::new(FlawKind::Malformed, line, message)
    }

    #[cold]
    pub fn too_large(line: u64) -> Self {
        let message = format!("the ad is over the limit of {} KiB or {MAX_ATTRIBUTES} attributes", MAX_AD_BYTES >> 10);
        Self::new(FlawKind::TooLarge, line, message)
    }

    pub fn bad_value(line: u64, name: &[u8], error: impl fmt::Display) -> Self {
        Self::malformed(line, format!("in the value of {}: {error}", name.escape_ascii()))
    }
}

/// Private attributes are dropped as they are added, so no later code can leak one.
#[derive(Clone, Debug, Default)]
pub struct AdText {
    bytes: Vec<u8>,
    spans: Vec<Span>,
    /// One for each line. A name is searched for among these, many at a time.
    initials: Vec<u8>,
}

/// Where a line is in the ad's bytes.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: u32,
    pub end: u32,
    line: u32,
}

/// A line's first four bytes without their case, which tell most names apart at no cost.
const fn head(text: &[u8]) -> u32 {
    match text.first_chunk() {
        Some(start) => u32::from_le_bytes(*start) | 0x2020_2020,
        None => 0,
    }
}

#[inline(always)]
fn initial(text: &[u8]) -> u8 {
    (head(text).wrapping_mul(0x9e37_79b1) >> 24) as u8
}

impl AdText {
    pub fn from_lines<L: AsRef<[u8]>>(lines: impl IntoIterator<Item = L>) -> Result<Self, Flaw> {
        let mut ad = Self::default();
        ad.refill(lines)?;
        Ok(ad)
    }

    /// Makes this the ad with these lines, reusing its memory.
    pub fn refill<L: AsRef<[u8]>>(&mut self, lines: impl IntoIterator<Item = L>) -> Result<&Self, Flaw> {
        self.clear();
        lines.into_iter().zip(1..).try_for_each(|(text, line)| self.push_line(text.as_ref(), line))?;
        Ok(self)
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.spans.clear();
        self.initials.clear();
    }

    pub fn push_line(&mut self, text: &[u8], line: u64) -> Result<(), Flaw> {
        let start = self.bytes.len();
        if start + text.len() > MAX_AD_BYTES {
            return Err(Flaw::too_large(line));
        }
        if self.mark_line(start, text, line)? {
            self.bytes.extend_from_slice(text);
        }
        Ok(())
    }

    /// Notes a line that will stand at `start`, and says whether it is kept. The bytes follow
    /// with [`Self::adopt`].
    #[inline(always)]
    pub fn mark_line(&mut self, start: usize, text: &[u8], line: u64) -> Result<bool, Flaw> {
        let (start, text) = match text {
            [b'!'..=u8::MAX, .., b'!'..=u8::MAX] => (start, text),
            _ => (start + text.len() - text.trim_ascii_start().len(), text.trim_ascii()),
        };
        if is_private(text) {
            return Ok(false);
        }
        if start + text.len() > MAX_AD_BYTES || self.spans.len() == MAX_ATTRIBUTES {
            return Err(Flaw::too_large(line));
        }
        self.spans.push(Span { start: start as u32, end: (start + text.len()) as u32, line: line as u32 });
        self.initials.push(initial(text));
        Ok(true)
    }

    /// Starts anew with `count` lines that each end in a zero, and returns how many bytes they take. It is far quicker
    /// than a line at a time, but gives None where any is unusual: private, too short to be an attribute, or with space
    /// around it.
    pub fn mark_terminated(&mut self, bytes: &[u8], count: usize) -> Option<usize> {
        self.bytes.clear();
        dispatch!(Level::new(), simd => self.mark_all(simd, bytes, count))
    }

    #[inline(always)]
    fn mark_all<S: Simd>(&mut self, simd: S, bytes: &[u8], count: usize) -> Option<usize> {
        let bytes = bytes.get(..MAX_AD_BYTES).unwrap_or(bytes);
        (1..=MAX_ATTRIBUTES).contains(&count).then_some(())?;
        self.spans.resize(count, Span { start: 0, end: 0, line: 0 });
        self.initials.resize(count, 0);
        let (mut zeros, mut start, mut done) = (Zeros::new(bytes), 0, 0);
        while done < count {
            let places = self.spans[done..].iter_mut().zip(&mut self.initials[done..]);
            for ((span, own_initial), &end) in places.zip(zeros.next_batch(simd, count - done)?) {
                let text @ [first, _, _, .., last] = bytes.get(start as usize..end as usize)? else { return None };
                if *first <= b' ' || *last <= b' ' || is_private(text) {
                    return None;
                }
                done += 1;
                (*span, *own_initial) = (Span { start, end, line: done as u32 }, initial(text));
                start = end + 1;
            }
        }
        Some(start as usize)
    }

    /// Takes the bytes of all marked lines at once, and wipes the `private` ones among them.
    pub fn adopt(&mut self, bytes: &[u8], private: &[Range<usize>]) {
        self.bytes.extend_from_slice(bytes);
        private.iter().for_each(|line| self.bytes[line.clone()].fill(0));
    }

    pub fn layout(&self) -> (&[u8], &[Span]) {
        (&self.bytes, &self.spans)
    }

    pub fn push(&mut self, name: &str, value: &Expr, line: u64) -> Result<(), Flaw> {
        if name_length(name.as_bytes()) != Some(name.len()) {
            return Err(Flaw::malformed(line, "an attribute's name is not letters, digits and _"));
        }
        let mut text = Vec::with_capacity(128);
        text.extend([name.as_bytes(), b" = "].into_iter().flatten());
        value.write(Syntax::Old, &mut text);
        self.push_line(&text, line)
    }

    /// Moves the lines from `at` on to an ad of their own.
    pub(super) fn split_off(&mut self, at: usize) -> Self {
        let mut spans = self.spans.split_off(at);
        let start = spans.first().map_or(self.bytes.len() as u32, |span| span.start);
        spans.iter_mut().for_each(|span| (span.start, span.end) = (span.start - start, span.end - start));
        Self { bytes: self.bytes.split_off(start as usize), spans, initials: self.initials.split_off(at) }
    }

    /// Joins `text` to the last line, if that stopped inside a string.
    pub(super) fn continue_string(&mut self, text: &[u8]) -> bool {
        let open = self
            .lines()
            .next_back()
            .and_then(split_line)
            .is_some_and(|(_, value)| value.first() == Some(&b'"') && !value[1..].ends_with(b"\""));
        let fits = self.bytes.len() + text.len() < MAX_AD_BYTES;
        let Some(last) = self.spans.last_mut().filter(|_| open && fits) else {
            return false;
        };
        self.bytes.push(b'\n');
        self.bytes.extend_from_slice(text);
        last.end = self.bytes.len() as u32;
        true
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// The line on which the ad starts.
    pub fn first_line(&self) -> u64 {
        self.spans.first().map_or(1, |span| span.line.into())
    }

    pub fn line(&self, index: usize) -> &[u8] {
        self.text_of(&self.spans[index])
    }

    pub fn lines(&self) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator {
        self.spans.iter().map(|span| self.text_of(span))
    }

    fn text_of(&self, span: &Span) -> &[u8] {
        &self.bytes[span.start as usize..span.end as usize]
    }

    /// The name and the unchecked value of one line.
    pub fn attribute(&self, index: usize) -> Result<(&[u8], &[u8]), Flaw> {
        split_line(self.line(index)).ok_or_else(|| Flaw::malformed(self.spans[index].line.into(), NOT_AN_ATTRIBUTE))
    }

    pub fn bad_value(&self, index: usize, error: &SyntaxError) -> Flaw {
        let (name, _) = split_line(self.line(index)).unwrap_or_default();
        Flaw::bad_value(self.spans[index].line.into(), name, error)
    }

    /// Checks every line.
    pub fn check(&self) -> Result<(), Flaw> {
        for index in 0..self.len() {
            check_value(self.attribute(index)?.1).map_err(|error| self.bad_value(index, &error))?;
        }
        Ok(())
    }

    /// The text of an attribute's value. Of two with one name, the later counts.
    pub fn get(&self, name: &str) -> Option<&[u8]> {
        let name = name.as_bytes();
        let value_at = |index: usize| {
            let (start, rest) = self.line(index).split_at_checked(name.len())?;
            let value = rest.trim_ascii_start().strip_prefix(b"=")?;
            (start == name || start.eq_ignore_ascii_case(name)).then(|| value.trim_ascii_start())
        };
        match head(name) {
            0 => (0..self.len()).rev().find_map(value_at),
            _ => memchr::memrchr_iter(initial(name), &self.initials).find_map(value_at),
        }
    }

    /// As a rule it is borrowed from the ad.
    pub fn string(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        plain_string(self.get(name)?).map(Cow::Borrowed).or_else(|| match self.literal(name)? {
            Literal::String(text) => Some(text.to_vec().into()),
            _ => None,
        })
    }

    pub fn literal(&self, name: &str) -> Option<Literal> {
        let text = self.get(name)?;
        if let Some(inner) = plain_string(text) {
            return Some(Literal::String(inner.into()));
        }
        match parse(text, Syntax::Old) {
            Ok(Expr::Literal(literal)) => Some(literal),
            _ => None,
        }
    }
}

impl Attributes for AdText {
    fn get(&self, name: &Name) -> Option<&[u8]> {
        self.get(name.as_str())
    }

    fn count(&self) -> usize {
        self.len()
    }
}

pub(super) const NOT_AN_ATTRIBUTE: &str = "expected a line like Name = value";

/// Splits `Name = value`; the value is not checked.
pub fn split_line(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (name, rest) = line.split_at(name_length(line)?);
    Some((name, rest.trim_ascii_start().strip_prefix(b"=")?.trim_ascii_start()))
}

fn name_length(line: &[u8]) -> Option<usize> {
    const IN_NAME: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0_u8;
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-');
            byte += 1;
        }
        table
    };
    let length = line.iter().take_while(|&&byte| IN_NAME[usize::from(byte)]).count();
    let starts_well = line.first().is_some_and(|&first| first.is_ascii_alphabetic() || first == b'_');
    (starts_well && length <= MAX_NAME_BYTES).then_some(length)
}

/// Whether `text` starts with the name of an attribute that holds a claim id or a key.
#[inline]
pub fn is_private(text: &[u8]) -> bool {
    // By their second letter, so that most lines take one comparison.
    const HEADS: [u32; 32] = {
        let (mut table, mut starts) = ([0; 32], [b"_con", b"capa", b"chil", b"clai", b"tran"].as_slice());
        while let [start, rest @ ..] = starts {
            table[start[1] as usize % 32] = head(*start);
            starts = rest;
        }
        table
    };
    let start = head(text);
    HEADS[(start >> 8) as usize % 32] == start && has_private_name(text)
}

#[inline(never)]
fn has_private_name(text: &[u8]) -> bool {
    const NAMES: [&[u8]; 6] =
        [b"Capability", b"ChildClaimIds", b"ClaimId", b"ClaimIdList", b"ClaimIds", b"TransferKey"];
    const PREFIX: &[u8] = b"_condor_priv";
    // A parent slot has a dozen lists that start with `Child`.
    let sixth_and_seventh = |name: &[u8]| name.get(5..7).map(|pair| [pair[0] | 0x20, pair[1] | 0x20]);
    if !NAMES.iter().chain([&PREFIX]).any(|name| sixth_and_seventh(name) == sixth_and_seventh(text)) {
        return false;
    }
    let starts_with = |start: &[u8]| text.get(..start.len()).is_some_and(|found| found.eq_ignore_ascii_case(start));
    starts_with(PREFIX) || NAMES.iter().any(|name| starts_with(name) && name_length(text) == Some(name.len()))
}
