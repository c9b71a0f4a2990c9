//! What a pool would do with each of many jobs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::classes::{Class, Member, Sorter};
use super::fit::{for_matching, why_unsure};
use super::interest::Interest;
use super::troubles;
use crate::base::units::things;
use crate::classad::{Attributes, Limit, Mentions, Name};
use crate::leaf::store::Store;
use crate::leaf::store::accounts::Accounts;
use crate::leaf::store::census::Slots;
use crate::leaf::store::counting::{FactReader, name};
use crate::leaf::store::view::Wanted;
use crate::model::summary::label_value;
use crate::query::matching::{Fit, Job, Matcher};
use crate::query::waiting::{ENOUGH_COPIES, JobText, MAX_UNREAD_NAMES, Prospect, READ_NAMES};

/// The pool as it was at one moment.
pub struct Prospector {
    machines: Vec<Slots>,
    sorter: Sorter,
    accounts: Accounts,
    /// How many slots hold each concurrency limit.
    limits: OnceLock<HashMap<String, u64>>,
    since_negotiation: Option<Duration>,
}

/// From a text like `a,b:2`, in lower case.
fn limits_of(ad: &dyn Attributes) -> Vec<String> {
    let text = FactReader(ad).text(name!("ConcurrencyLimits")).unwrap_or_default().to_ascii_lowercase();
    let items = text.split(|byte| b", ".contains(byte)).filter_map(|item| item.split(|&byte| byte == b':').next());
    items.filter(|name| !name.is_empty()).map(label_value).collect()
}

impl Prospector {
    pub fn new(store: &Store) -> Arc<Self> {
        let machines = store.view(Wanted::SLOTS).machines;
        let (sorter, since_negotiation) = (Sorter::new(&machines), troubles::since_negotiation(store));
        Arc::new(Self { machines, sorter, accounts: Accounts::of(store), limits: OnceLock::new(), since_negotiation })
    }

    /// The attributes that the slots' policies look for in jobs.
    pub fn wanted(&self) -> &BTreeSet<String> {
        &self.sorter.wanted
    }

    /// Each with the place of its job, in no order, and worked out as it is asked for.
    pub fn prospects(self: Arc<Self>, jobs: &[JobText]) -> impl Iterator<Item = (usize, Prospect)> + Send + use<> {
        let (mut alike, mut flawed, mut mentions) =
            (BTreeMap::<_, (Interest, Vec<_>)>::new(), Vec::new(), Mentions::default());
        for (place, text) in jobs.iter().enumerate() {
            match Job::from_lines(text.iter()) {
                Ok(job) => {
                    let own = Interest::of(&job, &mut mentions);
                    let (interest, jobs) = alike.entry(own.key()).or_insert_with(|| (own.clone(), Vec::new()));
                    interest.join(own);
                    jobs.push((place, text.clone()));
                }
                Err(cause) => flawed.push((place, Prospect::doubtful(cause))),
            }
        }
        flawed.into_iter().chain(alike.into_values().flat_map(move |(interest, jobs)| {
            let (prospector, classes) = (self.clone(), self.sorter.classes(&interest));
            // A parsed job takes several times the memory of its text.
            jobs.into_iter().map(move |(place, text)| {
                let of_job = |job| prospector.prospect(&job, &classes).map_err(|limit| limit.to_string());
                (place, Job::from_lines(text.iter()).and_then(of_job).unwrap_or_else(Prospect::doubtful))
            })
        }))
    }

