//! Decides why a kind of job waits, from what the pools that it reaches would do with it.

use itertools::Itertools;

use super::{Candidate, Prospect};
use crate::base::units::{age, count, things};
use crate::model::cause::Cause;
use crate::query::caveats::named;
use crate::query::matching::{Fit, Side};

#[derive(Debug, PartialEq)]
pub struct Verdict {
    pub cause: Cause,
    pub detail: String,
    /// A pool that could not tell might have given a later cause.
    pub is_unsure: bool,
}

impl Prospect {
    /// As if this were the job's only pool, and its schedd had no limit. None if the pool cannot tell.
    pub(super) fn cause(&self) -> Option<Cause> {
        Some(match self {
            Self { doubt: Some(_), .. } => return None,
            Self { fit: Fit { now: 0, when_empty: 0, .. }, .. } => Cause::NoMachineFits,
            Self { fit: Fit { now: 0, .. }, .. } => Cause::MachinesBusy,
            Self { reached_quota: Some(_), .. } => Cause::GroupQuota,
            Self { held_limits: Some(_), .. } => Cause::ConcurrencyLimit,
            _ => Cause::NotYetMatched,
        })
    }
}

/// Each prospect is with the name of its pool.
pub fn verdict(candidate: &Candidate, prospects: &[(&str, &Prospect)]) -> Verdict {
    let known = || prospects.iter().filter(|(_, own)| own.doubt.is_none());
    // Of equals the first wins, which is the job's home.
    let best = known().rev().max_by_key(|(_, own)| own.cause());
    let (cause, detail) = match best.and_then(|&(pool, own)| Some((pool, own, own.cause()?))) {
        None => (Cause::NotYetMatched, "its cause is not known".to_owned()),
        Some((.., Cause::NoMachineFits)) => (Cause::NoMachineFits, of_no_fit(&known().copied().collect::<Vec<_>>())),
        Some((.., Cause::MachinesBusy)) => (Cause::MachinesBusy, of_busy(&known().copied().collect::<Vec<_>>())),
        Some((pool, own, cause)) => of_room(candidate, pool, own, cause),
    };
    let doubt = prospects.iter().find_map(|(pool, own)| Some((pool, own.doubt.as_ref()?)));
    let is_final = best.is_some() && [Cause::ScheddLimit, Cause::NotYetMatched].contains(&cause);
    match doubt.filter(|_| !is_final) {
        Some((pool, doubt)) => {
            Verdict { cause, detail: format!("{detail}; it could not be judged in {pool}: {doubt}"), is_unsure: true }
        }
        None => Verdict { cause, detail, is_unsure: false },
    }
}

fn of_no_fit(prospects: &[(&str, &Prospect)]) -> String {
    let mut all = Fit::default();
    prospects.iter().for_each(|(_, own)| all.add(own.fit.clone()));
    let pools = named(&prospects.iter().map(|(pool, _)| *pool).collect::<Vec<_>>());
    // The job's own clauses come first, since its owner can change those.
    let ranked = all.ranked_obstacles().into_iter().sorted_by_key(|(obstacle, _)| obstacle.side);
    let mut clauses = ranked.take(2).map(|(obstacle, blocked)| {
        let (clause, slots) = (&obstacle.clause, things(blocked.machines, "slot"));
        match obstacle.side {
            Side::Job => format!("its requirement {clause} fails on {slots}"),
            Side::Machine => format!("the policy {clause} refuses it on {slots}"),
        }
    });
    let clauses = Some(clauses.join(", and ")).filter(|text| !text.is_empty()).unwrap_or("there are no slots".into());
    let nearest = all.nearest_in_words().map(|(request, _)| format!("; {request} it would fit")).join("");
    format!("no machine in {pools} would take it, even when empty: {clauses}{nearest}")
}

