//! Functions of strings and versions.

use std::sync::Arc;

use super::Function::Metered;
use super::{Table, all_strings, any_undefined};
use crate::classad::Limit;
use crate::classad::Value::{self, Bool, Error, Integer, Undefined};
use crate::classad::eval::{Evaluated, Evaluator, MAX_STRING_BYTES};
use crate::classad::operators::compare_ignoring_case;

macro_rules! versions {
    ($holds:ident) => {
        Metered(|evaluator, arguments| {
            two_texts(evaluator, arguments, |a, b| Bool(version_order(a, b).cmp(&0).$holds()))
        })
    };
}

pub const TABLE: Table = &[
    ("string", Metered(|evaluator, arguments| one_text(evaluator, arguments, <[u8]>::to_vec))),
    ("toUpper", Metered(|evaluator, arguments| one_text(evaluator, arguments, <[u8]>::to_ascii_uppercase))),
    ("toLower", Metered(|evaluator, arguments| one_text(evaluator, arguments, <[u8]>::to_ascii_lowercase))),
    ("strcat", Metered(concatenate)),
    ("join", Metered(join)),
    ("substr", super::Function::Plain(substring)),
    ("strcmp", Metered(|evaluator, arguments| two_texts(evaluator, arguments, |a, b| Integer(a.cmp(b) as i64)))),
    (
        "stricmp",
        Metered(|evaluator, arguments| {
            two_texts(evaluator, arguments, |a, b| Integer(compare_ignoring_case(a, b) as i64))
        }),
    ),
    ("split", Metered(split)),
    ("splitUserName", Metered(|evaluator, arguments| split_at_sign(evaluator, arguments, |name| [name, b""]))),
    ("splitSlotName", Metered(|evaluator, arguments| split_at_sign(evaluator, arguments, |name| [b"", name]))),
    (
        "versioncmp",
        Metered(|evaluator, arguments| two_texts(evaluator, arguments, |a, b| Integer(version_order(a, b)))),
    ),
    ("versionLT", versions!(is_lt)),
    ("versionLE", versions!(is_le)),
    ("versionEQ", versions!(is_eq)),
    ("versionGE", versions!(is_ge)),
    ("versionGT", versions!(is_gt)),
    ("version_in_range", Metered(version_in_range)),
];

fn texts(evaluator: &mut Evaluator<'_>, values: &[Value]) -> Evaluated<Option<Vec<Arc<[u8]>>>> {
    values.iter().map(|value| evaluator.text_of(value)).collect()
}

fn one_text(evaluator: &mut Evaluator<'_>, arguments: &[Value], change: fn(&[u8]) -> Vec<u8>) -> Evaluated {
    let [value] = arguments else { return Ok(Error) };
    Ok(evaluator.text_of(value)?.map_or(value.unconverted(), |text| Value::string(change(&text))))
}

fn two_texts(evaluator: &mut Evaluator<'_>, arguments: &[Value], compare: fn(&[u8], &[u8]) -> Value) -> Evaluated {
    Ok(match texts(evaluator, arguments)?.as_deref() {
        Some([left, right]) => compare(left, right),
        _ if arguments.len() == 2 && any_undefined(arguments) => Undefined,
        _ => Error,
    })
}

fn concatenate(evaluator: &mut Evaluator<'_>, arguments: &[Value]) -> Evaluated {
    let mut joined = Vec::new();
    for value in arguments {
        let Some(text) = evaluator.text_of(value)? else { return Ok(value.unconverted()) };
        joined.extend_from_slice(&text);
    }
    Ok(Value::string(joined))
}

fn join(evaluator: &mut Evaluator<'_>, arguments: &[Value]) -> Evaluated {
    let nothing = Value::string("");
    let (separator, items) = match arguments {
        [Value::List(items, scope)] => (&nothing, evaluator.items(items, scope)?),
        [separator, Value::List(items, scope)] => (separator, evaluator.items(items, scope)?),
        [separator, items @ ..] => (separator, items.to_vec()),
        [] => return Ok(nothing),
    };
    let mut undefined = matches!(separator, Undefined);
    let Some(separator) = evaluator.text_of(if undefined { &nothing } else { separator })? else { return Ok(Error) };
    let mut joined: Option<Vec<u8>> = None;
    for item in &items {
        match evaluator.text_of(item)? {
            Some(text) => {
                let joined = joined.get_or_insert_default();
                joined.extend_from_slice(if joined.is_empty() { b"" } else { &separator });
                joined.extend_from_slice(&text);
                if joined.len() > MAX_STRING_BYTES {
                    return Err(Limit::String);
                }
            }
            None if matches!(item, Undefined) => undefined = true,
            None => return Ok(Error),
        }
    }
    Ok(joined.map_or(if undefined { Undefined } else { nothing }, Value::string))
}

