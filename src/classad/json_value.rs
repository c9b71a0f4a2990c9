//! Expressions as JSON, the way `condor_status -json` writes them.

use serde_json::{Value, json};

use super::{Expr, Literal, Syntax};

impl Expr {
    pub fn to_json(&self) -> Value {
        match self {
            Self::Literal(Literal::Undefined) => Value::Null,
            Self::Literal(Literal::Bool(value)) => json!(value),
            Self::Literal(Literal::Integer(value)) => json!(value),
            Self::Literal(Literal::Real(value)) if value.is_finite() => json!(value),
            Self::Literal(Literal::String(text)) => json!(String::from_utf8_lossy(text)),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Ad(attributes) => attributes.iter().map(|(name, value)| (name.as_str(), value.to_json())).collect(),
            _ => json!(format!("/Expr({})/", String::from_utf8_lossy(&self.to_text(Syntax::New)))),
        }
    }

    /// A string without its quotes; anything else as it is written.
    pub fn to_plain_text(&self) -> String {
        match self {
            Self::Literal(Literal::String(text)) => String::from_utf8_lossy(text).into_owned(),
            _ => String::from_utf8_lossy(&self.to_text(Syntax::Old)).replace('\0', ""),
        }
    }
}
