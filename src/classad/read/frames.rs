//! Finds where each ad starts and ends in the bracketed forms, so that they stream, and so that a
//! broken ad costs only itself.

use std::io::Read;

use super::ReadError;
use super::brackets::{Brackets, Convert};
use super::input::Input;
use super::quick::QuickReader;
use crate::classad::{AdText, Flaw, MAX_AD_BYTES};

/// Markup and indentation make an ad several times its own size.
const MAX_FRAME_BYTES: usize = 4 * MAX_AD_BYTES;
const LONGEST_BRACKET: usize = 16;

/// An ad's first line and its text.
type Frame<'a> = Result<(u64, &'a [u8]), Flaw>;

#[derive(Default)]
pub struct Frames {
    in_list: bool,
    /// A list, or an ad that stands in none, has ended. What follows may be of another form.
    has_ended: bool,
    text: Vec<u8>,
    quick: QuickReader,
}

impl Frames {
    /// None at the end of one list.
    pub fn read(
        &mut self,
        input: &mut Input<impl Read>,
        brackets: &Brackets,
        convert: Convert,
        text: &mut AdText,
    ) -> Result<Option<Result<(), Flaw>>, ReadError> {
        let Brackets { list, ad, declarations, .. } = brackets;
        loop {
            input.skip_whitespace()?;
            let line = input.line();
            let next = input.ahead(LONGEST_BRACKET)?;
            if next.starts_with(b",") {
                input.advance(1);
            } else if next.is_empty() && self.in_list {
                return Err(ReadError::Truncated { line, place: "before the list of ads is closed" });
            } else if std::mem::take(&mut self.has_ended) || next.is_empty() {
                return Ok(None);
            } else if next.starts_with(ad[0]) {
                self.has_ended = !self.in_list;
                if self.quick.read(input, brackets, convert, text)? {
                    return Ok(Some(Ok(())));
                }
                return Ok(Some(self.read_ad(input, brackets)?.and_then(|(line, frame)| convert(frame, line, text))));
            } else if let Some(index) = list.iter().position(|bracket| next.starts_with(bracket)) {
                (self.in_list, self.has_ended) = (index == 0, index == 1);
                input.advance(list[index].len());
            } else if declarations.iter().any(|start| next.starts_with(start)) {
                skip_declaration(input)?;
            } else {
                while input.next_line()?.is_some() && !brackets.is_landmark(input.ahead(LONGEST_BRACKET)?) {}
                return Ok(Some(Err(Flaw::malformed(line, "expected the start of an ad"))));
            }
        }
    }

    fn read_ad(&mut self, input: &mut Input<impl Read>, brackets: &Brackets) -> Result<Frame<'_>, ReadError> {
        let Brackets { ad: [open, close], quotes, .. } = brackets;
        let first_line = input.line();
        let (mut depth, mut quote, mut indented) = (0_usize, None, true);
        self.text.clear();
        loop {
            let (at_margin, line) = (input.at_line_start() && depth > 0, input.line());
            let next = input.ahead(LONGEST_BRACKET)?;
            let Some(&byte) = next.first() else {
                return Err(ReadError::Truncated { line, place: "in the middle of an ad" });
            };
            if at_margin && indented && brackets.is_landmark(next) {
                return Ok(Err(Flaw::malformed(first_line, "the ad is not closed")));
            }
            if at_margin && line == first_line + 1 && self.text.trim_ascii_end() == *open {
                indented = byte.is_ascii_whitespace();
            }
            let mut length = 1;
            match quote {
                // No string spans lines, so a lost quote spoils one line only.
                Some(mark) if byte == mark || byte == b'\n' => quote = None,
                Some(_) if byte == b'\\' && next.get(1).is_some_and(|&escaped| escaped != b'\n') => length = 2,
                Some(mark) => length = run_before(next, |byte| byte == mark || byte == b'\\'),
                None if quotes.contains(&byte) => quote = Some(byte),
                None if next.starts_with(open) => (depth, length) = (depth + 1, open.len()),
                None if next.starts_with(close) => (depth, length) = (depth - 1, close.len()),
                None if byte == b'\n' => {}
                None => length = run_before(next, |byte| byte == open[0] || byte == close[0] || quotes.contains(&byte)),
            }
            if self.text.len() <= MAX_FRAME_BYTES {
                self.text.extend_from_slice(&next[..length]);
            }
            input.advance(length);
            if depth == 0 {
                let fits = self.text.len() <= MAX_FRAME_BYTES;
                return Ok(if fits { Ok((first_line, &self.text)) } else { Err(Flaw::too_large(first_line)) });
            }
        }
    }
}

/// The length up to the next line end or byte of interest, and at least 1.
fn run_before(text: &[u8], of_interest: impl Fn(u8) -> bool) -> usize {
    1 + text[1..].iter().take_while(|&&byte| byte != b'\n' && !of_interest(byte)).count()
}

fn skip_declaration(input: &mut Input<impl Read>) -> Result<(), ReadError> {
    while let Some(&byte) = input.ahead(1)?.first() {
        input.advance(1);
        if byte == b'>' {
            input.skip_whitespace()?;
            if !input.ahead(1)?.is_empty() {
                return Ok(());
            }
        }
    }
    Err(ReadError::Truncated { line: input.line(), place: "before the first ad" })
}