fn of_busy(prospects: &[(&str, &Prospect)]) -> String {
    let (mut all, mut pools) = (Fit::default(), Vec::new());
    for (pool, own) in prospects.iter().filter(|(_, own)| own.fit.when_empty > 0) {
        all.add(own.fit.clone());
        pools.push(*pool);
    }
    let nearest = all.nearest_in_words().map(|(request, _)| format!("; {request} it could start now")).join("");
    format!("the machines in {} that would take it are busy, so it waits for other jobs to end{nearest}", named(&pools))
}

fn of_room(candidate: &Candidate, pool: &str, prospect: &Prospect, cause: Cause) -> (Cause, String) {
    let times = if prospect.fit.now == 1 { "once".into() } else { format!("{} times", count(prospect.fit.now)) };
    let room = format!("it fits {}{times} in {pool}", if prospect.is_lower_bound { "at least " } else { "" });
    if let Some(limit) = &candidate.schedd_limit {
        return (Cause::ScheddLimit, format!("{room}, but {limit}"));
    }
    let detail = match (&prospect.reached_quota, &prospect.held_limits) {
        (Some(quota), _) => format!("{room}, but {quota}"),
        (_, Some(limits)) => format!("{room}, but {limits}; this is inferred, since no ad says how large a limit is"),
        _ => {
            let negotiation = prospect.since_negotiation.map_or("no negotiation is known of".into(), |since| {
                format!("the last negotiation that is known of ended {} ago", age(since))
            });
            let hint = candidate.last_refusal.as_ref().map(|reason| format!("; an earlier one said: {reason}"));
            let obstacle = prospect.need_of_surplus.as_ref().map_or(format!("and {}", cause.meaning()), |group| {
                format!("but {group}, so it needs surplus, which the negotiator may be keeping for other groups")
            });
            format!("{room}, {obstacle}; {negotiation}{}", hint.unwrap_or_default())
        }
    };
    (cause, detail)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prospect(now: u64, when_empty: u64) -> Prospect {
        Prospect { fit: Fit { now, when_empty, ..Fit::default() }, ..Prospect::default() }
    }

    fn judged(schedd_limit: Option<&str>, prospects: &[&Prospect]) -> (Cause, bool) {
        let candidate = Candidate { job: [].into(), schedd_limit: schedd_limit.map(String::from), last_refusal: None };
        let verdict = verdict(&candidate, &prospects.iter().map(|own| ("p", *own)).collect::<Vec<_>>());
        (verdict.cause, verdict.is_unsure)
    }

    #[test]
    fn the_pool_that_is_nearest_to_starting_the_job_decides() {
        let (never, busy, free) = (prospect(0, 0), prospect(0, 4), prospect(2, 4));
        let at_quota = Prospect { reached_quota: Some("q".into()), held_limits: Some("l".into()), ..free.clone() };
        let busy_at_quota = Prospect { fit: busy.fit.clone(), ..at_quota.clone() };
        assert_eq!(judged(None, &[&never, &never]), (Cause::NoMachineFits, false));
        assert_eq!(judged(Some("full"), &[&never, &busy_at_quota]), (Cause::MachinesBusy, false));
        assert_eq!(judged(None, &[&at_quota, &busy]), (Cause::GroupQuota, false));
        assert_eq!(judged(Some("full"), &[&at_quota, &busy]), (Cause::ScheddLimit, false));
        assert_eq!(judged(None, &[&at_quota, &free]), (Cause::NotYetMatched, false));
    }

    #[test]
    fn a_pool_that_cannot_tell_leaves_the_cause_unsure_unless_it_could_not_change_it() {
        let silent = Prospect::doubtful("it is missing");
        assert_eq!(judged(None, &[&prospect(0, 0), &silent]), (Cause::NoMachineFits, true));
        assert_eq!(judged(None, &[&silent]), (Cause::NotYetMatched, true));
        assert_eq!(judged(None, &[&prospect(1, 1), &silent]), (Cause::NotYetMatched, false));
    }
}
