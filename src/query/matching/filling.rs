//! What becomes of a slot as jobs leave it, and as copies of one fill it.

use std::sync::LazyLock;

use smallvec::SmallVec;

use super::clause::Clause;
use super::overlay::Overlay;
use super::reads::Pair;
use super::resource::{BASIC, ResourceRequest};
use super::supply::{Supply, amount_wanted};
use super::{Job, Side, Slot};
use crate::classad::{Limit, Name, attribute_value};
use crate::model::summary::SlotState;

/// Further copies in one slot go by its resources alone.
const MAX_JUDGED_COPIES: u64 = 4096;
/// What a slot has only while it is claimed.
const OF_A_CLAIM: &str = "RemoteUser RemoteOwner RemoteGroup AccountingGroup ClientMachine JobId JobStart MemoryUsage";

pub static REQUIREMENTS: LazyLock<Name> = LazyLock::new(|| Name::new("Requirements"));

struct Names {
    of_a_claim: Vec<Name>,
    /// How a dynamic slot differs from its parent, besides its size.
    of_a_child: [(Name, Option<&'static str>); 3],
    basic: [ResourceRequest; 4],
    state: Name,
    activity: Name,
    children: Name,
}

static NAMES: LazyLock<Names> = LazyLock::new(|| Names {
    of_a_claim: OF_A_CLAIM.split(' ').map(Name::new).collect(),
    of_a_child: [("PartitionableSlot", None), ("DynamicSlot", Some("true")), ("SlotType", Some(r#""Dynamic""#))]
        .map(|(name, value)| (Name::new(name), value)),
    basic: BASIC.map(ResourceRequest::of),
    state: Name::new("State"),
    activity: Name::new("Activity"),
    children: Name::new("NumDynamicSlots"),
});

/// As it would be if nothing ran in it.
pub fn emptied<'a>(slot: Slot<'a>, job: &Job) -> Overlay<'a> {
    let (names, mut empty) = (&*NAMES, Overlay::new(slot.ad));
    if slot.is_partitionable {
        let others = job.requests.iter().filter(|own| !own.is_basic);
        names.basic.iter().chain(others).for_each(|request| Supply::refill(request, &mut empty));
        empty.set_number(&names.children, 0.0);
    }
    if slot.state.holds_a_claim() || slot.state == SlotState::Matched {
        names.of_a_claim.iter().for_each(|name| empty.set(name, None));
        empty.set(&names.state, Some(br#""Unclaimed""#));
        empty.set(&names.activity, Some(br#""Idle""#));
        // A slot that is between two jobs says that it takes none.
        if slot.state != SlotState::Claimed
            && slot.ad.get(&REQUIREMENTS).is_some_and(|text| text.eq_ignore_ascii_case(b"false"))
        {
            empty.set(&REQUIREMENTS, None);
        }
    }
    empty
}

/// A startd asks the slot that it has cut for a job once more, and that has only what the job was given.
pub fn refusing_dynamic_slot<'c>(
    pair: Pair<'_>,
    supplies: &[Supply<'_>],
    met: &[&'c Clause],
) -> Result<Option<&'c Clause>, Limit> {
    let differs = |name: &Name| {
        supplies.iter().any(|own| own.request.resource == *name) || NAMES.of_a_child.iter().any(|(own, _)| own == name)
    };
    let is_in_doubt =
        |clause: &&&Clause| clause.side == Side::Machine && !clause.is_limit && clause.reads().may_include(differs);
    let mut in_doubt = met.iter().filter(is_in_doubt).peekable();
    if in_doubt.peek().is_none() {
        return Ok(None);
    }
    let mut child = Overlay::new(pair.slot);
    supplies.iter().for_each(|own| child.set_number(&own.request.resource, own.rounded(own.wanted).min(own.left)));
    NAMES.of_a_child.iter().for_each(|(name, value)| child.set(name, value.map(str::as_bytes)));
    for clause in in_doubt {
        if !clause.holds_anew(Pair { slot: &child, ..pair })? {
            return Ok(Some(clause));
        }
    }
    Ok(None)
}

/// In a partitionable slot that is known to take the first. `clauses` are those that it has met.
pub fn copies<'a>(pair: Pair<'a>, supplies: &mut [Supply<'a>], clauses: &[&Clause]) -> Result<u64, Limit> {
    let children = attribute_value(pair.slot, &NAMES.children).number().unwrap_or_default();
    match copies_by_arithmetic(pair, children, supplies, clauses)? {
        Some(copies) => Ok(copies),
        None => copies_one_by_one(pair, children, supplies, clauses.to_vec()),
    }
}

/// A startd does not round a request that would then no longer fit. Each supply is with what is wanted of it, and is left.
fn is_rounded<'a>(mut requests: impl Iterator<Item = (&'a Supply<'a>, f64, f64)>) -> bool {
    requests.all(|(supply, wanted, left)| supply.rounded(wanted) <= left)
}

/// For the usual case: each copy wants the same, and the clauses that it touches are thresholds that the last copy meets.
fn copies_by_arithmetic(
    pair: Pair<'_>,
    children: f64,
    supplies: &[Supply<'_>],
    clauses: &[&Clause],
) -> Result<Option<u64>, Limit> {
    let is_changing = |name: &Name| *name == NAMES.children || supplies.iter().any(|own| own.request.resource == *name);
    if supplies.iter().any(|own| own.has_devices() || own.reads.may_include(is_changing)) {
        return Ok(None);
    }
    // What each supply has left for the last copy that fits, and after it.
    let (mut left, mut copies): (SmallVec<[_; 4]>, _) = (supplies.iter().map(|own| [own.left; 2]).collect(), 0);
    while supplies.iter().zip(&left).all(|(own, [_, after])| own.wanted <= *after) {
        if copies == MAX_JUDGED_COPIES {
            return Ok(None);
        }
        let rounds = is_rounded(supplies.iter().zip(&left).map(|(own, [_, after])| (own, own.wanted, *after)));
        for (own, [before, after]) in supplies.iter().zip(&mut left) {
            (*before, *after) = (*after, *after - if rounds { own.rounded(own.wanted) } else { own.wanted });
        }
        copies += 1;
    }
    if copies <= 1 {
        return Ok(Some(copies));
    }
    let mut last = Overlay::new(pair.slot);
    supplies.iter().zip(&left).for_each(|(own, [before, _])| last.set_number(&own.request.resource, *before));
    last.set_number(&NAMES.children, children + (copies - 1) as f64);
    for clause in clauses.iter().filter(|clause| clause.reads().may_include(is_changing)) {
        let level = clause.threshold_among(is_changing).and_then(|own| Some((own, own.number_in(&last)?)));
        match level {
            Some((own, number)) if own.outcome(number, || clause.holds_anew(Pair { slot: &last, ..pair }))? => {}
            _ => return Ok(None),
        }
    }
    Ok(Some(copies))
}

fn copies_one_by_one<'a>(
    pair: Pair<'a>,
    children: f64,
    supplies: &mut [Supply<'a>],
    mut clauses: Vec<&Clause>,
) -> Result<u64, Limit> {
    let (mut slot, mut copies, mut amounts) = (Overlay::new(pair.slot), 0, Vec::new());
    loop {
        amounts.clear();
        amounts.extend(supplies.iter().map(|supply| amount_wanted(supply.request, Pair { slot: &slot, ..pair })));
        let fits = supplies.iter().zip(&amounts).all(|(supply, &wanted)| wanted <= supply.usable());
        let rounds = is_rounded(supplies.iter().zip(&amounts).map(|(own, &wanted)| (own, wanted, own.usable())));
        if !fits || (copies > 0 && !all_hold(&clauses, Pair { slot: &slot, ..pair })?) {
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
            clauses.retain(|clause| clause.reads().may_include(|name| slot.changes(name)));
        }
    }
}

fn all_hold(clauses: &[&Clause], pair: Pair<'_>) -> Result<bool, Limit> {
    clauses.iter().try_fold(true, |all, clause| Ok(all && clause.holds_anew(pair)?))
}
