//! Regular expressions. HTCondor's are PCRE on bytes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use fancy_regex::{Regex, RegexBuilder};

use super::Function::Metered;
use super::string_lists::{DELIMITERS, items};
use super::{Table, all_strings, exceptional};
use crate::classad::Limit;
use crate::classad::Value::{self, Bool, Error, Undefined};
use crate::classad::eval::{Evaluated, Evaluator, MAX_STRING_BYTES};

const MAX_PATTERN_BYTES: usize = 4 << 10;
const MAX_COMPILED_BYTES: usize = 256 << 10;
const MAX_SUBJECT_BYTES: usize = 32 << 10;
const MAX_BACKTRACKS: usize = 100_000;
const MAX_CACHED: usize = 64;
/// Charged whether or not the pattern is cached, so that a result never depends on the cache.
const STEPS_PER_PATTERN: usize = 2000;
const STEPS_PER_MATCH: usize = 200;
/// Bytes over 127 stand as characters from here on, which have no case and are in no class.
const PRIVATE_USE: u32 = 0xF700;

pub const TABLE: Table = &[
    ("regexp", Metered(regexp)),
    ("regexpMember", Metered(regexp_member)),
    ("stringList_regexpMember", Metered(string_list_member)),
    ("regexps", Metered(|evaluator, arguments| substitute(evaluator, arguments, b""))),
    ("replace", Metered(|evaluator, arguments| substitute(evaluator, arguments, b"f"))),
    ("replaceAll", Metered(|evaluator, arguments| substitute(evaluator, arguments, b"fg"))),
];

thread_local! {
    static CACHE: RefCell<HashMap<String, Evaluated<Option<Rc<Regex>>>>> = RefCell::default();
}

fn widen(bytes: &[u8]) -> String {
    let wide =
        |&byte: &u8| if byte.is_ascii() { Some(byte.into()) } else { char::from_u32(PRIVATE_USE + u32::from(byte)) };
    bytes.iter().filter_map(wide).collect()
}

fn narrow(text: &str) -> impl Iterator<Item = u8> {
    text.chars().map(|letter| letter as u32 as u8)
}

pub struct Pattern(Rc<Regex>);

impl Pattern {
    /// None if it is not a valid pattern.
    pub fn new(evaluator: &mut Evaluator<'_>, pattern: &[u8], options: &[u8]) -> Evaluated<Option<Self>> {
        evaluator.spend(STEPS_PER_PATTERN)?;
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(Limit::Pattern);
        }
        let flags =
            b"imsx".iter().filter(|flag| options.contains(flag)).map(|&flag| format!("(?{})", char::from(flag)));
        let source = flags.chain([widen(pattern)]).collect();
        let compiled = CACHE.with_borrow_mut(|cache| {
            if cache.len() > MAX_CACHED {
                cache.clear();
            }
            cache.entry(source).or_insert_with_key(|source| compile(source)).clone()
        });
        Ok(compiled?.map(Self))
    }

    pub fn matches(&self, evaluator: &mut Evaluator<'_>, subject: &[u8]) -> Evaluated<bool> {
        self.0.is_match(&prepare(evaluator, subject)?).map_err(|_| Limit::Pattern)
    }
}

fn compile(source: &str) -> Evaluated<Option<Rc<Regex>>> {
    match RegexBuilder::new(source).backtrack_limit(MAX_BACKTRACKS).delegate_size_limit(MAX_COMPILED_BYTES).build() {
        Ok(regex) => Ok(Some(Rc::new(regex))),
        Err(fancy_regex::Error::CompileError(error)) if matches!(&*error, fancy_regex::CompileError::InnerError(inner) if inner.size_limit().is_some()) => {
            Err(Limit::Pattern)
        }
        Err(_) => Ok(None),
    }
}

fn prepare(evaluator: &mut Evaluator<'_>, subject: &[u8]) -> Evaluated<String> {
    evaluator.spend(STEPS_PER_MATCH + subject.len())?;
    if subject.len() > MAX_SUBJECT_BYTES { Err(Limit::Pattern) } else { Ok(widen(subject)) }
}

/// The `N` required arguments and the options, or else the function's result.
fn with_options<const N: usize>(arguments: &[Value]) -> Result<(&[Value; N], &[u8]), Value> {
    let (required, optional) = arguments.split_first_chunk().filter(|(_, rest)| rest.len() <= 1).ok_or(Error)?;
    exceptional(arguments).map_or(Ok(()), Err)?;
    Ok((required, optional.first().map_or(Some(&b""[..]), Value::bytes).ok_or(Error)?))
}

