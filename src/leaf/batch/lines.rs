//! The lines of a listing, and what is done with those that are no part of it.

use std::io::Read;

use crate::classad::read::{HEAD_BYTES, Input, PassedOver, ReadError, is_decoration, starts_ads};
use crate::classad::{MAX_AD_BYTES, split_line};

/// Of a listing of another system.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Json,
    TorqueXml,
    SlurmNodes,
    SlurmJobs,
    SlurmShares,
    Pbs,
    Ldif,
    NoNodes,
}

/// Tells which kind of listing starts with these bytes.
pub type Recognise = fn(head: &[u8]) -> Option<Kind>;

pub struct Lines<'a, R> {
    recognise: Recognise,
    input: &'a mut Input<R>,
    passed_over: &'a mut PassedOver,
    /// Whether a blank line came before the last line that was given, or before the end.
    pub after_blank: bool,
}

pub struct Line {
    pub number: u64,
    /// Without its line end.
    pub text: String,
    ending: Option<u8>,
    bytes: usize,
}

impl Line {
    /// Every tool ends its last line, so one that is part of a listing and has no end was cut.
    pub fn check_ending(&self) -> Result<(), String> {
        match self.ending {
            Some(b'\n') => Ok(()),
            Some(b'\r') if self.number == 1 => Err(ReadError::OldLineEnds.to_string()),
            _ => Err("cut short: its last line has no line end; if it is whole, add one".into()),
        }
    }
}

/// A listing that has been through a browser or a mail has no-break spaces, and joined files have marks in the middle.
pub fn plain(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    if text.is_ascii() {
        return text.into_owned();
    }
    text.replace(['\u{feff}', '\u{200b}'], "").replace(|letter: char| !letter.is_ascii() && letter.is_whitespace(), " ")
}

/// Whether its second cell is like `RUNNING`, or the header's `STATE`.
pub fn has_state(line: &str) -> bool {
    let is_state = |cell: &str| !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    line.split('|').nth(1).is_some_and(is_state)
}

/// What follows `word`, in any letter case, at the start of `text`.
pub fn strip_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    text.split_at_checked(word.len()).filter(|(start, _)| start.eq_ignore_ascii_case(word)).map(|(_, rest)| rest)
}

impl<'a, R: Read> Lines<'a, R> {
    pub fn new(input: &'a mut Input<R>, passed_over: &'a mut PassedOver, recognise: Recognise) -> Self {
        Self { recognise, input, passed_over, after_blank: false }
    }

    pub fn number(&self) -> u64 {
        self.input.line()
    }

    /// The next that is not blank.
    pub fn next(&mut self) -> Result<Option<Line>, String> {
        self.after_blank = false;
        while let Some(line) = self.input.next_line().map_err(|error| error.to_string())? {
            let too_long = || format!("line {} is over the limit of {} KiB", line.number, MAX_AD_BYTES >> 10);
            let whole = line.text.ok_or_else(too_long)?;
            let mut text = plain(whole);
            text.truncate(text.trim_end_matches(['\r', '\n']).len());
            if !text.trim().is_empty() {
                return Ok(Some(Line { number: line.number, text, ending: whole.last().copied(), bytes: whole.len() }));
            }
            self.after_blank = true;
        }
        Ok(None)
    }

    /// `line`, which must be the last that was given, and some of what follows it.
    pub fn head(&mut self, line: &Line) -> Result<String, String> {
        self.put_back(line);
        let head = self.input.ahead(HEAD_BYTES).map(|head| plain(&head[..head.len().min(HEAD_BYTES)]));
        head.and_then(|head| self.input.next_line().map(|_| head)).map_err(|error| error.to_string())
    }

    pub fn put_back(&mut self, line: &Line) {
        self.input.unread_line(line.bytes);
    }

    pub fn pass_over(&mut self, line: &Line) {
        if !is_decoration(line.text.trim_start().as_bytes()) {
            self.passed_over.note(line.number, 1);
        }
    }

    /// For a line that is not of this listing. Returns true, and puts it back, if another listing starts with it.
    /// Otherwise it is passed over.
    pub fn ends_listing(&mut self, line: &Line) -> Result<bool, String> {
        let head = self.head(line)?;
        let head = head.trim_start().as_bytes();
        let starts_another = (self.recognise)(head).is_some() || starts_ads(head);
        if starts_another {
            self.put_back(line)
        } else {
            self.pass_over(line)
        }
        Ok(starts_another)
    }
}

/// A note that people write. It is printed with its line breaks, and may look like anything.
#[derive(Default)]
pub struct FreeText {
    lines_left: usize,
}

impl FreeText {
    /// Beyond this, the lines are reported as passed over.
    const MAX_LINES: usize = 100;
    const LINES_OF_AN_AD: usize = 5;

    pub fn start(&mut self) {
        self.lines_left = Self::MAX_LINES;
    }

    pub fn end(&mut self) {
        self.lines_left = 0;
    }

    /// Whether `line` goes on with the note. It does unless it clearly starts a listing of another kind than `own`.
    pub fn takes(&mut self, line: &Line, own: Kind, lines: &mut Lines<'_, impl Read>) -> Result<bool, String> {
        if self.lines_left == 0 || lines.after_blank {
            self.end();
            return Ok(false);
        }
        self.lines_left -= 1;
        let head = lines.head(line)?;
        let is_attribute = |line: &&str| split_line(line.as_bytes()).is_some() && line.contains(" = ");
        Ok(match (lines.recognise)(head.as_bytes()) {
            _ if line.text.starts_with([' ', '\t']) => true,
            Some(Kind::SlurmJobs) => !head.lines().take(2).any(has_state),
            Some(kind) => kind == own || kind == Kind::NoNodes,
            None if head.contains("MyType") => !starts_ads(head.as_bytes()),
            None => head.lines().take_while(is_attribute).count() < Self::LINES_OF_AN_AD,
        })
    }
}
