//! Adds up a pool's holders, and keeps their number within the limit.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::table::{coarsen, fold, join_alike};
use super::{Load, MAX_USAGE_ROWS, OTHER, Resources, Tags, Usage, facet};

const NAMED_OF_MANY: usize = MAX_USAGE_ROWS * 3 / 4;
/// Very long names leave room for fewer rows, so that a summary still fits in its message.
const MAX_TAG_BYTES: usize = 640 << 10;
const USUAL_TAG_BYTES: usize = 128;

/// A user, a group and a schedd.
pub type Names<'a> = [Option<&'a str>; 3];

/// An accounting group is also the account that is charged.
pub fn holder_tags([user, group, schedd]: Names<'_>) -> impl Iterator<Item = (&str, &str)> {
    let tags = [(facet::ACCOUNT, group), (facet::GROUP, group), (facet::SCHEDD, schedd), (facet::USER, user)];
    tags.into_iter().filter_map(|(name, value)| Some((name, value?)))
}

/// A [`Usage`] while a leaf counts it.
#[derive(Default)]
pub struct UsageDraft {
    /// Besides those of [`Self::set_claims`].
    pub rows: BTreeMap<Tags, Load>,
    /// Their tags are in one block.
    claims: Vec<(Tags, Load)>,
    pub local_schedds: BTreeSet<String>,
    pub pending_cpus: Option<u64>,
}

fn rank<'a>(&(names, claimed): &(Names<'a>, Resources)) -> (Reverse<u64>, Names<'a>) {
    (Reverse(claimed.cpus), names)
}

impl UsageDraft {
    /// Those whom [`Self::finish`] would not name get no row even for a moment.
    pub fn set_claims(&mut self, mut claims: Vec<(Names<'_>, Resources)>) {
        // This is nearly the order of their tags.
        claims.sort_unstable_by_key(|&([user, group, schedd], _)| (group, schedd, user));
        join_alike(&mut claims);
        if claims.len() > MAX_USAGE_ROWS {
            self.unname_smallest(&mut claims);
        }
        let (mut text, mut ends) = (String::with_capacity(USUAL_TAG_BYTES * claims.len()), Vec::new());
        for &(names, _) in &claims {
            Tags::write(holder_tags(names), &mut text);
            ends.push(text.len());
        }
        let loads = claims.iter().map(|&(_, claimed)| Load { claimed, ..Load::default() });
        self.claims = Tags::of_block(&text, ends).zip(loads).collect();
    }

    /// A holder that has jobs here keeps its name.
    fn unname_smallest(&self, claims: &mut Vec<(Names<'_>, Resources)>) {
        let mut ranked: Vec<_> = claims.iter().collect();
        let first_unnamed = rank(ranked.select_nth_unstable_by_key(NAMED_OF_MANY, |claim| rank(claim)).1);
        let has_jobs = |names| !self.rows.is_empty() && self.rows.contains_key(&Tags::new(holder_tags(names)));
        let unnamed = claims.extract_if(.., |claim| rank(claim) >= first_unnamed && !has_jobs(claim.0));
        let mut unnamed: Vec<_> =
            unnamed.map(|([_, group, schedd], own)| ([Some(OTHER), group, schedd], own)).collect();
        join_alike(&mut unnamed);
        claims.append(&mut unnamed);
    }

    /// All rows, in the order of their tags.
    pub fn take_rows(&mut self) -> Vec<(Tags, Load)> {
        let mut rows = std::mem::take(&mut self.claims);
        rows.extend(std::mem::take(&mut self.rows));
        rows.sort_by(|(a, _), (b, _)| a.cmp(b));
        join_alike(&mut rows);
        rows
    }

    /// The smallest users lose their names first, so that groups and schedds stay right.
    pub fn finish(mut self) -> Usage {
        let mut is_in_one_block = self.rows.is_empty();
        let mut rows = self.take_rows();
        let longest = rows.iter().map(|(tags, _)| tags.as_str().len()).max().unwrap_or_default();
        let most = MAX_USAGE_ROWS.min(MAX_TAG_BYTES / longest.max(1));
        let size = |load: &Load| load.claimed.cpus.saturating_mul(1 << 20).saturating_add(load.jobs.queued());
        if rows.len() > most {
            let mut table = rows.into_iter().collect();
            coarsen(&mut table, most * 3 / 4, |tags| tags.with(facet::USER, OTHER), size);
            fold(&mut table, most, all_others(), size);
            (rows, is_in_one_block) = (table.into_iter().collect(), false);
        }
        if !is_in_one_block {
            rows = Tags::in_one_block(rows, |(tags, _)| tags);
        }
        rows.shrink_to_fit();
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
            let tags = Tags::new(holder_tags([Some(&number.to_string()), Some(&(number % 7).to_string()), None]));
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
        added.set_claims(claims.collect());
        assert_eq!(added.finish(), capped);
    }
}
