//! Reads the four forms that `condor_status` prints, one ad at a time.

mod brackets;
mod cut;
mod form;
mod frames;
mod input;
mod json;
mod long;
mod new;
mod plain;
mod quick;
mod xml;

use std::io::{self, Read};

use self::form::Form;
pub use self::form::{HEAD_BYTES, is_decoration, starts_ads};
use self::frames::Frames;
pub use self::input::Input;
use self::long::LongReader;
use super::ad_text::NOT_AN_ATTRIBUTE;
use super::{AdText, Flaw};

const GZIP_MARK: &[u8] = b"\x1f\x8b";

/// A fault of the input as a whole: the ads read before it are not all there are.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("cut short: it ends at line {line}, {place}")]
    Truncated { line: u64, place: &'static str },
    #[error("it holds zero bytes, so it is binary, or UTF-16 without a byte order mark; save it as UTF-8")]
    NotText,
    #[error("it is compressed; give its file a name that ends in .gz, or put gunzip in its command")]
    Compressed,
    #[error("its lines end in CR alone; save it with LF or CRLF")]
    OldLineEnds,
    #[error("{0}")]
    Unusable(String),
}

/// An ad, or why this one is skipped.
pub type AdOrFlaw<'a> = Result<&'a AdText, Flaw>;

/// Lines around listings that are no part of any, such as a shell's prompt. They are never quoted, as they may hold a secret.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PassedOver {
    pub lines: u64,
    pub first_line: Option<u64>,
}

impl PassedOver {
    pub fn note(&mut self, first_line: u64, lines: u64) {
        self.lines += lines;
        self.first_line.get_or_insert(first_line);
    }
}

/// Whether a listing of another system starts with these bytes.
pub type IsForeign = fn(head: &[u8]) -> bool;

pub enum Step {
    /// It is in [`AdReader::ad`].
    Ad(Result<(), Flaw>),
    /// Another system's listing comes next. The caller must take it from the input.
    Foreign,
    End,
}

/// Holds one ad at a time, however long the input. Listings of any forms may follow each other.
pub struct AdReader<R> {
    pub input: Input<R>,
    is_foreign: IsForeign,
    /// Of the listing that is being read, if any.
    form: Option<Form>,
    long: LongReader,
    frames: Frames,
    ad: AdText,
    has_listing: bool,
    has_brackets: bool,
    pub passed_over: PassedOver,
}

impl<R: Read> AdReader<R> {
    pub fn new(source: R) -> Result<Self, ReadError> {
        Self::among_others(source, |_| false)
    }

    pub fn among_others(source: R, is_foreign: IsForeign) -> Result<Self, ReadError> {
        let mut input = Input::new(source);
        input.seek_ad();
        input.skip_whitespace()?;
        let start = input.ahead(256)?;
        if start.starts_with(GZIP_MARK) {
            return Err(ReadError::Compressed);
        } else if start.iter().take(256).any(|&byte| byte == 0) {
            return Err(ReadError::NotText);
        }
        let is_framed = matches!(Form::at(start), Some(Form::Framed(..)));
        if !is_framed && start.trim_ascii_end().contains(&b'\r') && !start.contains(&b'\n') {
            return Err(ReadError::OldLineEnds);
        }
        let (long, frames, ad, passed_over) = Default::default();
        Ok(Self {
            input,
            is_foreign,
            form: None,
            long,
            frames,
            ad,
            has_listing: false,
            has_brackets: false,
            passed_over,
        })
    }

    /// Whether what has been read can say that there are no ads, as opposed to saying nothing.
    pub fn has_brackets(&self) -> bool {
        self.has_brackets
    }

    /// Values in the `-long` form are not checked here: the store checks only those it has not
    /// seen before, and others call [`AdText::check`].
    pub fn next_ad(&mut self) -> Result<Option<AdOrFlaw<'_>>, ReadError> {
        Ok(match self.step()? {
            Step::Ad(outcome) => Some(outcome.map(|()| &self.ad)),
            Step::Foreign | Step::End => None,
        })
    }

    pub fn ad(&self) -> &AdText {
        &self.ad
    }

    pub fn step(&mut self) -> Result<Step, ReadError> {
        self.input.seek_ad();
        loop {
            self.ad.clear();
            let outcome = match self.form {
                Some(Form::Long) => {
                    self.long.read(&mut self.input, &mut self.ad, &mut self.passed_over, self.is_foreign)?
                }
                Some(Form::Framed(brackets, convert)) => {
                    self.frames.read(&mut self.input, brackets, convert, &mut self.ad)?
                }
                None => None,
            };
            if let Some(outcome) = outcome {
                return Ok(Step::Ad(outcome));
            }
            self.form = self.find_listing()?;
            if self.form.is_some() {
                continue;
            } else if !self.input.ahead(1)?.is_empty() {
                self.has_listing = true;
                self.input.seek_no_ad();
                return Ok(Step::Foreign);
            }
            // Text with no listing in it is no empty listing.
            let first = self.passed_over.first_line.take_if(|_| !self.has_listing);
            return Ok(first.map_or(Step::End, |line| Step::Ad(Err(Flaw::malformed(line, NOT_AN_ATTRIBUTE)))));
        }
    }

    /// Goes on to the start of the next listing. None at the end, and at a foreign one.
    fn find_listing(&mut self) -> Result<Option<Form>, ReadError> {
        loop {
            self.input.skip_whitespace()?;
            let (line, head) = (self.input.line(), self.input.ahead(HEAD_BYTES)?);
            let text = form::first_line(head);
            let is_cut_name = text.len() == head.len() && text.trim_ascii_end().iter().all(u8::is_ascii_alphanumeric);
            if head.is_empty() || (self.is_foreign)(head) {
                return Ok(None);
            } else if let Some(form) = Form::at(head) {
                (self.has_listing, self.has_brackets) = (true, self.has_brackets || matches!(form, Form::Framed(..)));
                return Ok(Some(form));
            } else if is_cut_name && matches!(self.form, Some(Form::Long)) {
                return Err(ReadError::Truncated { line, place: "in the middle of an ad" });
            } else if form::is_closing(text) {
                return Err(ReadError::Unusable(format!(
                    "line {line} closes what was never opened, so a part is lost"
                )));
            } else if !is_decoration(text) {
                self.passed_over.note(line, 1);
            }
            self.input.next_line()?;
        }
    }
}

/// The line on which byte `offset` of `text` stands, if `text` starts on `first_line`.
fn line_at(text: &[u8], offset: usize, first_line: u64) -> u64 {
    first_line + memchr::memchr_iter(b'\n', &text[..offset.min(text.len())]).count() as u64
}
