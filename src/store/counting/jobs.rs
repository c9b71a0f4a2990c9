//! Running totals of jobs, from the ads of schedds and submitters.

use std::collections::{BTreeMap, HashMap};

use super::facts::{Facts, Queue};
use crate::store::key::AdKey;
use crate::summary::{Jobs, label_value};

const NO_GROUP: &[u8] = b"<none>";

/// These ads are few, so their figures are kept one by one and added up when asked for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobTally {
    schedulers: HashMap<AdKey, Queue>,
    submitters: HashMap<AdKey, Jobs>,
    /// Whether each accounting ad names a group.
    accounts: HashMap<AdKey, bool>,
}

impl JobTally {
    pub fn set(&mut self, key: &AdKey, facts: Option<&Facts>) {
        self.schedulers.remove(key);
        self.submitters.remove(key);
        self.accounts.remove(key);
        match facts {
            Some(Facts::Scheduler(queue)) => drop(self.schedulers.insert(key.clone(), *queue)),
            Some(Facts::Submitter(jobs)) => drop(self.submitters.insert(key.clone(), *jobs)),
            Some(Facts::Accounting { is_group }) => drop(self.accounts.insert(key.clone(), *is_group)),
            _ => {}
        }
    }

    /// Those that count.
    pub fn queues(&self) -> impl Iterator<Item = &Queue> + Clone {
        let has_only_fallbacks = self.schedulers.values().all(|queue| queue.is_fallback);
        self.schedulers.values().filter(move |queue| has_only_fallbacks || !queue.is_fallback)
    }

    /// None if no ad speaks of jobs.
    pub fn total(&self) -> Option<Jobs> {
        let of_submitters = || (!self.submitters.is_empty()).then(|| self.submitters.values().copied().sum());
        (!self.schedulers.is_empty()).then(|| self.queues().map(|queue| queue.jobs).sum()).or_else(of_submitters)
    }

    pub fn scheduler_count(&self) -> u64 {
        self.schedulers.len() as u64
    }

    pub fn by_group(&self) -> BTreeMap<String, Jobs> {
        let mut names: Vec<_> =
            self.accounts.iter().filter(|(_, is_group)| **is_group).map(|(key, _)| key.name()).collect();
        names.sort_unstable();
        // HTCondor ignores the case of group names.
        let groups: HashMap<_, _> = names.into_iter().map(|name| (name.to_ascii_lowercase(), name)).collect();
        let mut by_group = BTreeMap::<_, Jobs>::new();
        for (submitter, jobs) in &self.submitters {
            let user = submitter.name().split(|&byte| byte == b'@').next().unwrap_or_default();
            let mut prefixes = memchr::memrchr_iter(b'.', user).map(|dot| &user[..dot]);
            let group = if self.accounts.is_empty() {
                prefixes.next()
            } else {
                [user].into_iter().chain(prefixes).find_map(|name| groups.get(&name.to_ascii_lowercase()).copied())
            };
            *by_group.entry(label_value(group.unwrap_or(NO_GROUP))).or_default() += *jobs;
        }
        by_group
    }
}
