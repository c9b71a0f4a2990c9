//! Types, conversions and arithmetic.

use super::Function::{Metered, Plain};
use super::{Table, unary};
use crate::classad::Value::{self, Bool, Error, Integer, Real, Undefined};
use crate::classad::eval::{Evaluated, Evaluator};
use crate::classad::value::truncate;

macro_rules! is {
    ($kind:pat) => {
        Plain(|arguments| unary(arguments, |value| Bool(matches!(value, $kind))))
    };
}

pub const TABLE: Table = &[
    ("isUndefined", is!(Undefined)),
    ("isError", is!(Error)),
    ("isBoolean", is!(Bool(_))),
    ("isInteger", is!(Integer(_))),
    ("isReal", is!(Real(_))),
    ("isString", is!(Value::String(_))),
    ("isList", is!(Value::List(..))),
    ("isClassAd", is!(Value::Ad(_))),
    ("isAbsTime", is!(Value::AbsoluteTime(..))),
    ("isRelTime", is!(Value::RelativeTime(_))),
    ("int", Plain(|arguments| unary(arguments, |value| value.to_integer().map_or(value.unconverted(), Integer)))),
    ("real", Plain(|arguments| unary(arguments, |value| value.to_real().map_or(value.unconverted(), Real)))),
    ("bool", Plain(|arguments| unary(arguments, to_bool))),
    ("floor", Plain(|arguments| rounded(arguments, f64::floor))),
    ("ceil", Plain(|arguments| rounded(arguments, f64::ceil))),
    ("ceiling", Plain(|arguments| rounded(arguments, f64::ceil))),
    ("round", Plain(|arguments| rounded(arguments, f64::round_ties_even))),
    ("pow", Plain(pow)),
    ("quantize", Metered(quantize)),
    ("random", Plain(random)),
];

fn to_bool(value: &Value) -> Value {
    match value {
        Value::String(text) if text.eq_ignore_ascii_case(b"true") => Bool(true),
        Value::String(text) if text.eq_ignore_ascii_case(b"false") => Bool(false),
        Value::String(_) => Undefined,
        Value::RelativeTime(seconds) => Bool(seconds.trunc() != 0.0),
        _ => value.truth().map_or(value.unconverted(), Bool),
    }
}

fn rounded(arguments: &[Value], round: fn(f64) -> f64) -> Value {
    unary(arguments, |value| match value {
        Integer(_) => value.clone(),
        _ => value.to_real().map_or(Error, |real| Integer(truncate(round(real)))),
    })
}

fn pow(arguments: &[Value]) -> Value {
    match arguments {
        // Adding a half makes a negative result one too large. HTCondor's is too.
        [Integer(base), Integer(exponent @ 0..)] => Integer(truncate((*base as f64).powf(*exponent as f64) + 0.5)),
        [base, exponent] => {
            base.to_real().zip(exponent.to_real()).map_or(Error, |(base, exponent)| Real(base.powf(exponent)))
        }
        _ => Error,
    }
}

fn quantize(evaluator: &mut Evaluator<'_>, arguments: &[Value]) -> Evaluated {
    let [amount, steps] = arguments else { return Ok(Error) };
    let Some(wanted) = amount.to_real() else { return Ok(Error) };
    let mut step = steps.clone();
    if let Value::List(items, scope) = steps {
        step = Real(0.0);
        for item in items.iter() {
            step = evaluator.eval(item, scope)?;
            match step.to_real() {
                None => return Ok(Error),
                Some(size) if size >= wanted => return Ok(step),
                Some(_) => {}
            }
        }
    }
    Ok(match (amount, &step, step.to_real()) {
        (.., None) => Error,
        (.., Some(size)) if size.abs() <= 1e-8 => amount.clone(),
        (Integer(amount), Integer(step), _) if matches!(steps, Value::List(..) | Integer(_)) => {
            Integer(amount.wrapping_add(*step).wrapping_sub(1).wrapping_div(*step).wrapping_mul(*step))
        }
        (.., Some(size)) => Real((wanted / size).ceil() * size),
    })
}

fn random(arguments: &[Value]) -> Value {
    match *arguments {
        [] => Real(fastrand::f64()),
        [Integer(limit @ 1..)] => Integer(fastrand::i64(0..limit)),
        [Real(limit)] if limit > 0.0 => Real(fastrand::f64() * limit),
        _ => Error,
    }
}
