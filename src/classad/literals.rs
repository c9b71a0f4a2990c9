//! Recognises the values that need no parser: most numbers and strings, and lists of them.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask8x16, u8x16};
use memchr::{memchr, memchr2};

use super::Value;

/// Whether the first `length` bytes are a plain number without a sign. Most values that change are such, and a loop
/// over their digits could not be foreseen.
#[inline(always)]
pub fn starts_with_number<S: Simd>(simd: S, window: &[u8; 16], length: usize) -> bool {
    if !(1..=16).contains(&length) {
        return false;
    }
    let (block, within) = (u8x16::load_array_ref(simd, window), (1 << length) - 1);
    let others = !is_digit(block).to_bitmask() & within;
    let points = block.simd_eq(b'.').to_bitmask() & within;
    (others == points)
        & (points & points.wrapping_sub(1) == 0)
        & (points >> (length - 1) == 0)
        & ((window[0] != b'0') | (length == 1) | (points == 2))
}

/// Recognises most numbers and strings without building anything.
pub fn is_plain_literal(text: &[u8]) -> bool {
    let digits = |run: &[u8]| !run.is_empty() && run.iter().all(u8::is_ascii_digit);
    match text {
        [b'"', inner @ .., b'"'] => {
            // Too short for memchr to pay.
            if inner.len() < 32 && !inner.iter().fold(false, |found, &byte| found | (byte == b'"')) {
                return true;
            }
            let mut rest = inner;
            while let Some(quote) = memchr(b'"', rest) {
                if !rest[..quote].ends_with(b"\\") {
                    return false;
                }
                rest = &rest[quote + 1..];
            }
            true
        }
        [b'0', b'0'..=b'9', ..] => false,
        b"true" | b"false" | b"undefined" => true,
        [b'-', b'0'..=b'9', ..] => is_plain_literal(&text[1..]),
        _ => match text.iter().position(|byte| !byte.is_ascii_digit()) {
            None => !text.is_empty(),
            Some(point) => text[point] == b'.' && digits(&text[point + 1..]),
        },
    }
}

/// The value of a plain string, whole number or truth.
#[inline]
pub fn plain_value(text: &[u8]) -> Option<Value> {
    match text {
        b"true" => Some(Value::Bool(true)),
        b"false" => Some(Value::Bool(false)),
        [b'"', ..] => plain_string(text).map(Value::string),
        [whole @ .., b'.', b'0'] => plain_integer(whole).map(|whole| Value::Real(whole as f64)),
        _ => plain_integer(text).map(Value::Integer),
    }
}

/// What is between the quotes, if that is the string's very value.
#[inline]
pub fn plain_string(text: &[u8]) -> Option<&[u8]> {
    let [b'"', inner @ .., b'"'] = text else { return None };
    let is_plain = match inner.len() {
        ..32 => !inner.iter().any(|byte| matches!(byte, b'"' | b'\\' | 0)),
        _ => memchr::memchr3(b'"', b'\\', 0, inner).is_none(),
    };
    is_plain.then_some(inner)
}

#[inline]
pub fn plain_integer(text: &[u8]) -> Option<i64> {
    let add = |number: i64, digit: &u8| digit.is_ascii_digit().then(|| 10 * number + i64::from(digit - b'0'));
    text.iter().take(18).try_fold(0, add).filter(|_| (1..19).contains(&text.len()))
}

/// What is between the braces of a list that is spaced as HTCondor spaces it.
fn inside(list: &[u8]) -> Option<&[u8]> {
    list.strip_prefix(b"{ ")?.strip_suffix(b" }")
}

/// A startd's `Child` lists have an item for each job on the machine, and change with each.
pub fn is_plain_list(text: &[u8]) -> bool {
    match inside(text) {
        None => false,
        Some(b"") => true,
        Some(_) if repeated_item(text).is_some_and(|(item, _)| is_plain_literal(item)) => true,
        Some(items) if items[0] == b'"' && dispatch!(Level::new(), simd => are_strings(simd, items)) => true,
        Some(items) if items[0].is_ascii_digit() && dispatch!(Level::new(), simd => are_integers(simd, items)) => true,
        Some(_) => plain_items(text).is_some_and(|mut items| items.all(|item| item.is_some_and(is_plain_literal))),
    }
}

/// The one item of which a list is made, and how often it stands there. Most lists of a busy machine are such.
pub fn repeated_item(list: &[u8]) -> Option<(&[u8], usize)> {
    let (items, first) = (inside(list)?, plain_items(list)?.next()??);
    let step = first.len() + 1;
    let is_repeated = (items.len() + 1) % step == 0 && items.get(step..).is_some_and(|rest| items.starts_with(rest));
    is_repeated.then_some((first, (items.len() + 1) / step))
}

