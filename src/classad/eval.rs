//! Evaluates an expression in an ad, within fixed limits.

use std::sync::Arc;

use super::literals::plain_value;
use super::remembered::remembered;
use super::value::{Nested, Scope};
use super::{Expr, Name, Syntax, Value, functions, operators, parse};

/// Threads that evaluate need about 4 KiB of stack for each level in a debug build.
const MAX_DEPTH: usize = 400;
const MAX_STEPS: usize = 1_000_000;
/// Handling this much text counts as one step.
const BYTES_PER_STEP: usize = 8;
pub(super) const MAX_STRING_BYTES: usize = 1 << 20;

/// An ad, as the evaluator reads it: values are text in the old syntax.
pub trait Attributes {
    fn get(&self, name: &Name) -> Option<&[u8]>;
    fn count(&self) -> usize;
}

impl Attributes for Vec<(Name, Vec<u8>)> {
    fn get(&self, name: &Name) -> Option<&[u8]> {
        self.iter().rfind(|(known, _)| known == name).map(|(_, value)| &**value)
    }

    fn count(&self) -> usize {
        self.len()
    }
}

/// Ends the whole evaluation, which then counts as `error`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("an attribute refers to itself, or evaluation is nested more than {MAX_DEPTH} deep")]
    Depth,
    #[error("evaluation is over the limit of {MAX_STEPS} steps")]
    Steps,
    #[error("a string is over the limit of {} KiB", MAX_STRING_BYTES >> 10)]
    String,
    #[error("a regular expression is over the limit on size or backtracking")]
    Pattern,
}

pub type Evaluated<T = Value> = Result<T, Limit>;

impl Expr {
    /// There is no second ad, so `TARGET.x` is undefined, as in a query to a collector.
    pub fn evaluate(&self, ad: &dyn Attributes) -> Evaluated {
        Evaluator::new(ad).eval(self, &Scope::Own)
    }

    /// As in a match. `MY` and `TARGET` change sides in an attribute of the other ad.
    pub fn evaluate_against(&self, ad: &dyn Attributes, target: &dyn Attributes) -> Evaluated {
        Evaluator { target: Some(target), ..Evaluator::new(ad) }.eval(self, &Scope::Own)
    }
}

/// The value of one attribute of `ad`; `error` at a limit.
#[inline]
pub fn attribute_value(ad: &dyn Attributes, name: &Name) -> Value {
    let Some(text) = ad.get(name) else { return Value::Undefined };
    plain_value(text).unwrap_or_else(|| Evaluator::new(ad).eval_text(text, &Scope::Own).unwrap_or(Value::Error))
}

fn or_undefined(value: Option<Value>) -> Value {
    value.unwrap_or(Value::Undefined)
}

