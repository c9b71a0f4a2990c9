//! `condor_status -json`: objects, with each expression inside a string.

use serde_json::{Map, Value};

use super::brackets::Brackets;
use crate::classad::{AdText, Expr, Flaw, Literal, Name, Syntax, SyntaxError, is_private, parse};

pub const BRACKETS: Brackets = Brackets {
    list: [b"[", b"]"],
    ad: [b"{", b"}"],
    quotes: b"\"",
    declarations: &[],
    separator: b",",
    copy_plain: super::plain::from_json,
};

pub fn convert(text: &[u8], line: u64, ad: &mut AdText) -> Result<(), Flaw> {
    // HTCondor passes any byte through, and JSON allows only Unicode.
    let object: Map<String, Value> = serde_json::from_str(&String::from_utf8_lossy(text)).map_err(|error| {
        let described = error.to_string();
        let cause = described.split(" at line ").next().unwrap_or_default();
        // Column 0 is the line end before it.
        let lines_in = error.line().saturating_sub(if error.column() == 0 { 2 } else { 1 });
        Flaw::malformed(line + lines_in as u64, format!("not JSON: {cause}"))
    })?;
    for (name, value) in object.iter().filter(|(name, _)| !is_private(name.as_bytes())) {
        let value = expr(value).map_err(|error| Flaw::bad_value(line, name.as_bytes(), error))?;
        ad.push(name, &value, line)?;
    }
    Ok(())
}

/// The JSON parser's own depth limit bounds the recursion.
fn expr(value: &Value) -> Result<Expr, SyntaxError> {
    Ok(match value {
        Value::Null => Expr::Literal(Literal::Undefined),
        Value::Bool(value) => Expr::Literal(Literal::Bool(*value)),
        Value::Number(number) => Expr::Literal(match number.as_i64() {
            Some(integer) => Literal::Integer(integer),
            None => number.as_f64().map_or(Literal::Error, Literal::Real),
        }),
        Value::String(text) => match text.strip_prefix("/Expr(").and_then(|rest| rest.strip_suffix(")/")) {
            Some(source) => parse(source.as_bytes(), Syntax::New)?,
            None => Expr::string(text),
        },
        Value::Array(items) => Expr::List(items.iter().map(expr).collect::<Result<_, _>>()?),
        Value::Object(members) => {
            let attributes = members.iter().map(|(name, value)| Ok((Name::new(name), expr(value)?)));
            Expr::Ad(attributes.collect::<Result<_, SyntaxError>>()?)
        }
    })
}
