//! Fills the slots of a machine with copies of a job, as negotiator and startd would. `docs/fit.md` has the rules.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use smallvec::SmallVec;

use super::clause::Clause;
use super::filling::{REQUIREMENTS, copies, emptied, refusing_dynamic_slot};
use super::lookups::Lookups;
use super::overlay::Overlay;
use super::policies::Policies;
use super::reads::Pair;
use super::resource::resource_of;
use super::supply::{Demand, Supply};
use super::{Blocked, Fit, Job, Nearest, Obstacle, Side};
use crate::classad::{Attributes, Limit, Name, attribute_value};
use crate::model::foreign;
use crate::model::summary::SlotState;

const MAX_LACKING_NAMES: usize = 32;
/// A node of another batch system may not say these. One of PBS that is bound to no queue serves them all.
const TAKEN_FOR_GRANTED: &str =
    "Arch OpSys Memory Disk CondorVersion FileSystemDomain HasFileTransfer HasFileTransferPluginMethods Partitions";

/// A node of another batch system that sleeps, or is kept for the user who is on it.
static OPENS_LATER: LazyLock<Name> = LazyLock::new(|| Name::new("SupercollectorOpensLater"));
static DRAINING: LazyLock<Name> = LazyLock::new(|| Name::new("Draining"));

/// What is read of every slot, besides its resources and what a job or a policy names.
pub const ALWAYS_READ: &str =
    "NegotiatorRequirements Requirements Start Draining SupercollectorOpensLater BatchSystem MachineResources";

/// One that is not dynamic.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    pub ad: &'a dyn Attributes,
    pub state: SlotState,
    pub is_partitionable: bool,
    pub is_backfill: bool,
    pub is_unavailable: bool,
}

#[derive(Default)]
struct Outcome {
    copies: u64,
    /// Empty if there are copies.
    obstacles: Vec<Obstacle>,
    /// The place among the job's requests of the only one that is short, and how much there is of it.
    shortage: Option<(usize, f64)>,
}

impl Outcome {
    fn blocked(clause: &str) -> Self {
        Self { obstacles: vec![Obstacle { side: Side::Machine, clause: clause.into() }], ..Self::default() }
    }
}

pub struct Matcher<'a> {
    job: &'a Job,
    clauses: Vec<Clause>,
    policies: Policies,
    /// One for each of the job's requests.
    demands: Vec<Demand>,
    /// The attributes that nodes of another batch system were taken to have as the job wants them.
    pub assumed: BTreeSet<String>,
    /// Those that a clause of the job has looked for in vain, where it was not met.
    pub lacking: BTreeSet<String>,
    /// Those that a clause of a slot has looked for in the job in vain, where it was not met.
    pub unstated: BTreeSet<String>,
}

impl<'a> Matcher<'a> {
    pub fn new(job: &'a Job) -> Self {
        let clauses = Clause::all_of(Side::Job, job, &REQUIREMENTS);
        Self {
            job,
            clauses,
            policies: Policies::default(),
            demands: job.requests.iter().map(|_| Demand::default()).collect(),
            assumed: BTreeSet::new(),
            lacking: BTreeSet::new(),
            unstated: BTreeSet::new(),
        }
    }

