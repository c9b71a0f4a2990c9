//! Settles the jobs of another batch system against the nodes that they run on.
//!
//! The nodes are believed. Jobs may add up to more: their list is of another moment, or they share cores. What is too much
//! then comes off the jobs on those very nodes, and off no one else's.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::machine::Share;
use super::queue_ads::Holder;
use super::reader::{FactReader, name};
use crate::leaf::batch::expand_hostlist;
use crate::leaf::store::Record;
use crate::model::foreign::is_foreign;
use crate::model::summary::{Resource, Resources, facet, label_value};

/// In all lists of nodes together. The jobs that come after are placed by their partitions.
const MAX_NAMED_NODES: usize = 4_000_000;

#[derive(Clone, Debug, Default)]
pub struct Node {
    /// In lower case.
    pub name: String,
    pub partitions: Vec<String>,
    pub whole: Resources,
    pub in_use: Resources,
}

impl Node {
    /// None for a machine of HTCondor's, whose slots say who is on them.
    pub fn of(slots: &[Arc<Record>]) -> Option<Self> {
        let first = slots.first().filter(|slot| is_foreign(&slot.ad))?;
        let figures = Share::of(slots).total();
        let partitions = FactReader(&first.ad).text(name!("Partitions")).unwrap_or_default();
        let partitions = partitions.split(|&byte| byte == b',').filter(|name| !name.is_empty());
        Some(Self {
            name: String::from_utf8_lossy(first.machine()?).into_owned(),
            partitions: partitions.map(|name| label_value(name).replace('@', "_")).collect(),
            whole: figures.whole(),
            in_use: figures.claimed,
        })
    }
}

/// Some nodes, and the holders whose jobs are somewhere on them. Both are places in their lists.
struct Place {
    nodes: Vec<usize>,
    holders: Vec<usize>,
}

/// Why a holder may not have all that its jobs say, the likeliest first.
#[derive(Clone, Copy, PartialEq)]
enum Suspicion {
    /// It waits for its nodes to boot.
    Starting,
    /// Nothing is in use on one of its nodes.
    OnIdleNode,
    /// If jobs are spread evenly over their nodes, one of its nodes has more than it shows.
    OnCrowdedNode,
    None,
}

/// Cuts the claims of `holders` down to what their nodes have in use.
pub fn settle(holders: &mut [Holder], nodes: &[Node]) {
    let (mut single, mut spread) = (Vec::new(), Vec::new());
    for place in places(holders, nodes) {
        // Those that are known to be on just one node are served first.
        let is_certain = |at: &usize| place.nodes.len() == 1 && !holders[*at].place.is_starting;
        let (certain, others): (Vec<_>, Vec<_>) = place.holders.iter().copied().partition(is_certain);
        single.extend((!certain.is_empty()).then(|| Place { nodes: place.nodes.clone(), holders: certain }));
        spread.extend((!others.is_empty()).then_some(Place { nodes: place.nodes, holders: others }));
    }
    let joined = joined(&spread, nodes.len());
    for resource in Resource::ALL {
        let mut left: Vec<_> = nodes.iter().map(|node| node.in_use[resource]).collect();
        for Place { nodes: own, holders: some } in &single {
            let node = &nodes[own[0]];
            let excess = claimed_by(holders, some, resource).saturating_sub(left[own[0]]);
            // Only full nodes share cores, so on any other a job has ended, and most likely it is of just that size.
            let has_ended = |at: &usize| {
                node.in_use[resource] < node.whole[resource] && holders[*at].load.claimed[resource] == excess
            };
            let ended: Vec<_> = some.iter().copied().filter(has_ended).collect();
            let rest = take_from(holders, &ended, resource, excess);
            take_from(holders, some, resource, rest);
            left[own[0]] -= claimed_by(holders, some, resource);
        }
        // No listing says how much of a job lies on which of its nodes.
        let suspicions = suspicions(holders, &spread, &left, nodes, resource);
        for place in spread.iter().chain(&joined) {
            let room: u64 = place.nodes.iter().map(|&at| left[at]).sum();
            let mut excess = claimed_by(holders, &place.holders, resource).saturating_sub(room);
            for level in [Suspicion::Starting, Suspicion::OnIdleNode, Suspicion::OnCrowdedNode, Suspicion::None] {
                let suspects: Vec<_> = place.holders.iter().copied().filter(|&at| suspicions[at] == level).collect();
                excess = take_from(holders, &suspects, resource, excess);
            }
        }
    }
}

