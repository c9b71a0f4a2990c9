//! Functions of lists that are written in one string, like `"a, b, c"`.

use std::collections::HashSet;

use super::Function::Plain;
use super::{Table, all_strings, exceptional};
use crate::classad::Value::{self, Bool, Error, Integer, Real, Undefined};
use crate::classad::value::{leading_real, truncate};

pub const DELIMITERS: &[u8] = b", ";

pub const TABLE: Table = &[
    ("stringListSize", Plain(|arguments| list(arguments).map_or(Error, |items| Integer(items.len() as i64)))),
    (
        "stringListSum",
        Plain(|arguments| summarise(arguments, Real(0.0), |numbers| numbers.iter().fold(0.0, |a, b| a + b))),
    ),
    (
        "stringListAvg",
        Plain(|arguments| {
            summarise(arguments, Real(0.0), |numbers| numbers.iter().fold(0.0, |a, b| a + b) / numbers.len() as f64)
        }),
    ),
    // HTCondor starts from these bounds, so its maximum is never below zero.
    (
        "stringListMin",
        Plain(|arguments| {
            summarise(arguments, Undefined, |numbers| numbers.iter().fold(f32::MAX.into(), |a, b| b.min(a)))
        }),
    ),
    (
        "stringListMax",
        Plain(|arguments| {
            summarise(arguments, Undefined, |numbers| numbers.iter().fold(f32::MIN_POSITIVE.into(), |a, b| b.max(a)))
        }),
    ),
    ("stringListMember", Plain(|arguments| search(arguments, <[u8]>::to_vec, is_member))),
    ("stringListIMember", Plain(|arguments| search(arguments, <[u8]>::to_ascii_lowercase, is_member))),
    ("stringListSubsetMatch", Plain(|arguments| search(arguments, <[u8]>::to_vec, is_subset))),
    ("stringListISubsetMatch", Plain(|arguments| search(arguments, <[u8]>::to_ascii_lowercase, is_subset))),
    ("stringListsIntersect", Plain(intersect)),
];

/// A test that takes the same time however many `bytes` there are.
pub fn byte_set(bytes: &[u8]) -> impl Fn(&u8) -> bool + use<> {
    let mut set = [false; 256];
    bytes.iter().for_each(|&byte| set[usize::from(byte)] = true);
    move |&byte| set[usize::from(byte)]
}

pub fn items<'a>(text: &'a [u8], delimiters: &[u8]) -> Vec<&'a [u8]> {
    text.split(byte_set(delimiters)).map(<[u8]>::trim_ascii).filter(|item| !item.is_empty()).collect()
}

fn list(arguments: &[Value]) -> Option<Vec<&[u8]>> {
    match *all_strings(arguments)? {
        [text] => Some(items(text, DELIMITERS)),
        [text, delimiters] => Some(items(text, delimiters)),
        _ => None,
    }
}

fn summarise(arguments: &[Value], if_empty: Value, summary: fn(&[f64]) -> f64) -> Value {
    let Some(items) = list(arguments) else { return Error };
    let all_whole = items.iter().copied().flatten().all(|byte| matches!(byte, b'+' | b'-' | b'0'..=b'9'));
    match items.into_iter().map(leading_real).collect::<Option<Vec<_>>>() {
        None => Error,
        Some(numbers) if numbers.is_empty() => if_empty,
        Some(numbers) if all_whole => Integer(truncate(summary(&numbers))),
        Some(numbers) => Real(summary(&numbers)),
    }
}

type Search = fn(wanted: &[u8], list: HashSet<Vec<u8>>, delimiters: &[u8], fold: Fold) -> bool;
type Fold = fn(&[u8]) -> Vec<u8>;

/// One undefined argument counts as empty.
fn search(arguments: &[Value], fold: Fold, found: Search) -> Value {
    fn text_or<'a>(value: &'a Value, default: &'a [u8]) -> Option<&'a [u8]> {
        value.bytes().or(matches!(value, Undefined).then_some(default))
    }
    let (wanted, list, delimiters) = match arguments {
        [wanted, list] => (wanted, list, &Undefined),
        [wanted, list, delimiters] => (wanted, list, delimiters),
        _ => return Error,
    };
    match [text_or(wanted, b""), text_or(list, b""), text_or(delimiters, b", \t\r\n")] {
        [Some(_), Some(_), Some(_)] if matches!((wanted, list), (Undefined, Undefined)) => Undefined,
        [Some(wanted), Some(list), Some(delimiters)] => {
            Bool(found(wanted, items(list, delimiters).into_iter().map(fold).collect(), delimiters, fold))
        }
        _ => Error,
    }
}

fn is_member(wanted: &[u8], list: HashSet<Vec<u8>>, _: &[u8], fold: Fold) -> bool {
    list.contains(&fold(wanted))
}

fn is_subset(wanted: &[u8], list: HashSet<Vec<u8>>, delimiters: &[u8], fold: Fold) -> bool {
    let items = items(wanted, delimiters);
    wanted.is_empty() || (!items.is_empty() && items.into_iter().all(|item| list.contains(&fold(item))))
}

fn intersect(arguments: &[Value]) -> Value {
    let (left, right, delimiters) = match all_strings(arguments).as_deref() {
        Some(&[left, right] | &[left, right, b""]) => (left, right, DELIMITERS),
        Some(&[left, right, delimiters]) => (left, right, delimiters),
        _ => return exceptional(arguments).filter(|_| matches!(arguments.len(), 2 | 3)).unwrap_or(Error),
    };
    let right: HashSet<_> = right.split(byte_set(delimiters)).collect();
    Bool(left.split(byte_set(delimiters)).any(|item| !item.is_empty() && right.contains(item)))
}
