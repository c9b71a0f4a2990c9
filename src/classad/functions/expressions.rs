//! Functions that take expressions, not values.

use std::collections::btree_map::{BTreeMap, Entry};

use super::Function::{Lazy, Plain};
use super::patterns::Pattern;
use super::{Table, unary};
use crate::classad::Value::{self, Bool, Error, Integer, Undefined};
use crate::classad::eval::{Evaluated, Evaluator};
use crate::classad::value::Scope;
use crate::classad::{Expr, Name, Syntax};

pub const TABLE: Table = &[
    (
        "ifThenElse",
        Lazy(|evaluator, arguments, scope| {
            arguments.try_into().map_or(Ok(Error), |parts| evaluator.choose(parts, scope))
        }),
    ),
    ("eval", Lazy(eval)),
    ("debug", Plain(|arguments| unary(arguments, Value::clone))),
    ("unparse", Lazy(unparse)),
    ("unresolved", Lazy(unresolved)),
    (
        "evalInEachContext",
        Lazy(|evaluator, arguments, scope| match in_each_context(evaluator, arguments, scope)? {
            Ok(values) => evaluator.list(values),
            Err(no_list) => Ok(no_list),
        }),
    ),
    (
        "countMatches",
        Lazy(|evaluator, arguments, scope| {
            Ok(match in_each_context(evaluator, arguments, scope)? {
                Ok(values) => Integer(values.iter().filter(|value| value.truth() == Some(true)).count() as i64),
                Err(Undefined) => Integer(0),
                Err(_) => Error,
            })
        }),
    ),
];

fn eval(evaluator: &mut Evaluator<'_>, arguments: &[Expr], scope: &Scope) -> Evaluated {
    let [argument] = arguments else { return Ok(Error) };
    let value = evaluator.eval(argument, scope)?;
    let Some(source) = evaluator.text_of(&value)? else { return Ok(Error) };
    evaluator.parsed(&source, Syntax::New)?.map_or(Ok(Error), |expr| evaluator.eval(&expr, scope))
}

fn unparse(evaluator: &mut Evaluator<'_>, arguments: &[Expr], scope: &Scope) -> Evaluated {
    Ok(match arguments {
        [Expr::Attribute(name)] => Value::string(
            evaluator.own_attribute(name, scope)?.map(|expr| expr.to_text(Syntax::New)).unwrap_or_default(),
        ),
        [Expr::Select(..) | Expr::Root(_)] => Value::string(""),
        _ => Error,
    })
}

/// The attribute that `reference` names, unevaluated.
fn referent(evaluator: &mut Evaluator<'_>, reference: &Expr, scope: &Scope) -> Evaluated<Option<Expr>> {
    let (name, mut scope) = match reference {
        Expr::Attribute(name) => (name, scope.clone()),
        Expr::Root(name) => (name, scope.root().clone()),
        Expr::Select(from, name) if let Value::Ad(scope) = evaluator.eval(from, scope)? => (name, scope),
        _ => return Ok(None),
    };
    loop {
        match (evaluator.own_attribute(name, &scope)?, scope) {
            (None, Scope::Nested(nested)) => scope = nested.parent.clone(),
            (found, _) => return Ok(found),
        }
    }
}

/// The names that an attribute leads to and the ad does not define.
fn unresolved(evaluator: &mut Evaluator<'_>, arguments: &[Expr], scope: &Scope) -> Evaluated {
    let [reference @ (Expr::Attribute(_) | Expr::Root(_) | Expr::Select(..)), pattern @ ..] = arguments else {
        return Ok(Error);
    };
    if pattern.len() > 1 {
        return Ok(Error);
    }
    let Some(start) = referent(evaluator, reference, scope)? else { return Ok(Undefined) };
    // By lower-case reference, with the name to report if it leads nowhere.
    let mut seen: BTreeMap<String, Option<Name>> = BTreeMap::new();
    let mut waiting = vec![start];
    while let Some(expr) = waiting.pop() {
        expr.visit(&mut |part| match part {
            Expr::Select(from, name) if from.is_target() => {
                seen.insert(format!("target.{name}").to_lowercase(), Some(name.clone()));
            }
            _ => {}
        });
        for name in expr.references() {
            let key = name.as_str().to_lowercase();
            if let Entry::Vacant(unseen) = seen.entry(key) {
                let defined = referent(evaluator, &Expr::Attribute(name.clone()), scope)?;
                unseen.insert(defined.is_none().then(|| name.clone()));
                waiting.extend(defined);
            }
        }
    }
    let names: Vec<_> = seen.values().flatten().map(Name::as_str).collect();
    let [pattern] = pattern else { return Ok(Value::string(names.join(","))) };
    let Value::String(pattern) = evaluator.eval(pattern, scope)? else { return Ok(Error) };
    let Some(pattern) = Pattern::new(evaluator, &pattern, b"i")? else { return Ok(Error) };
    names.iter().try_fold(false, |found, name| Ok(found || pattern.matches(evaluator, name.as_bytes())?)).map(Bool)
}

/// The first argument's value in each ad of the second, or what stands for a missing list.
fn in_each_context(
    evaluator: &mut Evaluator<'_>,
    arguments: &[Expr],
    scope: &Scope,
) -> Evaluated<Result<Vec<Value>, Value>> {
    let [expr, contexts] = arguments else { return Ok(Err(Error)) };
    let named = referent(evaluator, expr, scope)?;
    let (items, list_scope) = match evaluator.eval(contexts, scope)? {
        Value::List(items, scope) => (items, scope),
        other => return Ok(Err(other.unconverted())),
    };
    let in_context = |item| match evaluator.eval(item, &list_scope)? {
        Value::Ad(context) => {
            let outer = std::mem::replace(&mut evaluator.is_in_context, true);
            let value = evaluator.eval(named.as_ref().unwrap_or(expr), &context);
            evaluator.is_in_context = outer;
            value
        }
        other => Ok(other.unconverted()),
    };
    items.iter().map(in_context).collect::<Evaluated<_>>().map(Ok)
}
