//! Fills the slots of a machine with copies of a job, as negotiator and startd would. `docs/fit.md` has the rules.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::clause::{Clause, Pair};
use super::overlay::Overlay;
use super::policies::Policies;
use super::supply::Supply;
use super::{Blocked, Fit, Job, Nearest, Obstacle, Side};
use crate::classad::{Attributes, Limit, Name, attribute_value};
use crate::summary::SlotState;

/// Further copies in one slot go by its resources alone.
const MAX_JUDGED_COPIES: u64 = 4096;
const MAX_LACKING_NAMES: usize = 32;
/// Every startd states these, and `condor_submit` asks for them unbidden. Another batch system may not say.
const TAKEN_FOR_GRANTED: &str =
    "Arch OpSys Memory Disk CondorVersion FileSystemDomain HasFileTransfer HasFileTransferPluginMethods";
/// What a slot has only while it is claimed.
const OF_A_CLAIM: &str = "RemoteUser RemoteOwner RemoteGroup AccountingGroup ClientMachine JobId JobStart MemoryUsage";

struct Names {
    of_a_claim: Vec<Name>,
    state: Name,
    activity: Name,
    children: Name,
    requirements: Name,
    draining: Name,
    batch_system: Name,
}

static NAMES: LazyLock<Names> = LazyLock::new(|| Names {
    of_a_claim: OF_A_CLAIM.split(' ').map(Name::new).collect(),
    state: Name::new("State"),
    activity: Name::new("Activity"),
    children: Name::new("NumDynamicSlots"),
    requirements: Name::new("Requirements"),
    draining: Name::new("Draining"),
    batch_system: Name::new("BatchSystem"),
});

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
    /// The attributes that nodes of another batch system were taken to have as the job wants them.
    pub assumed: BTreeSet<String>,
    /// Those that a clause of the job has looked for in vain, where it was not met.
    pub lacking: BTreeSet<String>,
}

impl<'a> Matcher<'a> {
    pub fn new(job: &'a Job) -> Self {
        let clauses = Clause::all_of(Side::Job, job, &NAMES.requirements);
        Self { job, clauses, policies: Policies::default(), assumed: BTreeSet::new(), lacking: BTreeSet::new() }
    }

