//! `condor_status -xml`: a `<c>` for each ad and an `<a>` for each attribute.

use quick_xml::Reader;
use quick_xml::escape::unescape as unescape_entities;
use quick_xml::events::{BytesStart, Event};

use super::brackets::Brackets;
use super::line_at;
use crate::classad::lexer::unescape;
use crate::classad::{AdText, Expr, Flaw, Literal, Name, Syntax, parse};

pub const BRACKETS: Brackets = Brackets {
    list: [b"<classads>", b"</classads>"],
    ad: [b"<c>", b"</c>"],
    quotes: b"",
    declarations: &[b"<?", b"<!"],
    separator: b"",
    copy_plain: super::plain::from_xml,
};

const MAX_NESTING: usize = 64;

/// Why the XML is no ad. The XML parser's own messages quote the text, which may be a secret.
type Parsed<T> = Result<T, String>;

const NOT_XML: &str = "not well-formed XML";

pub fn convert(text: &[u8], line: u64, ad: &mut AdText) -> Result<(), Flaw> {
    let text = String::from_utf8_lossy(text);
    let mut reader = Reader::from_str(&text);
    reader.config_mut().expand_empty_elements = true;
    let mut elements = Elements { reader, text: &text };
    match elements.next_child().and_then(|_| elements.attributes(0)) {
        Ok(attributes) => attributes.iter().try_for_each(|(name, value)| ad.push(name.as_str(), value, line)),
        Err(message) => {
            let offset = elements.reader.buffer_position() as usize;
            Err(Flaw::malformed(line_at(text.as_bytes(), offset, line), message))
        }
    }
}

struct Elements<'a> {
    reader: Reader<&'a [u8]>,
    text: &'a str,
}

impl<'a> Elements<'a> {
    /// Opens the next element, or returns None at the end of the enclosing one.
    fn next_child(&mut self) -> Parsed<Option<BytesStart<'a>>> {
        loop {
            match self.reader.read_event().map_err(|_| NOT_XML)? {
                Event::Start(element) => return Ok(Some(element)),
                Event::End(_) => return Ok(None),
                Event::Text(text) if text.trim_ascii().is_empty() => {}
                Event::Comment(_) => {}
                _ => return Err("expected an element".into()),
            }
        }
    }

    fn attributes(&mut self, depth: usize) -> Parsed<Vec<(Name, Expr)>> {
        let mut attributes = Vec::new();
        while let Some(element) = self.next_child()? {
            let name = Name::new(xml_attribute(&element, "n")?);
            let value = self.next_child()?.ok_or("an attribute has no value")?;
            attributes.push((name, self.value(&value, depth + 1)?));
            if self.next_child()?.is_some() {
                return Err("an attribute has two values".into());
            }
        }
        Ok(attributes)
    }

    fn value(&mut self, element: &BytesStart<'_>, depth: usize) -> Parsed<Expr> {
        if depth > MAX_NESTING {
            return Err(format!("nested more than {MAX_NESTING} deep"));
        }
        let tag = element.name();
        match tag.as_ref() {
            "c" => return Ok(Expr::Ad(self.attributes(depth)?.into())),
            "l" => {
                let mut items = Vec::new();
                while let Some(item) = self.next_child()? {
                    items.push(self.value(&item, depth + 1)?);
                }
                return Ok(Expr::List(items.into()));
            }
            _ => {}
        }
        let span = self.reader.read_to_end(tag).map_err(|_| NOT_XML)?;
        let content = self.text.get(span.start as usize..span.end as usize).ok_or(NOT_XML)?;
        let content = unescape_entities(content).map_err(|_| NOT_XML)?;
        let call = |function| Expr::Call(Name::new(function), vec![Expr::string(&*content)]);
        Ok(match tag.as_ref() {
            "s" => Expr::string(unescaped(content.as_bytes()).as_deref().unwrap_or(content.as_bytes())),
            "i" => Expr::Literal(Literal::Integer(content.trim().parse().map_err(|_| "expected an integer")?)),
            "r" => Expr::Literal(Literal::Real(content.trim().parse().map_err(|_| "expected a real number")?)),
            "b" => Expr::Literal(Literal::Bool(xml_attribute(element, "v")?.starts_with(['t', 'T']))),
            "un" => Expr::Literal(Literal::Undefined),
            "er" => Expr::Literal(Literal::Error),
            "at" => call("absTime"),
            "rt" => call("relTime"),
            // Versions before 7.5 wrote the old syntax.
            "e" => parse(content.as_bytes(), Syntax::New)
                .or_else(|error| parse(content.as_bytes(), Syntax::Old).map_err(|_| error.message))?,
            _ => return Err("expected a ClassAd value".into()),
        })
    }
}

fn xml_attribute(element: &BytesStart<'_>, name: &str) -> Parsed<String> {
    let attribute = element.try_get_attribute(name).map_err(|_| NOT_XML)?;
    Ok(attribute.ok_or_else(|| format!("an element lacks {name}=\"...\""))?.value.into_owned())
}

/// None if the text cannot have been escaped: old versions wrote backslashes as they are.
fn unescaped(mut text: &[u8]) -> Option<Vec<u8>> {
    let mut value = Vec::with_capacity(text.len());
    while let Some(backslash) = memchr::memchr(b'\\', text) {
        let (byte, length) = unescape(&text[backslash + 1..])?;
        value.extend_from_slice(&text[..backslash]);
        value.push(byte);
        text = &text[backslash + 1 + length..];
    }
    value.extend_from_slice(text);
    Some(value)
}
