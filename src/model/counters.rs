//! What has been booked for each group and user since the supercollector started.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::model::finished::{Group, JobSums};
use crate::model::journal::{Book, Business, Level};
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
    /// Times seconds.
    pub busy: Business,
    /// By group, those of the pool's own schedds. None until any has been read.
    pub finished: Option<BTreeMap<String, JobSums>>,
}

/// A counter must not fall, so it is the latecomers that lose their names.
fn row<'a, T: Default>(table: &'a mut BTreeMap<String, T>, name: &str) -> &'a mut T {
    let name = if table.len() < MAX_USAGE_ROWS || table.contains_key(name) { name } else { OTHER };
    table.entry(name.to_owned()).or_default()
}

impl PoolCounters {
    pub fn add(&mut self, book: Book, holder: &Tags, amounts: Level) {
        self.busy += Business::of(book, amounts, TICK_MS as f64 / 1000.0);
        if book == Book::Holders {
            *row(&mut self.groups, holder.value(facet::GROUP)) += amounts.claimed;
            *row(&mut self.users, holder.value(facet::USER)) += amounts.claimed;
        }
    }

    /// Even without any, the counts are known from now on.
    pub fn add_jobs<'a>(&mut self, jobs: impl IntoIterator<Item = &'a Group>) {
        let finished = self.finished.get_or_insert_default();
        for Group { tags, sums, .. } in jobs {
            *row(finished, tags.value(facet::GROUP)) += sums;
        }
    }
}
