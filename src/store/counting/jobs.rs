//! A pool's copies of queues, from the ads of schedds and submitters.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use super::facts::{Facts, Slot};
use super::queue_ads::{Schedd, Submitter};
use crate::store::key::AdKey;
use crate::summary::{ByGroup, Claim, Gap, Gaps, Jobs, Queue, Queues, label_value};

const NO_GROUP: &[u8] = b"<none>";
/// A schedd sends all its ads in one round, which takes less than this.
const ROUND_SECONDS: i64 = 4;

/// These ads are few, so their figures are kept one by one and added up when asked for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobTally {
    schedds: BTreeMap<AdKey, Schedd>,
    submitters: BTreeMap<AdKey, Submitter>,
    /// Whether each accounting ad names a group.
    accounts: BTreeMap<AdKey, bool>,
    /// How many machines report to each collector.
    collectors: HashMap<u64, i64>,
    /// How many jobs of each submitter are suspended in slots.
    suspended: HashMap<Box<[u8]>, i64>,
}

/// The ads that are of one queue.
#[derive(Default)]
struct QueueAds<'a> {
    schedds: Vec<&'a Schedd>,
    submitters: Vec<(&'a [u8], &'a Submitter)>,
}

impl JobTally {
    pub fn set(&mut self, key: &AdKey, facts: Option<&Facts>) {
        self.schedds.remove(key);
        self.submitters.remove(key);
        self.accounts.remove(key);
        match facts {
            Some(Facts::Scheduler(schedd)) => drop(self.schedds.insert(key.clone(), *schedd)),
            Some(Facts::Submitter(submitter)) => drop(self.submitters.insert(key.clone(), *submitter)),
            Some(Facts::Accounting { is_group }) => drop(self.accounts.insert(key.clone(), *is_group)),
            _ => {}
        }
    }

    /// Notes what a machine's first slot tells of jobs or, with a `step` of -1, takes that back.
    pub fn count_machine(&mut self, first: &Slot, step: i64) {
        if let Some(collector) = first.collector {
            adjust(&mut self.collectors, collector, step);
        }
    }

    pub fn count_slot(&mut self, slot: &Slot, step: i64) {
        if let Some(submitter) = &slot.suspended {
            adjust(&mut self.suspended, submitter.clone(), step);
        }
    }

    fn counted_schedds(&self) -> impl Iterator<Item = (&AdKey, &Schedd)> {
        let best = self.schedds.values().map(|schedd| schedd.rank).min();
        self.schedds.iter().filter(move |(_, schedd)| Some(schedd.rank) == best)
    }

    /// What each queue cannot give.
    pub fn gaps<'a>(&'a self, queues: &'a Queues) -> impl Iterator<Item = Gaps> + 'a {
        let unseen = queues.copies.iter().filter(|copy| !copy.has_scheduler_ad);
        let of_unseen = unseen.map(|_| Gaps::of(&[Gap::JobsUnmaterialized]));
        let has_no_machines = self.schedds.values().any(|schedd| schedd.says_no_machines);
        let known = if has_no_machines { Gaps::OF_SLOTS } else { Gaps::default() };
        self.counted_schedds().map(move |(_, schedd)| schedd.gaps - known).chain(of_unseen)
    }

    pub fn scheduler_count(&self) -> u64 {
        self.schedds.len() as u64
    }

    /// Empty if no ad speaks of jobs.
    pub fn queues(&self) -> Queues {
        let name_of = |name: &[u8]| label_value(&name.to_ascii_lowercase());
        // Only HTCondor's own ads can be in other pools too. All others go under the empty name.
        let mut queues = BTreeMap::<String, QueueAds>::new();
        for (key, _) in self.submitters.iter().filter(|(_, submitter)| submitter.claim != Claim::Unsure) {
            queues.entry(name_of(key.scope())).or_default();
        }
        for (key, schedd) in self.counted_schedds() {
            let name = Some(name_of(key.name())).filter(|name| schedd.collector.is_some() || queues.contains_key(name));
            queues.entry(name.unwrap_or_default()).or_default().schedds.push(schedd);
        }
        for (key, submitter) in &self.submitters {
            let name = Some(name_of(key.scope())).filter(|name| queues.contains_key(name));
            queues.entry(name.unwrap_or_default()).or_default().submitters.push((key.name(), submitter));
        }
        let groups = self.group_names();
        Queues::capped(queues.into_iter().map(|(name, ads)| self.queue(name, ads, &groups)).collect())
    }

