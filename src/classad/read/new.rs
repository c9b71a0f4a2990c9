//! `condor_status -long:new`: a ClassAd list of ads.

use super::brackets::Brackets;
use super::line_at;
use crate::classad::{AdText, Expr, Flaw, Syntax, parse};

pub const BRACKETS: Brackets = Brackets {
    list: [b"{", b"}"],
    ad: [b"[", b"]"],
    quotes: b"\"'",
    declarations: &[],
    separator: b";",
    copy_plain: super::plain::from_new,
};

pub fn convert(text: &[u8], line: u64, ad: &mut AdText) -> Result<(), Flaw> {
    match parse(text, Syntax::New) {
        Ok(Expr::Ad(attributes)) => attributes.iter().try_for_each(|(name, value)| ad.push(name.as_str(), value, line)),
        Ok(_) => Err(Flaw::malformed(line, "expected an ad")),
        Err(error) => Err(Flaw::malformed(line_at(text, error.position, line), error)),
    }
}
