//! The keys that pools have in the areas that they share, and the marks that follow from them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Instant;

use foldhash::fast::RandomState;

use super::areas::{has_area, shared_areas};
use super::{Checksums, Findings, disagreements, with_sketches};
use crate::model::summary::{Area, MAX_LINKS, Marks, Role, Roster, checksum};
use crate::query::{PoolView, Settlement};

/// Of one pool.
pub const MAX_ROSTER_KEYS: usize = 8_000_000;
/// So that each message is well within its limit.
const KEYS_IN_A_MESSAGE: usize = 100_000;

#[derive(Default)]
pub struct Rosters {
    rosters: BTreeMap<String, Roster>,
    /// By the pool that should hold them, and then by the other.
    marks: HashMap<String, BTreeMap<String, BTreeSet<u64>>>,
    are_marks_outdated: bool,
    findings: Findings,
}

impl Rosters {
    /// Whether no two pools may share machines, or have lately. `pools` must be all that there are, and judged.
    pub fn have_nothing_to_do(&self, pools: &[PoolView]) -> bool {
        let is_apart = |pool: &PoolView| {
            pool.settlement == Settlement::Settled && pool.summary.as_ref().is_none_or(|own| own.marks.is_empty())
        };
        self.rosters.is_empty() && pools.iter().all(is_apart)
    }

    /// The pools to read, each with its areas. Forgets those that no longer share any. `pools` must be all that there are.
    pub fn outdated(&mut self, pools: &[PoolView]) -> Vec<(String, Vec<Area>)> {
        let shared = pools.iter().zip(shared_areas(pools)).filter(|(_, areas)| !areas.is_empty());
        let shared: BTreeMap<_, _> = shared.map(|(pool, areas)| (&pool.status.name, areas)).collect();
        self.are_marks_outdated |= self.rosters.extract_if(.., |pool, _| !shared.contains_key(pool)).count() > 0;
        self.findings.0.retain(|pool, _| shared.contains_key(pool));
        for (pool, roster) in &mut self.rosters {
            self.are_marks_outdated |= roster.extract_if(.., |area, _| !has_area(&shared[pool], area)).count() > 0;
            self.findings.0.entry(pool.clone()).or_default().areas.retain(|area, _| roster.contains_key(area));
        }
        let is_outdated = |(pool, areas): &(&String, Vec<(Area, u64)>)| {
            let read = self.findings.0.get(*pool).map(|standing| &standing.areas);
            read.is_none_or(|read| !read.iter().map(|(area, sum)| (*area, *sum)).eq(areas.iter().copied()))
        };
        let outdated = shared.into_iter().filter(is_outdated);
        outdated.map(|(pool, areas)| (pool.clone(), areas.into_iter().map(|(area, _)| area).collect())).collect()
    }

    /// `areas` are those that were asked for.
    pub fn take(&mut self, pool: &str, areas: &[Area], mut roster: Roster, asked: Instant) {
        areas.iter().for_each(|area| _ = roster.entry(*area).or_default());
        let standing = self.findings.0.entry(pool.to_owned()).or_default();
        let areas = roster.iter().map(|(area, keys)| (*area, checksum(keys))).collect();
        self.are_marks_outdated |= standing.areas != areas;
        (standing.areas, standing.read) = (areas, Some(asked));
        self.rosters.insert(pool.to_owned(), roster);
    }

    /// Is called after the rosters have been read.
    pub fn find_marks(&mut self) {
        if !std::mem::take(&mut self.are_marks_outdated) {
            return;
        }
        let keys_of = |roster: &'_ Roster, role| -> HashSet<u64, RandomState> {
            roster.iter().filter(|(area, _)| area.role == role).flat_map(|(_, keys)| keys).copied().collect()
        };
        let mut marks = HashMap::<String, BTreeMap<String, BTreeSet<u64>>>::new();
        let mut mark = |pool: &String, other: &str, key| {
            marks.entry(pool.clone()).or_default().entry(other.to_owned()).or_default().insert(key);
        };
        // The first few pools by name that have each key.
        let mut holders = HashMap::<(Role, u64), Vec<&str>, RandomState>::default();
        for (pool, roster) in &self.rosters {
            for role in [Role::Twin, Role::Host] {
                for key in keys_of(roster, role) {
                    let earlier = holders.entry((role, key)).or_default();
                    earlier.iter().filter(|_| role == Role::Twin).for_each(|other| mark(pool, other, key));
                    earlier.extend((earlier.len() < MAX_LINKS).then_some(pool.as_str()));
                }
            }
        }
        for (pool, roster) in &self.rosters {
            for key in keys_of(roster, Role::Guest) {
                // A pool that has both the pilot and its host keeps both, also beside its twin.
                let hosts = holders.get(&(Role::Host, key)).filter(|hosts| !hosts.contains(&pool.as_str()));
                hosts.into_iter().flatten().for_each(|other| mark(pool, other, key));
            }
        }
        for (pool, standing) in &mut self.findings.0 {
            let own = marks.get(pool).into_iter().flatten();
            standing.marks = own.map(|(other, keys)| (other.clone(), checksum(keys))).collect();
        }
        self.marks = marks;
    }

    /// What to send to a leaf that holds other marks than it should. `held` has each leaf with its pool and its instance.
    pub fn due(&self, pools: &[PoolView], held: &[(String, u64, Checksums)]) -> Vec<(String, u64, Vec<Marks>)> {
        // Without a pool's roster, the marks that name it are the best that is known.
        let areas = pools.iter().zip(shared_areas(pools));
        let unread: HashSet<_> = areas
            .filter(|(pool, areas)| !areas.is_empty() && !self.rosters.contains_key(&pool.status.name))
            .map(|(pool, _)| pool.status.name.as_str())
            .collect();
        let (comparable, none) = (&with_sketches(pools) - &unread, Checksums::new());
        let messages = |pool: &String, other: &String| {
            let keys: Vec<_> =
                self.marks.get(pool).and_then(|own| own.get(other)).into_iter().flatten().copied().collect();
            let parts = keys.chunks(KEYS_IN_A_MESSAGE).chain(keys.is_empty().then_some(&[][..]));
            let message = |(place, keys): (usize, &[u64])| Marks {
                pool: other.clone(),
                keys: keys.to_vec(),
                is_continuation: place > 0,
            };
            parts.enumerate().map(message).collect::<Vec<_>>()
        };
        let of_leaf = |(pool, instance, held): &(String, u64, Checksums)| {
            let wanted = self.findings.0.get(pool).map_or(&none, |standing| &standing.marks);
            let marks: Vec<_> =
                disagreements(held, wanted, &comparable).into_iter().flat_map(|other| messages(pool, other)).collect();
            (!marks.is_empty()).then(|| (pool.clone(), *instance, marks))
        };
        held.iter().filter(|(pool, ..)| comparable.contains(pool.as_str())).filter_map(of_leaf).collect()
    }

    /// Notes which pools hold the marks that they should.
    pub fn findings(&mut self, pools: &[PoolView], now: Instant) -> Findings {
        let comparable = with_sketches(pools);
        for pool in pools {
            if let Some((standing, summary)) = self.findings.0.get_mut(&pool.status.name).zip(pool.summary.as_ref())
                && disagreements(&summary.marks, &standing.marks, &comparable).is_empty()
            {
                standing.agreed = Some(now);
            }
        }
        self.findings.clone()
    }
}
