//! Who holds a pool's claimed resources, and whose its jobs are.

use std::collections::BTreeSet;
use std::ops::AddAssign;

use super::table::summed;
use super::{Gap, Gaps, Jobs, OTHER, Resource, Resources, Summary, Tags, UNKNOWN, Waiting};

pub const MAX_USAGE_ROWS: usize = 4096;
/// Stands for every user of a pool that does not share their names.
pub const WITHHELD: &str = "withheld";
/// Stands for every user who has been forgotten.
pub const REMOVED: &str = "removed";

/// A real name, set apart if it is one of the words that stand for many.
pub fn holder_name(name: &str) -> &str {
    match name {
        UNKNOWN => "unknown (name)",
        OTHER => "other (name)",
        WITHHELD => "withheld (name)",
        REMOVED => "removed (name)",
        _ => name,
    }
}

/// The names of the tags that say who a holder is. One that is unknown is left out.
pub mod facet {
    pub const USER: &str = "user";
    pub const GROUP: &str = "group";
    pub const ACCOUNT: &str = "account";
    pub const SCHEDD: &str = "schedd";
    pub const PENDING_REASON: &str = "pending_reason";
    /// Of waiting jobs.
    pub const CAUSE: &str = "cause";
    /// No leaf knows it. It is found from the schedd, beside all pools.
    pub const HOME: &str = "home";

    /// Of claimed GPUs, and of jobs that had any.
    pub const GPU_MODEL: &str = "gpu_model";
    /// Of finished jobs: the class of their cores, and the collector of the pool to which they had flocked.
    pub const SIZE: &str = "size";
    pub const COLLECTOR: &str = "collector";

    /// Those that claimed resources have.
    pub const OF_CLAIMS: [&str; 5] = [USER, GROUP, ACCOUNT, SCHEDD, HOME];
    /// Those that a summary's rows can be split by. The others are only in the history.
    pub const ALL: [&str; 7] = [USER, GROUP, ACCOUNT, SCHEDD, HOME, PENDING_REASON, CAUSE];
}

/// What one holder has in a pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    pub claimed: Resources,
    /// As in the pool's copy of their queue.
    pub jobs: Jobs,
    /// What its idle and held jobs ask for. A Submitter ad says that only of the idle ones.
    pub pending_cpus: u64,
}

impl AddAssign for Load {
    fn add_assign(&mut self, other: Self) {
        self.claimed += other.claimed;
        self.jobs += other.jobs;
        self.pending_cpus = self.pending_cpus.saturating_add(other.pending_cpus);
    }
}

/// What the rows fall short of the pool's figures belongs to an unknown holder.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// In the order of their tags, of which no two are the same.
    pub rows: Vec<(Tags, Load)>,
    /// Those whose queues can be in no other pool, and so go without names.
    pub local_schedds: BTreeSet<String>,
    /// Of all rows. None if the batch system does not say.
    pub pending_cpus: Option<u64>,
}

impl Usage {
    fn retagged(&self, retag: fn(&Tags) -> Tags) -> Self {
        let rows = summed(self.rows.iter().map(|(tags, load)| (retag(tags), *load))).into_iter().collect();
        Self { rows, local_schedds: self.local_schedds.clone(), pending_cpus: self.pending_cpus }
    }
}

pub fn without_user(tags: &Tags) -> Tags {
    if tags.get(facet::USER).is_some() { tags.with(facet::USER, WITHHELD) } else { tags.clone() }
}

impl Summary {
    pub fn without_users(&self) -> Self {
        self.retagged(without_user)
    }

    /// As if the pool did not know its users.
    pub fn with_unknown_users(&self) -> Self {
        self.retagged(|tags| tags.without(facet::USER))
    }

    fn retagged(&self, retag: fn(&Tags) -> Tags) -> Self {
        let Waiting { schedds, rows, digest } = &*self.waiting;
        let waiting = Waiting::new(schedds.clone(), rows.iter().map(|(tags, load)| (retag(tags), *load)), *digest);
        let mut summary = Self { usage: self.usage.retagged(retag).into(), waiting: waiting.into(), ..self.clone() };
        for overlap in summary.overlaps.values_mut() {
            overlap.claims = summed(overlap.claims.iter().map(|(tags, claimed)| (retag(tags), *claimed)));
        }
        summary
    }

    pub fn usage_rows(&self) -> impl Iterator<Item = &(Tags, Load)> {
        self.usage.rows.iter()
    }

    /// Claimed resources by holder. They add up to the pool's, since a holder without tags has the rest.
    pub fn claims(&self) -> impl Iterator<Item = (Tags, Resources)> {
        let mut rest = self.total().claimed;
        rest -= self.attributed();
        // A batch system's jobs do not hold slots of their own.
        let has_rest = Resources { slots: 0, ..rest } != Resources::default();
        let named = self.usage_rows().filter(|(_, load)| load.claimed != Resources::default());
        named.map(|(tags, load)| (tags.clone(), load.claimed)).chain(has_rest.then(|| (Tags::default(), rest)))
    }

    fn attributed(&self) -> Resources {
        self.usage_rows().map(|(_, load)| load.claimed).sum()
    }

    /// The resources that are in use, but of which the pool does not say at all who has them.
    pub fn unattributed(&self) -> Gaps {
        let (claimed, attributed) = (self.total().claimed, self.attributed());
        let is_unsaid = |&resource: &Resource| claimed[resource] > 0 && attributed[resource] == 0;
        Resource::ALL.into_iter().filter(is_unsaid).map(Gap::of_use).collect()
    }
}
