//! The mark of ads that stand for the output of another batch system.

use std::sync::LazyLock;

use crate::classad::{Attributes, Name};

pub const BATCH_SYSTEM: &str = "BatchSystem";

/// Whether an ad was made from another system's output.
pub fn is_foreign(ad: &dyn Attributes) -> bool {
    static NAME: LazyLock<Name> = LazyLock::new(|| Name::new(BATCH_SYSTEM));
    ad.get(&NAME).is_some()
}

/// A list of jobs and a count of them are of different moments, so only a large difference tells that some are hidden.
pub fn is_short_of(listed: u64, counted: u64) -> bool {
    listed < counted - counted / 10
}
