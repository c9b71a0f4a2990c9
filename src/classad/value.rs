//! What an expression evaluates to, and the conversions between kinds of value.

use std::sync::Arc;

use super::functions::time::{absolute_text, relative_text};
use super::{Expr, Literal, Name, Syntax};

#[derive(Clone, Debug)]
pub enum Value {
    Undefined,
    Error,
    Bool(bool),
    Integer(i64),
    Real(f64),
    String(Arc<[u8]>),
    /// Seconds since 1970, and seconds east of Greenwich.
    AbsoluteTime(i64, i32),
    RelativeTime(f64),
    /// Items are evaluated when they are used, in the scope where the list was written.
    List(Arc<[Expr]>, Scope),
    Ad(Scope),
}

/// The ad in which names are looked up.
#[derive(Clone, Debug)]
pub enum Scope {
    /// The one that the whole expression is evaluated in.
    Own,
    /// The one that it is matched against.
    Target,
    Nested(Arc<Nested>),
}

#[derive(Debug)]
pub struct Nested {
    pub attributes: Arc<[(Name, Expr)]>,
    pub parent: Scope,
}

impl Scope {
    /// The outermost ad around it.
    pub(super) fn root(&self) -> &Self {
        let mut scope = self;
        while let Self::Nested(nested) = scope {
            scope = &nested.parent;
        }
        scope
    }

    /// The outermost ad on the other side of a match.
    pub(super) fn opposite(&self) -> Self {
        if matches!(self.root(), Self::Own) { Self::Target } else { Self::Own }
    }
}

impl From<&Literal> for Value {
    fn from(literal: &Literal) -> Self {
        match literal {
            Literal::Undefined => Self::Undefined,
            Literal::Error => Self::Error,
            Literal::Bool(value) => Self::Bool(*value),
            Literal::Integer(value) => Self::Integer(*value),
            Literal::Real(value) => Self::Real(*value),
            Literal::String(value) => Self::String(value.clone()),
        }
    }
}

impl Value {
    pub fn string(text: impl AsRef<[u8]>) -> Self {
        Self::String(text.as_ref().into())
    }

    /// Numbers are true unless zero. None for all that is neither true nor false.
    pub fn truth(&self) -> Option<bool> {
        self.number().map(|number| number != 0.0)
    }

    /// Booleans count as 0 and 1.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Bool(value) => Some(value.into()),
            Self::Integer(value) => Some(value as f64),
            Self::Real(value) => Some(value),
            _ => None,
        }
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// What `real()` gives, if that is a number.
    pub(super) fn to_real(&self) -> Option<f64> {
        match self {
            Self::String(text) => leading_real(text),
            Self::AbsoluteTime(seconds, _) => Some(*seconds as f64),
            Self::RelativeTime(seconds) => Some(seconds.trunc()),
            _ => self.number(),
        }
    }

    /// What `int()` gives, if that is a number.
    pub(super) fn to_integer(&self) -> Option<i64> {
        match self {
            Self::Integer(value) => Some(*value),
            _ => self.to_real().map(truncate),
        }
    }

    /// What `string()` gives, if that is a string.
    pub(super) fn to_text(&self) -> Option<Arc<[u8]>> {
        match self {
            Self::Undefined | Self::Error => None,
            Self::String(text) => Some(text.clone()),
            Self::AbsoluteTime(seconds, offset) => Some(absolute_text(*seconds, *offset).as_bytes().into()),
            Self::RelativeTime(seconds) => Some(relative_text(*seconds).as_bytes().into()),
            _ => Some(self.to_expr().to_text(Syntax::New).into()),
        }
    }

    /// What a failed conversion gives.
    pub(super) fn unconverted(&self) -> Self {
        if matches!(self, Self::Undefined) { Self::Undefined } else { Self::Error }
    }

    /// An outermost ad has no expression, and gives `MY` or `TARGET`.
    pub fn to_expr(&self) -> Expr {
        let call = |name| Expr::Call(Name::new(name), self.to_text().map(Expr::string).into_iter().collect());
        Expr::Literal(match self {
            Self::Undefined => Literal::Undefined,
            Self::Error => Literal::Error,
            Self::Bool(value) => Literal::Bool(*value),
            Self::Integer(value) => Literal::Integer(*value),
            Self::Real(value) => Literal::Real(*value),
            Self::String(value) => Literal::String(value.clone()),
            Self::AbsoluteTime(..) => return call("absTime"),
            Self::RelativeTime(_) => return call("relTime"),
            Self::List(items, _) => return Expr::List(items.clone()),
            Self::Ad(Scope::Nested(nested)) => return Expr::Ad(nested.attributes.clone()),
            Self::Ad(Scope::Own) => return Expr::Attribute(Name::new("MY")),
            Self::Ad(Scope::Target) => return Expr::Attribute(Name::new("TARGET")),
        })
    }
}

/// As HTCondor does on x86, where all that does not fit becomes the smallest integer.
pub(super) fn truncate(real: f64) -> i64 {
    if real.abs() < i64::MAX as f64 { real as i64 } else { i64::MIN }
}

/// The number at the start of `text`, as C's `strtod` finds it, except in hexadecimal.
pub(super) fn leading_real(text: &[u8]) -> Option<f64> {
    const LONGEST: usize = 64;
    let text = text.trim_ascii_start();
    let plausible = text.iter().take(LONGEST).take_while(|byte| b"+-.0123456789eEinfaINFA".contains(byte)).count();
    (1..=plausible).rev().find_map(|length| str::from_utf8(&text[..length]).ok()?.parse().ok())
}
