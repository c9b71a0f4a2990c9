//! Functions of job environments and of the host's users.

use std::collections::BTreeMap;

use super::Function::Plain;
use super::{Table, unary};
use crate::classad::Value::{self, Error, Undefined};

pub const TABLE: Table = &[
    ("envV1ToV2", Plain(|arguments| unary(arguments, from_old_form))),
    ("mergeEnvironment", Plain(merge)),
    // A query reads nothing of the leaf's host, so these answer as HTCondor does when it has no map
    // and may not look up homes.
    (
        "userHome",
        Plain(|arguments| match arguments {
            [_, default @ Value::String(text)] if !text.is_empty() => default.clone(),
            [Value::String(_) | Undefined] | [Value::String(_) | Undefined, _] => Undefined,
            _ => Error,
        }),
    ),
    (
        "userMap",
        Plain(|arguments| match arguments {
            [Error, ..] | [_, Error, ..] => Error,
            [_, _, _, default] => default.clone(),
            [_, _] | [_, _, _] => Undefined,
            _ => Error,
        }),
    ),
];

fn from_old_form(value: &Value) -> Value {
    let Some(text) = value.bytes() else { return value.unconverted() };
    // A mark at the start names the delimiter.
    let delimiter = text.first().filter(|first| b"!#$%&*+,-/:;<>?@^`|~".contains(first)).unwrap_or(&b';');
    let settings = text.split(|byte| byte == delimiter || *byte == b'\n').map(<[u8]>::trim_ascii_start);
    new_form(settings.filter(|setting| !setting.is_empty()))
}

fn merge(arguments: &[Value]) -> Value {
    let defined = arguments.iter().filter(|value| !matches!(value, Undefined));
    let words: Option<Vec<_>> = defined.map(|value| words(value.bytes()?)).collect();
    words.map_or(Error, |words| new_form(words.iter().flatten().map(Vec::as_slice)))
}

/// Splits at spaces outside single quotes; two quotes inside quotes are one.
fn words(text: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (mut words, mut word, mut quoted) = (Vec::new(), None::<Vec<u8>>, false);
    let mut bytes = text.iter().peekable();
    while let Some(&byte) = bytes.next() {
        match byte {
            b'\'' if !quoted || bytes.next_if_eq(&&b'\'').is_none() => {
                quoted = !quoted;
                word.get_or_insert_default();
            }
            _ if byte.is_ascii_whitespace() && !quoted => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word);
    (!quoted).then_some(words)
}

/// Sorted by name; the last setting of a name counts.
fn new_form<'a>(settings: impl Iterator<Item = &'a [u8]>) -> Value {
    let named = |setting: &'a [u8]| Some((&setting[..memchr::memchr(b'=', setting).filter(|&at| at > 0)?], setting));
    let Some(settings) = settings.map(named).collect::<Option<BTreeMap<_, _>>>() else { return Error };
    let needs_quotes = |byte: &u8| byte.is_ascii_whitespace() || *byte == b'\'';
    let quoted = |setting: &[u8]| {
        let mut word = Vec::new();
        for run in setting.chunk_by(|a, b| needs_quotes(a) == needs_quotes(b)) {
            let quote = needs_quotes(&run[0]).then_some(b'\'');
            word.extend(quote);
            word.extend(run.iter().flat_map(|&byte| std::iter::repeat_n(byte, 1 + usize::from(byte == b'\''))));
            word.extend(quote);
        }
        word
    };
    Value::string(settings.into_values().map(quoted).collect::<Vec<_>>().join(&b' '))
}