    fn queue(&self, name: String, mut ads: QueueAds<'_>, group_names: &GroupNames<'_>) -> Queue {
        let collector = ads.schedds.first().and_then(|schedd| schedd.collector);
        let claim = if name.is_empty() { Claim::Home } else { self.claim(collector, &ads) };
        let of_submitters = ads.submitters.iter().filter_map(|(_, submitter)| submitter.written);
        let written = ads.schedds.iter().filter_map(|schedd| schedd.written).chain(of_submitters).max();
        // A schedd does not withdraw a submitter from a pool where it has nothing left; it stops sending it.
        ads.submitters.retain(|(_, submitter)| {
            let lag = submitter.written.zip(written).map(|(own, latest)| latest.saturating_sub(own));
            submitter.claim != Claim::Visited || lag <= Some(ROUND_SECONDS)
        });

        let seen: Jobs = ads.submitters.iter().map(|(_, submitter)| submitter.jobs).sum();
        let has_scheduler_ad = !ads.schedds.is_empty() || (name.is_empty() && !self.schedds.is_empty());
        let (whole, flocked) = if has_scheduler_ad {
            let whole: Jobs = ads.schedds.iter().map(|schedd| schedd.jobs).sum();
            let unseen = if ads.submitters.is_empty() { 0 } else { whole.running };
            (
                whole,
                ads.schedds.first().and_then(|schedd| schedd.flocked).unwrap_or(unseen.saturating_sub(seen.running)),
            )
        } else {
            let flocked = ads.submitters.iter().map(|(_, submitter)| submitter.flocked).sum();
            (Jobs { running: seen.running + flocked, ..seen }, flocked)
        };

        // Submitter ads count a suspended job as running, and Scheduler ads do not count it.
        let mut excess = if claim == Claim::Home { (seen.running + flocked).saturating_sub(whole.running) } else { 0 };
        let mut groups = ByGroup::new();
        for (submitter, &Submitter { mut jobs, .. }) in ads.submitters {
            let suspended =
                self.suspended.get(submitter).map_or(0, |&count| count as u64).min(jobs.running).min(excess);
            (jobs.running, excess) = (jobs.running - suspended, excess - suspended);
            *groups.entry(group_of(submitter, group_names)).or_default() += jobs;
        }
        let running_here: u64 = groups.values().map(|jobs| jobs.running).sum();
        Queue {
            schedd: name,
            collector,
            claim,
            written: written.filter(|_| claim != Claim::Home).unwrap_or_default().max(0) as u64,
            whole,
            has_scheduler_ad,
            flocked: flocked.min(whole.running.saturating_sub(running_here)),
            groups,
        }
    }

    /// Submitter ads say it outright. Without them, a schedd is at home where the slots name its collector.
    fn claim(&self, collector: Option<u64>, ads: &QueueAds<'_>) -> Claim {
        let stated =
            ads.submitters.iter().map(|(_, submitter)| submitter.claim).filter(|&claim| claim != Claim::Unsure);
        stated.min().unwrap_or(match collector {
            Some(collector) if self.collectors.contains_key(&collector) => Claim::Home,
            _ if self.collectors.is_empty() => Claim::Unsure,
            _ => Claim::Visited,
        })
    }

    fn group_names(&self) -> GroupNames<'_> {
        let names = self.accounts.iter().filter(|(_, is_group)| **is_group).map(|(key, _)| key.name());
        (!self.accounts.is_empty()).then(|| names.map(|name| (name.to_ascii_lowercase(), name)).collect())
    }
}

/// By their lower case, which is how HTCondor compares them. None without Accounting ads.
type GroupNames<'a> = Option<HashMap<Vec<u8>, &'a [u8]>>;

fn group_of(submitter: &[u8], names: &GroupNames<'_>) -> String {
    let user = submitter.split(|&byte| byte == b'@').next().unwrap_or_default();
    let mut prefixes = memchr::memrchr_iter(b'.', user).map(|dot| &user[..dot]);
    let group = match names {
        Some(names) => {
            [user].into_iter().chain(prefixes).find_map(|name| names.get(&name.to_ascii_lowercase()).copied())
        }
        None => prefixes.next(),
    };
    label_value(group.unwrap_or(NO_GROUP))
}

fn adjust<K: Eq + Hash + Clone>(counts: &mut HashMap<K, i64>, key: K, step: i64) {
    let count = counts.entry(key.clone()).or_default();
    *count += step;
    if *count == 0 {
        counts.remove(&key);
    }
}
