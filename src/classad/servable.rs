//! Whether a stored line can be given to HTCondor's own parser, which takes a little less than ours.

use super::literals::is_plain_literal;
use super::{Expr, Literal, Syntax, Value, is_private, parse, split_line};

/// Its parser gives up at about 166 brackets.
const MAX_BRACKETS: i32 = 150;

pub fn htcondor_can_read(line: &[u8]) -> bool {
    let Some((_, value)) = split_line(line).filter(|_| !is_private(line)) else { return false };
    // It would end a string at a backslash and a quote before a line end, and the line at a zero.
    let awkward = |at| value[at] == 0 || value[..at].ends_with(b"\\\"");
    if memchr::memchr2_iter(0, b'\n', value).any(awkward) {
        return false;
    }
    is_plain_literal(value) || parse(value, Syntax::Old).is_ok_and(|expr| is_shallow(value) && times_are_valid(&expr))
}

fn is_shallow(value: &[u8]) -> bool {
    let mut depths = value.iter().scan(0, |depth, byte| {
        *depth += i32::from(b"([{".contains(byte)) - i32::from(b")]}".contains(byte));
        Some(*depth)
    });
    depths.all(|depth| depth <= MAX_BRACKETS)
}

/// It reads literal times as it parses.
fn times_are_valid(expr: &Expr) -> bool {
    let mut valid = true;
    expr.visit(&mut |part| {
        if let Expr::Call(name, arguments) = part
            && (name.matches("absTime") || name.matches("relTime"))
            && let [Expr::Literal(Literal::String(_))] = arguments[..]
        {
            valid &= !matches!(part.evaluate(&Vec::new()), Ok(Value::Error));
        }
    });
    valid
}
