//! What the operators do to values.

use std::cmp::Ordering;
use std::mem::discriminant;

use super::Value::{self, AbsoluteTime, Bool, Error, Integer, Real, RelativeTime, Undefined};
use super::{BinaryOp, UnaryOp};

pub fn unary(operator: UnaryOp, operand: Value) -> Value {
    match (operator, operand) {
        (_, Undefined) => Undefined,
        (UnaryOp::Not, operand) => operand.truth().map_or(Error, |truth| Bool(!truth)),
        (UnaryOp::Plus, number @ (Integer(_) | Real(_) | RelativeTime(_))) => number,
        (UnaryOp::Minus, Integer(number)) => Integer(number.wrapping_neg()),
        (UnaryOp::Minus, Real(number)) => Real(-number),
        (UnaryOp::Minus, RelativeTime(seconds)) => RelativeTime(-seconds),
        (UnaryOp::Complement, Integer(bits)) => Integer(!bits),
        _ => Error,
    }
}

/// The result, if the left operand alone decides it.
pub fn short_circuit(operator: BinaryOp, left: &Value) -> Option<Value> {
    match (operator, left) {
        (BinaryOp::Or | BinaryOp::And, Undefined) => None,
        (BinaryOp::Or | BinaryOp::And, _) => match left.truth() {
            Some(truth) => (truth == (operator == BinaryOp::Or)).then_some(Bool(truth)),
            None => Some(Error),
        },
        _ => None,
    }
}

/// For `&&` and `||`, only after [`short_circuit`] has not decided.
pub fn binary(operator: BinaryOp, left: &Value, right: &Value) -> Value {
    use BinaryOp::*;
    match (operator, left, right) {
        (Is | Isnt, ..) => identical(left, right).map_or(Error, |same| Bool(same == (operator == Is))),
        (_, Error, _) | (_, _, Error) => Error,
        (Or | And, _, Undefined) => Undefined,
        (Or | And, ..) => match right.truth() {
            Some(truth) if matches!(left, Undefined) && truth != (operator == Or) => Undefined,
            truth => truth.map_or(Error, Bool),
        },
        (_, Undefined, _) | (_, _, Undefined) => Undefined,
        (Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual, ..) => compare(operator, left, right),
        (Add | Subtract | Multiply | Divide | Remainder, ..) => arithmetic(operator, left, right),
        (_, &Integer(left), &Integer(right)) => Integer(match operator {
            BitOr => left | right,
            BitXor => left ^ right,
            BitAnd => left & right,
            ShiftLeft => left.wrapping_shl(right as u32),
            ShiftRight if left < 0 => left >> right.clamp(0, 63),
            ShiftRightUnsigned if left < 0 => ((left as u64 >> 1) as i64).wrapping_shr(right.wrapping_sub(1) as u32),
            _ => left.wrapping_shr(right as u32),
        }),
        _ => Error,
    }
}

fn identical(left: &Value, right: &Value) -> Option<bool> {
    Some(match (left, right) {
        _ if discriminant(left) != discriminant(right) => false,
        (Value::List(..) | Value::Ad(_), _) => return None,
        (Value::String(left), Value::String(right)) => left == right,
        (Integer(left), Integer(right)) => left == right,
        (AbsoluteTime(a, a_offset), AbsoluteTime(b, b_offset)) => (a, a_offset) == (b, b_offset),
        (RelativeTime(left), RelativeTime(right)) => left == right,
        _ => left.number() == right.number(),
    })
}

pub fn compare_ignoring_case(left: &[u8], right: &[u8]) -> Ordering {
    left.iter().map(u8::to_ascii_lowercase).cmp(right.iter().map(u8::to_ascii_lowercase))
}

fn whole(value: &Value) -> Option<i64> {
    match *value {
        Integer(number) => Some(number),
        Bool(truth) => Some(truth.into()),
        _ => None,
    }
}

fn compare(operator: BinaryOp, left: &Value, right: &Value) -> Value {
    let order = match (left, right) {
        (Value::String(left), Value::String(right)) => Some(compare_ignoring_case(left, right)),
        (AbsoluteTime(left, _), AbsoluteTime(right, _)) => Some(left.cmp(right)),
        (RelativeTime(left), RelativeTime(right)) => left.partial_cmp(right),
        _ => match (whole(left).zip(whole(right)), left.number().zip(right.number())) {
            (Some((left, right)), _) => Some(left.cmp(&right)),
            (_, Some((left, right))) => left.partial_cmp(&right),
            _ => return Error,
        },
    };
    Bool(order.map_or(operator == BinaryOp::NotEqual, |order| match operator {
        BinaryOp::Equal => order.is_eq(),
        BinaryOp::NotEqual => order.is_ne(),
        BinaryOp::Less => order.is_lt(),
        BinaryOp::LessOrEqual => order.is_le(),
        BinaryOp::Greater => order.is_gt(),
        _ => order.is_ge(),
    }))
}

fn arithmetic(operator: BinaryOp, left: &Value, right: &Value) -> Value {
    use BinaryOp::{Add, Divide, Multiply, Subtract};
    if let Some((left, right)) = whole(left).zip(whole(right)) {
        return Integer(match operator {
            Add => left.wrapping_add(right),
            Subtract => left.wrapping_sub(right),
            Multiply => left.wrapping_mul(right),
            _ if right == 0 => return Error,
            Divide => left.saturating_div(right),
            _ => left.wrapping_rem(right),
        });
    }
    if let Some((left, right)) = left.number().zip(right.number()) {
        let result = match operator {
            Add => left + right,
            Subtract => left - right,
            Multiply => left * right,
            Divide => left / right,
            _ => return Error,
        };
        // HTCondor lets minus infinity and NaN pass.
        return if result == f64::INFINITY { Error } else { Real(result) };
    }
    match (operator, left, right) {
        (Add, &AbsoluteTime(at, offset), &RelativeTime(by)) | (Add, &RelativeTime(by), &AbsoluteTime(at, offset)) => {
            AbsoluteTime(at.wrapping_add(by as i64), offset)
        }
        (Subtract, &AbsoluteTime(at, offset), &RelativeTime(by)) => AbsoluteTime(at.wrapping_sub(by as i64), offset),
        (Subtract, &AbsoluteTime(to, _), &AbsoluteTime(from, _)) => RelativeTime(to.wrapping_sub(from) as f64),
        (Add, RelativeTime(left), RelativeTime(right)) => RelativeTime(left + right),
        (Subtract, RelativeTime(left), RelativeTime(right)) => RelativeTime(left - right),
        (Multiply, RelativeTime(length), factor) | (Multiply, factor, RelativeTime(length)) => {
            factor.number().map_or(Error, |factor| RelativeTime(length * factor))
        }
        (Divide, RelativeTime(length), divisor) => {
            divisor.number().map_or(Error, |divisor| RelativeTime(length / divisor))
        }
        _ => Error,
    }
}
