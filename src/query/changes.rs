//! What has changed in a period.

use jiff::tz::TimeZone;

use super::{PeriodQuestion, PoolStatus};
use crate::changes::Change;

pub const DEFAULT_CHANGES: u32 = 10_000;
pub const MAX_CHANGES: u32 = 50_000;

#[derive(Clone, Debug, Default)]
pub struct ChangesQuestion {
    pub period: PeriodQuestion,
    /// Empty means all.
    pub pools: Vec<String>,
    pub kinds: Vec<String>,
    /// Only those whose name has this in it, in any case.
    pub name: Option<String>,
    pub limit: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct ChangeList {
    /// Every pool is live, and was watched throughout; and nothing is omitted.
    pub complete: bool,
    /// Each with its pool, and the newest first.
    pub changes: Vec<(String, Change)>,
    /// How many older ones were over the limit.
    pub omitted: u64,
    pub zone: TimeZone,
    pub pools: Vec<PoolStatus>,
    pub notes: Vec<String>,
}