fn regexp(evaluator: &mut Evaluator<'_>, arguments: &[Value]) -> Evaluated {
    match with_options(arguments) {
        Ok(([Value::String(pattern), Value::String(subject)], options)) => Pattern::new(evaluator, pattern, options)?
            .map_or(Ok(Error), |pattern| pattern.matches(evaluator, subject).map(Bool)),
        other => Ok(other.err().unwrap_or(Error)),
    }
}

fn regexp_member(evaluator: &mut Evaluator<'_>, arguments: &[Value]) -> Evaluated {
    let (pattern, items, scope) = match with_options(arguments) {
        Ok(([Value::String(pattern), Value::List(items, scope)], options)) => {
            (Pattern::new(evaluator, pattern, options)?, items, scope)
        }
        other => return Ok(other.err().unwrap_or(Error)),
    };
    let mut otherwise = Bool(false);
    for item in items.iter() {
        match (evaluator.eval(item, scope)?, &pattern) {
            (Value::String(subject), Some(pattern)) if pattern.matches(evaluator, &subject)? => return Ok(Bool(true)),
            (Value::String(_), _) => {}
            (Undefined, _) => otherwise = Undefined,
            _ => return Ok(Error),
        }
    }
    Ok(otherwise)
}

fn string_list_member(evaluator: &mut Evaluator<'_>, arguments: &[Value]) -> Evaluated {
    let (pattern, list, delimiters, options) = match all_strings(arguments).as_deref() {
        Some(&[pattern, list]) => (pattern, list, DELIMITERS, &b""[..]),
        Some(&[pattern, list, delimiters]) => (pattern, list, delimiters, &b""[..]),
        Some(&[pattern, list, delimiters, options]) => (pattern, list, delimiters, options),
        _ => return Ok(Error),
    };
    let Some(pattern) = Pattern::new(evaluator, pattern, &options.to_ascii_lowercase())? else { return Ok(Error) };
    let items = items(list, delimiters);
    for item in &items {
        if pattern.matches(evaluator, item)? {
            return Ok(Bool(true));
        }
    }
    Ok(if items.is_empty() { Undefined } else { Bool(false) })
}

/// Option `f` keeps the text around the matches, and `g` goes on after the first.
fn substitute(evaluator: &mut Evaluator<'_>, arguments: &[Value], implied: &[u8]) -> Evaluated {
    let (pattern, subject, template, options) = match with_options(arguments) {
        Ok(([Value::String(pattern), Value::String(subject), Value::String(template)], options)) => {
            (pattern, subject, template, options)
        }
        other => return Ok(other.err().unwrap_or(Error)),
    };
    let [keep_rest, every_match] = [b'f', b'g'].map(|option| options.contains(&option) || implied.contains(&option));
    let Some(Pattern(regex)) = Pattern::new(evaluator, pattern, options)? else { return Ok(Error) };
    let subject = prepare(evaluator, subject)?;
    let (mut result, mut copied, mut position) = (Vec::new(), 0, 0);
    while position <= subject.len()
        && let Some(groups) = regex.captures_from_pos(&subject, position).map_err(|_| Limit::Pattern)?
        && let Some(whole) = groups.get(0)
    {
        evaluator.spend(STEPS_PER_MATCH + template.len())?;
        result.extend(narrow(subject.get(copied..whole.start()).filter(|_| keep_rest).unwrap_or_default()));
        let groups_used = (0..groups.len()).rfind(|&group| groups.get(group).is_some()).map_or(0, |last| last + 1);
        let mut rest = &**template;
        while let [byte, after @ ..] = rest {
            rest = after;
            if let (b'\\', [digit @ b'0'..=b'9', after @ ..]) = (byte, after) {
                let group = usize::from(digit - b'0');
                if group >= groups_used {
                    return Ok(Error);
                }
                result.extend(narrow(groups.get(group).map_or("", |found| found.as_str())));
                rest = after;
            } else {
                result.push(*byte);
            }
            if result.len() > MAX_STRING_BYTES {
                return Err(Limit::String);
            }
        }
        (copied, position) = (whole.end(), whole.end());
        if !every_match {
            break;
        } else if whole.start() >= whole.end() {
            // After an empty match, one character passes through as it is.
            let next = subject[copied..].chars().next();
            result.extend(next.map(|letter| letter as u32 as u8));
            position += next.map_or(1, char::len_utf8);
            copied = position.min(subject.len());
        }
    }
    result.extend(narrow(if keep_rest { &subject[copied..] } else { "" }));
    Ok(Value::string(result))
}
