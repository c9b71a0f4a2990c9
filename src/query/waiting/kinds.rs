//! What a leaf is asked of its waiting jobs, and what it tells.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use crate::model::cause::Cause;
use crate::query::holders::is_user_called;

/// What is left out matches all.
#[derive(Clone, Debug, Default)]
pub struct WaitingInquiry {
    pub job: Option<JobName>,
    pub user: Option<String>,
    pub group: Option<String>,
}

impl WaitingInquiry {
    /// A user may be named without the domain, and a group stands for its subgroups too.
    pub fn is_about(&self, jobs: &WaitingJobs) -> bool {
        let group = |wanted: &String| {
            let (own, wanted) = (jobs.group.to_lowercase(), wanted.to_lowercase());
            own.strip_prefix(&wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        self.user.as_ref().is_none_or(|name| is_user_called(&jobs.user, name)) && self.group.as_ref().is_none_or(group)
    }
}

/// Like `submit.example.org#3.1`, or `3.1`, or another batch system's `1234_5`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobName {
    /// In lower case.
    pub schedd: Option<String>,
    pub id: String,
}

impl FromStr for JobName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // A `GlobalJobId` has a time as its third part.
        let (schedd, id) = match text.trim().split('#').collect::<Vec<_>>()[..] {
            [id] => (None, id),
            [schedd, id] | [schedd, id, _] => (Some(schedd.to_lowercase()), id),
            _ => (None, ""),
        };
        let is_id = id.starts_with(|first: char| first.is_ascii_digit()) && !id.contains(char::is_whitespace);
        let name = Self { schedd, id: id.to_owned() };
        (is_id && text.len() <= 256)
            .then_some(name)
            .ok_or("write a job like 3.1 or submit.example.org#3.1; for a user, give --user")
    }
}

impl std::fmt::Display for JobName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.schedd.iter().try_for_each(|schedd| write!(f, "{schedd}#"))?;
        f.write_str(&self.id)
    }
}

impl JobName {
    /// Its cluster and its place in that, if it can be HTCondor's. A cluster alone stands for its first job.
    pub fn numbers(&self) -> Option<[u32; 2]> {
        let (cluster, place) = self.id.split_once('.').unwrap_or((&self.id, "0"));
        Some([cluster.parse().ok()?, place.parse().ok()?])
    }

    /// A schedd may be named without its domain.
    pub fn may_be_in(&self, schedd: &str) -> bool {
        self.schedd.as_deref().is_none_or(|own| schedd == own || schedd.split('.').next() == Some(own))
    }
}

/// The lines of a job's ad that matching reads.
pub type JobText = Arc<[Bytes]>;

/// Some jobs that are alike.
#[derive(Clone, Debug, Default)]
pub struct WaitingJobs {
    /// The same at every leaf, and for as long as the kind is.
    pub kind: u64,
    /// Filled in above the leaf.
    pub pool: String,
    /// None in another batch system.
    pub schedd: Option<String>,
    pub user: String,
    pub group: String,
    pub example: Option<String>,
    pub jobs: u64,
    /// What they all ask for together.
    pub cpus: Option<u64>,
    pub memory_mib: Option<u64>,
    pub gpus: Option<u64>,
    pub oldest: Option<Duration>,
    pub cause: Cause,
    pub detail: String,
    /// Not all that decides the cause could be seen.
    pub is_unsure: bool,
    /// For jobs that need a slot, and could have one now.
    pub candidate: Option<Candidate>,
}

impl WaitingJobs {
    /// The row of one of them. Its own size is not kept, so that is known only where all ask for the same.
    pub fn of_one(self, id: String, waited: Option<Duration>) -> Self {
        let are_alike = self.jobs == 1 || self.candidate.is_some();
        let own = |all: Option<u64>| all.filter(|_| are_alike).and_then(|all| all.checked_div(self.jobs));
        let (cpus, memory_mib, gpus) = (own(self.cpus), own(self.memory_mib), own(self.gpus));
        let oldest = waited.or(self.oldest.filter(|_| self.jobs == 1));
        Self { example: Some(id), jobs: 1, cpus, memory_mib, gpus, oldest, ..self }
    }
}

/// What it takes to judge a kind of job in other pools.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub job: JobText,
    /// In words, if its schedd is at that.
    pub schedd_limit: Option<String>,
    /// What the negotiator said when it last refused the kind.
    pub last_refusal: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum QueueState {
    /// Some or all of its waiting jobs are not in the answer, or are as they were some time ago.
    Unread,
    /// It has the job that was asked for, which does not wait.
    HasJob,
    /// That job has left it.
    HadJob,
}

/// What a leaf says of a queue besides its waiting jobs.
#[derive(Clone, Debug)]
pub struct QueueNews {
    pub schedd: Option<String>,
    pub state: QueueState,
    /// A sentence for people.
    pub text: String,
}
