//! Makes hardware that several pools have count in only one of them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::inquiry::POOL_ATTRIBUTE;
use super::{FigureValues, PoolState, PoolView, Settlement};
use crate::base::units::things;
use crate::classad::{AdText, Expr, Name, Syntax, could_be_true};
use crate::model::summary::{
    Gaps, Jobs, Links, Queue, Relation, Residence, SlotCounts, Summary, Tags, count_once, facet,
};

pub const HARDWARE: &[Relation] = &[Relation::Twin, Relation::Pilot];

/// Whether a constraint could be true of any ad of this pool.
pub fn may_match_in(constraint: Option<&str>, pool: &str) -> bool {
    let Some(constraint) = constraint.filter(|text| text.to_lowercase().contains(&POOL_ATTRIBUTE.to_lowercase()))
    else {
        return true;
    };
    let own = [POOL_ATTRIBUTE.as_bytes(), b" = ", &Expr::string(pool).to_text(Syntax::Old)].concat();
    let ad = AdText::from_lines([format!("Requirements = {constraint}").as_bytes(), &own]);
    ad.map_or(true, |ad| could_be_true(&ad, &Name::new("Requirements"), None))
}

/// Whether any of `pools` has slots that count in another.
pub fn have_overlaps(pools: &[PoolView]) -> bool {
    pools.iter().filter_map(|pool| pool.summary.as_ref()).any(|summary| !summary.overlaps.is_empty())
}

/// For one total of the pools that are `chosen`: takes out of each what has one of the `relations` to another of them.
/// `all` must be all that there are.
pub fn count_hardware_once(all: &mut [PoolView], is_chosen: impl Fn(&str) -> bool, relations: &[Relation]) {
    let with_figures = all.iter().filter(|pool| is_chosen(&pool.status.name));
    let chosen: HashMap<_, _> =
        with_figures.filter_map(|pool| Some((pool.status.name.clone(), pool.summary.clone()?))).collect();
    if chosen.len() < 2 {
        return;
    }
    let mut has_lost_queues = HashSet::new();
    for (place, pool) in all.iter_mut().enumerate() {
        let Some(own) = chosen.get(&pool.status.name) else { continue };
        if let Settlement::Open(other) = &pool.settlement {
            pool.status.state = pool.status.state.max(PoolState::Warming);
            let cause =
                format!("it is not yet known which of its machines are in {other} too, so they may count twice");
            pool.status.error.get_or_insert(cause);
        }
        if own.sketch.is_none() && !own.groups.is_empty() {
            pool.status.notes.push(TOO_OLD.into());
        }
        if take_out_slots(pool, own, &chosen, relations) && take_out_queues(pool, own, &chosen) {
            has_lost_queues.insert(place);
        }
    }
    if !has_lost_queues.is_empty() {
        let sharing =
            all.iter_mut().enumerate().filter(|(place, pool)| pool.shares_queues || has_lost_queues.contains(place));
        count_jobs_again(sharing.map(|(_, pool)| pool).collect());
    }
}

/// The total of `all` pools, and those pools as they count in it.
pub fn overall(all: &[PoolView]) -> (FigureValues, Vec<PoolView>) {
    let (mut all, mut total) = (all.to_vec(), FigureValues::default());
    count_hardware_once(&mut all, |_| true, HARDWARE);
    all.iter().for_each(|pool| total += pool.measures());
    (total.across_pools(all.len()), all)
}

const TOO_OLD: &str = "the leaf or a relay is too old to tell whether another pool has the same machines; upgrade it";

type Chosen = HashMap<String, Arc<Summary>>;

