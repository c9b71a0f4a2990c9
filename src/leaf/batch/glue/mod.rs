//! A BDII's LDIF. It knows clusters and queues but no nodes, so a cluster is up to three slots.

mod entry;
mod ldif;
mod version1;
mod version2;

use std::collections::BTreeMap;

use jiff::Timestamp;

pub use self::entry::Directory;
use self::entry::Entry;
pub use self::ldif::read_ldif;
use super::draft::Draft;
use super::harvest::Room;
use super::node::Availability;
use super::quoted;
use crate::model::oddities::Oddities;
use crate::model::summary::{Gap, Gaps, Jobs};

/// What information providers publish when they have no figure.
const PLACEHOLDERS: [u64; 4] = [444_444, 999_999, 999_999_999, 2_147_483_647];

/// None is unknown.
#[derive(Default)]
struct Cluster {
    cpus: Option<u64>,
    used: Option<u64>,
    /// All that is not in use, unless it says less.
    free: Option<u64>,
    /// That of its best queue.
    availability: Option<Availability>,
    queues: Vec<PublishedQueue>,
    /// By VO.
    groups: BTreeMap<String, Jobs>,
}

struct PublishedQueue {
    name: String,
    running: Option<u64>,
    waiting: Option<u64>,
}

impl PublishedQueue {
    fn jobs(&self) -> Jobs {
        Jobs { running: self.running.unwrap_or_default(), idle: self.waiting.unwrap_or_default(), ..Jobs::default() }
    }
}

fn number(entry: &Entry, name: &str, oddities: &mut Oddities) -> Option<u64> {
    let text = entry.get(name)?;
    let number = text.parse().ok().filter(|number| !PLACEHOLDERS.contains(number));
    if number.is_none() {
        oddities.note(format!("{name} is {} in {}, which is taken as unknown", quoted(text), quoted(&entry.dn)));
    }
    number
}

/// The sum of those that are known, if any is.
fn sum(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    a.into_iter().chain(b).reduce(u64::saturating_add)
}

fn vo_name(rule: &str) -> Option<&str> {
    let (scheme, name) = rule.split_once(':')?;
    let is_vo = ["vo", "voms", "fqan"].iter().any(|known| scheme.eq_ignore_ascii_case(known));
    name.split('/').find(|part| !part.is_empty()).filter(|_| is_vo)
}

impl Cluster {
    /// None is a queue whose entry has outlived it.
    fn hear_of_queue(&mut self, state: &str, oddities: &mut Oddities) -> Option<Availability> {
        let availability = match state.to_ascii_lowercase().as_str() {
            "production" => Some(Availability::Unclaimed),
            "draining" | "queueing" => Some(Availability::Drained),
            "closed" => Some(Availability::Unavailable),
            _ => {
                oddities.note(format!("a queue is in the state {}, and counts as closed and empty", quoted(state)));
                None
            }
        };
        self.availability = self.availability.into_iter().chain(availability).min();
        availability
    }

    fn drafts(self, name: &str) -> Vec<Draft> {
        let mut drafts = Vec::new();
        let shared = Draft::new("GLUE").text("Cluster", name);
        let availability = self.availability.unwrap_or(Availability::Unavailable);
        let known = [self.cpus.map(|_| Gap::Cpus), self.cpus.and(self.used).map(|_| Gap::CpusClaimed)];
        let gaps = Gaps::OF_SLOTS - known.into_iter().flatten().collect();
        let (whole, used) =
            (self.cpus.unwrap_or_default(), self.used.unwrap_or_default().min(self.cpus.unwrap_or_default()));
        let free = self.used.map_or(0, |_| self.free.unwrap_or(whole).min(whole - used));
        let free_state = if availability == Availability::Drained { "Drained" } else { "Unclaimed" };
        for (part, state, cpus) in
            [("used", "Claimed", used), ("free", free_state, free), ("other", "Unknown", whole - used - free)]
        {
            let is_gone = availability == Availability::Unavailable && (part != "used" || self.availability.is_none());
            let slot =
                shared.clone().text("MyType", "Machine").text("Name", &*format!("{part}@{name}")).text("Machine", name);
            if cpus > 0 || (part, whole) == ("other", 0) {
                drafts.push(
                    slot.text("State", state)
                        .number("Cpus", self.cpus.map(|_| cpus))
                        .flag("Absent", is_gone)
                        .lacking(gaps),
                );
            }
        }
        for queue in &self.queues {
            let counts = [(Gap::JobsRunning, queue.running), (Gap::JobsIdle, queue.waiting), (Gap::JobsHeld, None)];
            let gaps = counts.into_iter().filter_map(|(gap, count)| count.is_none().then_some(gap)).collect();
            drafts.push(shared.clone().scheduler(&queue.name, queue.jobs(), gaps));
        }
        drafts.extend(self.groups.into_iter().map(|(vo, jobs)| shared.clone().group(&vo, name, jobs)));
        drafts
    }
}

impl Directory {
    /// A site that publishes both schemas describes the same cores twice, so only one is read.
    pub fn drafts(self, now: Timestamp, oddities: &mut Oddities, room: &mut Room) -> Result<Vec<Draft>, String> {
        let entries: Vec<_> = self.0.into_values().collect();
        let has_version1 = entries.iter().any(|entry| entry.get("GlueCEUniqueID").is_some());
        let has_version2 = entries.iter().any(|entry| entry.get("GLUE2ComputingShareServingState").is_some());
        let clusters = match has_version1 && !has_version2 {
            true => version1::clusters(&entries, oddities),
            false => version2::clusters(&entries, now, oddities),
        };
        if clusters.is_empty() {
            return Err("its LDIF has no GlueCE and no GLUE2ComputingService".into());
        }
        drop(entries);
        let drafts = clusters.into_iter().flat_map(|(name, cluster)| cluster.drafts(&name));
        drafts.map(|draft| room.take(draft.size()).map(|()| draft)).collect()
    }
}
