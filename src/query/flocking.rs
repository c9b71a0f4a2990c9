//! Counts the jobs of pools again, beside each other, and says what remains in doubt.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use foldhash::fast::RandomState;

use super::{PoolState, PoolView};
use crate::model::summary::{ByGroup, Jobs, Queue, Queues, Relation, Residence, count_once};

/// Keeps its last count, which stands until a queue changes.
#[derive(Default)]
pub struct JobCounter {
    /// One for each pool that has queues.
    counted: Vec<Counted>,
}

struct Counted {
    pool: String,
    queues: Weak<Queues>,
    /// None unless another pool has one of its queues too.
    shared: Option<Shared>,
    of_routing: Option<String>,
    doubts: Vec<String>,
}

struct Shared {
    by_group: ByGroup,
    contested: Vec<(String, String)>,
    visitors: Arc<[String]>,
    repeats: Arc<[String]>,
}

fn queues_of(view: &PoolView) -> Option<&Arc<Queues>> {
    Some(&view.summary.as_ref()?.queues).filter(|queues| !queues.copies.is_empty())
}

impl JobCounter {
    /// `pools` must be all that there are, so that a pool's figures do not depend on which are asked for.
    pub fn settle(&mut self, pools: &mut [PoolView]) {
        let queues = || pools.iter().filter_map(|view| Some((view.status.name.as_str(), queues_of(view)?)));
        let counted = self.counted.iter().map(|own| (own.pool.as_str(), own.queues.as_ptr()));
        if !queues().map(|(pool, queues)| (pool, Arc::as_ptr(queues))).eq(counted) {
            self.counted.clear();
            self.counted = count(&queues().collect::<Vec<_>>());
        }
        let mut views: Vec<_> = pools.iter_mut().filter(|view| queues_of(view).is_some()).zip(&self.counted).collect();
        let sharing = || views.iter().filter(|(_, own)| own.shared.is_some()).map(|(view, _)| &**view);
        let (lagging, twins) = (lagging_homes(sharing()), twins_among(sharing()));
        for (view, own) in &mut views {
            if let Some(shared) = &own.shared {
                shared.enter_into(view, &lagging, &twins);
            }
            let contested = view.contested.first().map(|(schedd, other)| {
                format!("the jobs of {schedd} count twice, since pool {other} claims to be its home too; `check` shows whether machines count twice as well")
            });
            view.status.notes.extend(own.of_routing.iter().cloned().chain(contested).chain(own.doubts.iter().cloned()));
        }
    }
}

impl Shared {
    fn enter_into(&self, view: &mut PoolView, lagging: &HashMap<String, String>, twins: &HashSet<(String, String)>) {
        if !lagging.is_empty() {
            let mut visitors = view.queues().iter().filter(|copy| copy.residence != Residence::Home);
            let note = visitors.find_map(|copy| lagging.get(&copy.schedd)).cloned();
            view.status.notes.extend(note);
        }
        if let Some(summary) = view.summary.as_mut().map(Arc::make_mut) {
            summary.set_jobs(self.by_group.clone());
            summary.repeats = self.repeats.clone();
        }
        (view.shares_queues, view.visitors) = (true, self.visitors.clone());
        let is_rival = |(_, other): &&(String, String)| !twins.contains(&(view.status.name.clone(), other.clone()));
        view.contested = self.contested.iter().filter(is_rival).cloned().collect();
    }
}

fn count(pools: &[(&str, &Arc<Queues>)]) -> Vec<Counted> {
    let routing = collectors_of_routing_schedds(pools);
    let alone = |&(pool, queues): &(&str, &Arc<Queues>)| {
        let is_alone = |copy: &&Queue| routing.get(&*copy.schedd).is_none_or(|collectors| collectors.len() < 2);
        let routed = queues.copies.iter().filter(|copy| copy.routed != Jobs::default()).find(is_alone);
        let of_routing = routed.map(|Queue { schedd, .. }| {
            format!("{schedd} routes jobs to another queue, where they count again if that is in one of these pools")
        });
        Counted { pool: pool.into(), queues: Arc::downgrade(queues), shared: None, of_routing, doubts: doubts(queues) }
    };
    let (mut counted, sharing) = (pools.iter().map(alone).collect::<Vec<_>>(), those_that_share(pools));
    let counts = count_once(&sharing.iter().map(|&place| &pools[place].1.copies[..]).collect::<Vec<_>>());
    for (&place, own) in sharing.iter().zip(counts) {
        let named = |(schedd, other): (String, usize)| (schedd, pools[sharing[other]].0.to_owned());
        counted[place].shared = Some(Shared {
            by_group: own.by_group,
            contested: own.contested.into_iter().map(named).collect(),
            visitors: own.visitors.into(),
            repeats: own.repeats.into(),
        });
    }
    counted
}

/// The places of the pools that have a schedd's name in common with another.
fn those_that_share(pools: &[(&str, &Arc<Queues>)]) -> Vec<usize> {
    let (mut first_holders, mut shares) = (HashMap::<_, _, RandomState>::default(), vec![false; pools.len()]);
    for (pool, (_, queues)) in pools.iter().enumerate() {
        for copy in queues.copies.iter().filter(|copy| !copy.schedd.is_empty()) {
            let first = *first_holders.entry(&copy.schedd).or_insert(pool);
            if first != pool {
                (shares[first], shares[pool]) = (true, true);
            }
        }
    }
    (0..pools.len()).filter(|&pool| shares[pool]).collect()
}

fn collectors_of_routing_schedds<'a>(pools: &[(&str, &'a Arc<Queues>)]) -> HashMap<&'a str, HashSet<u64>> {
    let copies = || pools.iter().flat_map(|(_, queues)| &queues.copies);
    let routing = copies().filter(|copy| copy.routed != Jobs::default());
    let mut collectors: HashMap<_, HashSet<_>> = routing.map(|copy| (&*copy.schedd, HashSet::new())).collect();
    if !collectors.is_empty() {
        for copy in copies() {
            collectors.get_mut(&*copy.schedd).into_iter().for_each(|own| own.extend(copy.collector));
        }
    }
    collectors
}

/// Each pair in both orders.
fn twins_among<'a>(pools: impl Iterator<Item = &'a PoolView>) -> HashSet<(String, String)> {
    let pairs = pools.flat_map(|view| view.linked_pools(Relation::Twin).map(|other| (&*view.status.name, other)));
    pairs.flat_map(|(one, other)| [(one.into(), other.into()), (other.into(), one.into())]).collect()
}

/// For each schedd whose home is stale, a note for the pools that it visits.
fn lagging_homes<'a>(pools: impl Iterator<Item = &'a PoolView>) -> HashMap<String, String> {
    let stale = pools.filter(|view| view.status.state == PoolState::Stale && !view.status.has_fresh_slots);
    let notes = stale.flat_map(|view| {
        view.queues().iter().filter(|copy| copy.residence == Residence::Home).map(|Queue { schedd, .. }| {
            let home = &view.status.name;
            (
                schedd.clone(),
                format!("jobs of {schedd} count only as far as its home, {home}, knew of them before it turned stale"),
            )
        })
    });
    notes.collect()
}

fn doubts(queues: &Queues) -> Vec<String> {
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