    fn prospect(&self, job: &Job, classes: &[Class]) -> Result<Prospect, Limit> {
        let unread = self.unread_in(job);
        if let Some(name) = unread.first() {
            let doubt = format!("a policy there looks at the job's {name}, which has not been read");
            return Ok(Prospect { unread, ..Prospect::doubtful(doubt) });
        }
        let (members, mut matcher) = (&self.sorter.members, Matcher::new(job));
        let wants = ["Cpus", "Memory"].map(|resource| job.amount_of(resource).unwrap_or_default());
        // How much of the job a slot has room for, by these two.
        let room = |own: &Member| if own.is_bounded { (own.cpus / wants[0]).min(own.memory / wants[1]) } else { 1.0 };
        let (mut empty, mut found, mut closest) = (Fit::default(), Prospect::default(), None::<&Member>);
        // Backfill slots share the hardware of the others.
        let mut copies = [0_u64; 2];
        for class in classes {
            if copies[0].max(copies[1]) >= ENOUGH_COPIES.saturating_mul(job.nodes()) {
                found.is_lower_bound = true;
                break;
            }
            let largest = &members[class.with_most_disk].record;
            if let Some(cause) = why_unsure(std::slice::from_ref(largest), job) {
                found.doubt = Some(cause.into());
                continue;
            }
            let Some(slot) = for_matching(largest) else { continue };
            let fit = matcher.slot_when_empty(slot, &empty)?.times(class.size);
            for alike in class.by_room.iter().filter(|_| fit.when_empty > 0) {
                let roomiest = &members[alike.with_most_disk];
                if room(roomiest) < 1.0 {
                    closest = closest.filter(|known| room(known) >= room(roomiest)).or(Some(roomiest));
                    continue;
                }
                let most = copies_in(roomiest, &mut matcher)?;
                let least = if most > 0 && alike.size > 1 {
                    copies_in(&members[alike.with_least_disk], &mut matcher)?
                } else {
                    most
                };
                let sum = &mut copies[usize::from(slot.is_backfill)];
                *sum = sum.saturating_add(most).saturating_add(least.saturating_mul(alike.size - 1));
                found.is_lower_bound |= least < most && alike.size > 2;
            }
            empty.add(fit);
        }
        let now = copies[0].max(copies[1]);
        if empty.when_empty > 0 {
            let slot = closest.filter(|_| now == 0).and_then(|own| for_matching(&own.record));
            empty.nearest =
                slot.map(|slot| matcher.slot_now(slot, &Fit::default())).transpose()?.unwrap_or_default().nearest;
        }
        found.doubt.take_if(|_| now > 0);
        let fit = Fit { now, ..empty }.in_sets_of(job.nodes());
        let mut prospect = Prospect {
            reached_quota: self.accounts.reached_quota(job),
            need_of_surplus: self.accounts.need_of_surplus(job),
            held_limits: self.held_limits(job),
            since_negotiation: self.since_negotiation,
            ..Prospect::default()
        };
        prospect.add(Prospect { fit, ..found });
        Ok(prospect)
    }

    /// What a job requests is in its own requirements, and so is always read.
    fn unread_in(&self, job: &Job) -> BTreeSet<String> {
        let read = FactReader(job).text(&Name::new(READ_NAMES)).unwrap_or_default();
        let is_known = |name: &&String| {
            name.to_ascii_lowercase().trim_start_matches("_condor_").starts_with("request")
                || read.split(|&byte| byte == b' ').any(|own| own.eq_ignore_ascii_case(name.as_bytes()))
                || job.get(&Name::new(name)).is_some()
        };
        self.wanted().iter().filter(|name| !is_known(name)).take(MAX_UNREAD_NAMES).cloned().collect()
    }

    fn held_limits(&self, job: &Job) -> Option<String> {
        let count_holders = || {
            let slots = self.machines.iter().flat_map(|slots| slots.iter());
            let claimed = slots.filter(|own| own.facts.slot().is_some_and(|slot| slot.standing.state.holds_a_claim()));
            let mut holders = HashMap::new();
            claimed.flat_map(|slot| limits_of(&slot.ad)).for_each(|limit| *holders.entry(limit).or_default() += 1);
            holders
        };
        let held = limits_of(job).into_iter().filter_map(|limit| {
            let holders = *self.limits.get_or_init(count_holders).get(&limit)?;
            Some(format!("the concurrency limit {limit} is held by {}", things(holders, "running job")))
        });
        held.take(3).reduce(|all, own| format!("{all}, and {own}"))
    }
}

fn copies_in(member: &Member, matcher: &mut Matcher<'_>) -> Result<u64, Limit> {
    // Where any copy starts, no nearest request is worked out.
    let started = Fit { now: 1, ..Fit::default() };
    for_matching(&member.record).map_or(Ok(0), |slot| Ok(matcher.slot_now(slot, &started)?.now))
}
