//! The levels of what is asked for and of what is promised, as opposed to what is in use.

use std::collections::{HashMap, HashSet};

use super::levels::{Book, Level, Levels, Subject};
use crate::model::summary::table::summed;
use crate::model::summary::{Residence, Resources, Summary, Tags, WaitingRow, facet};

/// Only the pool's own schedds count, since a visitor's jobs are in the journal of its home.
pub(super) fn waiting_levels(summary: &Summary) -> Levels {
    if !summary.knows_waiting_cpus() {
        return Levels::new();
    }
    let visited = summary.queues.copies.iter().filter(|copy| copy.residence == Residence::Visited);
    let visitors: HashSet<_> = visited.map(|copy| copy.schedd.as_str()).collect();
    let is_own = |row: &WaitingRow| row.tags.get(facet::SCHEDD).is_none_or(|schedd| !visitors.contains(schedd));
    let level = |WaitingRow { tags, jobs, cpus }| {
        let claimed = Resources { slots: jobs.queued(), cpus: cpus.unwrap_or_default(), ..Resources::default() };
        ((Book::Waiting, tags.without(facet::PENDING_REASON)), Level { claimed, capacity: 0 })
    };
    let known = ((Book::Waiting, Tags::default()), Level { capacity: 1, ..Level::default() });
    summed(summary.waiting_rows().filter(is_own).map(level).chain([known]))
}

/// A group is starved while it has idle jobs, and at least a core of its quota left.
pub(super) fn quota_levels(summary: &Summary) -> impl Iterator<Item = (Subject, Level)> {
    let mut demands = HashMap::<_, (u64, bool)>::new();
    for (tags, load) in summary.usage_rows().filter(|_| !summary.quotas.is_empty()) {
        let (used, has_idle_jobs) = demands.entry(tags.value(facet::ACCOUNT)).or_default();
        *used += load.claimed.cpus;
        *has_idle_jobs |= load.jobs.idle > 0;
    }
    summary.quotas.iter().map(move |quota| {
        let (used, has_idle_jobs) = demands.get(quota.holder.value(facet::ACCOUNT)).copied().unwrap_or_default();
        let is_starved = has_idle_jobs && 100 * (used + 1) <= quota.centi_cpus;
        let claimed = Resources { slots: is_starved.into(), ..Resources::default() };
        // A level of nothing would leave the quota unknown.
        ((Book::Quotas, quota.holder.clone()), Level { claimed, capacity: quota.centi_cpus.max(1) })
    })
}
