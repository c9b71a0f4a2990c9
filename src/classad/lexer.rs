//! Splits an expression into tokens.

use memchr::{memchr, memmem};

use super::{BinaryOp, Literal, Name};

/// HTCondor has two ways to write strings; all else is the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// `condor_status -long`, the wire, and our store. Only the quote has an escape.
    Old,
    /// `-long:new`, and the expressions inside JSON and XML. Escapes are C's.
    New,
}

/// The old syntax cannot end a string with a backslash, except last on the line. We put this
/// byte, which no string can hold, between such a backslash and the closing quote.
pub(super) const QUOTE_GUARD: u8 = 0;

/// Never quotes the text, which may be part of a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    /// In bytes from the start of the expression.
    pub position: usize,
    pub message: String,
}

impl SyntaxError {
    pub(super) fn new(position: usize, message: impl Into<String>) -> Self {
        Self { position, message: message.into() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Literal(Literal),
    Name(Name),
    Operator(BinaryOp),
    /// `?:`
    Fallback,
    Mark(u8),
    End,
}

pub(super) struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
    syntax: Syntax,
    /// After an operand, `-` subtracts; anywhere else it may be a number's sign.
    after_operand: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8], syntax: Syntax) -> Self {
        Self { text, at: 0, syntax, after_operand: false }
    }

    /// The next token and where it starts.
    pub fn next(&mut self) -> Result<(usize, Token), SyntaxError> {
        self.skip_blanks()?;
        let start = self.at;
        let token = match self.rest() {
            [] => Token::End,
            [b'-', b'0'..=b'9', ..] | [b'-', b'.', b'0'..=b'9', ..] if !self.after_operand => self.number()?,
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number()?,
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => self.word(),
            [b'"', ..] => Token::Literal(Literal::String(self.quoted(b'"')?.into())),
            [b'\'', ..] => Token::Name(Name::new(self.quoted(b'\'')?)),
            _ => self.punctuation()?,
        };
        self.after_operand = matches!(token, Token::Literal(_) | Token::Name(_) | Token::Mark(b')' | b']' | b'}'));
        Ok((start, token))
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let rest = self.rest();
        let length = rest.iter().take_while(|byte| wanted(byte)).count();
        self.at += length;
        &rest[..length]
    }

    fn take_one_of(&mut self, bytes: &[u8]) -> bool {
        let found = self.rest().first().is_some_and(|byte| bytes.contains(byte));
        self.at += usize::from(found);
        found
    }

    fn skip_blanks(&mut self) -> Result<(), SyntaxError> {
        loop {
            self.take_while(u8::is_ascii_whitespace);
            match self.rest() {
                [b'/', b'/', ..] => drop(self.take_while(|&byte| byte != b'\n')),
                [b'/', b'*', comment @ ..] => match memmem::find(comment, b"*/") {
                    Some(length) => self.at += length + 4,
                    None => return Err(SyntaxError::new(self.at, "a comment is not closed")),
                },
                _ => return Ok(()),
            }
        }
    }

    fn number(&mut self) -> Result<Token, SyntaxError> {
        let start = self.at;
        let negative = self.take_one_of(b"-");
        let whole = self.take_while(u8::is_ascii_digit);
        let (mut real, mut well_formed) = (false, true);
        if self.take_one_of(b".") {
            real = true;
            well_formed &= !self.take_while(u8::is_ascii_digit).is_empty();
        }
        if self.take_one_of(b"eE") {
            real = true;
            self.take_one_of(b"+-");
            well_formed &= !self.take_while(u8::is_ascii_digit).is_empty();
        }
        if !real && !negative && matches!(whole, [b'0', _, ..]) {
            return Err(SyntaxError::new(start, "an integer cannot start with 0"));
        }
        let digits = str::from_utf8(&self.text[start..self.at]).unwrap_or_default();
        let literal = if real {
            digits.parse().ok().filter(|_| well_formed).map(Literal::Real)
        } else {
            Some(Literal::Integer(digits.parse().unwrap_or(if negative { i64::MIN } else { i64::MAX })))
        };
        literal.map(Token::Literal).ok_or_else(|| SyntaxError::new(start, "a number is not complete"))
    }

    fn word(&mut self) -> Token {
        let word = self.take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        keyword(word).unwrap_or_else(|| Token::Name(Name::new(word)))
    }

    fn quoted(&mut self, quote: u8) -> Result<Vec<u8>, SyntaxError> {
        let start = self.at;
        self.at += 1;
        let value = match self.syntax {
            Syntax::Old => self.old_string(quote),
            Syntax::New => self.new_string(quote),
        };
        value.map_err(|message| SyntaxError::new(start, message))
    }

    fn old_string(&mut self, quote: u8) -> Result<Vec<u8>, &'static str> {
        let mut value = Vec::new();
        loop {
            let length = memchr(quote, self.rest()).ok_or(UNCLOSED)?;
            let piece = &self.rest()[..length];
            self.at += length + 1;
            match piece.strip_suffix(b"\\") {
                Some(before) if !self.rest().is_empty() => {
                    value.extend_from_slice(before);
                    value.push(quote);
                }
                _ => {
                    value.extend_from_slice(piece);
                    value.retain(|&byte| byte != QUOTE_GUARD);
                    return Ok(value);
                }
            }
        }
    }

    fn new_string(&mut self, quote: u8) -> Result<Vec<u8>, &'static str> {
        let mut value = Vec::new();
        loop {
            value.extend_from_slice(self.take_while(|&byte| byte != quote && byte != b'\\'));
            match self.rest() {
                [] | [b'\\'] => return Err(UNCLOSED),
                [b'\\', escape @ ..] => {
                    let (byte, length) = unescape(escape).unwrap_or((escape[0], 1));
                    value.push(byte);
                    self.at += 1 + length;
                }
                [_, after @ ..] => match after.trim_ascii_start() {
                    // As in C, neighbouring strings are one.
                    [next, joined @ ..] if *next == quote => self.at = self.text.len() - joined.len(),
                    _ if value.contains(&0) => return Err("a string cannot hold a zero byte"),
                    _ => {
                        self.at += 1;
                        return Ok(value);
                    }
                },
            }
        }
    }

    fn punctuation(&mut self) -> Result<Token, SyntaxError> {
        use BinaryOp::*;
        let operator = match self.rest() {
            [b'=', b'?', b'=', ..] => Is,
            [b'=', b'!', b'=', ..] => Isnt,
            [b'=', b'=', ..] => Equal,
            [b'!', b'=', ..] => NotEqual,
            [b'|', b'|', ..] => Or,
            [b'&', b'&', ..] => And,
            [b'>', b'>', b'>', ..] => ShiftRightUnsigned,
            [b'>', b'>', ..] => ShiftRight,
            [b'<', b'<', ..] => ShiftLeft,
            [b'>', b'=', ..] => GreaterOrEqual,
            [b'<', b'=', ..] => LessOrEqual,
            [b'>', ..] => Greater,
            [b'<', ..] => Less,
            [b'|', ..] => BitOr,
            [b'^', ..] => BitXor,
            [b'&', ..] => BitAnd,
            [b'+', ..] => Add,
            [b'-', ..] => Subtract,
            [b'*', ..] => Multiply,
            [b'/', ..] => Divide,
            [b'%', ..] => Remainder,
            [mark, ..] if b"?:;,.=!~()[]{}".contains(mark) => {
                self.at += 1;
                self.take_while(u8::is_ascii_whitespace);
                let fallback = *mark == b'?' && self.take_one_of(b":");
                return Ok(if fallback { Token::Fallback } else { Token::Mark(*mark) });
            }
            _ => return Err(SyntaxError::new(self.at, "this character belongs only in a string")),
        };
        self.at += operator.symbol().len();
        Ok(Token::Operator(operator))
    }
}

