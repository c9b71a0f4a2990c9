//! A pool's copies of queues, from the ads of schedds and submitters.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;

use foldhash::fast::RandomState;

use super::claims::Claimant;
use super::facts::Facts;
use super::holders::{SoleSchedds, holder, names_of_claimant};
use super::queue_ads::{Holder, Schedd, Submitter};
use super::slot_ads::Slot;
use super::submitters::SubmitterNames;
use crate::store::key::AdKey;
use crate::summary::table::trim;
use crate::summary::{
    ByGroup, Gap, Gaps, Jobs, MAX_QUEUES, Queue, Queues, ROUND_SECONDS, Residence, Resource, Resources, UsageDraft,
    label_value, schedd_name,
};

/// These ads are few, so their figures are kept one by one and added up when asked for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobTally {
    pub withholds_guessed_groups: bool,
    schedds: BTreeMap<AdKey, Schedd>,
    submitters: BTreeMap<AdKey, Submitter>,
    holders: BTreeMap<AdKey, Holder>,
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
    submitters: Vec<(&'a AdKey, &'a Submitter)>,
}

impl JobTally {
    pub fn set(&mut self, key: &AdKey, facts: Option<&Facts>) {
        self.schedds.remove(key);
        self.submitters.remove(key);
        self.accounts.remove(key);
        self.holders.remove(key);
        match facts {
            Some(Facts::Scheduler(schedd)) => drop(self.schedds.insert(key.clone(), *schedd)),
            Some(Facts::Submitter(submitter)) => drop(self.submitters.insert(key.clone(), *submitter)),
            Some(Facts::Accounting { is_group }) => drop(self.accounts.insert(key.clone(), *is_group)),
            Some(Facts::Holder(holder)) => drop(self.holders.insert(key.clone(), (**holder).clone())),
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

    /// Empty if no ad speaks of jobs. Whose they are goes into `usage`.
    pub fn queues(&self, names: &SubmitterNames<'_>, usage: &mut UsageDraft) -> Queues {
        // Only HTCondor's own ads can be in other pools too. All others go under the empty name.
        let mut queues = BTreeMap::<String, QueueAds>::new();
        for (key, _) in self.submitters.iter().filter(|(_, submitter)| submitter.residence != Residence::Unsure) {
            queues.entry(schedd_name(key.scope())).or_default();
        }
        for (key, schedd) in self.counted_schedds() {
            let name =
                Some(schedd_name(key.name())).filter(|name| schedd.collector.is_some() || queues.contains_key(name));
            queues.entry(name.unwrap_or_default()).or_default().schedds.push(schedd);
        }
        for (key, submitter) in &self.submitters {
            let name = Some(schedd_name(key.scope())).filter(|name| queues.contains_key(name));
            queues.entry(name.unwrap_or_default()).or_default().submitters.push((key, submitter));
        }
        let of_schedds = self.schedds.iter().filter(|(_, schedd)| !schedd.is_foreign).map(|(key, _)| key.name());
        let of_submitters = self.submitters.iter().filter(|(_, own)| !own.is_foreign).map(|(key, _)| key.scope());
        let local = of_schedds.chain(of_submitters).filter(|name| !name.is_empty()).map(schedd_name);
        let local: BTreeSet<_> = local.filter(|name| !queues.contains_key(name)).collect();
        usage.local_schedds = local.into_iter().take(MAX_QUEUES).collect();
        let pending = self.counted_schedds().map(|(_, schedd)| schedd.pending_cpus);
        usage.pending_cpus = pending.reduce(|sum, own| Some(sum?.saturating_add(own?))).flatten();
        Queues::capped(queues.into_iter().map(|(name, ads)| self.queue(name, ads, names, usage)).collect())
    }

    fn queue(&self, name: String, mut ads: QueueAds<'_>, names: &SubmitterNames<'_>, usage: &mut UsageDraft) -> Queue {
        let collector = ads.schedds.first().and_then(|schedd| schedd.collector);
        let residence = if name.is_empty() { Residence::Home } else { self.residence(collector, &ads) };
        let of_submitters = ads.submitters.iter().filter_map(|(_, submitter)| submitter.written);
        let written = ads.schedds.iter().filter_map(|schedd| schedd.written).chain(of_submitters).max();
        // A schedd does not withdraw a submitter from a pool where it has nothing left; it stops sending it.
        ads.submitters.retain(|(_, submitter)| {
            let lag = submitter.written.zip(written).map(|(own, latest)| latest.saturating_sub(own));
            submitter.residence != Residence::Visited || lag <= Some(ROUND_SECONDS)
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
        let mut excess =
            if residence == Residence::Home { (seen.running + flocked).saturating_sub(whole.running) } else { 0 };
        let mut groups = ByGroup::new();
        for (key, &Submitter { mut jobs, is_foreign, .. }) in ads.submitters {
            let suspended =
                self.suspended.get(key.name()).map_or(0, |&count| count as u64).min(jobs.running).min(excess);
            (jobs.running, excess) = (jobs.running - suspended, excess - suspended);
            let submitter = label_value(key.name());
            let group = names.group_of_submitter(&submitter, is_foreign);
            *groups.entry(group.to_owned()).or_default() += jobs;
            if !is_foreign && jobs != Jobs::default() {
                let schedd = (!key.scope().is_empty()).then(|| schedd_name(key.scope()));
                let tags = holder(Some(names.user(&submitter)), Some(group), schedd.as_deref());
                usage.rows.entry(tags).or_default().jobs += jobs;
            }
        }
        let running_here: u64 = groups.values().map(|jobs| jobs.running).sum();
        Queue {
            schedd: name,
            collector,
            residence,
            written: written.filter(|_| residence != Residence::Home).unwrap_or_default().max(0) as u64,
            whole,
            has_scheduler_ad,
            flocked: flocked.min(whole.running.saturating_sub(running_here)),
            groups,
        }
    }

    /// Submitter ads say it outright. Without them, a schedd is at home where the slots name its collector.
    fn residence(&self, collector: Option<u64>, ads: &QueueAds<'_>) -> Residence {
        let stated = ads
            .submitters
            .iter()
            .map(|(_, submitter)| submitter.residence)
            .filter(|&residence| residence != Residence::Unsure);
        stated.min().unwrap_or(match collector {
            Some(collector) if self.collectors.contains_key(&collector) => Residence::Home,
            _ if self.collectors.is_empty() => Residence::Unsure,
            _ => Residence::Visited,
        })
    }

    pub fn submitter_names<'a>(&self, claimants: impl Iterator<Item = &'a Claimant<'a>>) -> SubmitterNames<'a> {
        let groups = self.accounts.iter().filter(|(_, is_group)| **is_group).map(|(key, _)| label_value(key.name()));
        let mut names = SubmitterNames::new((!self.accounts.is_empty()).then(|| groups.collect()), claimants);
        names.withholds_guesses = self.withholds_guessed_groups;
        names
    }

    /// Adds who has the `claimed` resources to `usage`, as far as that is known.
    pub fn attribute(
        &self,
        claimed: Resources,
        claims: &[(Claimant<'_>, Resources)],
        names: &SubmitterNames<'_>,
        usage: &mut UsageDraft,
    ) {
        let (schedds, mut rest) = (self.sole_schedds(), claimed);
        let mut by_holder =
            HashMap::<_, Resources, RandomState>::with_capacity_and_hasher(claims.len(), RandomState::default());
        for &(ref claimant, claimed) in claims {
            *by_holder.entry(names_of_claimant(claimant, names, &schedds)).or_default() += claimed;
            rest -= claimed;
        }
        usage.add_claims(by_holder.into_iter().collect(), |[user, group, schedd]| holder(user, group, schedd));
        // The list of jobs is of another moment than that of nodes, which is believed.
        let mut listed: Vec<_> = self.holders.values().cloned().collect();
        for resource in Resource::ALL {
            trim(listed.iter_mut().map(|holder| &mut holder.load.claimed[resource]), rest[resource]);
        }
        listed.into_iter().for_each(|Holder { tags, load }| *usage.rows.entry(tags).or_default() += load);
    }

    /// For each submitter that has jobs running here, their schedd, unless there are several.
    pub fn sole_schedds(&self) -> SoleSchedds {
        let mut schedds = HashMap::new();
        for only_running in [false, true] {
            let mut found = HashMap::new();
            for (key, _) in self.submitters.iter().filter(|(_, own)| own.jobs.running > 0 || !only_running) {
                let schedd = (!key.scope().is_empty()).then(|| schedd_name(key.scope()));
                found.entry(label_value(key.name())).and_modify(|known| *known = None).or_insert(schedd);
            }
            schedds.extend(found);
        }
        schedds
    }
}

fn adjust<K: Eq + Hash + Clone>(counts: &mut HashMap<K, i64>, key: K, step: i64) {
    let count = counts.entry(key.clone()).or_default();
    *count += step;
    if *count == 0 {
        counts.remove(&key);
    }
}