pub(super) struct Evaluator<'a> {
    pub ad: &'a dyn Attributes,
    target: Option<&'a dyn Attributes>,
    /// Within `countMatches` and `evalInEachContext`, a nested ad too falls back on the other side of a match.
    pub is_in_context: bool,
    depth: usize,
    steps: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(ad: &'a dyn Attributes) -> Self {
        Self { ad, target: None, is_in_context: false, depth: 0, steps: 0 }
    }

    /// The outermost ad around `scope`.
    pub fn ad_of(&self, scope: &Scope) -> &'a dyn Attributes {
        self.target.filter(|_| matches!(scope.root(), Scope::Target)).unwrap_or(self.ad)
    }

    pub fn spend(&mut self, steps: usize) -> Evaluated<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MAX_STEPS { Err(Limit::Steps) } else { Ok(()) }
    }

    pub fn spend_on_text(&mut self, bytes: usize) -> Evaluated<()> {
        self.spend(bytes / BYTES_PER_STEP)
    }

    pub fn descend(&mut self) -> Evaluated<()> {
        self.spend(1)?;
        if self.depth == MAX_DEPTH {
            return Err(Limit::Depth);
        }
        self.depth += 1;
        Ok(())
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> Evaluated<T>) -> Evaluated<T> {
        self.descend()?;
        let result = work(self);
        self.ascend();
        result
    }

    pub fn eval(&mut self, expr: &Expr, scope: &Scope) -> Evaluated {
        let value = self.deeper(|this| this.eval_node(expr, scope))?;
        // Whoever asked for a string is about to read it.
        self.spend_on_text(value.bytes().map_or(0, <[u8]>::len))?;
        Ok(value)
    }

    fn eval_node(&mut self, expr: &Expr, scope: &Scope) -> Evaluated {
        match expr {
            Expr::Literal(literal) => Ok(literal.into()),
            Expr::Attribute(name) => self.look_up_bare(name, scope),
            Expr::Root(name) => self.look_up(name, scope.root()).map(or_undefined),
            Expr::Select(from, name) => self.eval(from, scope).and_then(|from| self.select(from, name)),
            Expr::Index(parts) => self.index(parts, scope),
            Expr::Fallback(parts) => match self.eval(&parts[0], scope)? {
                Value::Undefined => self.eval(&parts[1], scope),
                defined => Ok(defined),
            },
            Expr::Unary(operator, operand) => {
                self.eval(operand, scope).map(|operand| operators::unary(*operator, operand))
            }
            Expr::Chain(first, rest) => rest.iter().try_fold(self.eval(first, scope)?, |left, (operator, right)| {
                self.spend(1)?;
                match operators::short_circuit(*operator, &left) {
                    Some(decided) => Ok(decided),
                    None => Ok(operators::binary(*operator, &left, &self.eval(right, scope)?)),
                }
            }),
            Expr::Conditional(parts) => self.choose(parts, scope),
            Expr::Call(name, arguments) => functions::call(self, name, arguments, scope),
            Expr::Parentheses(inner) => self.eval(inner, scope),
            Expr::List(items) => Ok(Value::List(items.clone(), scope.clone())),
            Expr::Ad(attributes) => {
                Ok(Value::Ad(Scope::Nested(Arc::new(Nested { attributes: attributes.clone(), parent: scope.clone() }))))
            }
        }
    }

    pub fn choose(&mut self, [condition, then, otherwise]: &[Expr; 3], scope: &Scope) -> Evaluated {
        let condition = self.eval(condition, scope)?;
        match condition.truth() {
            Some(truth) => self.eval(if truth { then } else { otherwise }, scope),
            None => Ok(condition.unconverted()),
        }
    }

    fn eval_text(&mut self, text: &[u8], scope: &Scope) -> Evaluated {
        if let Some(value) = plain_value(text) {
            return Ok(value);
        }
        self.spend(text.len() / 2)?;
        remembered(text).map_or(Ok(Value::Error), |expr| self.eval(&expr, scope))
    }

    pub fn parsed(&mut self, text: &[u8], syntax: Syntax) -> Evaluated<Option<Expr>> {
        self.spend(text.len() / 2)?;
        Ok(parse(text, syntax).ok())
    }

    /// An attribute of this very ad, unevaluated.
    pub fn own_attribute(&mut self, name: &Name, scope: &Scope) -> Evaluated<Option<Expr>> {
        let Scope::Nested(nested) = scope else {
            return self.ad_of(scope).get(name).map_or(Ok(None), |text| self.parsed(text, Syntax::Old));
        };
        let found = self.find_in(nested, name)?.cloned();
        self.spend(found.as_ref().map_or(0, |expr| expr.to_text(Syntax::Old).len()))?;
        Ok(found)
    }

    fn find_in<'n>(&mut self, nested: &'n Nested, name: &Name) -> Evaluated<Option<&'n Expr>> {
        self.spend(1 + nested.attributes.len() / 4)?;
        Ok(nested.attributes.iter().rfind(|(known, _)| known == name).map(|(_, expr)| expr))
    }

    /// A name without `MY.` or `TARGET.` that an outermost ad lacks is looked up in the other.
    fn look_up_bare(&mut self, name: &Name, scope: &Scope) -> Evaluated {
        match self.look_up(name, scope)? {
            None if self.target.is_some() && (self.is_in_context || !matches!(scope, Scope::Nested(_))) => {
                self.look_up(name, &scope.opposite()).map(or_undefined)
            }
            found => Ok(or_undefined(found)),
        }
    }

    /// Looks outwards from `scope`.
    fn look_up(&mut self, name: &Name, mut scope: &Scope) -> Evaluated<Option<Value>> {
        loop {
            let special = match scope {
                Scope::Nested(nested) if let Some(expr) = self.find_in(nested, name)? => {
                    return self.eval(expr, scope).map(Some);
                }
                Scope::Own | Scope::Target if let Some(text) = self.ad_of(scope).get(name) => {
                    return self.eval_text(text, scope).map(Some);
                }
                _ if name.matches("MY") || name.matches("self") => Value::Ad(scope.clone()),
                _ if name.matches("root") || name.matches("toplevel") => Value::Ad(scope.root().clone()),
                _ if name.matches("CurrentTime") => Value::Integer(functions::time::clock().as_second()),
                Scope::Nested(nested) if name.matches("parent") => Value::Ad(nested.parent.clone()),
                Scope::Nested(nested) => {
                    scope = &nested.parent;
                    continue;
                }
                _ if self.target.is_some() && name.matches("TARGET") => Value::Ad(scope.opposite()),
                _ => return Ok(None),
            };
            return Ok(Some(special));
        }
    }

    fn select(&mut self, from: Value, name: &Name) -> Evaluated {
        match from {
            Value::Ad(scope) => self.look_up(name, &scope).map(or_undefined),
            Value::List(items, scope) => {
                let select_one =
                    |item| self.eval(item, &scope).and_then(|item| self.deeper(|this| this.select(item, name)));
                let selected: Evaluated<Vec<_>> = items.iter().map(select_one).collect();
                self.list(selected?)
            }
            other => Ok(other.unconverted()),
        }
    }

    fn index(&mut self, [container, index]: &[Expr; 2], scope: &Scope) -> Evaluated {
        match (self.eval(container, scope)?, self.eval(index, scope)?) {
            (Value::Error, _) | (_, Value::Error) => Ok(Value::Error),
            (Value::Undefined, _) | (_, Value::Undefined) => Ok(Value::Undefined),
            (Value::List(items, scope), Value::Integer(index)) => {
                let item = usize::try_from(index).ok().and_then(|index| items.get(index));
                item.map_or(Ok(Value::Error), |item| self.eval(item, &scope))
            }
            (Value::Ad(scope), Value::String(name)) => self
                .own_attribute(&Name::new(name), &scope)?
                .map_or(Ok(Value::Undefined), |expr| self.eval(&expr, &scope)),
            _ => Ok(Value::Error),
        }
    }

    pub fn items(&mut self, items: &[Expr], scope: &Scope) -> Evaluated<Vec<Value>> {
        items.iter().map(|item| self.eval(item, scope)).collect()
    }

    /// Values may share their parts, so a list is charged for the size it would print at.
    pub fn list(&mut self, values: impl IntoIterator<Item = Value>) -> Evaluated {
        let charged = |value: Value| {
            self.spend(4)?;
            self.text_of(&value).map(|_| value.to_expr())
        };
        Ok(Value::List(values.into_iter().map(charged).collect::<Evaluated<_>>()?, Scope::Own))
    }

    pub fn text_of(&mut self, value: &Value) -> Evaluated<Option<Arc<[u8]>>> {
        let text = value.to_text();
        self.spend_on_text(text.as_ref().map_or(0, |text| text.len()))?;
        Ok(text)
    }
}
