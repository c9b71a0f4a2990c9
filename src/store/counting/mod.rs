//! The rules of `docs/counting.md`: what an ad says, and what a set of ads adds up to.

mod facts;
mod jobs;
mod labels;
mod machine;
mod tally;

pub use facts::{Facts, check_amounts, lifetime};
pub use labels::Labeller;
pub use tally::Tally;
