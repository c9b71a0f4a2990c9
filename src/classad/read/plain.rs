//! Copies attributes with plain values from the bracketed forms to the old syntax, just as printing them would give.
//!
//! Each function gives None for anything else, and may then have written a part.

use memchr::memchr;
use smallvec::SmallVec;

use crate::classad::lexer::keyword;
use crate::classad::plain_integer;

type Copied<'a> = Option<&'a [u8]>;

pub fn from_json(member: &[u8], line: &mut Vec<u8>) -> Option<()> {
    let rest = name(member.strip_prefix(b"\"")?, b"\": ", line)?;
    fn item<'a>(text: &'a [u8], line: &mut Vec<u8>) -> Copied<'a> {
        if text.starts_with(b"\"/Expr(") { None } else { quoted_or_bare(text, line) }
    }
    value(rest, [b"[", b",", b"]"], item, line)?.is_empty().then_some(())
}

pub fn from_new(member: &[u8], line: &mut Vec<u8>) -> Option<()> {
    let rest = name(member, b" = ", line).filter(|_| keyword(&member[..line.len() - 3]).is_none())?;
    value(rest, [b"{", b",", b"}"], quoted_or_bare, line)?.is_empty().then_some(())
}

pub fn from_xml(member: &[u8], line: &mut Vec<u8>) -> Option<()> {
    let rest = name(member.strip_prefix(b"<a n=\"")?, b"\">", line)?;
    (value(rest, [b"<l>", b"", b"</l>"], element, line)? == b"</a>").then_some(())
}

fn name<'a>(text: &'a [u8], after: &[u8], line: &mut Vec<u8>) -> Copied<'a> {
    let (name, rest) = text.split_at(text.iter().position(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')?);
    line.extend_from_slice(name);
    line.extend_from_slice(b" = ");
    rest.strip_prefix(after).filter(|_| name.len() < 64 && !name.first().is_none_or(u8::is_ascii_digit))
}

/// An item, or a list of them.
#[inline(always)]
fn value<'a>(
    text: &'a [u8],
    [open, between, close]: [&[u8]; 3],
    item: impl Fn(&'a [u8], &mut Vec<u8>) -> Copied<'a>,
    line: &mut Vec<u8>,
) -> Copied<'a> {
    let Some(mut rest) = text.strip_prefix(open) else { return item(text, line) };
    line.extend_from_slice(b"{ ");
    loop {
        rest = item(rest.trim_ascii_start(), line)?.trim_ascii_start();
        if let Some(after) = rest.strip_prefix(close) {
            line.extend_from_slice(b" }");
            return Some(after);
        }
        rest = rest.strip_prefix(between)?;
        line.push(b',');
    }
}

/// Text that means the same in every form.
#[inline(always)]
fn string(text: &[u8], line: &mut Vec<u8>) -> Option<()> {
    let is_odd = |byte: &u8| !(b' '..=b'~').contains(byte) | (*byte == b'"') | (*byte == b'\\');
    line.push(b'"');
    line.extend_from_slice(text);
    line.push(b'"');
    (!text.iter().fold(false, |found, byte| found | is_odd(byte))).then_some(())
}

fn quoted_or_bare<'a>(text: &'a [u8], line: &mut Vec<u8>) -> Copied<'a> {
    if let Some(inner) = text.strip_prefix(b"\"") {
        let end = memchr(b'"', inner)?;
        return string(&inner[..end], line).map(|()| &inner[end + 1..]);
    }
    let (word, rest) = text.split_at(text.iter().position(|byte| b", \r\n]}".contains(byte)).unwrap_or(text.len()));
    match word {
        b"true" | b"false" => line.extend_from_slice(word),
        _ if word.contains(&b'.') => real(word, line)?,
        _ => integer(word, line)?,
    }
    Some(rest)
}

