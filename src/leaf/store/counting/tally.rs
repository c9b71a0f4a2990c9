//! A pool's running totals.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use foldhash::fast::RandomState;

use super::claims::Claimant;
use super::jobs::JobTally;
use super::labels::Labels;
use super::machine::Share;
use super::placing::Node;
use crate::leaf::store::record::Record;
use crate::model::summary::{
    Area, Gap, Gaps, Overlap, Resources, Sketch, SlotCounts, Summary, UNKNOWN, UsageDraft, count_once,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    groups: HashMap<Labels, SlotCounts, RandomState>,
    pub jobs: JobTally,
    /// How many slot ads there are, and how many of them have each gap.
    slot_ads: i64,
    lacking: [i64; Gap::ALL.len()],
    /// How many traces there are in each area, and their checksum.
    areas: HashMap<Area, (i64, u64), RandomState>,
}

/// Some slots that are in other pools too.
pub struct OverlapDraft<'a> {
    pub groups: BTreeMap<Vec<String>, SlotCounts>,
    pub claims: &'a [(Claimant<'a>, Resources)],
    pub has_machine: &'a dyn Fn(&str) -> bool,
}

impl Tally {
    /// Adds a machine and those of its slots that are `counted`. `slots` are all of them, sorted by name.
    pub fn add(&mut self, slots: &[Arc<Record>], counted: &[Arc<Record>]) {
        self.count_ads(slots, counted, 1);
        for (labels, figures) in &Share::of_some(slots, counted).0 {
            match self.groups.get_mut(*labels) {
                Some(group) => *group += *figures,
                None => drop(self.groups.insert((*labels).clone(), *figures)),
            }
        }
    }

    /// Takes back what [`Self::add`] added for the same slots.
    pub fn remove(&mut self, slots: &[Arc<Record>], counted: &[Arc<Record>]) {
        self.count_ads(slots, counted, -1);
        for (labels, figures) in &Share::of_some(slots, counted).0 {
            if let Some(group) = self.groups.get_mut(*labels) {
                *group -= *figures;
                if *group == SlotCounts::default() {
                    self.groups.remove(*labels);
                }
            }
        }
    }

    fn count_ads(&mut self, slots: &[Arc<Record>], counted: &[Arc<Record>], step: i64) {
        if let Some(first) = slots.first().and_then(|record| record.facts.slot()) {
            self.jobs.count_machine(first, step);
        }
        self.count_without_share(counted, step);
    }

    /// All that there is to count of slots whose parent speaks for them. A `step` of -1 takes it back.
    pub fn count_without_share(&mut self, counted: &[Arc<Record>], step: i64) {
        for slot in counted.iter().filter_map(|record| record.facts.slot()) {
            self.slot_ads += step;
            if !slot.standing.gaps.is_empty() {
                slot.standing.gaps.iter().for_each(|gap| self.lacking[gap as usize] += step);
            }
            self.jobs.count_slot(slot, step);
            for trace in &slot.traces {
                let (count, checksum) = self.areas.entry(trace.area).or_default();
                (*count, *checksum) = (*count + step, checksum.wrapping_add(trace.key.wrapping_mul(step as u64)));
                if *count == 0 {
                    self.areas.remove(&trace.area);
                }
            }
        }
    }

    /// Those that at least so many slot ads have. Where there are no slots, the queues may say that this is not for
    /// lack of machines.
    fn gaps(&self, least_ads: i64, of_queues: Option<Gaps>) -> Gaps {
        let of_queues = of_queues.unwrap_or_default();
        if self.slot_ads == 0 {
            return of_queues;
        }
        let of_slots: Gaps = Gap::ALL.into_iter().filter(|&gap| self.lacking[gap as usize] >= least_ads).collect();
        (of_slots - Gaps::OF_JOBS) | (of_queues & Gaps::OF_JOBS)
    }

    /// Whether the partitionable slots tell of more slots than have ads. A few always lag.
    pub fn lacks_dynamic_ads(&self) -> bool {
        let counted: u64 = self.groups.values().map(|figures| figures.whole().slots + figures.unavailable.slots).sum();
        counted.saturating_sub(self.slot_ads as u64) > counted / 10
    }

    pub fn is_unknown_everywhere(&self, label: usize) -> bool {
        !self.groups.is_empty() && self.groups.keys().all(|labels| labels[label] == UNKNOWN)
    }

    /// `claims` are those on the slots that are counted here, and `nodes` those of another batch system.
    pub fn summary(&self, label_names: Vec<String>, claims: &[(Claimant<'_>, Resources)], nodes: &[Node]) -> Summary {
        let names = self.jobs.submitter_names(claims.iter().map(|(claimant, _)| claimant));
        let mut usage = UsageDraft::default();
        let queues = self.jobs.queues(&names, claims, &mut usage);
        self.jobs.attribute(nodes, claims, &names, &mut usage);
        let mut summary = Summary {
            short: self.gaps(1, self.jobs.gaps(&queues).reduce(|a, b| a | b)),
            unknown: self.gaps(self.slot_ads, self.jobs.gaps(&queues).reduce(|a, b| a & b)),
            label_names,
            groups: self.groups.iter().map(|(labels, figures)| (labels.to_vec(), *figures)).collect(),
            schedulers: self.jobs.scheduler_count(),
            sketch: Some(Sketch::new(self.areas.iter().map(|(area, (_, checksum))| (*area, *checksum)))),
            ..Summary::default()
        };
        if !queues.copies.is_empty() || self.groups.is_empty() {
            summary.set_jobs(count_once(&[&queues.copies]).remove(0).by_group);
        }
        let quotas = self.jobs.quotas(summary.total().whole().cpus).into();
        Summary { queues: queues.into(), usage: usage.finish().into(), quotas, ..summary }.capped()
    }

    /// Returns what counts each overlap. `claims` and `nodes` are those of the whole pool.
    pub fn overlap_counter<'a>(
        &'a self,
        claims: &'a [(Claimant<'a>, Resources)],
        nodes: &'a [Node],
    ) -> impl Fn(OverlapDraft<'_>) -> Overlap {
        let names = LazyCell::new(|| self.jobs.submitter_names(claims.iter().map(|(claimant, _)| claimant)));
        move |OverlapDraft { groups, claims, has_machine }| {
            let idle_unless_own = |node: &Node| match has_machine(&node.name) {
                true => node.clone(),
                false => Node { in_use: Resources::default(), ..node.clone() },
            };
            let mut usage = UsageDraft::default();
            self.jobs.attribute(&nodes.iter().map(idle_unless_own).collect::<Vec<_>>(), claims, &names, &mut usage);
            let claims = usage.take_rows().into_iter().map(|(tags, load)| (tags, load.claimed));
            Overlap { groups, claims: claims.filter(|(_, claimed)| *claimed != Resources::default()).collect() }
        }
    }
}
