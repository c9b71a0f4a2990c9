//! The slots that a supercollector has found in other pools too, and what they add up to.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use foldhash::fast::RandomState;

use super::claims::Claims;
use super::counting::{Labels, OverlapDraft, Share, claims_on, parent_of, with_facts};
use super::record::Record;
use crate::model::summary::table::summed;
use crate::model::summary::{Links, MAX_MARKING_POOLS, Marks, Relation, Role, SlotCounts, checksum};

/// Of all pools together.
const MAX_KEYS: usize = 4_000_000;

type Keys = HashSet<u64, RandomState>;
type Groups = Box<[(Labels, SlotCounts)]>;

/// The marks of each other pool. The last to have changed comes first.
#[derive(Clone, Default)]
pub struct Markings(Vec<(String, Arc<Keys>)>);

impl Markings {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the keys that have come or gone.
    pub fn take(&mut self, Marks { pool, keys, is_continuation }: &Marks) -> Keys {
        let before = self.0.extract_if(.., |(own, _)| own == pool).next().map(|(_, keys)| keys).unwrap_or_default();
        let kept = before.iter().filter(|_| *is_continuation);
        let after: Keys = kept.chain(keys).copied().take(MAX_KEYS).collect();
        let mut changed: Keys = before.symmetric_difference(&after).copied().collect();
        if !after.is_empty() {
            self.0.insert(0, (pool.clone(), Arc::new(after)));
        }
        while self.0.len() > MAX_MARKING_POOLS || self.0.iter().map(|(_, keys)| keys.len()).sum::<usize>() > MAX_KEYS {
            changed.extend(self.0.pop().iter().flat_map(|(_, keys)| keys.iter()));
        }
        changed
    }

    pub fn checksums(&self) -> BTreeMap<String, u64> {
        self.0.iter().map(|(pool, keys)| (pool.clone(), checksum(&**keys))).collect()
    }

    /// `slots` are all of the record's machine. A dynamic slot goes with its parent.
    pub fn links_of(&self, record: &Record, slots: &[Arc<Record>]) -> Links {
        let Some(slot) = record.facts.slot() else { return Links::default() };
        let traces = &parent_of(record, slot, slots).map_or(slot, |(parent, _)| parent).traces;
        let relation = |keys: &Keys| {
            let has = |role| traces.iter().any(|trace| trace.area.role == role && keys.contains(&trace.key));
            has(Role::Twin).then_some(Relation::Twin).or_else(|| has(Role::Guest).then_some(Relation::Pilot))
        };
        self.0.iter().filter_map(|(pool, keys)| Some((relation(keys)?, pool.clone()))).collect()
    }
}

/// The slots that have one set of links, by machine.
#[derive(Default)]
struct Part {
    shares: HashMap<Box<[u8]>, Groups, RandomState>,
    claims: Claims,
}

#[derive(Default)]
pub struct Overlaps {
    pub markings: Markings,
    parts: BTreeMap<Links, Part>,
}

impl Overlaps {
    /// `slots` are all that the machine has now.
    pub fn set(&mut self, machine: &[u8], slots: &[Arc<Record>]) {
        for part in self.parts.values_mut() {
            if part.shares.remove(machine).is_some() {
                part.claims.set(machine.into(), Vec::new());
            }
        }
        let mut by_links = BTreeMap::<_, Vec<_>>::new();
        for record in slots.iter().filter(|_| !self.markings.is_empty()) {
            by_links.entry(self.markings.links_of(record, slots)).or_default().push(record.clone());
        }
        by_links.remove(&Links::default());
        for (place, (links, own)) in by_links.into_iter().enumerate() {
            let without_machine = |figures| SlotCounts { machines: 0, machines_unavailable: 0, ..figures };
            let mut shares: Vec<_> =
                Share::of(&own).0.into_iter().map(|(labels, own)| (labels, without_machine(own))).collect();
            // The other pool has the machine, whatever else is on it here.
            if place == 0 {
                shares.extend(Share::of_some(slots, &[]).0);
            }
            let part = self.parts.entry(links).or_default();
            let shares = summed(shares).into_iter().map(|(labels, own)| (labels.clone(), own));
            part.shares.insert(machine.into(), shares.collect());
            part.claims.set(machine.into(), claims_on(&own));
        }
    }

    /// `count` is given each part in turn.
    pub fn each<T>(&mut self, mut count: impl FnMut(OverlapDraft<'_>) -> T) -> BTreeMap<Links, T> {
        self.parts.retain(|_, part| !part.shares.is_empty());
        let of_part = |(links, part): (&Links, &mut Part)| {
            part.claims.shrink();
            let (mut groups, mut words) = (HashMap::<_, SlotCounts, RandomState>::default(), String::new());
            part.shares.values().flatten().for_each(|(labels, figures)| *groups.entry(labels).or_default() += *figures);
            let draft = OverlapDraft {
                groups: groups.into_iter().map(|(labels, figures)| (labels.to_vec(), figures)).collect(),
                claims: &part.claims.by_claimant(&mut words),
                has_machine: &|machine| part.shares.contains_key(machine.as_bytes()),
            };
            (links.clone(), count(draft))
        };
        self.parts.iter_mut().map(of_part).collect()
    }
}

pub fn has_any_trace(slots: &[Arc<Record>], keys: &Keys) -> bool {
    with_facts(slots).flat_map(|(_, slot)| &slot.traces).any(|trace| keys.contains(&trace.key))
}
