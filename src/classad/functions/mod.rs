//! The built-in functions. Where HTCondor's manual and its behaviour differ, these follow the behaviour.

mod environment;
mod expressions;
mod lists;
mod numbers;
mod patterns;
mod string_lists;
mod strings;
pub(super) mod time;

use std::sync::LazyLock;

use hashbrown::HashTable;

use super::eval::{Evaluated, Evaluator, MAX_STRING_BYTES};
use super::value::Scope;
use super::{Expr, Limit, Name, Value};

#[derive(Clone, Copy)]
enum Function {
    /// Needs only the values of its arguments.
    Plain(fn(&[Value]) -> Value),
    /// Also evaluates items, or does work that counts towards the limits.
    Metered(fn(&mut Evaluator<'_>, &[Value]) -> Evaluated),
    /// Takes its arguments unevaluated.
    Lazy(fn(&mut Evaluator<'_>, &[Expr], &Scope) -> Evaluated),
}

type Table = &'static [(&'static str, Function)];

const TABLES: [Table; 8] = [
    environment::TABLE,
    expressions::TABLE,
    lists::TABLE,
    numbers::TABLE,
    patterns::TABLE,
    string_lists::TABLE,
    strings::TABLE,
    time::TABLE,
];

pub fn function_names() -> impl Iterator<Item = &'static str> {
    TABLES.into_iter().flatten().map(|(name, _)| *name)
}

static BY_NAME: LazyLock<HashTable<(Name, Function)>> = LazyLock::new(|| {
    let mut table = HashTable::new();
    for (name, function) in TABLES.into_iter().flatten().map(|(name, function)| (Name::new(name), *function)) {
        table.insert_unique(name.hash(), (name, function), |(name, _): &(Name, _)| name.hash());
    }
    table
});

fn find(name: &Name) -> Option<Function> {
    BY_NAME.find(name.hash(), |(known, _)| known == name).map(|(_, function)| *function)
}

pub(super) fn exists(name: &Name) -> bool {
    find(name).is_some()
}

/// Whether a call gives the same here as in a negotiator, once the values of its arguments are known.
pub(super) fn follows_from_values(name: &Name, arguments: usize) -> bool {
    let needs_more = ["random", "userHome", "userMap"].iter().any(|other| name.matches(other));
    arguments > 0 && !needs_more && matches!(find(name), Some(Function::Plain(_) | Function::Metered(_)))
}

pub(super) fn call(evaluator: &mut Evaluator<'_>, name: &Name, arguments: &[Expr], scope: &Scope) -> Evaluated {
    let value = match find(name) {
        None => Value::Error,
        Some(Function::Plain(function)) => function(&evaluator.items(arguments, scope)?),
        Some(Function::Metered(function)) => {
            evaluator.items(arguments, scope).and_then(|values| function(evaluator, &values))?
        }
        Some(Function::Lazy(function)) => function(evaluator, arguments, scope)?,
    };
    if value.bytes().is_some_and(|text| text.len() > MAX_STRING_BYTES) { Err(Limit::String) } else { Ok(value) }
}

/// For a function of one argument.
fn unary(arguments: &[Value], function: impl FnOnce(&Value) -> Value) -> Value {
    match arguments {
        [argument] => function(argument),
        _ => Value::Error,
    }
}

fn any_undefined(values: &[Value]) -> bool {
    values.iter().any(|value| matches!(value, Value::Undefined))
}

/// `error` if any argument is, else `undefined` if any is.
fn exceptional(values: &[Value]) -> Option<Value> {
    let any_error = values.iter().any(|value| matches!(value, Value::Error));
    if any_error { Some(Value::Error) } else { any_undefined(values).then_some(Value::Undefined) }
}

/// None unless all are strings.
fn all_strings(values: &[Value]) -> Option<Vec<&[u8]>> {
    values.iter().map(Value::bytes).collect()
}
