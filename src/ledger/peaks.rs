//! Peaks across pools and shards, which no one journal can give. They are watched as they happen.

use std::collections::HashMap;

use foldhash::fast::RandomState;

use super::entries::{ALL_POOLS, Cell, Entries};
use super::levels::{Book, Levels};
use super::meter::{Class, classes_of, heading_of};
use super::tiers::TIERS;
use crate::summary::Homes;

pub struct Observed<'a> {
    pub pool: &'a str,
    pub levels: Levels,
    pub is_sharded: bool,
}

/// `time` and `now` are in milliseconds.
pub fn observe_peaks(pools: &[Observed<'_>], homes: &Homes<'_>, time: i64, now: i64, entries: &mut Entries) {
    let [row, _] = TIERS.row_at(time / 1000, now / 1000);
    let peak = |class, cpus| (heading_of(class), Cell { peak: cpus, peak_time: time, ..Cell::default() });
    // With each is the number of pools that have a part in it.
    let mut across = HashMap::<Class, (u64, usize), RandomState>::default();
    for Observed { pool, levels, is_sharded } in pools.iter().filter(|pool| pool.is_sharded || pools.len() > 1) {
        let (homes, mut own) = (homes.seen_from(pool), HashMap::<Class, u64, RandomState>::default());
        for (subject, level) in levels.iter().filter(|(_, level)| level.claimed.cpus > 0) {
            let home = if subject.0 == Book::Holders { homes.of(&subject.1) } else { "" };
            classes_of(subject, home)
                .into_iter()
                .for_each(|class| *own.entry(class).or_default() += level.claimed.cpus);
        }
        if *is_sharded {
            entries.add(pool, row, own.iter().map(|(&class, &cpus)| peak(class, cpus)));
        }
        for (class, cpus) in own {
            let (sum, count) = across.entry(class).or_default();
            (*sum, *count) = (*sum + cpus, *count + 1);
        }
    }
    let shared = across.into_iter().filter(|(_, (_, count))| *count > 1);
    entries.add(ALL_POOLS, row, shared.map(|(class, (cpus, _))| peak(class, cpus)));
}
