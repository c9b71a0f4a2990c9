//! What one pool would do with one kind of job.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::query::matching::Fit;

/// A pool stops counting the copies that would start when it has found so many.
pub const ENOUGH_COPIES: u64 = 100;
const KEPT_OBSTACLES: usize = 3;
/// Of the attributes that policies look for in jobs.
pub const MAX_WANTED_NAMES: usize = 256;
pub const MAX_UNREAD_NAMES: usize = 64;
/// In the text of a job, the attributes that were looked for in it. One that is missing and not among them is unknown.
pub const READ_NAMES: &str = "SupercollectorRead";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prospect {
    /// Its obstacles count slots, and are those of empty ones. The nearest request is the one that would fit an empty
    /// slot or, if this one does, the one that would start now.
    pub fit: Fit,
    /// More copies than `fit.now` may start.
    pub is_lower_bound: bool,
    /// These four are in words.
    pub reached_quota: Option<String>,
    pub need_of_surplus: Option<String>,
    pub held_limits: Option<String>,
    /// Why the pool cannot tell.
    pub doubt: Option<String>,
    /// The attributes that its policies look for, and that were not read from the job.
    pub unread: BTreeSet<String>,
    pub since_negotiation: Option<Duration>,
}

impl Prospect {
    pub fn doubtful(cause: impl Into<String>) -> Self {
        Self { doubt: Some(cause.into()), ..Self::default() }
    }

    /// Adds that of another shard of the pool.
    pub fn add(&mut self, mut other: Self) {
        match (self.fit.when_empty > 0, other.fit.when_empty > 0) {
            (true, false) => other.fit.nearest.clear(),
            (false, true) => self.fit.nearest.clear(),
            _ => {}
        }
        self.fit.add(other.fit);
        self.fit.keep_obstacles(if self.fit.when_empty > 0 { 0 } else { KEPT_OBSTACLES });
        self.is_lower_bound |= other.is_lower_bound;
        self.reached_quota = self.reached_quota.take().or(other.reached_quota);
        self.need_of_surplus = self.need_of_surplus.take().or(other.need_of_surplus);
        self.held_limits = self.held_limits.take().or(other.held_limits);
        self.doubt = self.doubt.take().or(other.doubt);
        self.unread.append(&mut other.unread);
        self.since_negotiation = self.since_negotiation.or(other.since_negotiation);
    }
}
