//! What a pool's ads of schedds, submitters and groups say, and who has claimed what.

mod queues;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;

use super::claims::Claimant;
use super::facts::Facts;
use super::holders::{SoleSchedds, names_of_claimant};
use super::placing::{self, Node};
use super::queue_ads::{Account, GridJobs, Holder, Schedd, Submitter};
use super::quotas;
use super::slot_ads::Slot;
use super::submitters::SubmitterNames;
use crate::leaf::store::key::AdKey;
use crate::model::summary::{Gap, Gaps, MAX_QUEUES, Queues, Quota, Resources, UsageDraft, label_value, schedd_name};

/// These ads are few, so their figures are kept one by one and added up when asked for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobTally {
    pub withholds_guessed_groups: bool,
    schedds: BTreeMap<AdKey, Schedd>,
    submitters: BTreeMap<AdKey, Submitter>,
    holders: BTreeMap<AdKey, Holder>,
    accounts: BTreeMap<AdKey, Account>,
    /// How many machines report to each collector.
    collectors: HashMap<u64, i64, RandomState>,
    /// How many jobs of each submitter are suspended in slots.
    suspended: HashMap<Box<[u8]>, i64>,
    /// How many machines report to more than one collector.
    with_spare_collector: i64,
    routers: BTreeSet<AdKey>,
    grids: BTreeMap<AdKey, GridJobs>,
}

impl JobTally {
    pub fn set(&mut self, key: &AdKey, facts: Option<&Facts>) {
        self.schedds.remove(key);
        self.submitters.remove(key);
        self.accounts.remove(key);
        self.holders.remove(key);
        self.routers.remove(key);
        self.grids.remove(key);
        match facts {
            Some(Facts::Scheduler(schedd)) => drop(self.schedds.insert(key.clone(), *schedd)),
            Some(Facts::Submitter(submitter)) => drop(self.submitters.insert(key.clone(), *submitter)),
            Some(Facts::Accounting(account)) => drop(self.accounts.insert(key.clone(), *account)),
            Some(Facts::Holder(holder)) => drop(self.holders.insert(key.clone(), (**holder).clone())),
            Some(Facts::JobRouter) => drop(self.routers.insert(key.clone())),
            Some(Facts::Grid(grid)) => drop(self.grids.insert(key.clone(), (**grid).clone())),
            _ => {}
        }
    }

    pub fn has_holders(&self) -> bool {
        !self.holders.is_empty()
    }

    /// Notes what a machine's first slot tells of jobs or, with a `step` of -1, takes that back.
    pub fn count_machine(&mut self, first: &Slot, step: i64) {
        if let Some(collector) = first.collector {
            adjust(&mut self.collectors, collector, step);
        }
        self.with_spare_collector += step * i64::from(first.has_spare_collector);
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

    /// `cpus` are all that the pool has.
    pub fn quotas(&self, cpus: u64) -> Vec<Quota> {
        quotas::of(self.accounts.iter().filter_map(|(key, own)| Some((label_value(key.name()), own.quota?))), cpus)
    }

    /// Those of HTCondor that do not just flock here.
    pub fn own_schedds(&self) -> Vec<AdKey> {
        let visitors = self.visitors();
        let own =
            self.schedds.iter().filter(|(key, own)| !own.is_foreign && !visitors.contains(&schedd_name(key.name())));
        own.map(|(key, _)| key.clone()).take(MAX_QUEUES).collect()
    }

    pub fn has_schedd(&self, name: &str) -> bool {
        self.schedds.keys().any(|key| schedd_name(key.name()) == name)
    }

    /// How many jobs are idle or held in other batch systems, and what those cannot say.
    pub fn foreign_waiting_jobs(&self) -> (u64, Gaps) {
        let foreign = self.counted_schedds().filter(|(_, schedd)| schedd.is_foreign);
        foreign
            .fold((0, Gaps::default()), |(sum, gaps), (_, own)| (sum + own.jobs.idle + own.jobs.held, gaps | own.gaps))
    }

    pub fn submitter_names<'a>(&self, claimants: impl Iterator<Item = &'a Claimant<'a>>) -> SubmitterNames<'a> {
        let groups = self.accounts.iter().filter(|(_, own)| own.is_group).map(|(key, _)| label_value(key.name()));
        let mut names = SubmitterNames::new((!self.accounts.is_empty()).then(|| groups.collect()), claimants);
        let own = self.submitters.iter().filter(|(_, submitter)| !submitter.is_foreign);
        names.add_submitters(own.map(|(key, submitter)| (key, submitter.jobs.running > 0)));
        names.withholds_guesses = self.withholds_guessed_groups;
        names
    }

    /// Adds who has what to `usage`, as far as that is known. `nodes` are those of another batch system.
    pub fn attribute(
        &self,
        nodes: &[Node],
        claims: &[(Claimant<'_>, Resources)],
        names: &SubmitterNames<'_>,
        usage: &mut UsageDraft,
    ) {
        let schedds = self.sole_schedds(names);
        let named = claims.iter().map(|(claimant, claimed)| (names_of_claimant(claimant, names, &schedds), *claimed));
        usage.set_claims(named.collect());
        let mut listed: Vec<_> = self.holders.values().cloned().collect();
        placing::settle(&mut listed, nodes);
        listed.into_iter().for_each(|Holder { tags, load, .. }| *usage.rows.entry(tags).or_default() += load);
    }

    /// For each submitter that has jobs running here, their schedd, unless there are several.
    pub fn sole_schedds(&self, names: &SubmitterNames<'_>) -> SoleSchedds {
        let mut schedds = HashMap::new();
        for only_running in [false, true] {
            let mut found = HashMap::new();
            for (key, _) in self.submitters.iter().filter(|(_, own)| own.jobs.running > 0 || !only_running) {
                let schedd = (!key.scope().is_empty()).then(|| schedd_name(key.scope()));
                found.entry(names.as_in_claims(key)).and_modify(|known| *known = None).or_insert(schedd);
            }
            schedds.extend(found);
        }
        schedds
    }
}

fn adjust<K: Eq + Hash + Clone>(counts: &mut HashMap<K, i64, impl BuildHasher>, key: K, step: i64) {
    let count = counts.entry(key.clone()).or_default();
    *count += step;
    if *count == 0 {
        counts.remove(&key);
    }
}
