//! A pool's running totals.

use std::collections::HashMap;
use std::sync::Arc;

use super::jobs::JobTally;
use super::labels::Labels;
use super::machine::Share;
use crate::store::record::Record;
use crate::summary::{Figures, Jobs, Summary};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    groups: HashMap<Labels, Figures>,
    pub jobs: JobTally,
}

impl Tally {
    /// `slots` are all of one machine's, sorted by name.
    pub fn add_machine(&mut self, slots: &[Arc<Record>]) {
        for (labels, figures) in Share::of(slots).0 {
            *self.groups.entry(labels.clone()).or_default() += figures;
        }
    }

    /// Takes back what [`Self::add_machine`] added for the same slots.
    pub fn remove_machine(&mut self, slots: &[Arc<Record>]) {
        for (labels, figures) in Share::of(slots).0 {
            if let Some(group) = self.groups.get_mut(labels) {
                *group -= figures;
                if *group == Figures::default() {
                    self.groups.remove(labels);
                }
            }
        }
    }

    pub fn summary(&self, label_names: Vec<String>) -> Summary {
        Summary {
            label_names,
            groups: self.groups.iter().map(|(labels, figures)| (labels.to_vec(), *figures)).collect(),
            jobs: self.jobs.total().or(self.groups.is_empty().then(Jobs::default)),
            jobs_by_group: self.jobs.by_group(),
            schedulers: self.jobs.scheduler_count(),
        }
        .capped()
    }
}
