//! Who holds a pool's claimed resources, and whose its jobs are.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::AddAssign;

use super::table::{coarsen, fold, summed};
use super::{Gap, Gaps, Jobs, OTHER, Resource, Resources, Summary, Tags};

pub const MAX_USAGE_ROWS: usize = 4096;
const NAMED_OF_MANY: usize = MAX_USAGE_ROWS * 3 / 4;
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
    /// Each holder is a user, a group and a schedd. Those whom [`Self::capped`] would not name get no row even for a
    /// moment, since the memory of thousands of rows does not go back to the system.
    pub fn add_claims<'a>(
        &mut self,
        mut claims: Vec<([Option<&'a str>; 3], Resources)>,
        tags_of: impl Fn([Option<&'a str>; 3]) -> Tags,
    ) {
        let named = if claims.len() > MAX_USAGE_ROWS { NAMED_OF_MANY } else { claims.len() };
        if named < claims.len() {
            claims.select_nth_unstable_by_key(named, |&(holder, claimed)| (Reverse(claimed.cpus), holder));
        }
        let has_jobs = !self.rows.is_empty();
        let mut unnamed = HashMap::<_, Resources>::new();
        for (rank, (holder @ [_, group, schedd], claimed)) in claims.into_iter().enumerate() {
            if rank < named || (has_jobs && self.rows.contains_key(&tags_of(holder))) {
                self.rows.entry(tags_of(holder)).or_default().claimed += claimed;
            } else {
                *unnamed.entry([Some(OTHER), group, schedd]).or_default() += claimed;
            }
        }
        unnamed
            .into_iter()
            .for_each(|(holder, claimed)| self.rows.entry(tags_of(holder)).or_default().claimed += claimed);
    }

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

    /// Takes the texts of its tags from `earlier`, so that summaries and the journal hold each only once.
    pub fn share_tags_with(&mut self, earlier: &Self) {
        let mut known = earlier.rows.keys().peekable();
        let rows = std::mem::take(&mut self.rows).into_iter().map(|(tags, load)| {
            while known.next_if(|known| **known < tags).is_some() {}
            (known.next_if_eq(&&tags).cloned().unwrap_or(tags), load)
        });
        self.rows = rows.collect();
    }

    /// Its own copy of `tags`, if it has one. Thousands of copies that are dropped only later would leave gaps in memory.
    pub fn shared(&self, tags: Tags) -> Tags {
        self.rows.get_key_value(&tags).map_or(tags, |(own, _)| own.clone())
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

        let claims =
            all.rows.iter().map(|(tags, load)| ([tags.get(facet::USER), tags.get(facet::GROUP), None], load.claimed));
        let mut added = Usage::default();
        added.add_claims(claims.collect(), |[user, group, _]| {
            Tags::new([(facet::USER, user.unwrap()), (facet::GROUP, group.unwrap())])
        });
        added.share_tags_with(&all);
        assert_eq!(added, capped);
    }
}
