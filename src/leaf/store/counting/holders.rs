//! The user, group and schedd that a claim, or a single ad, belongs to.

use std::collections::HashMap;

use super::claims::{Claimant, claimant_of};
use super::facts::Facts;
use super::jobs::JobTally;
use super::queue_ads::Account;
use super::submitters::SubmitterNames;
use crate::leaf::store::Record;
use crate::model::summary::{Names, Tags, holder_name, holder_tags, label_value, schedd_name};

/// By submitter. None where there are several.
pub type SoleSchedds = HashMap<String, Option<String>>;

pub fn holder(user: Option<&str>, group: Option<&str>, schedd: Option<&str>) -> Tags {
    Tags::new(holder_tags([user, group, schedd]))
}

pub fn names_of_claimant<'a>(
    claimant: &'a Claimant<'_>,
    names: &'a SubmitterNames<'_>,
    schedds: &'a SoleSchedds,
) -> Names<'a> {
    let known = |word: &'a str| Some(word).filter(|word| !word.is_empty());
    let submitter = known(claimant.submitter());
    let implied = || schedds.get(submitter?)?.as_deref();
    let schedd = known(&claimant.schedd).or_else(implied).or_else(|| known(&claimant.client));
    [known(&claimant.user).map(holder_name), submitter.map(|name| names.group(name)), schedd]
}

/// Finds the holders of single ads as a summary would.
pub struct Attribution<'a> {
    names: SubmitterNames<'a>,
    schedds: SoleSchedds,
}

impl<'a> Attribution<'a> {
    pub fn new(jobs: &JobTally, claimants: &'a [Claimant<'a>]) -> Self {
        let names = jobs.submitter_names(claimants.iter());
        Self { schedds: jobs.sole_schedds(&names), names }
    }

    /// `submitter` is like `group_chem.alice@example.org`.
    pub fn group_of<'s>(&'s self, submitter: &'s str) -> &'s str {
        self.names.group(submitter)
    }

    pub fn holder_for(&self, claimant: &Claimant<'_>) -> Tags {
        let [user, group, schedd] = names_of_claimant(claimant, &self.names, &self.schedds);
        holder(user, group, schedd)
    }

    pub fn holder_of(&self, record: &Record) -> Tags {
        match &*record.facts {
            Facts::Slot(slot) => claimant_of(record, slot).map(|own| self.holder_for(&own)).unwrap_or_default(),
            Facts::Scheduler(schedd) if !schedd.is_foreign => holder(None, None, Some(&schedd_name(record.key.name()))),
            Facts::Submitter(own) => {
                let (name, schedd) = (self.names.as_in_claims(&record.key), schedd_name(record.key.scope()));
                let [user, schedd] = [self.names.user(&name), &schedd].map(|name| (!own.is_foreign).then_some(name));
                holder(user, Some(self.names.group_of_submitter(&name, own.is_foreign)), schedd)
            }
            Facts::Accounting(Account { is_group, .. }) => {
                let name = label_value(record.key.name());
                holder((!is_group).then(|| self.names.user(&name)), Some(self.names.group(&name)), None)
            }
            Facts::Holder(own) => own.tags.clone(),
            Facts::Scheduler(_) | Facts::JobRouter | Facts::Grid(_) | Facts::Uncounted => Tags::default(),
        }
    }
}
