//! Whether an expression may tell who someone is.

use crate::classad::{Expr, Name};

/// An attribute with one of these in its name may name a person.
const PERSONAL: [&str; 6] = ["user", "owner", "accountinggroup", "acctgroup", "submitter", "x509"];
/// These reach attributes without naming them.
const INDIRECT: [&str; 10] =
    ["my", "self", "root", "parent", "toplevel", "target", "eval", "unparse", "evalInEachContext", "countMatches"];

pub fn is_personal(name: &Name) -> bool {
    let lower = name.as_str().to_ascii_lowercase();
    PERSONAL.iter().any(|word| lower.contains(word)) || INDIRECT.iter().any(|word| name.matches(word))
}

pub fn may_name_users(expr: &Expr) -> bool {
    let mut tells = expr.references().into_iter().any(is_personal);
    expr.visit(&mut |part| {
        tells |=
            matches!(part, Expr::Attribute(name) | Expr::Select(_, name) | Expr::Call(name, _) if is_personal(name));
    });
    tells
}
