//! A pool's copies of queues, from the ads of schedds and submitters.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::JobTally;
use crate::leaf::store::counting::claims::Claimant;
use crate::leaf::store::counting::holders::{holder, names_of_claimant};
use crate::leaf::store::counting::queue_ads::{Schedd, Submitter};
use crate::leaf::store::counting::routing::{Accounted, Routed, without_originals};
use crate::leaf::store::counting::submitters::SubmitterNames;
use crate::leaf::store::key::AdKey;
use crate::model::summary::{
    ByGroup, Jobs, Load, MAX_QUEUES, Queue, Queues, ROUND_SECONDS, Residence, Resources, UsageDraft, schedd_name,
};

/// The submitter under which a schedd asks for the nodes of parallel jobs. Its figures are no jobs.
const DEDICATED_SCHEDULER: &[u8] = b"DedicatedScheduler@";

/// How many slots each submitter has, by its name and its schedd.
type ClaimedSlots = HashMap<(String, String), u64>;

fn host_of(daemon: &[u8]) -> String {
    schedd_name(daemon.rsplit(|&byte| byte == b'@').next().unwrap_or_default())
}

/// The ads that are of one queue.
#[derive(Default)]
struct QueueAds<'a> {
    schedds: Vec<&'a Schedd>,
    submitters: Vec<(&'a AdKey, Submitter)>,
}

