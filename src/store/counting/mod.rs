//! The rules of `docs/counting.md`: what an ad says, and what a set of ads adds up to.

mod capacity;
mod facts;
mod jobs;
mod labels;
mod machine;
mod queue_ads;
mod reader;
mod tally;

pub use capacity::{CapacityChange, capacity_changes};
pub use facts::{Facts, READ, is_absent, lifetime};
pub use labels::{Labeller, value_label};
pub use machine::{Share, concerns_no_other, count_alone, labels_within};
pub use tally::Tally;