/// Returns whether there were any.
fn take_out_slots(pool: &mut PoolView, own: &Summary, chosen: &Chosen, relations: &[Relation]) -> bool {
    let applies = |&(relation, other): &(Relation, &str)| relations.contains(&relation) && chosen.contains_key(other);
    let first_link = |links: &Links| links.iter().find(applies).map(|(relation, other)| (relation, other.to_owned()));
    let mut cpus = BTreeMap::<_, u64>::new();
    for (links, overlap) in &own.overlaps {
        first_link(links).into_iter().for_each(|link| *cpus.entry(link).or_default() += overlap.total().whole().cpus);
    }
    if cpus.is_empty() {
        return false;
    }
    let mut rest =
        own.without(own.overlaps.iter().filter(|(links, _)| first_link(links).is_some()).map(|(_, overlap)| overlap));
    if rest.groups.is_empty() && cpus.keys().all(|(relation, _)| *relation == Relation::Pilot) {
        // Pilots that are left out must not make a figure known that their hosts do not give.
        rest.unknown = rest.unknown | Gaps::OF_SLOTS;
    }
    pool.summary = Some(Arc::new(rest));
    for (relation, other) in own.overlaps.keys().flat_map(Links::iter).filter(applies).collect::<BTreeSet<_>>() {
        let list = if relation == Relation::Twin { &mut pool.left_out.twins } else { &mut pool.left_out.hosts };
        list.push(other.to_owned());
    }
    for ((relation, other), cpus) in cpus {
        let cores = things(cpus, "core");
        let note = match relation {
            Relation::Twin => format!("slots with {cores} are in {other} too, and count once across pools"),
            Relation::Pilot => {
                format!("pilots with {cores} run on machines of {other}, and only those machines count across pools")
            }
        };
        pool.status.notes.push(note);
    }
    true
}

/// A pool under two names has the same queues under both. Returns whether there were any.
fn take_out_queues(pool: &mut PoolView, own: &Summary, chosen: &Chosen) -> bool {
    let shares_most_with = |twin: &String| {
        let shared = own.overlaps.iter().filter(|(links, _)| links.pools(Relation::Twin).any(|other| other == twin));
        let machines = |figures: SlotCounts| figures.machines + figures.machines_unavailable;
        2 * machines(shared.map(|(_, overlap)| overlap.total()).sum())
            >= machines(own.total()).min(machines(chosen[twin].total()))
    };
    let namesakes: Vec<_> = pool.left_out.twins.iter().filter(|twin| shares_most_with(twin)).collect();
    let is_elsewhere = |copy: &Queue| {
        pool.left_out.twins.iter().any(|twin| {
            let is_own_schedd = copy.residence == Residence::Home && copy.collector.is_some();
            let is_same = |other: &Queue| {
                (&other.schedd, other.collector, other.residence) == (&copy.schedd, copy.collector, copy.residence)
            };
            (is_own_schedd || namesakes.contains(&twin)) && chosen[twin].queues.copies.iter().any(is_same)
        })
    };
    let gone: BTreeSet<_> =
        own.queues.copies.iter().filter(|copy| is_elsewhere(copy)).map(|copy| copy.schedd.as_str()).collect();
    let Some(summary) = pool.summary.as_mut().filter(|_| !gone.is_empty()).map(Arc::make_mut) else { return false };
    Arc::make_mut(&mut summary.queues).copies.retain(|copy| !gone.contains(&*copy.schedd));
    pool.left_out.schedds = gone.iter().map(|&name| name.to_owned()).collect();
    let usage = Arc::make_mut(&mut summary.usage);
    let named: HashSet<_> = own.queues.copies.iter().map(|copy| copy.schedd.as_str()).collect();
    for (tags, load) in &mut usage.rows {
        if gone.contains(tags.get(facet::SCHEDD).filter(|schedd| named.contains(schedd)).unwrap_or_default()) {
            (load.jobs, load.pending_cpus) = (Jobs::default(), 0);
        }
    }
    usage.pending_cpus = usage.pending_cpus.map(|_| usage.rows.iter().map(|(_, load)| load.pending_cpus).sum());
    if gone.contains("") {
        pool.left_out.schedds.extend(std::mem::take(&mut usage.local_schedds));
    }
    let is_gone = |tags: &Tags| pool.left_out.schedds.iter().any(|schedd| schedd == tags.value(facet::SCHEDD));
    Arc::make_mut(&mut summary.waiting).rows.retain(|(tags, _)| !is_gone(tags));
    true
}

fn count_jobs_again(mut pools: Vec<&mut PoolView>) {
    let copies: Vec<_> = pools.iter().map(|pool| pool.queues()).collect();
    let counts = count_once(&copies);
    for (pool, count) in pools.iter_mut().zip(counts) {
        if let Some(summary) = pool.summary.as_mut().map(Arc::make_mut) {
            summary.set_jobs(count.by_group);
            summary.repeats = count.repeats.into();
        }
        pool.visitors = count.visitors.into();
    }
}
