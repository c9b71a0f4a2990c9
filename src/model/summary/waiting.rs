//! The work that waits in a pool, by holder and by cause, and the quotas of its groups.

use std::collections::BTreeSet;

use super::table::{coarsen, fold, summed};
use super::{Jobs, Load, MAX_USAGE_ROWS, OTHER, Summary, Tags, facet};
use crate::model::cause::Cause;

pub const MAX_QUOTAS: usize = 1024;
/// Very long names leave room for fewer rows, so that a summary still fits in its message.
const MAX_TAG_BYTES: usize = 320 << 10;

/// What a leaf has found in the queues of its own schedds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Waiting {
    /// Those whose queues it has read.
    pub schedds: BTreeSet<String>,
    /// In the order of their tags. A row whose cause is not known lacks that tag.
    pub rows: Vec<(Tags, Load)>,
    /// Of the kinds of jobs that another pool might start sooner. 0 if there are none.
    pub digest: u64,
}

impl Waiting {
    /// The smallest users lose their names first, so that causes and schedds stay right.
    pub fn new(schedds: BTreeSet<String>, rows: impl IntoIterator<Item = (Tags, Load)>, digest: u64) -> Self {
        let mut rows = summed(rows);
        let longest = rows.keys().map(|tags| tags.as_str().len()).max().unwrap_or_default();
        let most = MAX_USAGE_ROWS.min(MAX_TAG_BYTES / longest.max(1));
        let size = |load: &Load| load.jobs.queued();
        let nameless = |tags: &Tags| tags.with(facet::USER, OTHER);
        let groupless = |tags: &Tags| nameless(tags).with(facet::GROUP, OTHER).with(facet::ACCOUNT, OTHER);
        if rows.len() > most {
            coarsen(&mut rows, most / 2, nameless, size);
        }
        if rows.len() > most {
            coarsen(&mut rows, most / 2, groupless, size);
            fold(&mut rows, most, groupless(&Tags::default()), size);
        }
        Self { schedds, rows: rows.into_iter().collect(), digest }
    }
}

/// What one group may use, without its subgroups.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quota {
    /// An account, and where that is the same thing, a group.
    pub holder: Tags,
    /// In hundredths.
    pub centi_cpus: u64,
}

/// Some jobs that all wait for one cause.
pub struct WaitingRow {
    pub tags: Tags,
    /// They are all idle or all held.
    pub jobs: Jobs,
    pub cpus: Option<u64>,
}

impl Summary {
    /// Whether the jobs of this holder wait in this pool, and in no other that shows them too.
    fn counts_waiting_jobs_of(&self, holder: &Tags) -> bool {
        self.repeats.is_empty()
            || holder
                .get(facet::SCHEDD)
                .is_none_or(|own| self.repeats.binary_search_by(|name| (**name).cmp(own)).is_err())
    }

    /// Each holder whose waiting jobs count here, with the cores that those ask for. Empty if that is not known.
    pub fn pending_rows(&self) -> impl Iterator<Item = (&Tags, u64)> {
        let rows = self.usage_rows().filter(|(_, load)| load.pending_cpus > 0 && self.usage.pending_cpus.is_some());
        rows.filter(|(tags, _)| self.counts_waiting_jobs_of(tags)).map(|(tags, load)| (tags, load.pending_cpus))
    }

    pub fn pending_cpus(&self) -> Option<u64> {
        let sum = || self.pending_rows().fold(0_u64, |sum, (_, cpus)| sum.saturating_add(cpus));
        self.usage.pending_cpus.map(|all| if self.repeats.is_empty() { all } else { sum() })
    }

    /// Whether [`Self::waiting_rows`] say anything, if only that no job waits.
    pub fn knows_waiting_cpus(&self) -> bool {
        self.usage.pending_cpus.is_some() || !self.waiting.schedds.is_empty()
    }

    /// The jobs of queues that have been read, and all others as their submitters' ads have them.
    pub fn waiting_rows(&self) -> impl Iterator<Item = WaitingRow> {
        let is_read = |tags: &Tags| tags.get(facet::SCHEDD).is_some_and(|own| self.waiting.schedds.contains(own));
        let read = self.waiting.rows.iter().map(|row| (row, true));
        let others = self.usage_rows().filter(|(_, load)| load.jobs.idle > 0 || load.jobs.held > 0);
        let others = others.filter(move |(tags, _)| !is_read(tags)).map(|row| (row, self.usage.pending_cpus.is_some()));
        let counted = read.chain(others).filter(|((tags, _), _)| self.counts_waiting_jobs_of(tags));
        counted.flat_map(|((tags, load), knows_cpus)| split_by_status(tags, load, knows_cpus))
    }
}

/// A Submitter ad has idle and held jobs together, and the cores only of the idle ones.
fn split_by_status(tags: &Tags, load: &Load, knows_cpus: bool) -> impl Iterator<Item = WaitingRow> + use<> {
    let (Jobs { idle, held, .. }, cpus) = (load.jobs, knows_cpus.then_some(load.pending_cpus));
    let of_idle = (idle > 0).then(|| WaitingRow { tags: tags.clone(), jobs: Jobs { idle, ..Jobs::default() }, cpus });
    let of_held = (held > 0).then(|| WaitingRow {
        tags: tags.with(facet::CAUSE, Cause::Held.as_str()),
        jobs: Jobs { held, ..Jobs::default() },
        cpus: cpus.filter(|&cpus| idle == 0 && cpus > 0),
    });
    of_idle.into_iter().chain(of_held)
}
