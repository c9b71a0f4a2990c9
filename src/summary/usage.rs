//! Who holds a pool's claimed resources, and whose its jobs are.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

use super::table::{coarsen, fold, summed};
use super::{Gap, Gaps, Jobs, OTHER, Resource, Resources, Summary, Tags};

pub const MAX_USAGE_ROWS: usize = 4096;
/// Very long names leave room for fewer rows, so that a summary still fits in its message.
const MAX_TAG_BYTES: usize = 640 << 10;
/// Stands for every user of a pool that does not share their names.
const WITHHELD: &str = "withheld";

/// The names of the tags that say who a holder is. One that is unknown is left out.
pub mod facet {
    pub const USER: &str = "user";
    pub const GROUP: &str = "group";
    pub const ACCOUNT: &str = "account";
    pub const SCHEDD: &str = "schedd";
    pub const PENDING_REASON: &str = "pending_reason";
    /// No leaf knows it. It is found from the schedd, beside all pools.
    pub const HOME: &str = "home";

    /// Those that claimed resources have.
    pub const OF_CLAIMS: [&str; 5] = [USER, GROUP, ACCOUNT, SCHEDD, HOME];
    pub const ALL: [&str; 6] = [USER, GROUP, ACCOUNT, SCHEDD, HOME, PENDING_REASON];
}

/// What one holder has in a pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    pub claimed: Resources,
    /// As in the pool's copy of their queue.
    pub jobs: Jobs,
    /// What its idle and held jobs ask for.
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
    pub rows: BTreeMap<Tags, Load>,
    /// Those whose queues can be in no other pool, and so go without names.
    pub local_schedds: BTreeSet<String>,
    /// Of all rows. None if the batch system does not say.
    pub pending_cpus: Option<u64>,
}

impl Usage {
    /// The smallest users lose their names first, so that groups and schedds stay right.
    pub fn capped(mut self) -> Self {
        let longest = self.rows.keys().map(|tags| tags.as_str().len()).max().unwrap_or_default();
        let most = MAX_USAGE_ROWS.min(MAX_TAG_BYTES / longest.max(1));
        let size = |load: &Load| load.claimed.cpus.saturating_mul(1 << 20).saturating_add(load.jobs.queued());
        if self.rows.len() > most {
            coarsen(&mut self.rows, most * 3 / 4, |tags| tags.with(facet::USER, OTHER), size);
            let other = [facet::USER, facet::GROUP, facet::ACCOUNT].map(|name| (name, OTHER));
            fold(&mut self.rows, most, Tags::new(other), size);
        }
        self
    }

    /// The rows that remain of many would keep the memory around them from going back to the system.
    pub fn compacted(mut self) -> Self {
        let mut text = String::new();
        let ends = std::mem::take(&mut self.rows).into_iter().map(|(tags, load)| {
            text.push_str(tags.as_str());
            (text.len() - tags.as_str().len()..text.len(), load)
        });
        let rows: Vec<_> = ends.collect();
        Self { rows: rows.into_iter().map(|(place, load)| (Tags::from_stored(&text[place]), load)).collect(), ..self }
    }

    pub fn without_users(&self) -> Self {
        let rows = summed(self.rows.iter().map(|(tags, load)| (without_user(tags), *load)));
        Self { rows, local_schedds: self.local_schedds.clone(), pending_cpus: self.pending_cpus }
    }
}

fn without_user(tags: &Tags) -> Tags {
    if tags.get(facet::USER).is_some() { tags.with(facet::USER, WITHHELD) } else { tags.clone() }
}

impl Summary {
    pub fn without_users(&self) -> Self {
        Self { usage: self.usage.as_ref().map(|usage| usage.without_users().into()), ..self.clone() }
    }

    pub fn usage_rows(&self) -> impl Iterator<Item = (&Tags, &Load)> {
        self.usage.iter().flat_map(|usage| &usage.rows)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn over_the_limit_small_users_lose_their_names_and_groups_stay_right() {
        let row = |number: u64| {
            let tags = Tags::new([(facet::USER, &*number.to_string()), (facet::GROUP, &(number % 7).to_string())]);
            (tags, Load { claimed: Resources { cpus: number, ..Resources::default() }, ..Load::default() })
        };
        let all = Usage { rows: (1..=5000).map(row).collect(), ..Usage::default() };
        let by = |usage: &Usage, name| {
            summed(usage.rows.iter().map(|(tags, load)| (tags.value(name).to_owned(), load.claimed.cpus)))
        };
        let capped = all.clone().capped();
        assert!(capped.rows.len() <= MAX_USAGE_ROWS);
        assert_eq!(by(&capped, facet::GROUP), by(&all, facet::GROUP));
        assert_eq!(["5000", "1"].map(|user| by(&capped, facet::USER).get(user).copied()), [Some(5000), None]);
    }
}
