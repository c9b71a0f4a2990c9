//! What sets one bracketed form apart from the others.

use crate::classad::{AdText, Flaw};

pub type Convert = fn(text: &[u8], line: u64, ad: &mut AdText) -> Result<(), Flaw>;

pub struct Brackets {
    pub list: [&'static [u8]; 2],
    pub ad: [&'static [u8]; 2],
    /// Brackets between these mean nothing.
    pub quotes: &'static [u8],
    /// Starts of declarations, which run to the next `>`.
    pub declarations: &'static [&'static [u8]],
    /// Between two attributes.
    pub separator: &'static [u8],
    pub copy_plain: fn(member: &[u8], line: &mut Vec<u8>) -> Option<()>,
}

impl Brackets {
    /// `condor_status` puts these at the left margin, and indents all that is inside an ad.
    pub fn is_landmark(&self, next: &[u8]) -> bool {
        next.starts_with(self.ad[0]) || next.starts_with(self.list[1])
    }
}
