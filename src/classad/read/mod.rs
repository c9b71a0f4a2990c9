//! Reads the four forms that `condor_status` prints, one ad at a time.

mod frames;
mod input;
mod json;
mod long;
mod new;
mod xml;

use std::io::{self, Read};

use self::frames::Frames;
use self::input::Input;
use self::long::LongReader;
use super::{AdText, Flaw};

/// Where files were joined, one stands in the middle.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A fault of the input as a whole: the ads read before it are not all there are.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("cut short: it ends at line {line}, {place}")]
    Truncated { line: u64, place: &'static str },
    #[error("it holds zero bytes, so it is binary, or UTF-16 without a byte order mark; save it as UTF-8")]
    NotText,
    #[error("its lines end in CR alone; save it with LF or CRLF")]
    OldLineEnds,
    #[error("{0}")]
    Unusable(String),
}

/// An ad, or why this one is skipped.
pub type Item<'a> = Result<&'a AdText, Flaw>;

type Convert = fn(text: &[u8], line: u64, ad: &mut AdText) -> Result<(), Flaw>;

enum Form {
    Long(LongReader),
    Framed(Frames, Convert),
}

/// Holds one ad at a time, however long the input.
pub struct AdReader<R> {
    input: Input<R>,
    form: Form,
    ad: AdText,
}

impl<R: Read> AdReader<R> {
    /// Recognises the form from the content.
    pub fn new(source: R) -> Result<Self, ReadError> {
        let mut input = Input::new(source);
        input.skip_whitespace()?;
        let start = input.ahead(256)?;
        if start.iter().take(256).any(|&byte| byte == 0) {
            return Err(ReadError::NotText);
        }
        let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace());
        let form = match (marks.next(), marks.next()) {
            (Some(b'<'), _) => Form::Framed(Frames::new(&xml::BRACKETS), xml::convert),
            (Some(b'['), Some(b'{' | b']')) | (Some(b'{'), Some(b'"')) => {
                Form::Framed(Frames::new(&json::BRACKETS), json::convert)
            }
            (Some(b'[' | b'{'), _) => Form::Framed(Frames::new(&new::BRACKETS), new::convert),
            _ if start.trim_ascii_end().contains(&b'\r') && !start.contains(&b'\n') => {
                return Err(ReadError::OldLineEnds);
            }
            _ => Form::Long(LongReader::default()),
        };
        Ok(Self { input, form, ad: AdText::default() })
    }

    /// Whether this form can say that there are no ads, as opposed to saying nothing.
    pub fn has_brackets(&self) -> bool {
        matches!(self.form, Form::Framed(..))
    }

    /// Values in the `-long` form are not checked here: the store checks only those it has not
    /// seen before, and others call [`AdText::check`].
    pub fn next_ad(&mut self) -> Result<Option<Item<'_>>, ReadError> {
        self.ad.clear();
        let outcome = match &mut self.form {
            Form::Long(reader) => reader.read(&mut self.input, &mut self.ad)?,
            Form::Framed(frames, convert) => frames
                .read(&mut self.input)?
                .map(|frame| frame.and_then(|(line, text)| convert(text, line, &mut self.ad))),
        };
        Ok(outcome.map(|outcome| outcome.map(|()| &self.ad)))
    }
}

/// The line on which byte `offset` of `text` stands, if `text` starts on `first_line`.
fn line_at(text: &[u8], offset: usize, first_line: u64) -> u64 {
    first_line + memchr::memchr_iter(b'\n', &text[..offset.min(text.len())]).count() as u64
}
