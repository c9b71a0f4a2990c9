//! The ClassAd language and its text formats. Knows nothing of pools or the network.

mod ad_text;
mod compile;
mod eval;
mod expr;
mod functions;
mod json_value;
mod lexer;
mod literals;
mod mentions;
mod name;
mod openness;
mod operators;
mod parser;
mod quick;
pub mod read;
mod remembered;
mod servable;
mod unparse;
mod value;
mod walk;
mod zeros;

pub use ad_text::{AdText, Flaw, FlawKind, MAX_AD_BYTES, MAX_ATTRIBUTES, Span, is_private, split_line};
pub use compile::{check_functions, compile};
pub use eval::{Attributes, Evaluated, Limit, attribute_value};
pub use expr::{BinaryOp, Expr, Literal, UnaryOp};
pub use functions::function_names;
pub use lexer::{Syntax, SyntaxError};
pub use literals::{is_plain_literal, plain_integer, plain_items, plain_string, repeated_item, starts_with_number};
pub use mentions::{Dependency, Mentions};
pub use name::{Name, name_hash};
pub use openness::{closed_clause, could_be_true};
pub use operators::compare_ignoring_case;
pub use parser::{check_value, parse, parse_ads};
pub use quick::Filter;
pub use servable::htcondor_can_read;
pub use value::Value;

/// Room for the deepest evaluation, in a debug build too.
pub const STACK_BYTES: usize = 8 << 20;