fn substring(arguments: &[Value]) -> Value {
    let (text, offset, length) = match arguments {
        [_, _] | [_, _, _] if any_undefined(arguments) => return Undefined,
        [Value::String(text), Integer(offset)] => (text, *offset, i64::MAX),
        [Value::String(text), Integer(offset), Integer(length)] => (text, *offset, *length),
        _ => return Error,
    };
    // A negative number counts from the end.
    let position = |number: i64, size: usize| {
        let distance = usize::try_from(number.unsigned_abs()).unwrap_or(usize::MAX).min(size);
        if number < 0 { size - distance } else { distance }
    };
    let rest = &text[position(offset, text.len())..];
    Value::string(&rest[..position(length, rest.len())])
}

/// Separators in a row make an empty item only if they repeat one that is not a space.
fn split(evaluator: &mut Evaluator<'_>, arguments: &[Value]) -> Evaluated {
    let (text, separators) = match all_strings(arguments).as_deref() {
        Some(&[text]) => (text, &b", \t"[..]),
        Some(&[text, separators]) => (text, separators),
        _ => return Ok(Error),
    };
    let is_separator = super::string_lists::byte_set(separators);
    let mut last_mark = None;
    let items = text.split_inclusive(&is_separator).filter_map(|piece| {
        let Some((&mark, item)) = piece.split_last().filter(|(mark, _)| is_separator(mark)) else {
            return Some(piece);
        };
        let repeated = last_mark == Some(mark);
        last_mark = Some(mark).filter(|mark| !mark.is_ascii_whitespace()).or(last_mark);
        (repeated || !item.is_empty()).then_some(item)
    });
    evaluator.list(items.map(Value::string))
}

fn split_at_sign(
    evaluator: &mut Evaluator<'_>,
    arguments: &[Value],
    without_sign: fn(&[u8]) -> [&[u8]; 2],
) -> Evaluated {
    let [Value::String(name)] = arguments else { return Ok(Error) };
    let halves = memchr::memchr(b'@', name).map_or(without_sign(name), |sign| [&name[..sign], &name[sign + 1..]]);
    evaluator.list(halves.map(Value::string))
}

fn version_in_range(evaluator: &mut Evaluator<'_>, arguments: &[Value]) -> Evaluated {
    Ok(match texts(evaluator, arguments)?.as_deref() {
        Some([version, oldest, newest]) => {
            Bool(version_order(oldest, version) <= 0 && version_order(version, newest) <= 0)
        }
        _ if arguments.len() == 3 && any_undefined(&arguments[1..]) => Undefined,
        _ => Error,
    })
}

/// Runs of digits compare as numbers, and more leading zeros sort first. Only the sign has a
/// meaning, but the size is HTCondor's too.
fn version_order(left: &[u8], right: &[u8]) -> i64 {
    let shared = left.iter().zip(right).take_while(|(a, b)| a == b).count();
    let first_difference = |text: &[u8]| text.get(shared).map_or(0, |&byte| i64::from(byte as i8));
    let by_letter = first_difference(left) - first_difference(right);
    let start = shared - left[..shared].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let [(left_digits, left_zeros), (right_digits, right_zeros)] = [left, right].map(|text| {
        let digits = text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let zeros = text[start..].iter().take(digits.saturating_sub(1)).take_while(|&&byte| byte == b'0').count();
        (digits as i64, zeros as i64)
    });
    match () {
        () if left_digits == 0 || right_digits == 0 => by_letter,
        () if left_zeros != right_zeros => right_zeros - left_zeros,
        () if left_zeros == 0 && left_digits != right_digits => left_digits - right_digits,
        () => by_letter,
    }
}
