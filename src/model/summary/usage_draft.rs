//! Adds up a pool's holders, and keeps their number within the limit.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::table::{coarsen, fold};
use super::{Load, MAX_USAGE_ROWS, OTHER, Resources, Tags, Usage, facet};

const NAMED_OF_MANY: usize = MAX_USAGE_ROWS * 3 / 4;
/// Very long names leave room for fewer rows, so that a summary still fits in its message.
const MAX_TAG_BYTES: usize = 640 << 10;

/// A [`Usage`] while a leaf counts it.
#[derive(Default)]
pub struct UsageDraft {
    pub rows: BTreeMap<Tags, Load>,
    pub local_schedds: BTreeSet<String>,
    pub pending_cpus: Option<u64>,
}

impl UsageDraft {
    /// Each holder is a user, a group and a schedd. Those whom [`Self::finish`] would not name get no row even for a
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
    pub fn finish(mut self) -> Usage {
        let longest = self.rows.keys().map(|tags| tags.as_str().len()).max().unwrap_or_default();
        let most = MAX_USAGE_ROWS.min(MAX_TAG_BYTES / longest.max(1));
        let size = |load: &Load| load.claimed.cpus.saturating_mul(1 << 20).saturating_add(load.jobs.queued());
        if self.rows.len() > most {
            coarsen(&mut self.rows, most * 3 / 4, |tags| tags.with(facet::USER, OTHER), size);
            fold(&mut self.rows, most, all_others(), size);
        }
        let rows = Tags::in_one_block(self.rows, |(tags, _)| tags);
        Usage { rows, local_schedds: self.local_schedds, pending_cpus: self.pending_cpus }
    }
}

fn all_others() -> Tags {
    Tags::new([facet::USER, facet::GROUP, facet::ACCOUNT].map(|name| (name, OTHER)))
}

/// The rows in which a holder may have ended up, the likeliest first.
pub(super) fn coarser_rows(holder: &Tags) -> [Tags; 3] {
    [holder.clone(), holder.with(facet::USER, OTHER), all_others()]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::summary::table::summed;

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
        let capped = UsageDraft { rows: all.rows.iter().cloned().collect(), ..UsageDraft::default() }.finish();
        assert!(capped.rows.len() <= MAX_USAGE_ROWS);
        assert_eq!(by(&capped, facet::GROUP), by(&all, facet::GROUP));
        assert_eq!(["5000", "1"].map(|user| by(&capped, facet::USER).get(user).copied()), [Some(5000), None]);

        let claims =
            all.rows.iter().map(|(tags, load)| ([tags.get(facet::USER), tags.get(facet::GROUP), None], load.claimed));
        let mut added = UsageDraft::default();
        added.add_claims(claims.collect(), |[user, group, _]| {
            Tags::new([(facet::USER, user.unwrap()), (facet::GROUP, group.unwrap())])
        });
        assert_eq!(added.finish(), capped);
    }
}
