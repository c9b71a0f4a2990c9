//! Whether any job at all could make a slot's expression true.
//!
//! The expression is evaluated as far as the slot alone decides it. Whatever depends on the job may have any value, so
//! a mistake is always on the side of "it could".

use super::eval::{Evaluated, Evaluator};
use super::literals::plain_value;
use super::remembered::remembered;
use super::value::Scope;
use super::{Attributes, BinaryOp, Expr, Name, UnaryOp, Value, functions, operators};

/// `now` is what `time()` gives; None takes it from the clock.
pub fn could_be_true(ad: &dyn Attributes, attribute: &Name, now: Option<i64>) -> bool {
    let mut explorer = Explorer { evaluator: Evaluator::new(ad), now };
    explorer
        .attribute(attribute, Wanted::Truth)
        .map_or(true, |outcome| outcome.is_none_or(|outcome| outcome.may_be(true)))
}

/// The smallest part of `attribute` that alone keeps it from being true.
pub fn closed_clause(ad: &dyn Attributes, attribute: &Name, now: Option<i64>) -> Option<Expr> {
    Explorer { evaluator: Evaluator::new(ad), now }.closed_part(&Expr::Attribute(attribute.clone())).ok()?
}

/// What the caller needs to know. If that is only whether it may be true, one way to make it so ends the search.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Truth,
    All,
}

enum Outcome {
    Exactly(Value),
    /// It depends on the job. It may always be something that is neither true nor false.
    Open {
        may_be_true: bool,
        may_be_false: bool,
    },
}

const ANYTHING: Outcome = Outcome::Open { may_be_true: true, may_be_false: true };
const NO_TRUTH: Outcome = Outcome::Open { may_be_true: false, may_be_false: false };

impl Outcome {
    fn may_be(&self, truth: bool) -> bool {
        match self {
            Self::Exactly(value) => value.truth() == Some(truth),
            Self::Open { may_be_true, may_be_false } => *(if truth { may_be_true } else { may_be_false }),
        }
    }

    fn open(may_be: impl Fn(bool) -> bool) -> Self {
        Self::Open { may_be_true: may_be(true), may_be_false: may_be(false) }
    }

    fn either(&self, other: &Self) -> Self {
        Self::open(|truth| self.may_be(truth) || other.may_be(truth))
    }
}

struct Explorer<'a> {
    evaluator: Evaluator<'a>,
    now: Option<i64>,
}