/// Whether `faults` finds none in any five bytes in a row. It is given sixteen such rows at once.
#[inline(always)]
fn is_faultless<S: Simd>(simd: S, text: &[u8], faults: impl Fn([u8x16<S>; 5]) -> mask8x16<S>) -> bool {
    let Some(last) = text.last_chunk() else { return false };
    let (mut rest, mut found) = (text, faults(rows(simd, last)));
    while let Some(window) = rest.first_chunk() {
        found |= faults(rows(simd, window));
        rest = &rest[16..];
    }
    found.all_false()
}

#[inline(always)]
fn rows<S: Simd>(simd: S, window: &[u8; 20]) -> [u8x16<S>; 5] {
    let mut rows = [u8x16::splat(simd, 0); 5];
    for (start, row) in rows.iter_mut().enumerate() {
        *row = u8x16::from_slice(simd, &window[start..start + 16]);
    }
    rows
}

#[inline(always)]
fn is_digit<S: Simd>(bytes: u8x16<S>) -> mask8x16<S> {
    (bytes - b'0').simd_le(9)
}

/// Like `"a","b"`: each quote but the outer two is the first or the last of a `","`, and not both.
#[inline(always)]
fn are_strings<S: Simd>(simd: S, items: &[u8]) -> bool {
    let is_mark = |byte: &u8| b"\",\\".contains(byte);
    matches!(items, [b'"', first, .., last, b'"'] if !is_mark(first) && !is_mark(last))
        && is_faultless(
            simd,
            items,
            #[inline(always)]
            |[a, b, this, d, e]| {
                let (closes, opens) = (d.simd_eq(b',') & e.simd_eq(b'"'), a.simd_eq(b'"') & b.simd_eq(b','));
                this.simd_eq(b'\\') | (this.simd_eq(b'"') & !(closes ^ opens))
            },
        )
}

/// Like `1,20,3`.
#[inline(always)]
fn are_integers<S: Simd>(simd: S, items: &[u8]) -> bool {
    let has_sound_ends = matches!(items, [b'1'..=b'9', b'0'..=b'9' | b',', .., b'0'..=b'9' | b',', b'0'..=b'9']);
    has_sound_ends
        && is_faultless(
            simd,
            items,
            #[inline(always)]
            |[_, before, this, after, next]| {
                let is_comma = this.simd_eq(b',') & is_digit(before) & is_digit(after);
                !(is_digit(this) | is_comma) | is_padded(before, this, after) | is_padded(this, after, next)
            },
        )
}

/// Like `,01`.
#[inline(always)]
fn is_padded<S: Simd>(comma: u8x16<S>, zero: u8x16<S>, digit: u8x16<S>) -> mask8x16<S> {
    comma.simd_eq(b',') & zero.simd_eq(b'0') & is_digit(digit)
}

/// The texts between a list's commas. They are its items if each is a plain literal. None stands for one that is not.
pub fn plain_items(list: &[u8]) -> Option<impl Iterator<Item = Option<&[u8]>>> {
    let mut rest = Some(inside(list)?).filter(|items| !items.is_empty());
    Some(std::iter::from_fn(move || {
        let text = rest.take()?;
        let length = match text {
            [b'"', inner @ ..] => memchr2(b'"', b'\\', inner).filter(|&at| inner[at] == b'"').map(|at| at + 2),
            _ => Some(text.iter().position(|&byte| byte == b',').unwrap_or(text.len())),
        };
        let Some((item, after)) = length.map(|length| text.split_at(length)) else { return Some(None) };
        rest = after.strip_prefix(b",");
        Some((after.is_empty() || rest.is_some()).then_some(item))
    }))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::classad::{Syntax, parse};

    #[test]
    fn the_quick_test_for_numbers_agrees_with_the_plain_one() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let window = [(); 16].map(|()| b"00123456789789..:/e"[rng.usize(..19)]);
            let text = &window[..rng.usize(..=16)];
            let is_number = dispatch!(Level::new(), simd => starts_with_number(simd, &window, text.len()));
            assert_eq!(is_number, is_plain_literal(text), "{}", text.escape_ascii());
        }
    }

    #[test]
    fn a_startds_lists_are_plain() {
        for list in ["{  }", "{ 1 }", "{ 10,0,2048 }", "{ 0.0,1.5 }", r#"{ "a,b","c" }"#, r#"{ undefined,"a",-1 }"#] {
            assert!(is_plain_list(list.as_bytes()), "{list}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 5000, ..ProptestConfig::default() })]

        #[test]
        fn the_shortcut_accepts_only_what_parses(text in r#"[0-9.eE"\\a -]{0,7}"#) {
            prop_assert!(!is_plain_literal(text.as_bytes()) || parse(text.as_bytes(), Syntax::Old).is_ok());
        }

        #[test]
        fn the_shortcut_for_lists_accepts_only_what_parses(
            text in r#"\{ ("a(a{16})?(","|[a",\\]){0,6}(a{16})?a"|(1{18})?[01,,.]{1,6}(1{18})?|("a"|1|,|,|"){0,6}) \}"#
        ) {
            prop_assert!(!is_plain_list(text.as_bytes()) || parse(text.as_bytes(), Syntax::Old).is_ok());
        }
    }
}
