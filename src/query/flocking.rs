//! Counts the jobs of pools again, beside each other, and says what remains in doubt.

use std::collections::HashMap;
use std::sync::Arc;

use super::{PoolState, PoolView};
use crate::summary::{Queue, Residence, Summary, count_once};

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
    let mut sharing: Vec<_> =
        pools.iter_mut().zip(shares).filter_map(|(view, shares)| shares.then_some(view)).collect();
    let counts = count_once(&sharing.iter().map(|view| copies(view)).collect::<Vec<_>>());
    let names: Vec<_> = sharing.iter().map(|view| view.status.name.clone()).collect();
    let lagging = lagging_homes(&sharing);
    for (view, count) in sharing.iter_mut().zip(counts) {
        let visitors = copies(view).iter().filter(|copy| copy.residence != Residence::Home);
        let note = visitors.filter_map(|copy| lagging.get(&copy.schedd)).next().cloned();
        view.status.notes.extend(note);
        if let Some(summary) = &mut view.summary {
            Arc::make_mut(summary).set_jobs(count.by_group);
        }
        (view.shares_queues, view.visitors, view.repeats) = (true, count.visitors, count.repeats);
        view.contested = count.contested.into_iter().map(|(schedd, other)| (schedd, names[other].clone())).collect();
    }
    for view in pools {
        let contested = view.contested.first().map(|(schedd, other)| {
            format!("the jobs of {schedd} count twice, since pool {other} claims to be its home too; `check` shows whether machines count twice as well")
        });
        view.status.notes.extend(contested.into_iter().chain(view.summary.as_deref().into_iter().flat_map(doubts)));
    }
}

fn copies(view: &PoolView) -> &[Queue] {
    view.summary.as_deref().map_or(&[], Summary::queue_copies)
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
    let Some(queues) = &summary.queues else {
        return vec![TOO_OLD.into()];
    };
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
    unseen.into_iter().chain(folded).collect()
}

const TOO_OLD: &str =
    "the leaf or a relay is too old to name queues, so jobs that flock may count more than once; upgrade it";
