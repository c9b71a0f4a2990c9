//! What the nodes of Torque and PBS Pro mean.

use std::collections::HashSet;

use super::{Entry, PRO, TORQUE};
use crate::leaf::batch::draft::{Draft, Fallback};
use crate::leaf::batch::harvest::Room;
use crate::leaf::batch::node::{Amount, Availability::*, Node, NodeList, StateTable};
use crate::model::oddities::Oddities;
use crate::model::summary::{Gap, Gaps, Jobs};

/// What a job's id costs besides its text.
const ID_BYTES: usize = 64;

const EXCLUSIVE: &str = "job-exclusive";
const STATES: StateTable = [
    (
        Unavailable,
        "down state-unknown mom-list-not-sent stale unresolvable sleep provisioning wait-provisioning powered-down",
    ),
    (Drained, "offline maintenance"),
    (Claimed, "job-exclusive job-busy"),
    (Owner, "busy reserve resv-exclusive"),
    (Unclaimed, "free job-sharing"),
];

#[derive(Default)]
pub struct NodeLists {
    pro: NodeList,
    torque: NodeList,
    jobs: HashSet<String>,
    /// Hosts of which a job has every vnode.
    held_hosts: HashSet<String>,
}

impl NodeLists {
    pub(super) fn add(&mut self, entry: &Entry, oddities: &mut Oddities, room: &mut Room) -> Result<(), String> {
        let mut jobs = HashSet::new();
        if entry.get("np").is_some() || !self.torque.is_empty() && entry.get("resources_available.ncpus").is_none() {
            entry.need("np")?;
            self.torque.add(torque_node(entry, &mut jobs)?, &STATES, oddities, room)?;
        } else {
            let mut node = pro_node(entry, &mut jobs)?;
            node.opens_later = node.states.eq_ignore_ascii_case("sleep");
            let sharing = entry.get("sharing").unwrap_or_default();
            if node.is(EXCLUSIVE) || (sharing.starts_with("force_excl") && !jobs.is_empty()) {
                use_wholly(&mut node);
                self.held_hosts.extend(sharing.ends_with("exclhost").then(|| node.machine().to_owned()));
            }
            self.pro.add(node, &STATES, oddities, room)?;
        }
        for job in jobs {
            if self.jobs.insert(job.into()) {
                room.take(ID_BYTES + job.len())?;
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.pro.is_empty() && self.torque.is_empty()
    }

    pub fn drafts(mut self) -> impl Iterator<Item = Draft> {
        self.pro.0.values_mut().filter(|node| self.held_hosts.contains(node.machine())).for_each(use_wholly);
        let on_nodes = (!self.is_empty()).then(|| {
            let running = Jobs { running: self.jobs.len() as u64, ..Jobs::default() };
            let gaps = Gaps::of(&[Gap::JobsIdle, Gap::JobsHeld, Gap::JobsUnmaterialized]);
            let draft = Draft::new(if self.pro.is_empty() { TORQUE } else { PRO });
            draft.scheduler("jobs on nodes", running, gaps).fallback(Fallback::OnNodes)
        });
        self.pro.drafts(PRO).chain(self.torque.drafts(TORQUE)).chain(on_nodes)
    }
}

/// PBS assigns a job only what it asked for, even where no other job may have the rest.
fn use_wholly(node: &mut Node) {
    [&mut node.cpus, &mut node.memory_mib, &mut node.gpus].into_iter().for_each(Amount::use_wholly);
}

fn states(entry: &Entry) -> Result<String, String> {
    Ok(entry.need("state")?.split(',').map(str::trim).collect::<Vec<_>>().join(","))
}

pub(super) fn number(text: &str) -> Option<u64> {
    text.parse().ok()
}

/// From `512kb` or `2gb`. A word is eight bytes.
pub(super) fn mib(text: &str) -> Option<u64> {
    let (digits, unit) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.trim().to_ascii_lowercase();
    let power = ["", "k", "m", "g", "t", "p"].iter().position(|prefix| *prefix == unit.trim_end_matches(['b', 'w']))?;
    let bytes = u128::from(number(digits)?) << (10 * power + if unit.ends_with('w') { 3 } else { 0 });
    (bytes >> 20).try_into().ok()
}

/// Counts the cores in a list like `0/1.srv, 1-3,5/2.srv`, and notes its jobs.
fn torque_jobs<'a>(list: &'a str, jobs: &mut HashSet<&'a str>) -> Option<u64> {
    let mut ranges = Vec::new();
    for part in list.split(',').map(str::trim).filter(|part| !part.is_empty()) {
        let (cores, job) = part.split_once('/').map_or((part, None), |(cores, job)| (cores, Some(job)));
        let (first, last) = cores.split_once('-').unwrap_or((cores, cores));
        ranges.push((number(first)?, number(last)?.checked_add(1)?));
        jobs.extend(job);
    }
    // Jobs that share a node may share its cores.
    ranges.sort_unstable();
    let add = |(count, reached): (u64, u64), (start, end): (u64, u64)| {
        (count + end.saturating_sub(start.max(reached)), end.max(reached))
    };
    Some(ranges.into_iter().fold((0, 0), add).0)
}

/// How many GPUs `gpu_status` says that no job can have whole, and their model.
fn torque_gpus(status: &str, whole: u64) -> (Option<u64>, Option<&str>) {
    let values =
        |key: &'static str| status.split([';', ',']).filter_map(move |pair| Some(pair.split_once(key)?.1.trim()));
    let states: Vec<_> = values("gpu_state=").collect();
    let used = states.iter().filter(|state| !state.eq_ignore_ascii_case("Unallocated")).count() as u64;
    let models: HashSet<_> = values("gpu_product_name=").collect();
    ((states.len() as u64 >= whole).then_some(used), models.iter().next().copied().filter(|_| models.len() == 1))
}

fn torque_node<'a>(entry: &'a Entry, jobs: &mut HashSet<&'a str>) -> Result<Node, String> {
    // The node's own `state` and `jobs` in here lag behind the server's.
    let status = |key: &str| {
        let mut pairs = entry.get("status")?.split(',').filter_map(|pair| pair.split_once('='));
        pairs.find(|(own, _)| own.trim().eq_ignore_ascii_case(key)).map(|(_, value)| value.trim())
    };
    let used = torque_jobs(entry.get("jobs").unwrap_or_default(), jobs)
        .ok_or_else(|| entry.fault("has jobs that are not like 0/1.server"))?;
    let is_off = entry.get("power_state").is_some_and(|state| !state.eq_ignore_ascii_case("Running"));
    let whole = entry.amount("gpus", number)?;
    let (gpus_used, model) =
        entry.get("gpu_status").zip(whole).map(|(status, whole)| torque_gpus(status, whole)).unzip();
    let gpus = Amount { whole, used: gpus_used.flatten() };
    let of_model = |model: &str| (model.to_owned(), Amount { whole: gpus.used.and(whole), ..gpus });
    let mut node = Node {
        name: entry.name.clone(),
        states: states(entry)? + if is_off { ",powered-down" } else { "" },
        cpus: Amount { whole: entry.amount("np", number)?, used: Some(used) },
        memory_mib: Amount { whole: status("physmem").and_then(mib), used: None },
        gpus,
        gpus_by_model: model.flatten().map(of_model).into_iter().collect(),
        arch: status("uname").and_then(|uname| uname.split_whitespace().next_back()).map(String::from),
        os: status("opsys").map(String::from),
        features: entry.get("properties").map(String::from),
        reason: entry.get("note").map(String::from),
        ..Node::default()
    };
    // Torque says this of a node whose cores are all taken too, so it tells nothing of the GPUs.
    if node.is(EXCLUSIVE) {
        node.cpus.use_wholly();
    }
    Ok(node)
}

