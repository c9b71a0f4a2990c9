//! Counts the jobs of pools again, beside each other, and says what remains in doubt.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{PoolState, PoolView};
use crate::model::summary::{Jobs, Queue, Relation, Residence, Summary, count_once};

/// `pools` must be all that there are, so that a pool's figures do not depend on which are asked for.
pub fn settle_jobs(pools: &mut [PoolView]) {
    let mut first_holders = HashMap::new();
    let mut shares = vec![false; pools.len()];
    for (pool, view) in pools.iter().enumerate() {
        for copy in copies(view).iter().filter(|copy| !copy.schedd.is_empty()) {
            let first = *first_holders.entry(&copy.schedd).or_insert(pool);
            if first != pool {
                (shares[first], shares[pool]) = (true, true);
            }
        }
    }
    let collectors = collectors_of_routing_schedds(pools);
    let mut sharing: Vec<_> =
        pools.iter_mut().zip(shares).filter_map(|(view, shares)| shares.then_some(view)).collect();
    let counts = count_once(&sharing.iter().map(|view| copies(view)).collect::<Vec<_>>());
    let names: Vec<_> = sharing.iter().map(|view| view.status.name.clone()).collect();
    let lagging = lagging_homes(&sharing);
    let twins: HashSet<_> = sharing
        .iter()
        .flat_map(|view| view.linked_pools(Relation::Twin).map(|other| (view.status.name.clone(), other.to_owned())))
        .collect();
    let are_twins = |one: &String, other: &String| {
        [(one, other), (other, one)].iter().any(|&(a, b)| twins.contains(&(a.clone(), b.clone())))
    };
    for (view, count) in sharing.iter_mut().zip(counts) {
        let visitors = copies(view).iter().filter(|copy| copy.residence != Residence::Home);
        let note = visitors.filter_map(|copy| lagging.get(&copy.schedd)).next().cloned();
        view.status.notes.extend(note);
        if let Some(summary) = &mut view.summary {
            Arc::make_mut(summary).set_jobs(count.by_group);
        }
        (view.shares_queues, view.visitors, view.repeats) = (true, count.visitors, count.repeats);
        view.contested = count.contested.into_iter().map(|(schedd, other)| (schedd, names[other].clone())).collect();
        view.contested.retain(|(_, other)| !are_twins(&view.status.name, other));
    }
    for view in pools {
        let is_alone = |copy: &&Queue| collectors.get(&copy.schedd).is_none_or(|own| own.len() < 2);
        let routed = copies(view).iter().filter(|copy| copy.routed != Jobs::default()).find(is_alone).map(
            |Queue { schedd, .. }| {
                format!(
                    "{schedd} routes jobs to another queue, where they count again if that is in one of these pools"
                )
            },
        );
        view.status.notes.extend(routed);
        let contested = view.contested.first().map(|(schedd, other)| {
            format!("the jobs of {schedd} count twice, since pool {other} claims to be its home too; `check` shows whether machines count twice as well")
        });
        view.status.notes.extend(contested.into_iter().chain(view.summary.as_deref().into_iter().flat_map(doubts)));
    }
}

fn collectors_of_routing_schedds(pools: &[PoolView]) -> HashMap<String, HashSet<u64>> {
    let routing = pools.iter().flat_map(copies).filter(|copy| copy.routed != Jobs::default());
    let mut collectors: HashMap<_, HashSet<_>> = routing.map(|copy| (copy.schedd.clone(), HashSet::new())).collect();
    if !collectors.is_empty() {
        for copy in pools.iter().flat_map(copies) {
            collectors.get_mut(&copy.schedd).into_iter().for_each(|own| own.extend(copy.collector));
        }
    }
    collectors
}

fn copies(view: &PoolView) -> &[Queue] {
    view.summary.as_deref().map_or(&[], |summary| &summary.queues.copies)
}

/// For each schedd whose home is stale, a note for the pools that it visits.
fn lagging_homes(pools: &[&mut PoolView]) -> HashMap<String, String> {
    let stale = pools.iter().filter(|view| view.status.state == PoolState::Stale && !view.status.has_fresh_slots);
    let notes = stale.flat_map(|view| {
        copies(view).iter().filter(|copy| copy.residence == Residence::Home).map(|Queue { schedd, .. }| {
            let home = &view.status.name;
            (
                schedd.clone(),
                format!("jobs of {schedd} count only as far as its home, {home}, knew of them before it turned stale"),
            )
        })
    });
    notes.collect()
}

fn doubts(summary: &Summary) -> Vec<String> {
    let queues = &summary.queues;
    let unseen = queues.copies.iter().find(|copy| !copy.has_scheduler_ad && !copy.schedd.is_empty()).map(|copy| {
        format!(
            "{} has no Scheduler ad, so its grid and parallel jobs, and those that run outside these pools, are not seen; \
             add Scheduler to CONDOR_VIEW_CLASSAD_TYPES",
            copy.schedd
        )
    });
    let folded = (queues.folded > 0).then(|| {
        format!("{} queues are over the limit, and count twice if they are in other pools too", queues.folded)
    });
    let estimated = queues.copies.iter().find(|copy| copy.idle_is_estimate).map(|Queue { schedd, .. }| {
        format!("the ad of {schedd} counts the nodes of waiting parallel jobs, so its idle jobs are worked out from the size of its queue, and may be too many")
    });
    unseen.into_iter().chain(folded).chain(estimated).collect()
}
