//! Tells from a few bytes which form a listing has, if one starts there at all.

use super::brackets::{Brackets, Convert};
use super::{json, new, xml};
use crate::classad::split_line;

/// How much [`Form::at`] wants to see.
pub const HEAD_BYTES: usize = 512;

#[derive(Clone, Copy)]
pub enum Form {
    Long,
    Framed(&'static Brackets, Convert),
}

impl Form {
    /// A shell's prompt or a log's date may start with a bracket too.
    pub fn at(head: &[u8]) -> Option<Self> {
        let (json, new) = (Self::Framed(&json::BRACKETS, json::convert), Self::Framed(&new::BRACKETS, new::convert));
        let (&first, rest) = head.split_first()?;
        let stands_alone = first_line(rest).trim_ascii().is_empty();
        Some(match (first, rest.trim_ascii_start()) {
            (b'<', tag) if [&b"?xml"[..], b"!", b"classads", b"c>"].iter().any(|name| tag.starts_with(name)) => {
                Self::Framed(&xml::BRACKETS, xml::convert)
            }
            (b'[', [b'{', ..]) | (b'{', [b'"', ..]) => json,
            (b'[', [b']', after @ ..]) if first_line(after).trim_ascii().is_empty() => json,
            (b'{', [b'[' | b'}', ..]) | (b'[', [b'\'', ..]) => new,
            (b'[' | b'{', inside) if stands_alone || split_line(inside).is_some() => new,
            _ => return split_line(first_line(head)).map(|_| Self::Long),
        })
    }
}

pub fn starts_ads(head: &[u8]) -> bool {
    Form::at(head).is_some()
}

pub fn first_line(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(b'\n', text).unwrap_or(text.len())]
}

/// Comments, and the banners that HTCondor's tools put between ads.
pub fn is_decoration(line: &[u8]) -> bool {
    matches!(line, [b'#', ..] | [b'*', b'*', b'*', ..] | [b'-', b'-', ..])
}

/// The end of something whose start has not been seen.
pub fn is_closing(line: &[u8]) -> bool {
    matches!(line.trim_ascii(), b"]" | b"]," | b"}" | b"}," | b"</c>" | b"</classads>")
}
