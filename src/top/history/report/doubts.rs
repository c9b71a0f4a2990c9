//! The times in a period whose hours may belong elsewhere, because of a clock. Times are in milliseconds.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use rusqlite::Connection;

use super::coverage::slack_ms;
use crate::base::units::age;
use crate::query::caveats::in_pools;
use crate::query::{Period, time_in};
use crate::top::books::{Doubt, Span};
use crate::top::history::{Present, spans};

/// By pool.
pub struct Doubts(BTreeMap<String, Vec<Doubt>>);

impl Doubts {
    /// `spans` are those of `pools` within `reach`, in the order of their starts.
    pub fn new(
        database: &Connection,
        spans: &[(String, Span)],
        pools: &[String],
        reach: [i64; 2],
        present: &Present<'_>,
    ) -> rusqlite::Result<Self> {
        let mut all = spans::doubts_within(database, reach)?;
        all.extend_from_slice(present.doubts);
        // After a clock has been put back for good, the same time of day comes twice.
        let mut furthest = HashMap::<_, &Span>::new();
        for (pool, span) in spans {
            let earlier = furthest.entry((pool, span.shard.index)).or_insert(span);
            if span.start < earlier.end && span.shift != earlier.shift {
                let doubt = Doubt { start: span.start, end: span.end.min(earlier.end), by: span.shift - earlier.shift };
                all.push((pool.clone(), doubt));
            }
            if span.end > earlier.end {
                *earlier = span;
            }
        }
        let mut by_pool = BTreeMap::<_, Vec<_>>::new();
        for (pool, doubt) in all.into_iter().filter(|(pool, _)| pools.binary_search(pool).is_ok()) {
            by_pool.entry(pool).or_default().push(doubt);
        }
        Ok(Self(by_pool))
    }

    /// Whether so much may be out of place in a time that it is not complete. None is any pool.
    pub fn spoil(&self, pool: Option<&str>, [start, end]: [i64; 2]) -> bool {
        let mut meant = self.0.iter().filter(|(own, _)| pool.is_none_or(|pool| pool == *own));
        let misplaced =
            |doubt: &Doubt| (doubt.end.min(end) - doubt.start.max(start)).clamp(0, doubt.by.saturating_abs());
        meant.any(|(_, doubts)| doubts.iter().map(misplaced).sum::<i64>() as f64 > slack_ms((end - start) as f64))
    }

    pub fn notes(&self, [start, end]: [i64; 2], period: &Period) -> Vec<String> {
        let mut shared = BTreeMap::<String, Vec<&str>>::new();
        for (pool, doubts) in &self.0 {
            let within = doubts.iter().filter(|doubt| doubt.start < end && doubt.end > start);
            let merged = within.copied().reduce(|all, doubt| Doubt {
                start: all.start.min(doubt.start),
                end: all.end.max(doubt.end),
                by: all.by.saturating_abs().max(doubt.by.saturating_abs()),
            });
            let Some(doubt) = merged else { continue };
            // To the minute, so that pools share a note.
            let [since, until] =
                [doubt.start, doubt.end + 59_999].map(|time| time_in(time / 60_000 * 60, &period.zone));
            let by = age(Duration::from_millis(doubt.by.unsigned_abs().saturating_add(500)));
            let note = format!("a clock has stepped, so hours between {since} and {until} may be out of place by {by}");
            shared.entry(note).or_default().push(pool);
        }
        shared.into_iter().map(|(note, pools)| in_pools(&pools, &note)).collect()
    }
}
