//! Questions that mean something only within one pool. `condor_userprio` would add up the priorities of several, or take
//! the first negotiator for the only one.

use super::Fault;
use super::codec::Fields;
use crate::classad::{Syntax, parse};
use crate::query::ListedAd;
use crate::query::inquiry::{AdsInquiry, POOL_ATTRIBUTE};

/// Sees that all ads of an answer are from the same pool.
pub struct OnePool {
    pool: Option<String>,
}

fn refusal() -> Fault {
    Fault::Unanswered(format!(
        "each pool has a negotiator and priorities of its own; name one with -name, or with a constraint on {POOL_ATTRIBUTE}"
    ))
}

impl OnePool {
    /// For a server with several pools. None if the question is not of this kind, and an error if it chooses no pool.
    pub fn watch(query: &Fields, inquiry: &AdsInquiry) -> Result<Option<Self>, Fault> {
        // A tool that is about to send a command asks for the secret that goes with the address.
        let looks_for_daemon =
            ["SendPrivateAttributes", "LocationQuery"].into_iter().any(|name| query.0.get(name).is_some());
        let naming = match &inquiry.types[..] {
            [only] if only.eq_ignore_ascii_case("Accounting") => "NegotiatorName",
            [only] if only.eq_ignore_ascii_case("Negotiator") && looks_for_daemon => "Name",
            _ => return Ok(None),
        };
        let constraint = inquiry.constraint.as_ref().and_then(|text| parse(text.as_bytes(), Syntax::Old).ok());
        let mut names = constraint.iter().flat_map(|constraint| constraint.references());
        let chooses = names.any(|name| name.matches(naming) || name.matches(POOL_ATTRIBUTE));
        if chooses { Ok(Some(Self { pool: None })) } else { Err(refusal()) }
    }

    pub fn check(&mut self, ad: &ListedAd) -> Result<(), Fault> {
        if *self.pool.get_or_insert_with(|| ad.pool.clone()) == ad.pool { Ok(()) } else { Err(refusal()) }
    }
}
