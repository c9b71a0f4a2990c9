//! What has been booked for each group and user since the supercollector started.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::entries::Sheet;
use super::levels::Book;
use crate::summary::{Gaps, MAX_USAGE_ROWS, OTHER, Resources, facet};

/// By pool.
pub type Counters = HashMap<String, Arc<PoolCounters>>;

/// Amounts are as in a [`Cell`](super::Cell).
#[derive(Clone, Default)]
pub struct PoolCounters {
    pub groups: BTreeMap<String, Resources>,
    pub users: BTreeMap<String, Resources>,
    pub unknown: Gaps,
}

impl PoolCounters {
    /// A counter must not fall, so it is the latecomers that lose their names.
    pub(super) fn add(&mut self, cells: &Sheet) {
        for (heading, cell) in cells.iter().filter(|(heading, _)| heading.book == Book::Holders && !heading.is_peak) {
            for (table, name) in [(&mut self.groups, facet::GROUP), (&mut self.users, facet::USER)] {
                let (value, is_full) = (heading.tags.value(name), table.len() >= MAX_USAGE_ROWS);
                match table.get_mut(value) {
                    Some(amounts) => *amounts += cell.claimed,
                    None => *table.entry(if is_full { OTHER } else { value }.to_owned()).or_default() += cell.claimed,
                }
            }
        }
    }
}