impl JobTally {
    /// Empty if no ad speaks of jobs. Whose they are goes into `usage`.
    pub fn queues(
        &self,
        names: &SubmitterNames<'_>,
        claims: &[(Claimant<'_>, Resources)],
        usage: &mut UsageDraft,
    ) -> Queues {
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
            queues.entry(name.unwrap_or_default()).or_default().submitters.push((key, *submitter));
        }
        let of_schedds = self.schedds.iter().filter(|(_, schedd)| !schedd.is_foreign).map(|(key, _)| key.name());
        let of_submitters = self.submitters.iter().filter(|(_, own)| !own.is_foreign).map(|(key, _)| key.scope());
        let local = of_schedds.chain(of_submitters).filter(|name| !name.is_empty()).map(schedd_name);
        let local: BTreeSet<_> = local.filter(|name| !queues.contains_key(name)).collect();
        usage.local_schedds = local.into_iter().take(MAX_QUEUES).collect();
        usage.pending_cpus = (!queues.is_empty()).then(|| self.foreign_pending_cpus()).flatten();
        let claimed = LazyCell::new(|| self.claimed_slots(claims, names));
        let queue = |(name, mut ads): (String, QueueAds<'_>)| {
            let residence = if name.is_empty() { Residence::Home } else { self.residence(&ads) };
            // A schedd sends each collector in FLOCK_TO only the jobs that it has matched through that very one. Its own
            // collector may be among them, and so may both of one pool.
            if residence == Residence::Home || self.with_spare_collector > 0 {
                for (key, submitter) in ads.submitters.iter_mut().filter(|(_, own)| own.residence == Residence::Visited)
                {
                    let slots = claimed.get(&(names.as_in_claims(key), name.clone())).copied();
                    submitter.jobs.running = submitter.jobs.running.max(slots.unwrap_or_default());
                }
            }
            self.queue(name, residence, ads, names, usage)
        };
        Queues::capped(queues.into_iter().map(queue).collect())
    }

    /// Of the queues of other batch systems. PBS says it only in a list of jobs, and not where it counts them.
    fn foreign_pending_cpus(&self) -> Option<u64> {
        let counted = self.counted_schedds().filter(|(_, schedd)| schedd.is_foreign);
        let sum =
            counted.map(|(_, schedd)| schedd.pending_cpus).try_fold(0_u64, |sum, own| Some(sum.saturating_add(own?)));
        sum.or_else(|| self.schedds.values().filter(|schedd| schedd.rank > 0).find_map(|schedd| schedd.pending_cpus))
    }

    fn claimed_slots(&self, claims: &[(Claimant<'_>, Resources)], names: &SubmitterNames<'_>) -> ClaimedSlots {
        let (schedds, mut slots) = (self.sole_schedds(names), ClaimedSlots::new());
        for (claimant, claimed) in claims {
            if let [.., Some(schedd)] = names_of_claimant(claimant, names, &schedds) {
                *slots.entry((claimant.submitter().into(), schedd.into())).or_default() += claimed.slots;
            }
        }
        slots
    }

    /// The schedds that only flock here.
    pub fn visitors(&self) -> HashSet<String> {
        let mut queues = HashMap::<_, QueueAds>::new();
        self.schedds
            .iter()
            .for_each(|(key, schedd)| queues.entry(schedd_name(key.name())).or_default().schedds.push(schedd));
        for (key, submitter) in &self.submitters {
            queues.entry(schedd_name(key.scope())).or_default().submitters.push((key, *submitter));
        }
        let is_visitor = |ads: &QueueAds<'_>| {
            self.residence(ads) == Residence::Visited && ads.schedds.iter().any(|own| own.collector.is_some())
        };
        queues.into_iter().filter(|(_, ads)| is_visitor(ads)).map(|(name, _)| name).collect()
    }

    /// None if the schedd has no job router beside it.
    fn routed(&self, schedd: &str, whole: Jobs, vanilla: Jobs) -> Option<Routed> {
        self.routers.iter().find(|router| host_of(router.name()) == host_of(schedd.as_bytes()))?;
        let grid = self.grids.values().filter(|grid| grid.schedd == schedd).map(|grid| grid.jobs).sum();
        Some(without_originals(whole, Accounted { vanilla, grid }, !self.collectors.is_empty()))
    }

    fn queue(
        &self,
        name: String,
        residence: Residence,
        mut ads: QueueAds<'_>,
        names: &SubmitterNames<'_>,
        usage: &mut UsageDraft,
    ) -> Queue {
        let collector = ads.schedds.first().and_then(|schedd| schedd.collector);
        let has_parallel_jobs =
            ads.submitters.extract_if(.., |(key, _)| key.name().starts_with(DEDICATED_SCHEDULER)).count() > 0;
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

        let is_known = has_scheduler_ad && residence == Residence::Home && !ads.submitters.is_empty();
        let routed =
            is_known.then(|| self.routed(&name, whole, Jobs { running: seen.running + flocked, ..seen })).flatten();
        let (whole, routed) = routed.map_or((whole, Jobs::default()), |routed| (routed.whole, routed.elsewhere));

        // Submitter ads count a suspended job as running, and Scheduler ads do not count it.
        let mut excess =
            if residence == Residence::Home { (seen.running + flocked).saturating_sub(whole.running) } else { 0 };
        let mut groups = ByGroup::new();
        let has_own_idle_jobs = ads.schedds.iter().any(|schedd| !schedd.is_foreign && schedd.jobs.idle > 0);
        if has_own_idle_jobs && ads.submitters.is_empty() && residence != Residence::Visited {
            usage.pending_cpus = None;
        }
        for (key, Submitter { mut jobs, pending_cpus, is_foreign, .. }) in ads.submitters {
            let submitter = names.as_in_claims(key);
            let suspended =
                self.suspended.get(submitter.as_bytes()).map_or(0, |&count| count as u64).min(jobs.running).min(excess);
            (jobs.running, excess) = (jobs.running - suspended, excess - suspended);
            let group = names.group_of_submitter(&submitter, is_foreign);
            *groups.entry(group.to_owned()).or_default() += jobs;
            if !is_foreign && jobs != Jobs::default() {
                let schedd = (!key.scope().is_empty()).then(|| schedd_name(key.scope()));
                let tags = holder(Some(names.user(&submitter)), Some(group), schedd.as_deref());
                usage.pending_cpus = usage.pending_cpus.zip(pending_cpus).map(|(sum, own)| sum.saturating_add(own));
                let pending_cpus = pending_cpus.unwrap_or_default();
                *usage.rows.entry(tags).or_default() += Load { jobs, pending_cpus, ..Load::default() };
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
            groups: groups.into_iter().collect(),
            routed,
            idle_is_estimate: has_parallel_jobs && whole.idle > seen.idle,
        }
    }

    /// A schedd is at home where the slots name its collector. Otherwise its Submitter ads say it.
    fn residence(&self, ads: &QueueAds<'_>) -> Residence {
        let collector = ads.schedds.first().and_then(|schedd| schedd.collector);
        if collector.is_some_and(|collector| self.collectors.contains_key(&collector)) {
            return Residence::Home;
        }
        let stated = ads
            .submitters
            .iter()
            .map(|(_, submitter)| submitter.residence)
            .filter(|&residence| residence != Residence::Unsure);
        stated.min().unwrap_or(if self.collectors.is_empty() { Residence::Unsure } else { Residence::Visited })
    }
}
