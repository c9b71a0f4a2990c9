//! A question's constraint, with the short cuts that spare most ads the evaluator.

use std::collections::HashMap;

use foldhash::fast::RandomState;

use crate::classad::{Expr, Filter, Name, Value};
use crate::leaf::store::Record;
use crate::leaf::store::packed::BoundName;
use crate::leaf::store::profile::Profile;
use crate::query::inquiry::{POOL_ATTRIBUTE, USE_ATTRIBUTE, compile_all};

/// A constraint that reads more is left to the evaluator.
const MAX_BOUND_NAMES: usize = 64;
const MAX_VERDICTS: usize = 1 << 16;

pub struct Constraint {
    pub expr: Expr,
    pub filter: Filter,
    /// Each with whether a profile covers it. None for an attribute that no stored ad has.
    names: Vec<Option<(BoundName, bool)>>,
    /// It names no other attributes than those of a profile.
    pub is_of_profile: bool,
    /// For the profiles that decide it. None is undefined.
    verdicts: HashMap<u64, Option<bool>, RandomState>,
}

impl Constraint {
    pub fn new(source: Option<&String>) -> Result<Option<Self>, String> {
        Ok(compile_all("the constraint", source)?.pop().map(|expr| {
            let filter = Filter::new(&expr);
            let bind = |name: &Name| {
                let is_stored = !name.matches(POOL_ATTRIBUTE) && !name.matches(USE_ATTRIBUTE);
                is_stored.then(|| (BoundName::new(name.clone()), Profile::covers(name)))
            };
            let mut is_of_profile = true;
            expr.visit(&mut |part| {
                if let Expr::Attribute(name) | Expr::Root(name) | Expr::Select(_, name) = part {
                    is_of_profile &= Profile::covers(name);
                }
            });
            let names = filter.names.iter().take(MAX_BOUND_NAMES).map(bind).collect();
            Self { names, filter, expr, is_of_profile, verdicts: HashMap::default() }
        }))
    }

    /// `evaluate` is the last resort.
    #[inline]
    pub fn value_in<E>(
        &mut self,
        record: &Record,
        evaluate: impl FnOnce(&Expr) -> Result<Value, E>,
    ) -> Result<Value, E> {
        let profile = record.profile.number();
        if let Some(verdict) = self.verdicts.get(&profile) {
            return Ok(verdict.map_or(Value::Undefined, Value::Bool));
        }
        let mut is_by_profile = true;
        let decided = self.filter.decide(|place| {
            let (name, is_covered) = self.names.get_mut(place)?.as_mut()?;
            is_by_profile &= *is_covered;
            name.value_in(&record.ad)
        });
        let value = match decided {
            Some(truth) => Value::Bool(truth),
            None => {
                is_by_profile = self.is_of_profile && self.expr.is_timeless_in(&record.ad);
                evaluate(&self.expr)?
            }
        };
        if is_by_profile && matches!(value, Value::Bool(_) | Value::Undefined) && self.verdicts.len() < MAX_VERDICTS {
            self.verdicts.insert(profile, value.truth());
        }
        Ok(value)
    }
}