    /// The result is to be added to `so_far`, so it lacks a nearest request that would make no difference there.
    pub fn machine<'s>(&mut self, slots: impl Iterator<Item = Slot<'s>>, so_far: &Fit) -> Result<Fit, Limit> {
        // Backfill slots share the hardware of the others, which take it from them.
        let (mut fits, mut closest) = (<[Fit; 2]>::default(), None::<(bool, Vec<Obstacle>)>);
        for slot in slots {
            let slot = Slot { ad: &Lookups::new(slot.ad), ..slot };
            let (now, empty) = (self.now(slot)?, self.when_empty(slot)?);
            let fit = &mut fits[usize::from(slot.is_backfill)];
            let nearest = self.nearest_that_tells(slot, now.shortage.filter(|_| fit.now == 0), so_far)?;
            let (when_empty, nearest) = (empty.copies.max(now.copies), nearest.into_iter().collect());
            fit.add(Fit { now: now.copies, when_empty, nearest, ..Fit::default() });
            // What would be in the way even of an empty slot says more than that it is busy.
            let own = (when_empty == 0, if when_empty == 0 { empty.obstacles } else { now.obstacles });
            if closest.as_ref().is_none_or(|(lasts, obstacles)| (own.0, own.1.len()) < (*lasts, obstacles.len())) {
                closest = Some(own);
            }
        }
        let [mut fit, backfill] = fits;
        (fit.now, fit.when_empty) = (fit.now.max(backfill.now), fit.when_empty.max(backfill.when_empty));
        if fit.now > 0 {
            fit.nearest.clear();
        } else if let Some((lasts, obstacles)) = closest {
            let blocked = Blocked { machines: 1, when_empty: lasts.into() };
            fit.obstacles = obstacles.into_iter().map(|obstacle| (obstacle, blocked)).collect();
        }
        Ok(fit)
    }

    /// One slot as it is now. `now` and `nearest` are the only figures, and `so_far` is as for a machine.
    pub fn slot_now(&mut self, slot: Slot<'_>, so_far: &Fit) -> Result<Fit, Limit> {
        let outcome = self.now(slot)?;
        let nearest = self.nearest_that_tells(slot, outcome.shortage, so_far)?;
        Ok(Fit { now: outcome.copies, nearest: nearest.into_iter().collect(), ..Fit::default() })
    }

    /// One slot as if nothing ran in it. `nearest` is the largest request that it would then take.
    pub fn slot_when_empty(&mut self, slot: Slot<'_>, so_far: &Fit) -> Result<Fit, Limit> {
        let Outcome { copies, obstacles, shortage } = self.when_empty(slot)?;
        let shortage = shortage.filter(|_| so_far.when_empty == 0);
        let nearest = self.nearest_that_tells(Slot { ad: &emptied(slot, self.job), ..slot }, shortage, so_far)?;
        let obstacles = obstacles.into_iter().map(|obstacle| (obstacle, Blocked { machines: 1, when_empty: 1 }));
        Ok(Fit { now: 0, when_empty: copies, obstacles: obstacles.collect(), nearest: nearest.into_iter().collect() })
    }

    fn now(&mut self, slot: Slot<'_>) -> Result<Outcome, Limit> {
        match slot.state {
            _ if let Some(clause) = closing_clause(slot) => Ok(Outcome::blocked(clause)),
            SlotState::Unclaimed | SlotState::Owner | SlotState::Backfill | SlotState::Drained => self.fill(None, slot),
            _ => Ok(Outcome::blocked(r#"State == "Unclaimed""#)),
        }
    }

    fn when_empty(&mut self, slot: Slot<'_>) -> Result<Outcome, Limit> {
        match closing_clause(slot).filter(|_| slot.ad.get(&OPENS_LATER).is_none()) {
            Some(clause) => Ok(Outcome::blocked(clause)),
            None => self.fill(None, Slot { ad: &emptied(slot, self.job), ..slot }),
        }
    }

    fn nearest_that_tells(
        &mut self,
        slot: Slot<'_>,
        shortage: Option<(usize, f64)>,
        so_far: &Fit,
    ) -> Result<Option<(String, Nearest)>, Limit> {
        let resource = |place: usize| self.job.requests[place].resource.as_str();
        let shortage = shortage.filter(|&(place, amount)| so_far.would_tell(resource(place), amount as u64));
        shortage.map_or(Ok(None), |shortage| self.nearest(slot, shortage))
    }

    fn nearest(&mut self, slot: Slot<'_>, (place, amount): (usize, f64)) -> Result<Option<(String, Nearest)>, Limit> {
        let (request, mut smaller) = (&self.job.requests[place], Overlay::new(self.job));
        smaller.set_number(&request.attribute, amount);
        let now = self.fill(Some(&smaller), slot)?.copies;
        Ok((now > 0).then(|| (request.resource.to_string(), Nearest { amount: amount as u64, now })))
    }

    /// `reduced` is our job with a smaller request.
    fn fill(&mut self, reduced: Option<&dyn Attributes>, slot: Slot<'_>) -> Result<Outcome, Limit> {
        let pair = Pair { job: reduced.unwrap_or(self.job), slot: slot.ad, is_reduced: reduced.is_some() };
        let (policy, is_foreign) = (self.policies.of(pair), foreign::is_foreign(slot.ad));
        let (mut met, mut unmet) = (SmallVec::<[&Clause; 16]>::new(), SmallVec::<[&Clause; 8]>::new());
        for clause in self.clauses.iter_mut().chain(policy) {
            if clause.holds(pair)? {
                met.push(&*clause);
            } else if is_foreign && is_taken_for_granted(clause) {
                note(&mut self.assumed, lacked_by_slot(clause));
            } else {
                note(&mut self.lacking, lacked_by_slot(clause));
                note(&mut self.unstated, lacked_by_job(clause));
                unmet.push(&*clause);
            }
        }
        // Those that are short are noted with their places among the job's requests.
        let (mut supplies, mut short) = (SmallVec::<[_; 4]>::new(), SmallVec::<[_; 4]>::new());
        for (place, (request, demand)) in self.job.requests.iter().zip(&mut self.demands).enumerate() {
            if let Some(supply) = Supply::of(request, demand, pair) {
                if supply.wanted > supply.usable() {
                    short.push((place, supply.usable()));
                }
                supplies.push(supply);
            }
        }
        if unmet.is_empty() && (short.is_empty() || !slot.is_partitionable) {
            if slot.is_partitionable
                && let Some(clause) = refusing_dynamic_slot(pair, &supplies, &met)?
            {
                return Ok(Outcome::blocked(&clause.text));
            }
            let copies = if slot.is_partitionable { copies(pair, &mut supplies, &met)? } else { 1 };
            return Ok(Outcome { copies, ..Outcome::default() });
        }
        let short_requests = || short.iter().map(|&(place, _)| &self.job.requests[place]);
        // The job's own clauses about resources say the same as the slot's, in words that its owner knows.
        let has_own_words = !short.is_empty()
            && unmet.iter().any(|clause| {
                let is_short =
                    |name: &Name| short_requests().any(|own| [&own.resource, &own.available].contains(&name));
                clause.side == Side::Job && clause.reads().may_include(is_short)
            });
        let shown = unmet.iter().filter(|clause| !(clause.is_limit && has_own_words));
        let mut obstacles: Vec<_> =
            shown.map(|clause| Obstacle { side: clause.side, clause: clause.text.clone() }).collect();
        obstacles.extend(short_requests().filter(|_| unmet.is_empty()).map(|request| Obstacle {
            side: Side::Machine,
            clause: format!("TARGET.{} <= MY.{}", request.attribute, request.resource).into(),
        }));
        let shortage = if let [(place, usable)] = short[..] { Some((place, usable.floor())) } else { None };
        Ok(Outcome { copies: 0, obstacles, shortage: shortage.filter(|(_, amount)| *amount >= 1.0) })
    }
}

/// What keeps every job from the slot, whatever its policy says.
fn closing_clause(slot: Slot<'_>) -> Option<&'static str> {
    let is_draining = attribute_value(slot.ad, &DRAINING).truth() == Some(true);
    // With `condor_drain -start`, it still has a policy.
    let takes_jobs_meanwhile =
        is_draining && slot.ad.get(&REQUIREMENTS).is_some_and(|text| !text.eq_ignore_ascii_case(b"false"));
    match slot.state {
        _ if slot.is_unavailable => Some("Absent =!= true && Offline =!= true"),
        _ if (is_draining || slot.state == SlotState::Drained) && !takes_jobs_meanwhile => {
            Some(r#"State != "Drained" && Draining =!= true"#)
        }
        // HTCondor's own slots say by their policy whether they take jobs in this state.
        SlotState::Owner if foreign::is_foreign(slot.ad) => Some(r#"State != "Owner""#),
        _ => None,
    }
}

fn is_taken_for_granted(clause: &Clause) -> bool {
    let mut reads = clause.reads().of(Side::Machine).peekable();
    reads.peek().is_some()
        && reads.all(|(name, is_there)| !is_there && TAKEN_FOR_GRANTED.split(' ').any(|own| name.matches(own)))
}

fn lacked_by_slot(clause: &Clause) -> impl Iterator<Item = &Name> {
    clause.reads().of(Side::Machine).filter(|(_, is_there)| !is_there && clause.side == Side::Job).map(|(name, _)| name)
}

/// A bare name that neither ad has is as likely the slot's.
fn lacked_by_job(clause: &Clause) -> impl Iterator<Item = &Name> {
    let is_the_jobs =
        |name: &Name| resource_of(name).is_none() && clause.reads().of(Side::Machine).all(|(own, _)| own != name);
    clause
        .reads()
        .of(Side::Job)
        .filter(move |(name, is_there)| !is_there && clause.side == Side::Machine && is_the_jobs(name))
        .map(|(name, _)| name)
}

fn note<'n>(names: &mut BTreeSet<String>, found: impl Iterator<Item = &'n Name>) {
    for name in found {
        if names.len() < MAX_LACKING_NAMES && !names.contains(name.as_str()) {
            names.insert(name.to_string());
        }
    }
}
