//! What an operator may change in a supercollector's history.

use super::Measures;
use crate::ledger::Levels;

pub enum Amendment {
    /// The user's hours stay, under another name.
    ForgetUser(String),
    /// In the order of their times, and each day in one piece.
    Import { pool: String, past: Vec<Past> },
}

/// A pool as it was for some time. Times are in seconds since 1970.
#[derive(Clone, Debug, PartialEq)]
pub struct Past {
    pub since: i64,
    pub until: i64,
    pub measures: Measures,
    pub levels: Levels,
}
