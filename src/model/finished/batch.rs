//! Finished jobs as they go from a leaf or a file to the books.
//!
//! A sum comes with the numbers of its jobs, so that the books can count each once, whoever brings it and however often.

use std::collections::BTreeMap;

use super::{FinishedJob, JobId, JobSums};
use crate::model::summary::{Tags, without_user};

pub const MAX_COLLECTORS: usize = 32;
/// Of a batch, and of a page before its last batch.
const BYTES: usize = 512 << 10;
const MAX_JOBS_IN_A_GROUP: usize = 20_000;

/// Jobs that ended in one second, and have the same tags.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub end: i64,
    pub tags: Tags,
    pub ids: Vec<JobId>,
    pub sums: JobSums,
}

impl From<FinishedJob> for Group {
    fn from(FinishedJob { id, end, tags, sums, .. }: FinishedJob) -> Self {
        Self { end, tags, ids: vec![id], sums }
    }
}

/// Of one schedd or cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    pub source: String,
    pub groups: Vec<Group>,
    /// With this batch and those before it, all jobs that ended in these times have been told.
    pub read: Vec<[i64; 2]>,
    /// None of the source's jobs ended before this, if that is known.
    pub began: Option<i64>,
}

impl Batch {
    pub fn withhold_users(&mut self) {
        self.groups.iter_mut().for_each(|group| group.tags = without_user(&group.tags));
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JobsRequest {
    pub reader: u64,
    /// The number of the last batch that the reader has saved.
    pub after: u64,
    /// Younger batches are left for later.
    pub least_age: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobsPage {
    pub batches: Vec<Batch>,
    /// The number of the last of them.
    pub last: u64,
    /// The schedds that the pool has now, whether or not they can be read.
    pub sources: Vec<String>,
    /// The addresses by which schedds may know the pool, as `HOST:PORT`.
    pub collectors: Vec<String>,
}

impl JobsPage {
    pub const BYTES: usize = BYTES;
}

/// Adds up the jobs of one reading.
#[derive(Default)]
pub struct Gatherer {
    open: BTreeMap<(String, i64, Tags), Group>,
    full: Vec<(String, Group)>,
}

impl Gatherer {
    pub fn add(&mut self, FinishedJob { source, id, end, tags, sums }: FinishedJob) {
        let key = (source, end, tags.clone());
        let mut group =
            self.open.remove(&key).unwrap_or(Group { end, tags, ids: Vec::new(), sums: JobSums::default() });
        group.ids.push(id);
        group.sums += &sums;
        match group.ids.len() {
            MAX_JOBS_IN_A_GROUP => self.full.push((key.0, group)),
            _ => drop(self.open.insert(key, group)),
        }
    }

    /// Each fits in a message. `closing` has no groups, and comes last.
    pub fn into_batches(self, closing: Batch) -> Vec<Batch> {
        let groups = self.full.into_iter().chain(self.open.into_iter().map(|((source, ..), group)| (source, group)));
        let (mut batches, mut bytes) = (Vec::<Batch>::new(), 0);
        for (source, group) in groups {
            let size = 128 + group.tags.as_str().len() + 10 * group.ids.len() + 8 * group.sums.waits.bins().len();
            bytes += size;
            match batches.last_mut().filter(|last| last.source == source && bytes <= BYTES) {
                Some(last) => last.groups.push(group),
                None => {
                    batches.push(Batch { source, groups: vec![group], ..Batch::default() });
                    bytes = size;
                }
            }
        }
        let groups = batches.pop_if(|last| last.source == closing.source).map(|last| last.groups);
        batches.push(Batch { groups: groups.unwrap_or_default(), ..closing });
        batches
    }
}
