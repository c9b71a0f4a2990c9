//! The pool to which each schedd belongs.

use std::collections::{HashMap, HashSet};

use super::{Residence, Summary, Tags, UNKNOWN, facet};

/// The home of a schedd that belongs to none of the pools.
pub const OUTSIDE: &str = "outside";

#[derive(Default)]
pub struct Homes<'a> {
    pools: HashMap<&'a str, &'a Summary>,
    /// By schedd, the pool with the best claim.
    homes: HashMap<&'a str, (Residence, &'a str)>,
}

/// The names of the schedds that a pool does not know to be visitors.
fn own_schedds(summary: &Summary) -> impl Iterator<Item = (&str, Residence)> {
    let named = summary.queues.copies.iter().filter(|copy| copy.residence != Residence::Visited);
    let local = summary.usage.local_schedds.iter();
    named.map(|copy| (&*copy.schedd, copy.residence)).chain(local.map(|name| (&**name, Residence::Home)))
}

impl<'a> Homes<'a> {
    /// `pools` must be all that there are.
    pub fn new(pools: impl IntoIterator<Item = (&'a str, &'a Summary)>) -> Self {
        let mut homes = Self::default();
        for (pool, summary) in pools {
            homes.pools.insert(pool, summary);
            for (schedd, residence) in own_schedds(summary) {
                let best = homes.homes.entry(schedd).or_insert((residence, pool));
                *best = (residence, pool).min(*best);
            }
        }
        homes
    }

    pub fn of_schedd(&self, schedd: &str) -> Option<&'a str> {
        self.homes.get(schedd).map(|(_, pool)| *pool)
    }

    pub fn seen_from<'s>(&'s self, pool: &'s str) -> HomesFrom<'s> {
        let summary = self.pools.get(pool);
        let own = summary
            .into_iter()
            .flat_map(|summary| own_schedds(summary))
            .filter(|(_, residence)| *residence == Residence::Home);
        let copies = summary.map_or(&[][..], |summary| &summary.queues.copies);
        let has_only_own_jobs = !copies.is_empty() && copies.iter().all(|copy| copy.residence == Residence::Home);
        HomesFrom { all: self, pool, own: own.map(|(schedd, _)| schedd).collect(), has_only_own_jobs }
    }
}

/// The homes of the holders in one pool.
pub struct HomesFrom<'a> {
    all: &'a Homes<'a>,
    pool: &'a str,
    /// Another pool may have a schedd of the same name.
    own: HashSet<&'a str>,
    has_only_own_jobs: bool,
}

impl<'a> HomesFrom<'a> {
    pub fn has_pool(&self, name: &str) -> bool {
        self.all.pools.contains_key(name)
    }

    pub fn of(&self, holder: &Tags) -> &'a str {
        match holder.get(facet::SCHEDD) {
            Some(schedd) if self.own.contains(schedd) => self.pool,
            Some(schedd) => self.all.of_schedd(schedd).unwrap_or(OUTSIDE),
            None if self.has_only_own_jobs => self.pool,
            None => UNKNOWN,
        }
    }
}
