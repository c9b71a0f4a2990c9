//! The ClassAd language and its text formats. Knows nothing of pools or the network.

mod ad_text;
mod expr;
mod lexer;
mod name;
mod parser;
pub mod read;
mod unparse;

pub use ad_text::{AdText, Flaw, FlawKind, MAX_AD_BYTES, MAX_ATTRIBUTES, is_private, split_line};
pub use expr::{BinaryOp, Expr, Literal, UnaryOp};
pub use lexer::{Syntax, SyntaxError};
pub use name::{Name, name_hash};
pub use parser::{MAX_DEPTH, check_value, parse};
