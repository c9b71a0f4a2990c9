//! A pool's state, from those of its sources. Leaves and supercollectors all judge by this.

use std::sync::Arc;
use std::time::Duration;

use super::Timing;
use crate::model::summary::Summary;
use crate::query::{LeafInfo, PoolState, PoolStatus, PoolView, SourceState, SourceStatus};

/// `silence` is how long ago the leaf said this of its sources.
pub fn pool_state(sources: &[SourceStatus], silence: Duration, timing: Timing) -> PoolState {
    let troubled_for = troubled_for(sources).map(|lasted| lasted.saturating_add(silence));
    match silence.checked_sub(timing.stale_after).max(troubled_for) {
        Some(stale_for) if stale_for >= timing.drop_after => PoolState::Missing,
        Some(_) => PoolState::Stale,
        None if sources.iter().any(|source| source.state.is_troubled()) => PoolState::Stale,
        None if sources.iter().any(|source| source.state != SourceState::Fresh) => PoolState::Warming,
        None => PoolState::Live,
    }
}

/// The sources that a pool's machines come from or, if it has none, all.
pub fn mainstays(sources: &[SourceStatus]) -> impl Iterator<Item = &SourceStatus> {
    let has_slots = sources.iter().any(|source| source.has_slots);
    sources.iter().filter(move |source| source.has_slots || !has_slots)
}

/// For how long all of the pool's mainstays have been silent or failing.
pub fn troubled_for(sources: &[SourceStatus]) -> Option<Duration> {
    let lasted = |source: &SourceStatus| Some(source.troubled_for).filter(|lasted| !lasted.is_zero());
    mainstays(sources).map(lasted).min().flatten()
}

/// The age of the oldest figures, when the leaf has just said this.
pub fn age(sources: &[SourceStatus]) -> Duration {
    let lagging = sources.iter().filter(|source| !matches!(source.state, SourceState::Fresh | SourceState::Filling));
    lagging.map(|source| source.age.unwrap_or(source.troubled_for)).max().unwrap_or_default()
}

/// The pool as it stands `silence` after its leaf said this.
pub fn view(pool: &str, leaf: LeafInfo, summary: Arc<Summary>, silence: Duration, timing: Timing) -> PoolView {
    let sources = &leaf.sources;
    let state = pool_state(sources, silence, timing);
    // A leaf that has yet to get its first ad does not know that the pool is empty.
    let is_known = !(summary.is_blank() && sources.iter().any(SourceStatus::is_unfilled));
    let status = PoolStatus {
        state,
        age: is_known.then(|| age(sources).saturating_add(silence)),
        error: leaf.error(),
        has_fresh_slots: silence < timing.stale_after
            && mainstays(sources).all(|source| source.state == SourceState::Fresh),
        lacks: summary.lacks(),
        notes: leaf
            .gone_schedds
            .iter()
            .map(|name| format!("the schedd {name} has gone, so its jobs are left out or out of date"))
            .collect(),
        leaf: Some(Arc::new(leaf.aged(silence))),
        ..PoolStatus::missing(pool)
    };
    PoolView::new(status, is_known.then_some(summary))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::PoolState::*;
    use crate::query::SourceState::*;

    #[test]
    fn the_worst_source_decides_but_only_the_machines_make_a_pool_missing() {
        let timing = Timing { stale_after: Duration::from_secs(30), drop_after: Duration::from_secs(100) };
        // Each is a state, how long that has been a trouble, and whether the source has slots.
        for (sources, silence, expected) in [
            (&[(Fresh, 0, true), (Fresh, 0, false)][..], 29, Live),
            (&[(Fresh, 0, true)], 30, Stale),
            (&[(Fresh, 0, true)], 130, Missing),
            (&[(Fresh, 0, true), (Filling, 0, false)], 0, Warming),
            (&[(Refilling, 0, true)], 0, Warming),
            (&[(Refilling, 0, true), (Silent, 1, true)], 0, Stale),
            (&[(Fresh, 0, true), (Failing, 999, false)], 0, Stale),
            (&[(Fresh, 0, true), (Silent, 999, true)], 0, Stale),
            (&[(Failing, 98, true), (Fresh, 0, false)], 1, Stale),
            (&[(Failing, 98, true), (Fresh, 0, false)], 2, Missing),
            (&[(Failing, 100, false)], 0, Missing),
        ] {
            let source = |&(state, lasted, has_slots)| SourceStatus {
                state,
                troubled_for: Duration::from_secs(lasted),
                has_slots,
                ..SourceStatus::default()
            };
            let statuses: Vec<_> = sources.iter().map(source).collect();
            assert_eq!(pool_state(&statuses, Duration::from_secs(silence), timing), expected, "{sources:?}, {silence}");
        }
    }
}