fn pro_node<'a>(entry: &'a Entry, jobs: &mut HashSet<&'a str>) -> Result<Node, String> {
    let states = states(entry)?;
    // One that has never reported has no resources.
    if !states.contains("down") && !states.contains("unknown") {
        entry.need("resources_available.ncpus")?;
    }
    if states.contains("<various>") {
        return Err(entry.fault("has vnodes in several states; list them with pbsnodes -av"));
    }
    let resource = |name: &str, parse| -> Result<_, String> {
        let [whole, used] =
            ["available", "assigned"].map(|part| entry.amount(&format!("resources_{part}.{name}"), parse));
        let (whole, used) = (whole?, used?);
        Ok(Amount { whole, used: whole.map(|_| used.unwrap_or_default()) })
    };
    let listed = entry.get("jobs").unwrap_or_default().split(',').filter_map(|job| job.trim().split('/').next());
    jobs.extend(listed.filter(|job| !job.is_empty()));
    Ok(Node {
        name: entry.name.clone(),
        host: entry.get("resources_available.host").map(String::from),
        states,
        cpus: resource("ncpus", number)?,
        memory_mib: resource("mem", mib)?,
        gpus: resource("ngpus", number)?,
        os: entry.get("resources_available.arch").map(String::from),
        partitions: entry.get("queue").map(String::from),
        reason: entry.get("comment").map(String::from),
        ..Node::default()
    })
}