const UNCLOSED: &str = "a string is not closed";

pub(super) fn keyword(word: &[u8]) -> Option<Token> {
    let is = |keyword: &str| word.eq_ignore_ascii_case(keyword.as_bytes());
    Some(match word.len() {
        2 if is("is") => Token::Operator(BinaryOp::Is),
        4 if is("isnt") => Token::Operator(BinaryOp::Isnt),
        4 if is("true") => Token::Literal(Literal::Bool(true)),
        5 if is("false") => Token::Literal(Literal::Bool(false)),
        5 if is("error") => Token::Literal(Literal::Error),
        9 if is("undefined") => Token::Literal(Literal::Undefined),
        _ => return None,
    })
}

/// The letters of C's escapes, with the bytes they stand for.
pub(super) const ESCAPES: [(u8, u8); 8] =
    [(b'a', 7), (b'b', 8), (b't', b'\t'), (b'n', b'\n'), (b'v', 11), (b'f', 12), (b'r', b'\r'), (b'\\', b'\\')];

/// Reads what follows a backslash in the new syntax: the byte meant, and the length read.
pub(super) fn unescape(escape: &[u8]) -> Option<(u8, usize)> {
    let first = *escape.first()?;
    if let b'0'..=b'7' = first {
        let most = if first <= b'3' { 3 } else { 2 };
        let digits = escape.iter().take(most).take_while(|digit| matches!(digit, b'0'..=b'7'));
        return Some(digits.fold((0, 0), |(byte, length), digit| (byte << 3 | (digit - b'0'), length + 1)));
    }
    ESCAPES.iter().find(|(letter, _)| *letter == first).map(|&(_, byte)| (byte, 1))
}