impl Explorer<'_> {
    /// None if the slot lacks it.
    fn attribute(&mut self, name: &Name, wanted: Wanted) -> Evaluated<Option<Outcome>> {
        let Some(text) = self.evaluator.ad.get(name) else { return Ok(None) };
        self.evaluator.spend_on_text(text.len())?;
        match plain_value(text) {
            Some(value) => Ok(Some(Outcome::Exactly(value))),
            None => remembered(text).map_or(Ok(ANYTHING), |expr| self.explore_for(&expr, wanted)).map(Some),
        }
    }

    /// None if `expr` could be true.
    fn closed_part(&mut self, expr: &Expr) -> Evaluated<Option<Expr>> {
        if self.explore_for(expr, Wanted::Truth)?.may_be(true) {
            return Ok(None);
        }
        let definition = |name| self.evaluator.ad.get(name).and_then(remembered).map(|own| (*own).clone());
        let parts = match expr {
            Expr::Parentheses(inner) => vec![(**inner).clone()],
            Expr::Attribute(name) | Expr::Select(_, name) => definition(name).into_iter().collect(),
            Expr::Chain(..) => expr.conjuncts().unwrap_or_default(),
            _ => Vec::new(),
        };
        for part in parts {
            // A name says more than the `false` that it stands for.
            if let Some(closed) = self.closed_part(&part)?.filter(|closed| !matches!(closed, Expr::Literal(_))) {
                return Ok(Some(closed));
            }
        }
        Ok(Some(expr.clone()))
    }

    fn explore(&mut self, expr: &Expr) -> Evaluated<Outcome> {
        self.explore_for(expr, Wanted::All)
    }

    fn explore_for(&mut self, expr: &Expr, wanted: Wanted) -> Evaluated<Outcome> {
        self.evaluator.descend()?;
        let outcome = self.explore_node(expr, wanted);
        self.evaluator.ascend();
        outcome
    }

    fn explore_node(&mut self, expr: &Expr, wanted: Wanted) -> Evaluated<Outcome> {
        Ok(match expr {
            Expr::Literal(literal) => Outcome::Exactly(literal.into()),
            Expr::Parentheses(inner) => self.explore_for(inner, wanted)?,
            Expr::Attribute(name) => match self.attribute(name, wanted)? {
                None if name.matches("CurrentTime") => self.time(expr)?,
                own => own.unwrap_or(ANYTHING),
            },
            Expr::Select(scope, name) if scope.is_my() => match self.attribute(name, wanted)? {
                None if name.matches("CurrentTime") => self.time(expr)?,
                own => own.unwrap_or(Outcome::Exactly(Value::Undefined)),
            },
            Expr::Unary(operator, operand) => match (operator, self.explore(operand)?) {
                (_, Outcome::Exactly(value)) => Outcome::Exactly(operators::unary(*operator, value)),
                (UnaryOp::Not, operand) => Outcome::open(|truth| operand.may_be(!truth)),
                _ => ANYTHING,
            },
            Expr::Chain(first, rest) => {
                // What another operator takes must be known in full.
                let last_other = rest.iter().rposition(|(own, _)| !matches!(own, BinaryOp::And | BinaryOp::Or));
                let wanted_at = |place| if last_other < Some(place) { wanted } else { Wanted::All };
                let mut outcome = self.explore_for(first, wanted_at(0))?;
                for (place, (operator, right)) in rest.iter().enumerate() {
                    outcome = self.binary(outcome, *operator, right, wanted_at(place))?;
                }
                outcome
            }
            Expr::Fallback(parts) => match self.explore(&parts[0])? {
                Outcome::Exactly(Value::Undefined) => self.explore(&parts[1])?,
                defined @ Outcome::Exactly(_) => defined,
                open => open.either(&self.explore(&parts[1])?),
            },
            Expr::Conditional(parts) => self.choose(parts, wanted)?,
            Expr::Call(name, arguments) => match &arguments[..] {
                [] if name.matches("time") => self.time(expr)?,
                _ if name.matches("ifThenElse")
                    && let Ok(parts) = arguments[..].try_into() =>
                {
                    self.choose(parts, wanted)?
                }
                _ if functions::follows_from_values(name, arguments.len()) => {
                    self.with_values(arguments, |values| Expr::Call(name.clone(), values))?
                }
                _ => ANYTHING,
            },
            Expr::List(items) => self.with_values(items, |values| Expr::List(values.into()))?,
            Expr::Root(_) | Expr::Select(..) | Expr::Index(_) | Expr::Ad(_) => ANYTHING,
        })
    }

    fn time(&mut self, clock: &Expr) -> Evaluated<Outcome> {
        self.now
            .map_or_else(|| self.evaluator.eval(clock, &Scope::Own), |now| Ok(Value::Integer(now)))
            .map(Outcome::Exactly)
    }

    fn binary(&mut self, left: Outcome, operator: BinaryOp, right: &Expr, wanted: Wanted) -> Evaluated<Outcome> {
        if let Outcome::Exactly(left) = &left
            && let Some(decided) = operators::short_circuit(operator, left)
        {
            return Ok(Outcome::Exactly(decided));
        } else if wanted == Wanted::Truth && operator == BinaryOp::Or && left.may_be(true) {
            return Ok(ANYTHING);
        }
        let is_exceptional = |side: &Outcome| matches!(side, Outcome::Exactly(Value::Undefined | Value::Error));
        Ok(match (operator, &left, &self.explore_for(right, wanted)?) {
            (_, Outcome::Exactly(left), Outcome::Exactly(right)) => {
                Outcome::Exactly(operators::binary(operator, left, right))
            }
            // One side is enough to make `&&` false and `||` true. The other result takes both.
            (BinaryOp::And | BinaryOp::Or, left, right) => Outcome::open(|truth| {
                let sides = [left.may_be(truth), right.may_be(truth)];
                if truth == (operator == BinaryOp::Or) { sides.contains(&true) } else { !sides.contains(&false) }
            }),
            (BinaryOp::Is | BinaryOp::Isnt, ..) => ANYTHING,
            (_, left, right) if is_exceptional(left) || is_exceptional(right) => NO_TRUTH,
            _ => ANYTHING,
        })
    }

    fn choose(&mut self, [condition, then, otherwise]: &[Expr; 3], wanted: Wanted) -> Evaluated<Outcome> {
        match self.explore(condition)? {
            Outcome::Exactly(condition) => match condition.truth() {
                Some(truth) => self.explore_for(if truth { then } else { otherwise }, wanted),
                None => Ok(Outcome::Exactly(condition.unconverted())),
            },
            condition => {
                let mut branch =
                    |truth, expr| if condition.may_be(truth) { self.explore_for(expr, wanted) } else { Ok(NO_TRUTH) };
                match branch(true, then)? {
                    first if wanted == Wanted::Truth && first.may_be(true) => Ok(ANYTHING),
                    first => Ok(first.either(&branch(false, otherwise)?)),
                }
            }
        }
    }

    /// Evaluates what `rebuild` makes of the values of `parts`, if the slot alone decides them all.
    fn with_values(&mut self, parts: &[Expr], rebuild: impl FnOnce(Vec<Expr>) -> Expr) -> Evaluated<Outcome> {
        let mut values = Vec::with_capacity(parts.len());
        for part in parts {
            let Outcome::Exactly(value) = self.explore(part)? else { return Ok(ANYTHING) };
            values.push(value.to_expr());
        }
        self.evaluator.eval(&rebuild(values), &Scope::Own).map(Outcome::Exactly)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slot(policy: &str) -> Vec<(Name, Vec<u8>)> {
        let own = [("Start", policy), ("Healthy", "false"), ("Retire", "100"), ("Sites", r#"{"a", Site}"#)];
        own.into_iter().map(|(name, value)| (Name::new(name), value.as_bytes().to_vec())).collect()
    }

    fn is_open(policy: &str) -> bool {
        could_be_true(&slot(policy), &Name::new("START"), Some(100))
    }

    #[test]
    fn the_smallest_clause_that_refuses_is_named() {
        for (policy, clause) in [
            ("(false)", "(false)"),
            ("false", "Start"),
            ("TARGET.Cpus > 1 && (Want && MY.Healthy)", "MY.Healthy"),
            ("Retire > time() && Want && Healthy", "Retire > time()"),
            ("Want && (Healthy || Retire < 5)", "Healthy || Retire < 5"),
        ] {
            let found = closed_clause(&slot(policy), &Name::new("Start"), Some(100));
            assert_eq!(found.unwrap().to_plain_text(), clause);
        }
    }

    #[test]
    fn a_policy_that_the_slot_alone_makes_untrue_is_closed() {
        for policy in [
            "FALSE",
            "undefined",
            "0",
            "TARGET.Cpus > 1 && Healthy",
            "(Want =?= true && Healthy) || MY.Lacking =?= true",
            "!(TARGET.Long || !Healthy)",
            "TARGET.Cpus <= MY.Lacking",
            "!(Want || !Healthy || Other) && Want",
            "!ifThenElse(TARGET.Long, true, !Healthy)",
            "Want && time() < Retire",
            "(Retire =?= undefined || CurrentTime < Retire) && Want",
            "ifThenElse(TARGET.Long, Healthy, Retire - time() > 5)",
            "Want && (MY.Lacking ?: Healthy)",
            r#"member(Retire, {1, 2}) || regexp("x", "y")"#,
        ] {
            assert!(!is_open(policy), "{policy}");
        }
    }

    #[test]
    fn a_policy_that_some_job_might_meet_is_open() {
        for policy in [
            "true",
            r#"TARGET.AcctGroup =?= "ml""#,
            "WantLongRun is true",
            "TARGET.Healthy",
            "Healthy || Admin",
            "!isUndefined(TARGET.Project)",
            "TARGET.Lacking =?= MY.Lacking",
            "time() <= Retire",
            "Want ? Healthy : true",
            "TARGET.Want ?: false",
            r#"member("b", Sites)"#,
            r#"eval("TARGET.Want")"#,
            "random(1000000) == 1",
            r#"userMap("map", "x") =?= "y""#,
            "aFunctionOfTheSite(1)",
            "Start",
        ] {
            assert!(is_open(policy), "{policy}");
        }
    }
}
