//! A BDII's LDIF. It knows clusters and queues but no nodes, so a cluster is up to three slots.

mod ldif;
mod version1;
mod version2;

use std::collections::BTreeMap;

use self::ldif::Entry;
use super::ads::{Ads, Draft};
use super::node::Availability;
use super::quoted;
use crate::summary::{Gap, Gaps, Jobs};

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
    standing: Option<Availability>,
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

fn is_about_computing(entry: &Entry) -> bool {
    ["glueceuniqueid=", "gluesubclusteruniqueid=", "glue2shareid=", "glue2managerid="]
        .iter()
        .any(|start| entry.dn.starts_with(start))
}

fn number(entry: &Entry, name: &str, ads: &mut Ads) -> Option<u64> {
    let text = entry.get(name)?;
    let number = text.parse().ok().filter(|number| !PLACEHOLDERS.contains(number));
    if number.is_none() {
        ads.note(format!("{name} is {} in {}, which is taken as unknown", quoted(text), quoted(&entry.dn)));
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
    fn hear_of_queue(&mut self, state: &str, ads: &mut Ads) -> Option<Availability> {
        let standing = match state.to_ascii_lowercase().as_str() {
            "production" => Some(Availability::Unclaimed),
            "draining" | "queueing" => Some(Availability::Drained),
            "closed" => Some(Availability::Unavailable),
            _ => {
                ads.note(format!("a queue is in the state {}, and counts as closed and empty", quoted(state)));
                None
            }
        };
        self.standing = self.standing.into_iter().chain(standing).min();
        standing
    }

    fn add_to(self, name: &str, ads: &mut Ads) -> Result<(), String> {
        let shared = Draft::new("GLUE").text("Cluster", name);
        let standing = self.standing.unwrap_or(Availability::Unavailable);
        let known = [self.cpus.map(|_| Gap::Cpus), self.cpus.and(self.used).map(|_| Gap::CpusClaimed)];
        let gaps = Gaps::OF_SLOTS - known.into_iter().flatten().collect();
        let (whole, used) =
            (self.cpus.unwrap_or_default(), self.used.unwrap_or_default().min(self.cpus.unwrap_or_default()));
        let free = self.used.map_or(0, |_| self.free.unwrap_or(whole).min(whole - used));
        let free_state = if standing == Availability::Drained { "Drained" } else { "Unclaimed" };
        for (part, state, cpus) in
            [("used", "Claimed", used), ("free", free_state, free), ("other", "Unknown", whole - used - free)]
        {
            let is_gone = standing == Availability::Unavailable && (part != "used" || self.standing.is_none());
            let slot =
                shared.clone().text("MyType", "Machine").text("Name", &*format!("{part}@{name}")).text("Machine", name);
            if cpus > 0 || (part, whole) == ("other", 0) {
                ads.add(
                    slot.text("State", state)
                        .number("Cpus", self.cpus.map(|_| cpus))
                        .flag("Absent", is_gone)
                        .lacking(gaps),
                )?;
            }
        }
        for queue in &self.queues {
            let counts = [(Gap::JobsRunning, queue.running), (Gap::JobsIdle, queue.waiting), (Gap::JobsHeld, None)];
            let gaps = counts.into_iter().filter_map(|(gap, count)| count.is_none().then_some(gap)).collect();
            ads.add(shared.clone().scheduler(&queue.name, queue.jobs(), gaps))?;
        }
        self.groups.into_iter().try_for_each(|(vo, jobs)| ads.add(shared.clone().group(&vo, name, jobs)))
    }
}

/// A site that publishes both schemas describes the same cores twice, so only one is read.
pub fn convert(text: &str, ads: &mut Ads) -> Result<(), String> {
    let entries = ldif::read(text, ads)?;
    let has_version1 = entries.iter().any(|entry| entry.get("GlueCEUniqueID").is_some());
    let has_version2 = entries.iter().any(|entry| entry.get("GLUE2ComputingShareServingState").is_some());
    let clusters = match has_version1 && !has_version2 {
        true => version1::clusters(&entries, ads),
        false => version2::clusters(&entries, ads.now, ads),
    };
    if clusters.is_empty() {
        return Err("its LDIF has no GlueCE and no GLUE2ComputingService".into());
    }
    clusters.into_iter().try_for_each(|(name, cluster)| cluster.add_to(&name, ads))
}