fn element<'a>(text: &'a [u8], line: &mut Vec<u8>) -> Copied<'a> {
    let [b'<', tag, b'>', inner @ ..] = text else {
        let truths = [(&br#"<b v="t"/>"#[..], &b"true"[..]), (br#"<b v="f"/>"#, b"false")];
        let (rest, truth) =
            truths.into_iter().find_map(|(element, truth)| Some((text.strip_prefix(element)?, truth)))?;
        line.extend_from_slice(truth);
        return Some(rest);
    };
    let (content, rest) = inner.split_at(memchr::memchr2(b'<', b'&', inner)?);
    match tag {
        b's' => string(content, line),
        b'i' => integer(content, line),
        b'r' => real(content, line),
        _ => None,
    }?;
    rest.strip_prefix(&[b'<', b'/', *tag, b'>'])
}

fn integer(word: &[u8], line: &mut Vec<u8>) -> Option<()> {
    line.extend_from_slice(word);
    (word == b"0" || (!word.starts_with(b"0") && plain_integer(word).is_some())).then_some(())
}

/// Like `1.52` or `1.520000000000000E+00`, if it has few enough digits to come back the same from a binary number.
fn real(word: &[u8], line: &mut Vec<u8>) -> Option<()> {
    let (digits, shift) = match word {
        [digits @ .., b'E', sign @ (b'+' | b'-'), tens, units] => {
            (digits, plain_integer(&[*tens, *units])? * if *sign == b'-' { -1 } else { 1 })
        }
        _ => (word, 0),
    };
    let (whole, fraction) = digits.split_at(memchr(b'.', digits)?);
    let fraction = &fraction[1..];
    if whole.is_empty() || fraction.is_empty() || (whole.len() > 1 && whole[0] == b'0') || digits.len() > 24 {
        return None;
    }
    let all: SmallVec<[u8; 24]> = whole.iter().chain(fraction).copied().collect();
    let (first, last) = (all.iter().position(|&digit| digit != b'0'), all.iter().rposition(|&digit| digit != b'0'));
    let (first, last) = first.zip(last).unwrap_or((whole.len() - 1, whole.len() - 1));
    // How many of the significant digits stand before the point.
    let (significant, point) = (&all[first..=last], whole.len() as i64 - first as i64 + shift);
    if !all.iter().all(u8::is_ascii_digit) || significant.len() > 15 || !(-3..=15).contains(&point) {
        return None;
    }
    let digit =
        |place: i64| usize::try_from(place).ok().and_then(|place| significant.get(place)).map_or(b'0', |digit| *digit);
    line.extend((point.min(1) - 1..point).map(digit));
    line.push(b'.');
    line.extend((point..(significant.len() as i64).max(point + 1)).map(digit));
    (significant != b"0" || shift == 0).then_some(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use crate::classad::read::{json, new, xml};
    use crate::classad::{AdText, Syntax, parse};

    const NUMBER: &str = r"-?[0-2]{1,3}(\.[0-2]{0,6}(E[-+][01][0-5])?)?";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn a_copy_is_what_a_conversion_gives(number in NUMBER, text in r#"[a/"\\<&; ]{0,3}"#, is_list: bool) {
            let tag = if number.contains('.') { "r" } else { "i" };
            let members = match is_list {
                true => [
                    format!("\"A\": [\n {number},\n \"{text}\"\n ]"),
                    format!("A = {{ {number},\"{text}\" }}"),
                    format!("<a n=\"A\"><l><{tag}>{number}</{tag}><s>{text}</s></l></a>"),
                ],
                false => [format!("\"A\": {number}"), format!("A = {number}"), format!("<a n=\"A\"><{tag}>{number}</{tag}></a>")],
            };
            let forms = [(json::BRACKETS, json::convert as super::super::brackets::Convert), (new::BRACKETS, new::convert), (xml::BRACKETS, xml::convert)];
            for (member, (brackets, convert)) in members.iter().zip(forms) {
                let (mut line, mut ad) = (Vec::new(), AdText::default());
                if (brackets.copy_plain)(member.as_bytes(), &mut line).is_some() {
                    convert(&[brackets.ad[0], member.as_bytes(), brackets.ad[1]].concat(), 1, &mut ad).unwrap();
                    prop_assert_eq!(parse(&line[4..], Syntax::Old), parse(&ad.line(0)[4..], Syntax::Old), "{}", member);
                }
            }
        }
    }
}
