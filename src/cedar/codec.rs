//! Integers, strings and ads within a message.

use super::Fault;
use crate::classad::{AdText, Expr, Flaw, Literal, MAX_ATTRIBUTES, Syntax};

/// Stands before an attribute that the sender takes for a secret.
const SECRET_MARKER: &[u8] = b"ZKM";

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub rest: &'a [u8],
    /// On an encrypted stream each string has its length before it.
    pub encrypted: bool,
}

impl<'a> Reader<'a> {
    #[inline]
    fn take(&mut self, length: i64) -> Result<&'a [u8], Fault> {
        let length = usize::try_from(length).map_err(|_| Fault::Malformed("a length is negative"))?;
        let Some(taken) = self.rest.split_off(..length) else { return Err(Fault::Short) };
        Ok(taken)
    }

    #[inline]
    pub fn int(&mut self) -> Result<i64, Fault> {
        let Some((bytes, rest)) = self.rest.split_first_chunk() else { return Err(Fault::Short) };
        self.rest = rest;
        Ok(i64::from_be_bytes(*bytes))
    }

    #[inline]
    pub fn blob(&mut self) -> Result<&'a [u8], Fault> {
        self.int().and_then(|length| self.take(length))
    }

    #[inline(always)]
    pub fn string(&mut self) -> Result<&'a [u8], Fault> {
        if self.encrypted {
            let text = self.blob()?;
            return Ok(text.strip_suffix(&[0]).unwrap_or(text));
        }
        let Some(length) = memchr::memchr(0, self.rest) else { return Err(Fault::Short) };
        let (text, rest) = self.rest.split_at(length);
        self.rest = &rest[1..];
        Ok(text)
    }

    /// The inner error is that of an ad that is too large, in a message that is sound.
    pub fn ad(&mut self, ad: &mut AdText) -> Result<Result<(), Flaw>, Fault> {
        let count = u64::try_from(self.int()?).map_err(|_| Fault::Malformed("a count of attributes is negative"))?;
        if count > 4 * MAX_ATTRIBUTES as u64 {
            return Err(Fault::TooLarge);
        }
        let (all, mut outcome, mut private) = (self.rest, Ok(()), Vec::new());
        let marked = (!self.encrypted).then(|| ad.mark_terminated(all, count as usize)).flatten();
        match marked {
            Some(length) => self.rest = &all[length..],
            None => ad.clear(),
        }
        for number in (1..=count).take_while(|_| marked.is_none()) {
            let line = match self.string()? {
                SECRET_MARKER => self.string()?,
                line => line,
            };
            let start = line.as_ptr().addr() - all.as_ptr().addr();
            match ad.mark_line(start, line, number) {
                Ok(true) => {}
                Ok(false) => private.push(start..start + line.len()),
                Err(flaw) => outcome = Err(flaw),
            }
        }
        ad.adopt(&all[..all.len() - self.rest.len()], &private);
        // Two strings follow, in which old versions had the ad's type and target type.
        self.string().and_then(|_| self.string())?;
        Ok(outcome)
    }

    /// An ad that is part of the protocol.
    pub fn fields(&mut self) -> Result<Fields, Fault> {
        let mut ad = AdText::default();
        self.ad(&mut ad)?.map_err(|_| Fault::TooLarge)?;
        Ok(Fields(ad))
    }
}

pub struct Fields(pub AdText);

impl Fields {
    pub fn text(&self, name: &str) -> Option<String> {
        match self.0.literal(name)? {
            Literal::String(text) => Some(String::from_utf8_lossy(&text).into_owned()),
            _ => None,
        }
    }

    /// Some numbers travel as strings.
    pub fn int(&self, name: &str) -> Option<i64> {
        match self.0.literal(name)? {
            Literal::Integer(number) => Some(number),
            Literal::Bool(truth) => Some(truth.into()),
            _ => self.text(name)?.parse().ok(),
        }
    }

    /// Whether the attribute is this word, or a list that has it.
    pub fn says(&self, name: &str, word: &str) -> bool {
        self.text(name).is_some_and(|text| text.split([',', ' ']).any(|item| item.eq_ignore_ascii_case(word)))
    }
}

/// The line `name = "text"`.
pub fn text_line(name: &str, text: &str) -> Vec<u8> {
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return [name, " = \"", text, "\""].concat().into();
    }
    [name.as_bytes(), b" = ", &Expr::string(text).to_text(Syntax::Old)].concat()
}

pub struct Writer {
    pub bytes: Vec<u8>,
    encrypted: bool,
}

impl Writer {
    pub fn new(encrypted: bool) -> Self {
        Self { bytes: Vec::new(), encrypted }
    }

    pub fn int(&mut self, number: i64) -> &mut Self {
        self.bytes.extend(number.to_be_bytes());
        self
    }

    pub fn blob(&mut self, bytes: &[u8]) -> &mut Self {
        self.int(bytes.len() as i64).bytes.extend_from_slice(bytes);
        self
    }

    pub fn string(&mut self, text: &[u8]) -> &mut Self {
        if self.encrypted {
            self.int(text.len() as i64 + 1);
        }
        self.bytes.extend_from_slice(text);
        self.bytes.push(0);
        self
    }

    pub fn ad(&mut self, lines: &[impl AsRef<[u8]>]) -> &mut Self {
        lines
            .iter()
            .fold(self.int(lines.len() as i64), |writer, line| writer.string(line.as_ref()))
            .string(b"")
            .string(b"")
    }
}
