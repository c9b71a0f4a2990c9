//! What the nodes and queues of Torque and PBS Pro mean, in whichever form they came.

use std::collections::{HashMap, HashSet};

use super::ads::{Ads, Draft};
use super::node::{Amount, Availability::*, Node, StateTable, add_nodes};
use super::quoted;
use crate::summary::{Gap, Gaps, Jobs};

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

/// A node or a queue. Keys are in lower case; nested ones are joined by a dot.
#[derive(Default)]
pub struct Entry {
    pub name: String,
    pub fields: HashMap<String, String>,
}

impl Entry {
    fn get(&self, key: &str) -> Option<&str> {
        self.fields.get(key).map(|value| value.trim())
    }

    fn fault(&self, what: &str) -> String {
        format!("{} {what}", quoted(&self.name))
    }

    fn need(&self, key: &str) -> Result<&str, String> {
        self.get(key)
            .ok_or_else(|| self.fault(&format!("has no {key}, so the listing is cut short or of another kind")))
    }

    /// A value like `@other` lends another vnode's resource, which is counted there.
    fn amount(&self, key: &str, parse: fn(&str) -> Option<u64>) -> Result<Option<u64>, String> {
        let parse = |text: &str| if text.starts_with('@') { Some(0) } else { parse(text) };
        self.get(key)
            .map(|text| parse(text).ok_or_else(|| self.fault(&format!("has {key} = {}", quoted(text)))))
            .transpose()
    }

    fn states(&self) -> Result<Vec<String>, String> {
        Ok(self.need("state")?.split(',').map(|word| word.trim().to_owned()).collect())
    }
}

fn number(text: &str) -> Option<u64> {
    text.parse().ok()
}

/// From `512kb` or `2gb`. A word is eight bytes.
fn mib(text: &str) -> Option<u64> {
    let (digits, unit) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.to_ascii_lowercase();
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

fn torque_node<'a>(entry: &'a Entry, jobs: &mut HashSet<&'a str>) -> Result<Node, String> {
    // The node's own `state` and `jobs` in here lag behind the server's.
    let status =
        |key: &str| entry.get("status")?.split(',').find_map(|pair| pair.trim().strip_prefix(key)?.strip_prefix('='));
    let used = torque_jobs(entry.get("jobs").unwrap_or_default(), jobs)
        .ok_or_else(|| entry.fault("has jobs that are not like 0/1.server"))?;
    let mut states = entry.states()?;
    states.extend(
        entry.get("power_state").filter(|state| !state.eq_ignore_ascii_case("Running")).map(|_| "powered-down".into()),
    );
    Ok(Node {
        name: entry.name.clone(),
        states,
        cpus: Amount { whole: entry.amount("np", number)?, used: Some(used) },
        memory_mib: Amount { whole: status("physmem").and_then(mib), used: None },
        gpus: Amount { whole: entry.amount("gpus", number)?, used: None },
        arch: status("uname").and_then(|uname| uname.split_whitespace().next_back()).map(String::from),
        os: status("opsys").map(String::from),
        texts: entry.get("properties").map(|list| ("Features", list.to_owned())).into_iter().collect(),
        ..Node::default()
    })
}

fn pro_node<'a>(entry: &'a Entry, jobs: &mut HashSet<&'a str>) -> Result<Node, String> {
    // One that has never reported has no resources.
    if !entry.need("state")?.contains("down") && !entry.need("state")?.contains("unknown") {
        entry.need("resources_available.ncpus")?;
    }
    let resource = |name: &str, parse| -> Result<_, String> {
        let [whole, used] =
            ["available", "assigned"].map(|part| entry.amount(&format!("resources_{part}.{name}"), parse));
        let (whole, used) = (whole?, used?);
        Ok(Amount { whole, used: whole.map(|_| used.unwrap_or_default()) })
    };
    let listed = entry.get("jobs").unwrap_or_default().split(',').filter_map(|job| job.trim().split('/').next());
    jobs.extend(listed.filter(|job| !job.is_empty()));
    let states = entry.states()?;
    if states.iter().any(|state| state == "<various>") {
        return Err(entry.fault("has vnodes in several states; list them with pbsnodes -av"));
    }
    Ok(Node {
        name: entry.name.clone(),
        host: entry.get("resources_available.host").map(String::from),
        states,
        cpus: resource("ncpus", number)?,
        memory_mib: resource("mem", mib)?,
        gpus: resource("ngpus", number)?,
        os: entry.get("resources_available.arch").map(String::from),
        texts: entry.get("queue").map(|queue| ("Partitions", queue.to_owned())).into_iter().collect(),
        ..Node::default()
    })
}

pub fn add_node_entries(entries: &[Entry], ads: &mut Ads) -> Result<(), String> {
    let is_torque = entries.first().is_some_and(|first| first.get("np").is_some());
    let (system, mut jobs) = (if is_torque { "Torque" } else { "PBS" }, HashSet::new());
    let node = |entry| {
        if is_torque {
            Entry::need(entry, "np").and_then(|_| torque_node(entry, &mut jobs))
        } else {
            pro_node(entry, &mut jobs)
        }
    };
    add_nodes(system, &STATES, &entries.iter().map(node).collect::<Result<Vec<_>, _>>()?, ads)?;
    let running = Jobs { running: jobs.len() as u64, ..Jobs::default() };
    let on_nodes = Draft::new(system).scheduler("jobs on nodes", running, Gaps::of(&[Gap::JobsIdle, Gap::JobsHeld]));
    ads.add(on_nodes.flag("SupercollectorFallback", true))
}

/// Each queue is a group of jobs too.
pub fn add_queue(entry: &Entry, ads: &mut Ads) -> Result<(), String> {
    let mut counts = HashMap::new();
    // Folding may have put a space anywhere.
    let text: String = entry.need("state_count")?.split_whitespace().collect();
    let mut rest = text.as_str();
    while let Some((state, after)) = rest.split_once(':') {
        let digits;
        (digits, rest) =
            after.split_at(after.find(|letter: char| !letter.is_ascii_digit() && letter != '-').unwrap_or(after.len()));
        let count: i64 = digits.parse().map_err(|_| entry.fault("has a state_count that is not like Queued:1"))?;
        let state = state.to_ascii_lowercase();
        if count < 0
            || !"transit queued held waiting running exiting complete begun".split(' ').any(|known| known == state)
        {
            ads.note(format!(
                "queue {} has {count} jobs that are {}, which are left out",
                quoted(&entry.name),
                quoted(&state)
            ));
        }
        counts.insert(state, count.max(0) as u64);
    }
    let count = |state| counts.get(state).copied().ok_or_else(|| entry.fault(&format!("has no count of {state} jobs")));
    let jobs = Jobs {
        running: count("running")?.saturating_add(count("exiting")?),
        idle: count("queued")?,
        held: count("held")?,
        ..Jobs::default()
    };
    // Only PBS Pro counts arrays that have begun.
    let system = if counts.contains_key("begun") { "PBS" } else { "Torque" };
    let (draft, name) = (Draft::new(system), format!("queue {}", entry.name));
    let apart = draft.clone().number("WaitingJobs", count("waiting").ok()).number("TransitJobs", count("transit").ok());
    ads.add(apart.scheduler(&name, jobs, Gaps::default()))?;
    ads.add(draft.group(&entry.name, &name, jobs))
}
