//! The rules of `docs/counting.md`: what an ad says, and what a set of ads adds up to.

mod capacity;
mod claims;
mod facts;
mod holders;
mod jobs;
mod labels;
mod machine;
mod placing;
mod queue_ads;
mod quotas;
mod reader;
mod routing;
mod slot_ads;
mod slot_use;
mod submitters;
mod tally;
mod traces;

pub use capacity::{CapacityChange, capacity_changes};
pub use claims::{Claimant, claimant_of, claims_on, disowned};
pub use facts::{Facts, is_absent, lifetime};
pub use holders::{Attribution, holder};
pub use labels::{Labeller, Labels, value_label};
pub use machine::{
    Share, concerns_no_other, count_alone, has_own_labels, is_spoken_for, labels_within, parent_of, with_facts,
};
pub use placing::Node;
pub use queue_ads::large_amount;
pub use reader::FactReader;
pub(super) use reader::name;
pub use slot_ads::{Shape, refusing_clause};
pub use slot_use::use_of;
pub use submitters::{NO_GROUP, SubmitterNames};
pub use tally::{OverlapDraft, Tally};
pub use traces::{address_of, is_pilot};

/// What counting reads of a slot.
pub fn names_read<'a>() -> impl Iterator<Item = &'a str> {
    facts::READ.split(' ').chain(claims::READ.split(' '))
}
