//! Functions of lists.

use super::Function::Metered;
use super::Table;
use crate::classad::BinaryOp;
use crate::classad::Value::{self, Ad, Bool, Error, Integer, List, Real, Undefined};
use crate::classad::eval::{Evaluated, Evaluator};
use crate::classad::operators::binary;
use crate::classad::value::Scope;

pub const TABLE: Table = &[
    ("size", Metered(size)),
    ("member", Metered(|evaluator, arguments| member(evaluator, arguments, BinaryOp::Equal))),
    ("identicalMember", Metered(|evaluator, arguments| member(evaluator, arguments, BinaryOp::Is))),
    ("sum", Metered(|evaluator, arguments| summarise(evaluator, arguments, sum))),
    ("avg", Metered(|evaluator, arguments| summarise(evaluator, arguments, average))),
    (
        "min",
        Metered(|evaluator, arguments| summarise(evaluator, arguments, |numbers| extreme(numbers, BinaryOp::Less))),
    ),
    (
        "max",
        Metered(|evaluator, arguments| summarise(evaluator, arguments, |numbers| extreme(numbers, BinaryOp::Greater))),
    ),
    ("anyCompare", Metered(|evaluator, arguments| compare(evaluator, arguments, false))),
    ("allCompare", Metered(|evaluator, arguments| compare(evaluator, arguments, true))),
];

fn size(evaluator: &mut Evaluator<'_>, arguments: &[Value]) -> Evaluated {
    let size = match arguments {
        [Undefined] => return Ok(Undefined),
        [Value::String(text)] => text.len(),
        [List(items, _)] => items.len(),
        [Ad(Scope::Nested(nested))] => nested.attributes.len(),
        [Ad(scope)] => {
            let count = evaluator.ad_of(scope).count();
            evaluator.spend(count).map(|()| count)?
        }
        _ => return Ok(Error),
    };
    Ok(Integer(size as i64))
}

fn member(evaluator: &mut Evaluator<'_>, arguments: &[Value], operator: BinaryOp) -> Evaluated {
    let strict = operator == BinaryOp::Equal;
    match arguments {
        [_, Undefined] => Ok(Undefined),
        [Undefined, _] if strict => Ok(Undefined),
        [Error, _] if strict => Ok(Error),
        [List(..) | Ad(_), _] => Ok(Error),
        [wanted, List(items, scope)] => {
            for item in items.iter() {
                if let Bool(true) = binary(operator, &evaluator.eval(item, scope)?, wanted) {
                    return Ok(Bool(true));
                }
            }
            Ok(Bool(false))
        }
        _ => Ok(Error),
    }
}

/// Undefined items are left out.
fn summarise(evaluator: &mut Evaluator<'_>, arguments: &[Value], summary: fn(Vec<Value>) -> Value) -> Evaluated {
    let [List(items, scope)] = arguments else {
        return Ok(super::unary(arguments, Value::unconverted));
    };
    let mut numbers = evaluator.items(items, scope)?;
    numbers.retain(|item| !matches!(item, Undefined));
    Ok(if numbers.iter().all(|item| item.number().is_some()) { summary(numbers) } else { Error })
}

fn sum(numbers: Vec<Value>) -> Value {
    numbers.into_iter().reduce(|sum, number| binary(BinaryOp::Add, &sum, &number)).unwrap_or(Integer(0))
}

fn average(numbers: Vec<Value>) -> Value {
    match numbers.len() {
        0 => Integer(0),
        count => binary(BinaryOp::Divide, &sum(numbers), &Real(count as f64)),
    }
}

fn extreme(numbers: Vec<Value>, beats: BinaryOp) -> Value {
    let better =
        |best: Value, number: Value| if let Bool(true) = binary(beats, &number, &best) { number } else { best };
    let any_real = numbers.iter().any(|number| matches!(number, Real(_)));
    let best = numbers.into_iter().reduce(better).unwrap_or(Undefined);
    best.number().filter(|_| any_real).map_or(best, Real)
}

fn compare(evaluator: &mut Evaluator<'_>, arguments: &[Value], all: bool) -> Evaluated {
    let [symbol, list, other] = arguments else { return Ok(Error) };
    let operator = match symbol.bytes() {
        Some(b"<") => BinaryOp::Less,
        Some(b"<=") => BinaryOp::LessOrEqual,
        Some(b"!=") => BinaryOp::NotEqual,
        Some(b"==") => BinaryOp::Equal,
        Some(b">") => BinaryOp::Greater,
        Some(b">=") => BinaryOp::GreaterOrEqual,
        Some(b"is") => BinaryOp::Is,
        Some(b"isnt") => BinaryOp::Isnt,
        _ => return Ok(symbol.unconverted()),
    };
    let List(items, scope) = list else { return Ok(list.unconverted()) };
    for item in items.iter() {
        match binary(operator, &evaluator.eval(item, scope)?, other) {
            Bool(holds) if holds == all => {}
            Bool(holds) => return Ok(Bool(holds)),
            Undefined => return Ok(Bool(false)),
            _ => return Ok(Error),
        }
    }
    Ok(Bool(all))
}