/// One for each holder. `left` is what each node has for the holders in `spread`.
fn suspicions(
    holders: &[Holder],
    spread: &[Place],
    left: &[u64],
    nodes: &[Node],
    resource: Resource,
) -> Vec<Suspicion> {
    let mut wanted = vec![0_u64; nodes.len()];
    for place in spread {
        let share = claimed_by(holders, &place.holders, resource) / place.nodes.len().max(1) as u64;
        place.nodes.iter().for_each(|&node| wanted[node] = wanted[node].saturating_add(share));
    }
    let mut suspicions = vec![Suspicion::None; holders.len()];
    for place in spread {
        let of_place = if place.nodes.iter().any(|&node| nodes[node].in_use.cpus == 0) {
            Suspicion::OnIdleNode
        } else if place.nodes.iter().any(|&node| wanted[node] > left[node]) {
            Suspicion::OnCrowdedNode
        } else {
            Suspicion::None
        };
        for &at in &place.holders {
            suspicions[at] = if holders[at].place.is_starting { Suspicion::Starting } else { of_place };
        }
    }
    suspicions
}

/// A holder without a list of nodes is somewhere in its partition.
fn places(holders: &[Holder], nodes: &[Node]) -> Vec<Place> {
    let by_name: HashMap<_, _> = nodes.iter().enumerate().map(|(at, node)| (&*node.name, at)).collect();
    let mut by_partition = HashMap::<_, Vec<_>>::new();
    for (at, node) in nodes.iter().enumerate() {
        node.partitions.iter().for_each(|partition| by_partition.entry(&**partition).or_default().push(at));
    }
    let (mut listed, mut unlisted, mut room) =
        (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new(), MAX_NAMED_NODES);
    for (at, holder) in holders.iter().enumerate().filter(|(_, holder)| holder.load.claimed != Resources::default()) {
        match expand_hostlist(&holder.place.nodes.to_ascii_lowercase(), room.min(nodes.len()))
            .filter(|names| !names.is_empty())
        {
            Some(names) => {
                room -= names.len();
                let mut own: Vec<_> = names.iter().filter_map(|name| by_name.get(&**name).copied()).collect();
                own.sort_unstable();
                own.dedup();
                listed.entry(own).or_default().push(at);
            }
            None => unlisted
                .entry(holder.tags.get(facet::GROUP).filter(|own| by_partition.contains_key(own)))
                .or_default()
                .push(at),
        }
    }
    let nodes_of =
        |partition: Option<&str>| partition.map_or_else(|| (0..nodes.len()).collect(), |own| by_partition[own].clone());
    let unlisted = unlisted.into_iter().map(|(partition, holders)| (nodes_of(partition), holders));
    listed.into_iter().chain(unlisted).map(|(nodes, holders)| Place { nodes, holders }).collect()
}

/// Places that share a node become one.
fn joined(places: &[Place], node_count: usize) -> Vec<Place> {
    let mut leaders: Vec<_> = (0..node_count).collect();
    let leader_of = |leaders: &mut [usize], mut node: usize| {
        while leaders[node] != node {
            leaders[node] = leaders[leaders[node]];
            node = leaders[node];
        }
        node
    };
    for pair in places.iter().flat_map(|place| place.nodes.array_windows()) {
        let [first, second] = pair.map(|node| leader_of(&mut leaders, node));
        leaders[second] = first;
    }
    let mut joined = BTreeMap::new();
    for place in places.iter().filter(|place| !place.nodes.is_empty()) {
        let empty = || Place { nodes: Vec::new(), holders: Vec::new() };
        joined.entry(leader_of(&mut leaders, place.nodes[0])).or_insert_with(empty).holders.extend(&place.holders);
    }
    for node in 0..node_count {
        joined.entry(leader_of(&mut leaders, node)).and_modify(|place| place.nodes.push(node));
    }
    joined.into_values().collect()
}

fn claimed_by(holders: &[Holder], some: &[usize], resource: Resource) -> u64 {
    some.iter().map(|&at| holders[at].load.claimed[resource]).fold(0, u64::saturating_add)
}

