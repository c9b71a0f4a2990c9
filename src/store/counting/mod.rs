//! The rules of `docs/counting.md`: what an ad says, and what a set of ads adds up to.

mod capacity;
mod claims;
mod facts;
mod jobs;
mod labels;
mod machine;
mod queue_ads;
mod reader;
mod submitters;
mod tally;

pub use capacity::{CapacityChange, capacity_changes};
pub use claims::{ACCOUNTING_GROUP, CLIENT, claims_on};
pub use facts::{Facts, is_absent, lifetime};
pub use labels::{Labeller, value_label};
pub use machine::{Share, concerns_no_other, count_alone, labels_within};
pub use submitters::SubmitterNames;
pub use tally::Tally;

/// What counting reads of a slot.
pub fn names_read<'a>() -> impl Iterator<Item = &'a str> {
    facts::READ.split(' ').chain(claims::READ.split(' '))
}
