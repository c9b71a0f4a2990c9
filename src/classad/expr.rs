//! The syntax tree of an expression.

use std::sync::Arc;

use super::Name;

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Undefined,
    Error,
    Bool(bool),
    Integer(i64),
    Real(f64),
    /// Bytes, because HTCondor does not require UTF-8.
    String(Arc<[u8]>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Literal(Literal),
    Attribute(Name),
    /// `.name`: an attribute of the outermost ad.
    Root(Name),
    Select(Box<Expr>, Name),
    Index(Box<[Expr; 2]>),
    /// `a ?: b`
    Fallback(Box<[Expr; 2]>),
    Unary(UnaryOp, Box<Expr>),
    /// Operators applied from left to right. Flat, so that a long `a || b || ...` is not deep.
    Chain(Box<Expr>, Vec<(BinaryOp, Expr)>),
    Conditional(Box<[Expr; 3]>),
    Call(Name, Vec<Expr>),
    /// Kept so that an expression prints as it was written.
    Parentheses(Box<Expr>),
    List(Arc<[Expr]>),
    Ad(Arc<[(Name, Expr)]>),
}

impl Expr {
    pub fn string(text: impl AsRef<[u8]>) -> Self {
        Self::Literal(Literal::String(text.as_ref().into()))
    }

    /// The operands, if it is `a && b && ...`.
    pub fn conjuncts(&self) -> Option<Vec<Self>> {
        let Self::Chain(first, rest) = self else { return None };
        // Operators apply from left to right, so what stands before the last run of `&&` is one operand.
        let (before, run) =
            rest.split_at(rest.iter().rposition(|(own, _)| *own != BinaryOp::And).map_or(0, |at| at + 1));
        let first = || if before.is_empty() { (**first).clone() } else { Self::Chain(first.clone(), before.to_vec()) };
        (!run.is_empty()).then(|| [first()].into_iter().chain(run.iter().map(|(_, operand)| operand.clone())).collect())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Plus,
    Minus,
    Not,
    Complement,
}

impl UnaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Plus => "+",
            Self::Minus => "-",
            Self::Not => "!",
            Self::Complement => "~",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equal,
    NotEqual,
    Is,
    Isnt,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl BinaryOp {
    /// Higher binds tighter.
    pub fn precedence(self) -> u8 {
        match self {
            Self::Or => 1,
            Self::And => 2,
            Self::BitOr => 3,
            Self::BitXor => 4,
            Self::BitAnd => 5,
            Self::Equal | Self::NotEqual | Self::Is | Self::Isnt => 6,
            Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual => 7,
            Self::ShiftLeft | Self::ShiftRight | Self::ShiftRightUnsigned => 8,
            Self::Add | Self::Subtract => 9,
            Self::Multiply | Self::Divide | Self::Remainder => 10,
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Or => "||",
            Self::And => "&&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::BitAnd => "&",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Is => "=?=",
            Self::Isnt => "=!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
            Self::ShiftRightUnsigned => ">>>",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
        }
    }
}
