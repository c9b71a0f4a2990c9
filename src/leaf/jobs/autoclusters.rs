//! Reads a queue by the autoclusters into which the schedd has sorted its jobs for negotiators.
//!
//! Grouping by `Requirements` makes a schedd print and search them for each job, which its autoclusters have done already.

use std::collections::HashMap;

use itertools::Itertools;

use super::kind::{HELD, Kind, OF_AN_EXAMPLE, id_of, number, significant_in};
use super::queue::MAX_KINDS;
use super::schedd::{IS_WAITING, Round, Schedd, groups_of, one_of};
use crate::cedar::Fault;
use crate::cedar::client::Query;
use crate::classad::{AdText, Name};

/// How the schedd has sorted its jobs.
pub struct Sorting {
    /// The jobs of one autocluster agree in these, and in all that they refer to.
    agreed: Vec<String>,
    /// A job has no autocluster until the next negotiation. If there are such jobs, none has waited since before this.
    before: Option<i64>,
}

/// What the jobs of a group and its example must agree in.
#[derive(PartialEq)]
struct Mark {
    autocluster: i64,
    is_held: bool,
}

impl Mark {
    fn of(ad: &AdText) -> Option<Self> {
        Some(Self { autocluster: number(ad, "AutoClusterId")?, is_held: number(ad, "JobStatus")? == HELD })
    }
}

/// A job lists first what tells all jobs apart, which has `Requirements`, and then what its own values refer to.
fn agreed_in(mut listed: Vec<String>) -> Option<Vec<String>> {
    listed.truncate(1 + listed.iter().position(|name| name.eq_ignore_ascii_case("Requirements"))?);
    Some(listed)
}

// The schedd judges a constraint again on the ad of each group, which lacks the time.
impl Sorting {
    fn earlier_jobs(&self) -> String {
        let bound = self.before.map(|before| format!(" && (EnteredCurrentStatus >= {before}) =!= true"));
        format!("{IS_WAITING}{}", bound.unwrap_or_default())
    }

    pub fn later_jobs(&self) -> Option<String> {
        Some(format!("{IS_WAITING} && (EnteredCurrentStatus < {}) =!= true", self.before?))
    }

    fn tells_apart(&self, name: &Name) -> bool {
        self.agreed.iter().any(|own| name.matches(own))
    }
}

impl Schedd<'_> {
    /// None if no negotiator has had it sort them.
    pub(super) async fn sorting(&self) -> Result<Option<Sorting>, Fault> {
        let (query, mut agreed) = (Query::of_jobs("AutoClusterId >= 0", "AutoClusterAttrs"), None);
        self.ask(&query.with("LimitResults", "1"), |ad| agreed = agreed_in(significant_in(ad))).await?;
        let Some(agreed) = agreed else { return Ok(None) };
        let (unsorted, mut before) = (format!("AutoClusterId =?= undefined && {IS_WAITING}"), None);
        let take = |ad: &AdText| before = before.into_iter().chain(number(ad, "EnteredCurrentStatus")).min();
        self.ask(&groups_of(&unsorted, "JobStatus,EnteredCurrentStatus"), take).await?;
        Ok(Some(Sorting { agreed, before }))
    }

    /// Adds the jobs that are sorted. Adds none, and returns false, if the queue has changed under it.
    pub(super) async fn add_sorted(&self, sorting: &Sorting, round: &mut Round) -> Result<bool, Fault> {
        let others = round.names.iter().filter(|name| !sorting.tells_apart(name)).join(",");
        let query = groups_of(&sorting.earlier_jobs(), &format!("AutoClusterId,JobStatus,{others}"));
        let (mut groups, mut is_whole) = (HashMap::new(), true);
        let take = |ad: &AdText| match (id_of(ad), Mark::of(ad), number(ad, "JobCount")) {
            (Some(id), Some(mark), Some(jobs)) if groups.len() < MAX_KINDS => drop(groups.insert(id, (mark, jobs))),
            _ => is_whole = false,
        };
        self.ask(&query, take).await?;
        if !is_whole || groups.is_empty() {
            return Ok(is_whole);
        }

        let projection = format!("AutoClusterId,{},{OF_AN_EXAMPLE}", round.names.iter().join(","));
        let query = Query::of_jobs(&one_of(&groups.keys().copied().sorted().collect::<Vec<_>>()), &projection);
        let mut sorted = round.anew();
        let take = |ad: &AdText| match id_of(ad).and_then(|id| groups.remove(&id)) {
            Some((mark, jobs)) if Mark::of(ad).is_some_and(|own| own == mark) => {
                sorted.queue.add(Kind::of(ad, self.name, &sorted.names, &mut sorted.mentions).times(jobs));
                sorted.note_significant(ad);
            }
            _ => is_whole = false,
        };
        let last = self.ask(&query, take).await?;
        is_whole &= groups.is_empty();
        if is_whole {
            sorted.queue.clock = last.int("ServerTime").unwrap_or(sorted.queue.clock);
            *round = sorted;
        }
        Ok(is_whole)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::classad::compile;

    #[test]
    fn only_what_stands_before_a_jobs_own_references_is_taken_to_tell_all_jobs_apart() {
        let agreed = |list: &str| agreed_in(list.split(',').map(String::from).collect()).map(|names| names.join(","));
        assert_eq!(agreed("RequestCpus,Rank,requirements,RequireGPUs").unwrap(), "RequestCpus,Rank,requirements");
        assert_eq!(agreed("RequestCpus,Rank"), None);
    }

    #[test]
    fn a_job_is_earlier_or_later_and_the_ad_of_a_group_passes_as_both() {
        let sorting = Sorting { agreed: Vec::new(), before: Some(100) };
        let verdicts = |time: &str| {
            let ad = AdText::from_lines(["JobStatus = 1", time]).unwrap();
            let is_true = |text: String| compile(&text).unwrap().evaluate(&ad).unwrap().truth().unwrap();
            [sorting.earlier_jobs(), sorting.later_jobs().unwrap()].map(is_true)
        };
        assert_eq!(verdicts("EnteredCurrentStatus = 99"), [true, false]);
        assert_eq!(verdicts("EnteredCurrentStatus = 100"), [false, true]);
        assert_eq!(verdicts("JobCount = 3"), [true, true]);
    }
}
