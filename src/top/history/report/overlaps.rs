//! Which of a pool's hours count in another pool of the same report. Times are in milliseconds.

use std::collections::HashMap;

use super::coverage::slack_ms;
use crate::model::summary::{Links, Relation};
use crate::top::books::Span;

/// How much of some hours counts across pools, and how much is set apart as pilots'. The rest is a twin's.
#[derive(Clone, Copy, PartialEq)]
pub struct Shares {
    pub counted: f64,
    pub in_pilots: f64,
}

impl Shares {
    pub const WHOLE: Self = Self { counted: 1.0, in_pilots: 0.0 };
}

/// When each pool of a report has hours.
pub struct Presence {
    /// In the order of their starts.
    spans: HashMap<String, Vec<Span>>,
    /// Each pool's first second.
    firsts: HashMap<String, i64>,
}

impl Presence {
    pub fn new(spans: Vec<(String, Span)>, firsts: HashMap<String, i64>) -> Self {
        let mut by_pool = HashMap::<_, Vec<_>>::new();
        for (pool, span) in spans {
            by_pool.entry(pool).or_default().push(span);
        }
        Self { spans: by_pool, firsts }
    }

    /// For a pool's hours in one row. Where the other pool has none, they are the only record, and count.
    pub fn shares(&self, pool: &str, links: &Links, row: [i64; 2]) -> Shares {
        let beside =
            |relation| links.pools(relation).map(|other| self.share_beside(pool, other, row)).fold(0.0, f64::max);
        let own = 1.0 - beside(Relation::Twin);
        let on_hosts = beside(Relation::Pilot);
        Shares { counted: own * (1.0 - on_hosts), in_pilots: own * on_hosts }
    }

    /// Of the time in which `pool` has hours, the share in which `other` has too. No slot was marked before that came.
    fn share_beside(&self, pool: &str, other: &str, [start, end]: [i64; 2]) -> f64 {
        let start = self.firsts.get(other).map_or(start, |first| start.max(1000 * first));
        let within = |pool: &str| -> Vec<_> {
            let spans = self.spans.get(pool).into_iter().flatten().take_while(|span| span.start < end);
            spans
                .filter(|span| span.end > start)
                .map(|span| (span.start.max(start), span.end.min(end), f64::from(span.shard.count)))
                .collect()
        };
        let ours = within(pool);
        let theirs = within(other);
        let mut own_ms = 0.0;
        let mut shared_ms = 0.0;
        for &(start, end, shards) in ours.iter().filter(|_| other != pool) {
            own_ms += (end - start) as f64 / shards;
            for &(since, until, their_shards) in &theirs {
                shared_ms += (end.min(until) - start.max(since)).max(0) as f64 / shards / their_shards;
            }
        }
        match own_ms - shared_ms {
            _ if shared_ms == 0.0 => 0.0,
            lacking if lacking <= slack_ms(own_ms) => 1.0,
            _ => shared_ms / own_ms,
        }
    }
}
