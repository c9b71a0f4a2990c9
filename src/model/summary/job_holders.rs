//! Jobs by holder, each counted once.

use std::collections::{BTreeMap, HashSet};
use std::hash::BuildHasher;

use foldhash::quality::RandomState;

use super::job_counting::{Copies, Group, namesakes};
use super::{Jobs, Queue, Summary, Tags, UNKNOWN, add_up_to, facet};

/// Gives `add` the jobs that count in each pool, a holder's perhaps in several parts. With any of `pools` must be all that
/// share a queue with it. One queue is worked on at a time, since all together may take hundreds of megabytes.
pub fn count_by_holder(pools: &[&Summary], mut add: impl FnMut(usize, &Tags, Jobs)) {
    let copies: Vec<_> = pools.iter().map(|summary| &summary.queues.copies[..]).collect();
    let mut holders: Vec<_> = pools.iter().map(|summary| Holders::of(summary)).collect();
    for namesakes in namesakes(&copies) {
        let split: Vec<_> = namesakes.iter().map(|&(pool, copy)| (pool, holders[pool].split(copy))).collect();
        let held: Vec<_> = split.iter().map(|(pool, copy)| (*pool, copy)).collect();
        for queue in Copies::of_each_queue(&held, &copies) {
            queue.count(&mut |pool, group, jobs| match group {
                Group::Listed(holder) => add(pool, holder, jobs),
                Group::Made(holder) => add(pool, &holder, jobs),
            });
        }
    }
}

/// A pool's holders that have jobs.
struct Holders<'a> {
    seed: RandomState,
    /// In the order of the hashes of their queues and groups. Each is taken by the first copy that has those.
    rows: Vec<(u64, Option<(&'a Tags, &'a Jobs)>)>,
}

impl<'a> Holders<'a> {
    fn of(summary: &'a Summary) -> Self {
        let named: HashSet<_> = summary.queues.copies.iter().map(|copy| &*copy.schedd).collect();
        let (seed, mut rows) = (RandomState::default(), Vec::new());
        for (tags, load) in summary.usage_rows().filter(|(_, load)| load.jobs != Jobs::default()) {
            let queue = tags.get(facet::SCHEDD).filter(|schedd| named.contains(schedd)).unwrap_or_default();
            rows.push((seed.hash_one((queue, tags.value(facet::GROUP))), Some((tags, &load.jobs))));
        }
        rows.sort_by_key(|(hash, _)| *hash);
        rows.shrink_to_fit();
        Self { seed, rows }
    }

    /// The copy with each group split among its holders.
    fn split(&mut self, queue: &Queue) -> Queue<Tags> {
        let mut groups = BTreeMap::new();
        for (group, jobs) in &queue.groups {
            let hash = self.seed.hash_one((queue.schedd.as_str(), group.as_str()));
            let first = self.rows.partition_point(|(own, _)| *own < hash);
            let own = self.rows[first..].iter_mut().take_while(|(own, _)| *own == hash);
            let named = own.filter_map(|(_, row)| row.take()).map(|(tags, jobs)| (tags.clone(), *jobs)).collect();
            let known = [(facet::GROUP, group.as_str()), (facet::SCHEDD, queue.schedd.as_str())];
            let rest = Tags::new(known.into_iter().filter(|(_, value)| !["", UNKNOWN].contains(value)));
            groups.extend(add_up_to(named, *jobs, rest));
        }
        let Queue { collector, residence, written, whole, has_scheduler_ad, flocked, routed, .. } = *queue;
        Queue {
            schedd: queue.schedd.clone(),
            collector,
            residence,
            written,
            whole,
            has_scheduler_ad,
            flocked,
            groups: groups.into_iter().collect(),
            routed,
            idle_is_estimate: queue.idle_is_estimate,
        }
    }
}