    pub fn machine<'s>(&mut self, slots: impl Iterator<Item = Slot<'s>>) -> Result<Fit, Limit> {
        // Backfill slots share the hardware of the others, which take it from them.
        let (mut fits, mut closest) = (<[Fit; 2]>::default(), None::<(bool, Vec<Obstacle>)>);
        for slot in slots {
            let ([now, empty], fit) = (self.slot(slot)?, &mut fits[usize::from(slot.is_backfill)]);
            let nearest =
                now.shortage.filter(|_| fit.now == 0).map(|shortage| self.nearest(slot, shortage)).transpose()?;
            let (when_empty, nearest) = (empty.copies.max(now.copies), nearest.into_iter().flatten().collect());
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

    /// Now, and when it is empty.
    fn slot(&mut self, slot: Slot<'_>) -> Result<[Outcome; 2], Limit> {
        let is_draining =
            slot.state == SlotState::Drained || attribute_value(slot.ad, &NAMES.draining).truth() == Some(true);
        let closed = match slot.state {
            _ if slot.is_unavailable => Some("Absent =!= true && Offline =!= true"),
            _ if is_draining => Some(r#"State != "Drained" && Draining =!= true"#),
            // HTCondor's own slots say by their policy whether they take jobs in this state.
            SlotState::Owner if slot.ad.get(&NAMES.batch_system).is_some() => Some(r#"State != "Owner""#),
            _ => None,
        };
        if let Some(clause) = closed {
            return Ok([Outcome::blocked(clause), Outcome::blocked(clause)]);
        }
        let now = match slot.state {
            SlotState::Unclaimed | SlotState::Owner | SlotState::Backfill => self.fill(self.job, slot)?,
            _ => Outcome::blocked(r#"State == "Unclaimed""#),
        };
        let job = self.job;
        Ok([now, self.fill(job, Slot { ad: &emptied(slot, job), ..slot })?])
    }

    fn nearest(&mut self, slot: Slot<'_>, (place, amount): (usize, f64)) -> Result<Option<(String, Nearest)>, Limit> {
        let (request, mut smaller) = (&self.job.requests[place], Overlay::new(self.job));
        smaller.set_number(&request.attribute, amount);
        let now = self.fill(&smaller, slot)?.copies;
        Ok((now > 0).then(|| (request.resource.to_string(), Nearest { amount: amount as u64, now })))
    }

    /// `job` is ours, or ours with a smaller request.
    fn fill(&mut self, job: &dyn Attributes, slot: Slot<'_>) -> Result<Outcome, Limit> {
        let (pair, is_foreign) = (Pair { job, slot: slot.ad }, slot.ad.get(&NAMES.batch_system).is_some());
        let (mut met, mut unmet) = (Vec::new(), Vec::new());
        for clause in self.clauses.iter_mut().chain(self.policies.of(pair)) {
            if clause.holds(pair)? {
                met.push(&*clause);
            } else if is_foreign && is_taken_for_granted(clause) {
                note(&mut self.assumed, clause);
            } else {
                note(&mut self.lacking, clause);
                unmet.push(&*clause);
            }
        }
        let supplies =
            self.job.requests.iter().enumerate().filter_map(|(place, own)| Some((place, Supply::of(own, pair)?)));
        let supplies: Vec<_> = supplies.collect();
        let short: Vec<_> = supplies.iter().filter(|(_, supply)| supply.wanted(pair) > supply.usable()).collect();
        if unmet.is_empty() && (short.is_empty() || !slot.is_partitionable) {
            let supplies = supplies.into_iter().map(|(_, supply)| supply).collect();
            let copies = if slot.is_partitionable { copies(pair, supplies, met)? } else { 1 };
            return Ok(Outcome { copies, ..Outcome::default() });
        }
        // The job's own clauses about resources say the same as the slot's, in words that its owner knows.
        let has_own_words = !short.is_empty()
            && unmet.iter().any(|clause| {
                let is_short = |name: &Name| {
                    short.iter().any(|(_, own)| [&own.request.resource, &own.request.available].contains(&name))
                };
                clause.side == Side::Job && clause.reads.may_include(is_short)
            });
        let shown = unmet.iter().filter(|clause| !(clause.is_limit && has_own_words));
        let mut obstacles: Vec<_> =
            shown.map(|clause| Obstacle { side: clause.side, clause: clause.text.clone() }).collect();
        obstacles.extend(short.iter().filter(|_| unmet.is_empty()).map(|(_, Supply { request, .. })| Obstacle {
            side: Side::Machine,
            clause: format!("TARGET.{} <= MY.{}", request.attribute, request.resource).into(),
        }));
        let shortage = if let [(place, only)] = short[..] { Some((*place, only.usable().floor())) } else { None };
        Ok(Outcome { copies: 0, obstacles, shortage: shortage.filter(|(_, amount)| *amount >= 1.0) })
    }
}

fn is_taken_for_granted(clause: &Clause) -> bool {
    let mut reads = clause.reads.of_slot().peekable();
    reads.peek().is_some()
        && reads.all(|(name, is_there)| !is_there && TAKEN_FOR_GRANTED.split(' ').any(|own| name.matches(own)))
}

/// Notes what a clause of the job has not found in the slot.
fn note(names: &mut BTreeSet<String>, clause: &Clause) {
    for (name, _) in clause.reads.of_slot().filter(|(_, is_there)| !is_there && clause.side == Side::Job) {
        if names.len() < MAX_LACKING_NAMES && !names.contains(name.as_str()) {
            names.insert(name.to_string());
        }
    }
}

fn emptied<'a>(slot: Slot<'a>, job: &'a Job) -> Overlay<'a> {
    let (names, mut empty) = (&*NAMES, Overlay::new(slot.ad));
    if slot.is_partitionable {
        job.requests.iter().for_each(|request| Supply::refill(request, &mut empty));
        empty.set_number(&names.children, 0.0);
    }
    if slot.state.holds_a_claim() || slot.state == SlotState::Matched {
        names.of_a_claim.iter().for_each(|name| empty.set(name, None));
        empty.set(&names.state, Some(br#""Unclaimed""#.into()));
        empty.set(&names.activity, Some(br#""Idle""#.into()));
        // A slot that is between two jobs says that it takes none.
        if slot.state != SlotState::Claimed
            && slot.ad.get(&names.requirements).is_some_and(|text| text.eq_ignore_ascii_case(b"false"))
        {
            empty.set(&names.requirements, None);
        }
    }
    empty
}

/// In a partitionable slot that is known to take the first. `clauses` are those that it has met.
fn copies<'a>(
    Pair { job, slot }: Pair<'a>,
    mut supplies: Vec<Supply<'a>>,
    mut clauses: Vec<&Clause>,
) -> Result<u64, Limit> {
    let children = attribute_value(slot, &NAMES.children).number().unwrap_or_default();
    let (mut slot, mut copies, mut amounts) = (Overlay::new(slot), 0, Vec::new());
    loop {
        amounts.clear();
        amounts.extend(supplies.iter().map(|supply| supply.wanted(Pair { job, slot: &slot })));
        let fits = supplies.iter().zip(&amounts).all(|(supply, &wanted)| wanted <= supply.usable());
        // A startd does not round a request that would then no longer fit.
        let rounds = supplies.iter().zip(&amounts).all(|(supply, &wanted)| supply.rounded(wanted) <= supply.usable());
        if !fits || (copies > 0 && !all_hold(&clauses, Pair { job, slot: &slot })?) {
            return Ok(copies);
        } else if copies == MAX_JUDGED_COPIES || supplies.is_empty() {
            let room = supplies.iter().zip(&amounts).map(|(supply, &wanted)| supply.usable() / supply.rounded(wanted));
            return Ok(
                copies.saturating_add(room.filter(|room| room.is_finite()).reduce(f64::min).unwrap_or(1.0) as u64)
            );
        }
        for (supply, &wanted) in supplies.iter_mut().zip(&amounts) {
            supply.take(if rounds { supply.rounded(wanted) } else { wanted }, &mut slot);
        }
        copies += 1;
        slot.set_number(&NAMES.children, children + copies as f64);
        if copies == 1 {
            clauses.retain(|clause| clause.reads.may_include(|name| slot.changes(name)));
        }
    }
}

fn all_hold(clauses: &[&Clause], pair: Pair<'_>) -> Result<bool, Limit> {
    clauses.iter().try_fold(true, |all, clause| Ok(all && clause.holds_anew(pair)?))
}
