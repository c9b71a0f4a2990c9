//! A pool's running totals.

use std::collections::HashMap;
use std::sync::Arc;

use foldhash::fast::RandomState;

use super::claims::Claimant;
use super::jobs::JobTally;
use super::labels::Labels;
use super::machine::Share;
use crate::store::record::Record;
use crate::summary::{Figures, Gap, Gaps, Resources, Summary, UNKNOWN, UsageDraft, count_once};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    groups: HashMap<Labels, Figures, RandomState>,
    pub jobs: JobTally,
    /// How many slot ads there are, and how many of them have each gap.
    slot_ads: i64,
    lacking: [i64; Gap::ALL.len()],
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
                if *group == Figures::default() {
                    self.groups.remove(*labels);
                }
            }
        }
    }

    fn count_ads(&mut self, slots: &[Arc<Record>], counted: &[Arc<Record>], step: i64) {
        if let Some(first) = slots.first().and_then(|record| record.facts.slot()) {
            self.jobs.count_machine(first, step);
        }
        for slot in counted.iter().filter_map(|record| record.facts.slot()) {
            self.slot_ads += step;
            if !slot.standing.gaps.is_empty() {
                slot.standing.gaps.iter().for_each(|gap| self.lacking[gap as usize] += step);
            }
            self.jobs.count_slot(slot, step);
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

    /// `claims` are those on the slots that are counted here.
    pub fn summary(&self, label_names: Vec<String>, claims: &[(Claimant<'_>, Resources)]) -> Summary {
        let names = self.jobs.submitter_names(claims.iter().map(|(claimant, _)| claimant));
        let mut usage = UsageDraft::default();
        let queues = self.jobs.queues(&names, &mut usage);
        self.jobs.attribute(self.groups.values().map(|figures| figures.claimed).sum(), claims, &names, &mut usage);
        let mut summary = Summary {
            short: self.gaps(1, self.jobs.gaps(&queues).reduce(|a, b| a | b)),
            unknown: self.gaps(self.slot_ads, self.jobs.gaps(&queues).reduce(|a, b| a & b)),
            label_names,
            groups: self.groups.iter().map(|(labels, figures)| (labels.to_vec(), *figures)).collect(),
            schedulers: self.jobs.scheduler_count(),
            ..Summary::default()
        };
        if !queues.copies.is_empty() || self.groups.is_empty() {
            summary.set_jobs(count_once(&[&queues.copies]).remove(0).by_group);
        }
        Summary { queues: Some(queues), usage: Some(usage.finish().into()), ..summary }.capped()
    }
}
