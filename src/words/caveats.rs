//! The sentences that go with an answer.

use super::units::{age, things};
use crate::query::{PoolState, PoolStatus};
use crate::summary::Figures;

/// What makes any answer less than whole.
pub fn problems<'a>(pools: impl IntoIterator<Item = &'a PoolStatus>) -> impl Iterator<Item = String> {
    pools.into_iter().flat_map(|pool| {
        let name = &pool.name;
        let cause = pool.error.as_deref().unwrap_or("no news").trim_end_matches('.');
        let state = match (pool.state, &pool.unanswered, pool.age.map(age)) {
            (PoolState::Missing, ..) | (PoolState::Stale, None, None) => {
                Some(format!("Warning: {name} is {}, and not counted: {cause}.", pool.state.as_str()))
            }
            (_, Some(cause), _) => Some(format!("Warning: {name} did not answer: {cause}.")),
            (PoolState::Live, ..) => None,
            (PoolState::Warming, ..) => Some(format!("Note: {name} is warming up: its leaf has just started.")),
            (PoolState::Stale, _, Some(age)) => {
                Some(format!("Warning: {name} is stale, and counted as it was {age} ago: {cause}."))
            }
        };
        let sources = pool.leaf.iter().filter(|_| pool.state != PoolState::Missing).flat_map(|leaf| &leaf.sources);
        let skips = sources.clone().filter_map(move |source| {
            let (ads, reason) = (things(source.skipped, "ad"), source.skip_reason.as_ref()?);
            Some(format!("Warning: {name} skipped {ads} from {}: {reason}.", source.name))
        });
        let oddities = sources.filter_map(move |source| {
            let (items, first) = (things(source.oddities.count, "item"), source.oddities.first.as_ref()?);
            Some(format!("Warning: {name} did not understand {items} from {}: {first}.", source.name))
        });
        state
            .into_iter()
            .chain(skips)
            .chain(oddities)
            .chain(pool.notes.iter().map(move |note| format!("Note: in {name}, {note}.")))
    })
}

/// What makes figures less than whole.
pub fn warnings<'a>(pools: impl IntoIterator<Item = &'a PoolStatus> + Clone) -> impl Iterator<Item = String> {
    let lacking = pools.clone().into_iter().filter(|pool| !pool.lacks.is_empty());
    problems(pools).chain(
        lacking.map(|pool| {
            format!("Note: totals are short of what {} does not give: {}.", pool.name, in_words(&pool.lacks))
        }),
    )
}

/// What explains a gap between the columns.
pub fn asides(figures: &Figures) -> impl Iterator<Item = String> {
    let Figures { stranded, unavailable, backfill_claimed, machines_unavailable, .. } = *figures;
    [
        (stranded.cpus > 0)
            .then(|| format!("Stranded: {} with no memory left to start a job.", things(stranded.cpus, "core"))),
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
fn in_words(lacks: &[String]) -> String {
    const WORDS: [(&str, &str); 10] = [
        ("machines", "machines"),
        ("cpus", "cores"),
        ("cpus_claimed", "cores in use"),
        ("memory_mib", "memory"),
        ("memory_claimed_mib", "memory in use"),
        ("gpus", "GPUs"),
        ("gpus_claimed", "GPUs in use"),
        ("jobs_running", "running jobs"),
        ("jobs_idle", "idle jobs"),
        ("jobs_held", "held jobs"),
    ];
    let is_implied = |name: &&String| name.contains("_claimed") && lacks.contains(&name.replace("_claimed", ""));
    let words = lacks
        .iter()
        .filter(|name| !is_implied(name))
        .map(|name| WORDS.iter().find(|(known, _)| known == name).map_or(name.as_str(), |(_, words)| words));
    words.collect::<Vec<_>>().join(", ")
}
