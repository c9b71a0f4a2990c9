//! A pool's copies of the schedds' queues.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::table::fold;
use super::{Jobs, OTHER, Tags, UNKNOWN, count_once, facet};

/// A schedd sends all its ads in one round, which takes less than this.
pub const ROUND_SECONDS: i64 = 4;
/// What a Submitter ad says alike to every pool that its schedd flocks to.
pub const REPEATED_AWAY_FROM_HOME: [&str; 9] = [
    "IdleJobs",
    "HeldJobs",
    "WeightedIdleJobs",
    "FlockedJobs",
    "JobsUnmaterialized",
    "LocalJobsIdle",
    "LocalJobsRunning",
    "SchedulerJobsIdle",
    "SchedulerJobsRunning",
];

pub const MAX_QUEUES: usize = 1024;
/// The groups of all of a pool's queues together.
pub const MAX_QUEUE_ROWS: usize = 4096;

/// Jobs by accounting group.
pub type ByGroup = BTreeMap<String, Jobs>;

/// What a queue's jobs are split by: the name of a group, or all that is known of a holder.
pub trait GroupKey: Ord + Clone {
    /// For the jobs of a schedd that nothing accounts for.
    fn rest(schedd: &str) -> Self;
}

impl GroupKey for String {
    fn rest(_: &str) -> Self {
        UNKNOWN.into()
    }
}

impl GroupKey for Tags {
    fn rest(schedd: &str) -> Self {
        Self::new((!schedd.is_empty()).then_some((facet::SCHEDD, schedd)))
    }
}

/// What a pool's ads say that it is to a queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Residence {
    #[default]
    Home,
    Unsure,
    Visited,
}

/// One pool's copy of a schedd's queue.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Queue<K = String> {
    /// In lower case. Empty for the queues that can be in no other pool, which are taken together.
    pub schedd: String,
    /// A hash of the schedd's `CollectorHost`.
    pub collector: Option<u64>,
    pub residence: Residence,
    /// When the schedd wrote this copy, by its own clock. Left at 0 at home, where it decides nothing.
    pub written: u64,
    /// All of the queue or, without a Scheduler ad, what is seen of it here.
    pub whole: Jobs,
    pub has_scheduler_ad: bool,
    /// The most of its running jobs that can be in other pools.
    pub flocked: u64,
    /// From Submitter ads. Running jobs are those in this pool; away from home, idle ones are those that may come.
    /// They are in the order of their keys. A map would take ten times the memory, and most copies have one or two.
    pub groups: Vec<(K, Jobs)>,
    /// Those of `whole` that a job router has copied into another queue.
    pub routed: Jobs,
    /// Parallel jobs wait in it, and its ad counts their nodes.
    pub idle_is_estimate: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Queues {
    pub copies: Vec<Queue>,
    /// How many were over the limit, and lost their names.
    pub folded: u64,
}

impl Queues {
    /// Keeps the names of the largest queues, and the largest groups of each.
    pub fn capped(mut copies: Vec<Queue>) -> Self {
        let mut folded = 0;
        if copies.len() > MAX_QUEUES {
            copies.sort_by_key(|copy| Reverse(copy.whole.queued()));
            let rest = copies.split_off(MAX_QUEUES - 1);
            let groups = count_once(&[&rest]).remove(0).by_group;
            let whole = groups.values().copied().sum();
            let groups = groups.into_iter().collect();
            copies.push(Queue { whole, groups, has_scheduler_ad: true, ..Queue::default() });
            folded = rest.len() as u64;
        }
        // Small queues leave their share of the rows to large ones.
        copies.sort_by_key(|copy| copy.groups.len());
        let (count, mut rows_left) = (copies.len(), MAX_QUEUE_ROWS);
        for (place, copy) in copies.iter_mut().enumerate() {
            let mut groups = std::mem::take(&mut copy.groups).into_iter().collect();
            fold(&mut groups, rows_left / (count - place), OTHER.to_owned(), |jobs| jobs.queued());
            copy.groups = groups.into_iter().collect();
            rows_left -= copy.groups.len();
        }
        Self { copies, folded }
    }
}
