//! The sentences that go with an answer.

use std::collections::BTreeMap;

use crate::base::units::{age, things};
use crate::model::summary::SlotCounts;
use crate::query::{PoolState, PoolStatus, SourceStatus};

/// How many pools are named in a note that they share.
const MAX_NAMED: usize = 3;

/// What makes any answer less than whole, a sentence at a time.
pub fn problems<'a>(pools: impl IntoIterator<Item = &'a PoolStatus>) -> impl Iterator<Item = String> {
    let (mut sentences, mut notes) = (Vec::new(), BTreeMap::<&str, Vec<&str>>::new());
    for pool in pools {
        let is_mild = pool.state == PoolState::Warming && pool.unanswered.is_none();
        sentences.extend(of_state(pool).map(|text| sentence(if is_mild { "Note" } else { "Warning" }, &text)));
        sentences.extend(of_sources(pool).map(|text| sentence("Warning", &text)));
        pool.notes.iter().chain(&pool.doubts).for_each(|note| notes.entry(note).or_default().push(&pool.name));
    }
    let notes = notes.into_iter().map(|(note, names)| sentence("Note", &in_pools(&names, note)));
    sentences.into_iter().chain(notes)
}

pub fn in_pools(names: &[&str], note: &str) -> String {
    format!("in {}, {note}", named(names))
}

/// Some pools by name, and many by their number.
pub fn named(pools: &[&str]) -> String {
    if pools.len() > MAX_NAMED { things(pools.len() as u64, "pool") } else { pools.join(", ") }
}

pub fn sentence(kind: &str, text: &str) -> String {
    format!("{kind}: {text}{}", if text.ends_with('?') { "" } else { "." })
}

pub fn as_notes(notes: &[String]) -> impl Iterator<Item = String> {
    notes.iter().map(|note| sentence("Note", note))
}

/// The same for programs: one pool's, without the words around them.
pub fn notes(pool: &PoolStatus) -> Vec<String> {
    pool.notes.iter().chain(&pool.doubts).cloned().chain(of_state(pool)).chain(of_sources(pool)).collect()
}

fn of_state(pool: &PoolStatus) -> Option<String> {
    let (name, state) = (&pool.name, pool.state.as_str());
    let cause = |otherwise| pool.error.as_deref().unwrap_or(otherwise).trim_end_matches('.');
    Some(match (pool.state, &pool.unanswered, pool.age.map(age)) {
        (PoolState::Missing, ..) | (PoolState::Stale, None, None) => {
            format!("{name} is {state}, and not counted: {}", cause("no news"))
        }
        (_, Some(cause), _) => format!("{name} did not answer: {cause}"),
        (PoolState::Live, ..) => return None,
        (PoolState::Warming, ..) => format!("{name} is warming up: {}", cause("its leaf has just started")),
        (PoolState::Stale, _, Some(age)) if pool.has_fresh_slots => {
            format!(
                "{name} is stale in part; its machines are current, but the rest is {age} old: {}",
                cause("no news")
            )
        }
        (PoolState::Stale, _, Some(age)) => {
            format!("{name} is stale, and counted as it was {age} ago: {}", cause("no news"))
        }
    })
}

fn of_sources(pool: &PoolStatus) -> impl Iterator<Item = String> {
    let sources = pool.leaf.iter().filter(|_| pool.state != PoolState::Missing).flat_map(|leaf| &leaf.sources);
    sources.flat_map(|SourceStatus { name: source, skipped, skip_reason, oddities, note, .. }| {
        let (name, ads, items) = (&pool.name, things(*skipped, "ad"), things(oddities.count, "item"));
        [
            skip_reason.as_ref().map(|reason| format!("{name} skipped {ads} from {source}: {reason}")),
            oddities.first.as_ref().map(|first| format!("{name} did not understand {items} from {source}: {first}")),
            note.as_ref().map(|note| format!("in {name}, {source}: {note}")),
        ]
        .into_iter()
        .flatten()
    })
}

/// What makes figures less than whole.
pub fn warnings<'a>(pools: impl IntoIterator<Item = &'a PoolStatus> + Clone) -> impl Iterator<Item = String> {
    let lacking = pools.clone().into_iter().filter(|pool| !pool.lacks.is_empty());
    problems(pools).chain(
        lacking.map(|pool| {
            format!("Note: totals are short of what {} does not give: {}.", pool.name, pool.lacks.in_words())
        }),
    )
}

/// What explains a gap between the columns.
pub fn asides(figures: &SlotCounts) -> impl Iterator<Item = String> {
    let SlotCounts { stranded, refusing, unavailable, backfill_claimed, machines_unavailable, .. } = *figures;
    [
        (stranded.cpus > 0)
            .then(|| format!("Stranded: {} with no memory left to start a job.", things(stranded.cpus, "core"))),
        (refusing.cpus > 0).then(|| {
            format!("Refusing: {} unclaimed, in slots that would take no job.", things(refusing.cpus, "core"))
        }),
        (unavailable.slots > 0).then(|| {
            let (machines, cores) = (things(machines_unavailable, "machine"), things(unavailable.cpus, "core"));
            format!("Unavailable, and not counted above: {machines}, {cores}.")
        }),
        (backfill_claimed.cpus > 0)
            .then(|| format!("Backfill jobs also use {}.", things(backfill_claimed.cpus, "core"))),
    ]
    .into_iter()
    .flatten()
}
