//! A pool's running totals.

use std::collections::HashMap;
use std::sync::Arc;

use super::jobs::JobTally;
use super::labels::Labels;
use super::machine::Share;
use crate::store::record::Record;
use crate::summary::{Figures, GAP_NAMES, Gaps, Jobs, Summary};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    groups: HashMap<Labels, Figures>,
    pub jobs: JobTally,
    /// How many slot ads there are, and how many of them have each gap.
    slot_ads: i64,
    lacking: [i64; GAP_NAMES.len()],
}

impl Tally {
    /// `slots` are all of one machine's, sorted by name.
    pub fn add_machine(&mut self, slots: &[Arc<Record>]) {
        self.count_gaps(slots, 1);
        for (labels, figures) in Share::of(slots).0 {
            *self.groups.entry(labels.clone()).or_default() += figures;
        }
    }

    /// Takes back what [`Self::add_machine`] added for the same slots.
    pub fn remove_machine(&mut self, slots: &[Arc<Record>]) {
        self.count_gaps(slots, -1);
        for (labels, figures) in Share::of(slots).0 {
            if let Some(group) = self.groups.get_mut(labels) {
                *group -= figures;
                if *group == Figures::default() {
                    self.groups.remove(labels);
                }
            }
        }
    }

    fn count_gaps(&mut self, slots: &[Arc<Record>], step: i64) {
        for slot in slots.iter().filter_map(|record| record.facts.slot()) {
            self.slot_ads += step;
            self.lacking
                .iter_mut()
                .zip(slot.gaps.flags())
                .for_each(|(count, is_gap)| *count += step * i64::from(is_gap));
        }
    }

    /// Where there are no slots, the queues may say that this is not for lack of machines.
    fn gaps(&self, least_ads: i64, combine: fn(Gaps, Gaps) -> Gaps) -> Gaps {
        let of_queues = self.jobs.queues().map(|queue| queue.gaps).reduce(combine).unwrap_or_default();
        if self.slot_ads == 0 {
            of_queues
        } else {
            Gaps::where_true(|gap| self.lacking[gap] >= least_ads) & Gaps::OF_SLOTS | of_queues & Gaps::OF_JOBS
        }
    }

    pub fn summary(&self, label_names: Vec<String>) -> Summary {
        Summary {
            short: self.gaps(1, |a, b| a | b),
            unknown: self.gaps(self.slot_ads, |a, b| a & b),
            label_names,
            groups: self.groups.iter().map(|(labels, figures)| (labels.to_vec(), *figures)).collect(),
            jobs: self.jobs.total().or(self.groups.is_empty().then(Jobs::default)),
            jobs_by_group: self.jobs.by_group(),
            schedulers: self.jobs.scheduler_count(),
        }
        .capped()
    }
}
