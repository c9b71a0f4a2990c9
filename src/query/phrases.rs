//! Parts of sentences that readers of an answer look for. They travel between versions, so they must stay as they are.

pub const WITHHOLDS_USERS: &str = "it withholds its users";
pub const NO_SUCH_ATTRIBUTE: &str = "no ad has the attribute";
pub const ALSO_IN_POOL: &str = "the same startd also counts in pool";
