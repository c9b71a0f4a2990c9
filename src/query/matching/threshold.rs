//! Most clauses compare a number of the slot, such as its free disk, with an amount. Where such a clause has the same
//! outcome for two numbers, it has that for all between them, so slots that differ in the number need no evaluation.

use std::cell::Cell;

use super::reads::{Pair, Reads, is_scope};
use crate::classad::{Attributes, BinaryOp, Expr, Name, plain_integer};

pub struct Threshold {
    pub name: Name,
    /// The least and the greatest number for which the clause was seen to fail, and those for which it held.
    seen: [Cell<(i64, i64)>; 2],
}

/// The attribute for which an operand stands, if that is all that it does.
fn attribute(operand: &Expr) -> Option<&Name> {
    match operand {
        Expr::Attribute(name) => Some(name),
        Expr::Select(scope, name) if matches!(&**scope, Expr::Attribute(own) if is_scope(own)) => Some(name),
        _ => None,
    }
}

impl Threshold {
    /// Of a clause that has just been evaluated for `pair`.
    pub fn of(clause: &Expr, reads: &Reads, pair: Pair<'_>) -> Option<Self> {
        use BinaryOp::{Greater, GreaterOrEqual, Less, LessOrEqual};
        let Expr::Chain(first, rest) = clause else { return None };
        let [before @ .., (Less | LessOrEqual | Greater | GreaterOrEqual, last)] = &rest[..] else { return None };
        let operands = [before.is_empty().then_some(&**first), Some(last)];
        let mut names = operands.into_iter().flatten().filter_map(attribute);
        let name = names.find(|name| reads.has_just_once(name) && pair.job.get(name).is_none())?;
        Some(Self { name: name.clone(), seen: [(); 2].map(|()| Cell::new((i64::MAX, i64::MIN))) })
    }

    pub fn number_in(&self, slot: &dyn Attributes) -> Option<i64> {
        plain_integer(slot.get(&self.name)?)
    }

    /// All else that the clause reads must be as it was.
    pub fn outcome<E>(&self, number: i64, evaluate: impl FnOnce() -> Result<bool, E>) -> Result<bool, E> {
        let covers = |outcome: &bool| {
            let (least, greatest) = self.seen[usize::from(*outcome)].get();
            (least..=greatest).contains(&number)
        };
        if let Some(known) = [true, false].into_iter().find(covers) {
            return Ok(known);
        }
        let outcome = evaluate()?;
        self.seen[usize::from(outcome)].update(|(least, greatest)| (least.min(number), greatest.max(number)));
        Ok(outcome)
    }
}
