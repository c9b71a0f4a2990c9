//! Expressions that people type: parsed once, with mistakes shown where they are.

use super::{Expr, Syntax, functions, parse};
use crate::base::spelling::suggestion;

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
        let error = error.to_string();
        // The parser's own advice knows less of what follows.
        let cause =
            advice(before, after).map(|advice| format!("{}; {advice}", error.split("; ").next().unwrap_or_default()));
        format!("syntax error at column {} ({place}): {}", before.chars().count() + 1, cause.as_ref().unwrap_or(&error))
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
    let is_unit = matches!(next.trim_end_matches('b').trim_end_matches('i'), "k" | "m" | "g" | "t")
        && last.parse::<u64>().is_ok();
    Some(match (&*last, &*next) {
        _ if is_unit => "write a plain number; Memory is in MiB, so 8 GB is 8192, and Disk is in KiB",
        _ if after.starts_with("=>") => "write >= for =>",
        _ if after.starts_with("=<") => "write <= for =<",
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
