//! Jobs by holder, each counted once.

use std::collections::{BTreeMap, HashSet};

use super::{Jobs, Queue, Summary, Tags, UNKNOWN, add_up_to, count_once, facet};

/// For each pool, the jobs that count in it. `pools` must be all that there are.
pub fn jobs_by_holder(pools: &[&Summary]) -> Vec<BTreeMap<Tags, Jobs>> {
    let queues: Vec<_> = pools.iter().map(|summary| queues_by_holder(summary)).collect();
    let counts = count_once(&queues.iter().map(Vec::as_slice).collect::<Vec<_>>());
    counts.into_iter().map(|count| count.by_group).collect()
}

/// The pool's copies of queues, with each group split among its holders.
fn queues_by_holder(summary: &Summary) -> Vec<Queue<Tags>> {
    let named: HashSet<_> = summary.queues.copies.iter().map(|copy| &*copy.schedd).collect();
    let mut holders = BTreeMap::<(String, String), BTreeMap<Tags, Jobs>>::new();
    for (tags, load) in summary.usage_rows().filter(|(_, load)| load.jobs != Jobs::default()) {
        let queue = tags.get(facet::SCHEDD).filter(|schedd| named.contains(schedd)).unwrap_or_default();
        holders.entry((queue.into(), tags.value(facet::GROUP).into())).or_default().insert(tags.clone(), load.jobs);
    }
    let split = |queue: &Queue| {
        let mut groups = BTreeMap::new();
        for (group, &jobs) in &queue.groups {
            let known = [(facet::GROUP, group.as_str()), (facet::SCHEDD, queue.schedd.as_str())];
            let rest = Tags::new(known.into_iter().filter(|(_, value)| !["", UNKNOWN].contains(value)));
            let named = holders.remove(&(queue.schedd.clone(), group.clone())).unwrap_or_default();
            groups.extend(add_up_to(named, jobs, rest));
        }
        let Queue { collector, residence, written, whole, has_scheduler_ad, flocked, routed, .. } = *queue;
        let (schedd, idle_is_estimate) = (queue.schedd.clone(), queue.idle_is_estimate);
        Queue {
            schedd,
            collector,
            residence,
            written,
            whole,
            has_scheduler_ad,
            flocked,
            groups,
            routed,
            idle_is_estimate,
        }
    };
    summary.queues.copies.iter().map(split).collect()
}
