//! Applies an operator's rule to a machine's slots, or to one other ad.

use std::sync::Arc;

use bytes::Bytes;

use super::judge::Judge;
use crate::classad::{Expr, Syntax, Value};
use crate::leaf::store::Record;
use crate::model::summary::label_value;
use crate::query::inquiry::Finding;

const MAX_SHOWN_VALUES: usize = 16;
const MAX_SHOWN_BYTES: usize = 200;

/// A machine fails if any slot does. The rule is undefined for it only if no slot passes.
pub fn apply(rule: &Expr, source: &str, slots: &[Arc<Record>], judge: &mut Judge) -> Result<Option<Finding>, String> {
    let (mut verdict, mut passed) = (None, false);
    for slot in slots {
        let value = judge.value(rule, slot)?;
        match (value.truth(), value) {
            (Some(true), _) => passed = true,
            (None, Value::Undefined) => {}
            (Some(false), _) => verdict = Some((Finding::RULE_FAILED, "false", slot)),
            (None, _) => verdict = Some((Finding::RULE_ERROR, "neither true nor false", slot)),
        }
        if verdict.is_some() {
            break;
        }
    }
    let Some((kind, outcome, slot)) = verdict.or((!passed).then(|| (Finding::RULE_UNDEFINED, "undefined", &slots[0])))
    else {
        return Ok(None);
    };
    let detail = format!("{} is {outcome} in {}", shortened(source), label_value(slot.key.name()));
    Ok(Some(Finding { values: values_in(rule, slot, judge)?, ..Finding::new(kind, detail, &[]) }))
}

pub fn shortened(source: &str) -> &str {
    &source[..source.floor_char_boundary(MAX_SHOWN_BYTES)]
}

/// Of the attributes that `rule` names.
pub fn values_in(rule: &Expr, slot: &Record, judge: &mut Judge) -> Result<Vec<(String, Bytes)>, String> {
    let mut values: Vec<(String, Bytes)> = Vec::new();
    for name in rule.references() {
        if values.len() < MAX_SHOWN_VALUES && !values.iter().any(|(shown, _)| name.matches(shown)) {
            let text = judge.value(&Expr::Attribute(name.clone()), slot)?.to_expr().to_text(Syntax::Old);
            let text = if text.len() > MAX_SHOWN_BYTES {
                Expr::string("(too long to show)").to_text(Syntax::Old)
            } else {
                text
            };
            values.push((name.to_string(), text.into()));
        }
    }
    Ok(values)
}
