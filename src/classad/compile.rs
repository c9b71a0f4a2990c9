//! Expressions that people type: parsed once, with mistakes shown where they are.

use super::{Expr, Name, Syntax, functions, parse};
use crate::spelling::suggestion;

const MAX_SOURCE_BYTES: usize = 64 << 10;
const EXCERPT_BYTES: usize = 24;

/// In strings only the quote has an escape, as in `condor_status -constraint`.
pub fn compile(source: &str) -> Result<Expr, String> {
    if source.len() > MAX_SOURCE_BYTES {
        return Err(format!("the expression is over the limit of {} KiB", MAX_SOURCE_BYTES >> 10));
    }
    let expr = parse(source.as_bytes(), Syntax::Old).map_err(|error| {
        let (before, after) = source.split_at(source.floor_char_boundary(error.position));
        let place = match &after[..after.floor_char_boundary(EXCERPT_BYTES)] {
            "" => "the end".to_owned(),
            excerpt => format!("`{excerpt}`"),
        };
        let advice = advice(before, after).map(|advice| format!("; {advice}")).unwrap_or_default();
        format!("syntax error at column {} ({place}): {error}{advice}", before.chars().count() + 1)
    })?;
    check_functions(&expr).map(|()| expr)
}

pub fn check_functions(expr: &Expr) -> Result<(), String> {
    let mut unknown = None;
    expr.visit(&mut |part| match part {
        Expr::Call(name, _) if !functions::exists(name) => drop(unknown.get_or_insert(name)),
        _ => {}
    });
    match unknown {
        Some(name) => {
            Err(format!("there is no function named {name}{}", suggestion(name.as_str(), functions::function_names())))
        }
        None => Ok(()),
    }
}

/// For the habits of other languages. The parser has stopped between `before` and `after`.
fn advice(before: &str, after: &str) -> Option<&'static str> {
    let is_gap = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
    let next = after.split(is_gap).next().unwrap_or_default().to_lowercase();
    let last = before.trim_end().rsplit(is_gap).next().unwrap_or_default().to_lowercase();
    Some(match (&*last, &*next) {
        (_, "and") => "write && for and",
        (_, "or") => "write || for or",
        ("not", _) | (_, "not") => "write ! for not",
        (_, "in") => "write member(VALUE, {A, B}) for in",
        (_, "like") => "write regexp(PATTERN, VALUE) for like",
        _ if after.starts_with('=') => "write == to compare",
        _ if after.starts_with('>') && before.ends_with('<') => "write != for <>",
        _ if after.starts_with(['\u{201c}', '\u{201d}', '\u{2018}', '\'']) => "put text in straight double quotes",
        _ => return None,
    })
}

impl Expr {
    /// Shows `visitor` this expression and every part of it.
    pub fn visit<'a>(&'a self, visitor: &mut impl FnMut(&'a Self)) {
        visitor(self);
        let parts: &[Self] = match self {
            Self::Literal(_) | Self::Attribute(_) | Self::Root(_) => &[],
            Self::Select(inner, _) | Self::Unary(_, inner) | Self::Parentheses(inner) => std::slice::from_ref(inner),
            Self::Index(parts) | Self::Fallback(parts) => &**parts,
            Self::Conditional(parts) => &**parts,
            Self::Call(_, parts) => parts,
            Self::List(parts) => parts,
            Self::Chain(first, rest) => {
                return [&**first]
                    .into_iter()
                    .chain(rest.iter().map(|(_, part)| part))
                    .for_each(|part| part.visit(visitor));
            }
            Self::Ad(attributes) => return attributes.iter().for_each(|(_, part)| part.visit(visitor)),
        };
        parts.iter().for_each(|part| part.visit(visitor));
    }

    /// The attributes that it names in its own ad, in order, some perhaps twice.
    pub fn references(&self) -> Vec<&Name> {
        let mut names = Vec::new();
        self.visit(&mut |part| match part {
            Self::Attribute(name) | Self::Root(name) if !name.matches("MY") && !name.matches("TARGET") => {
                names.push(name)
            }
            Self::Select(from, name) if matches!(&**from, Self::Attribute(scope) if scope.matches("MY")) => {
                names.push(name)
            }
            _ => {}
        });
        names
    }
}