/// Takes `excess` from `some` of the holders in proportion, and returns the part of it that they did not have.
fn take_from(holders: &mut [Holder], some: &[usize], resource: Resource, excess: u64) -> u64 {
    let mut had = claimed_by(holders, some, resource);
    let (mut kept, rest) = (had.saturating_sub(excess), excess.saturating_sub(had));
    for &at in some.iter().filter(|_| excess > 0) {
        let amount = &mut holders[at].load.claimed[resource];
        let share = (u128::from(*amount) * u128::from(kept)).checked_div(had.into()).unwrap_or_default() as u64;
        (had, kept, *amount) = (had.saturating_sub(*amount), kept.saturating_sub(share), share);
    }
    rest
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::leaf::batch::Whereabouts;
    use crate::model::summary::{Load, Tags};

    const CORES: u64 = 32;

    fn job(user: &str, nodes: &[usize], cpus: u64) -> Holder {
        let nodes = nodes.iter().map(|node| format!("n{node}")).collect::<Vec<_>>().join(",");
        let load = Load { claimed: Resources { cpus, ..Resources::default() }, ..Load::default() };
        Holder { tags: Tags::new([(facet::USER, user)]), load, place: Whereabouts { nodes, is_starting: false } }
    }

    fn booked(jobs: &[Holder], in_use: &[u64]) -> Vec<u64> {
        let cores = |cpus| Resources { cpus, ..Resources::default() };
        let node =
            |(at, &cpus)| Node { name: format!("n{at}"), whole: cores(CORES), in_use: cores(cpus), ..Node::default() };
        let mut jobs = jobs.to_vec();
        settle(&mut jobs, &in_use.iter().enumerate().map(node).collect::<Vec<_>>());
        jobs.iter().map(|job| job.load.claimed.cpus).collect()
    }

    /// Jobs that really run, alone or spread unevenly over several of the first eight nodes.
    fn running(random: &mut Rng, in_use: &mut [u64]) -> Vec<Holder> {
        let start = |number: usize| {
            let count = random.usize(1..4);
            let nodes = random.choose_multiple(0..8, count);
            let parts: Vec<_> = nodes.iter().map(|_| random.u64(1..3)).collect();
            nodes.iter().zip(&parts).for_each(|(&node, part)| in_use[node] += part);
            job(&number.to_string(), &nodes, parts.iter().sum())
        };
        (0..10).map(start).collect()
    }

    #[test]
    fn no_job_of_one_user_changes_what_another_is_booked() {
        for seed in 0..2000 {
            let (mut random, mut in_use) = (Rng::with_seed(seed), [0; 13]);
            let mut jobs = running(&mut random, &mut in_use);
            let truth: Vec<_> = jobs.iter().map(|job| job.load.claimed.cpus).collect();
            // On the other nodes anything goes: jobs that have ended, share cores, or are on a node that is down or unknown.
            (8..12).for_each(|node| in_use[node] = random.u64(0..=CORES));
            for _ in 0..random.usize(0..8) {
                let count = random.usize(1..4);
                jobs.push(job("intruder", &random.choose_multiple([8, 9, 10, 11, 13], count), random.u64(1..200)));
            }
            // Beside them there may be one that waits for a node to boot, or one that really runs.
            let (node, cpus) = (random.usize(0..8), random.u64(1..10));
            jobs.push(job("neighbour", &[node], cpus));
            match jobs.last_mut().filter(|_| random.bool()) {
                Some(last) => last.place.is_starting = true,
                None => in_use[node] += cpus,
            }
            // And one that runs on one of their nodes, and on another that has gone down.
            let (node, cpus) = (random.usize(0..8), random.u64(1..3));
            in_use[node] += cpus;
            jobs.push(job("neighbour", &[node, 12], 2 * cpus));
            let booked = booked(&jobs, &in_use);
            assert_eq!(booked[..10], truth, "seed {seed}");
            assert!(booked.iter().sum::<u64>() <= in_use.iter().sum(), "seed {seed}");
        }
    }

    #[test]
    fn a_crowded_node_takes_nothing_from_a_job_that_is_only_linked_to_it_by_others() {
        let chain = [job("a", &[0, 1], 32), job("b", &[1, 2], 32), job("c", &[2, 3], 64)];
        assert_eq!(booked(&chain, &[16, 32, 32, 32])[0], 32);
    }

    #[test]
    fn shared_cores_are_shared_out_and_a_job_that_has_ended_takes_none() {
        assert_eq!(booked(&[job("a", &[0], 32), job("b", &[0], 16), job("c", &[0], 16)], &[32]), [16, 8, 8]);
        assert_eq!(booked(&[job("a", &[0], 12), job("ended", &[0], 4)], &[12]), [12, 0]);
    }
}
