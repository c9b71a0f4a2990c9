//! What has been booked for each group and user since the supercollector started.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::model::summary::{Gaps, MAX_USAGE_ROWS, OTHER, Resources, Tags, facet};

/// Time is booked in these. Finer ones would only take room.
pub const TICK_MS: i64 = 100;

/// By pool.
pub type Counters = HashMap<String, Arc<PoolCounters>>;

/// Amounts are resources times ticks.
#[derive(Clone, Default)]
pub struct PoolCounters {
    pub groups: BTreeMap<String, Resources>,
    pub users: BTreeMap<String, Resources>,
    pub unknown: Gaps,
}

impl PoolCounters {
    /// A counter must not fall, so it is the latecomers that lose their names.
    pub fn add(&mut self, holder: &Tags, claimed: Resources) {
        for (table, name) in [(&mut self.groups, facet::GROUP), (&mut self.users, facet::USER)] {
            let (value, is_full) = (holder.value(name), table.len() >= MAX_USAGE_ROWS);
            match table.get_mut(value) {
                Some(amounts) => *amounts += claimed,
                None => *table.entry(if is_full { OTHER } else { value }.to_owned()).or_default() += claimed,
            }
        }
    }
}
