//! What a leaf lets its parents know.

use crate::classad::{Expr, Name};
use crate::query::inquiry::{Inquiry, Split, compile_all};

/// An attribute with one of these in its name may name a person.
const PERSONAL: [&str; 6] = ["user", "owner", "accountinggroup", "acctgroup", "submitter", "x509"];
/// These reach attributes without naming them.
const INDIRECT: [&str; 10] =
    ["my", "self", "root", "parent", "toplevel", "target", "eval", "unparse", "evalInEachContext", "countMatches"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    All,
    NoUsers,
    TotalsOnly,
}

impl Sharing {
    /// Why a question about ads is not answered, if it is not.
    pub fn refusal(self, inquiry: &Inquiry) -> Option<&'static str> {
        match self {
            Self::All => None,
            Self::NoUsers => {
                may_name_users(inquiry).then_some("it withholds its users, so it gives only other attributes of slots")
            }
            // Even a total tells of single ads, if its constraint is narrow enough.
            Self::TotalsOnly => Some("it shares only its totals"),
        }
    }
}

fn may_name_users(inquiry: &Inquiry) -> bool {
    let sources: Vec<_> = match inquiry {
        Inquiry::Totals { constraint, by } => {
            let of_key = |split| if let Split::Expression(source) = split { Some(source) } else { None };
            by.iter().cloned().filter_map(of_key).chain(constraint.clone()).collect()
        }
        Inquiry::Check { rules } => rules.clone(),
        Inquiry::Ads(ads)
            if !ads.attributes.is_empty()
                && matches!(&ads.types[..], [only] if only.eq_ignore_ascii_case("Machine")) =>
        {
            ads.attributes.iter().chain(&ads.sort).chain(&ads.constraint).cloned().collect()
        }
        Inquiry::Ads(_) | Inquiry::Journal(_) => return true,
    };
    let is_telling = |name: &Name| {
        let lower = name.as_str().to_ascii_lowercase();
        PERSONAL.iter().any(|word| lower.contains(word)) || INDIRECT.iter().any(|word| name.matches(word))
    };
    let tells = |expr: &Expr| {
        let mut tells = expr.references().into_iter().any(is_telling);
        expr.visit(&mut |part| {
            tells |=
                matches!(part, Expr::Attribute(name) | Expr::Select(_, name) | Expr::Call(name, _) if is_telling(name));
        });
        tells
    };
    compile_all("the question", &sources).map_or(true, |exprs| exprs.iter().any(tells))
}
