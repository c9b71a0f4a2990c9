//! The ads that count. Slots are kept by machine, since the counting rules need a machine's slots together.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use dashmap::DashMap;
use foldhash::fast::RandomState;
use parking_lot::{Mutex, RwLock};

use super::claims::Claims;
use super::counting::{Claimant, Facts, Shape, Tally, claims_on, concerns_no_other};
use super::record::Record;
use super::sightings::{Unseen, is_of_daemon};
use super::{AdKey, MAP_SHARDS};
use crate::summary::Summary;

/// A row is in the last summary, the next, the journal and the message to a parent. Those hold its text about twice.
const USAGE_ROW_BYTES: usize = 300;
const COMPARED_SIBLINGS: usize = 10;

/// One ad's part in the totals passing from one record to another.
pub struct Replacement {
    pub old: Option<Arc<Record>>,
    pub new: Option<Arc<Record>>,
}

/// One machine's slots, sorted by name. It is copied if it changes while a scan holds it.
pub type Slots = Arc<Vec<Arc<Record>>>;

/// Locks are taken in the order of the fields.
pub struct Census {
    last: Mutex<Summary>,
    /// Most updates change nothing that is counted, and then the last summary stands.
    is_outdated: AtomicBool,
    claims: Mutex<Claims>,
    /// Changes share it. A summary takes it for itself, so that its claims and its totals are of one moment.
    changing: RwLock<()>,
    machines: DashMap<Box<[u8]>, Slots, RandomState>,
    /// The ads that are no slots.
    others: DashMap<AdKey, Arc<Record>, RandomState>,
    pub tally: Mutex<Tally>,
    /// The machines whose claims have to be read again.
    unread: Mutex<HashSet<Box<[u8]>, RandomState>>,
    unseen: Mutex<Unseen>,
    /// About how much memory it takes to know who has claimed what, as of the last summary.
    pub claim_bytes: AtomicUsize,
}

impl Census {
    pub fn new(withholds_guessed_groups: bool) -> Self {
        let mut tally = Tally::default();
        tally.jobs.withholds_guessed_groups = withholds_guessed_groups;
        Self {
            last: Mutex::default(),
            is_outdated: AtomicBool::new(true),
            machines: DashMap::with_hasher_and_shard_amount(RandomState::default(), MAP_SHARDS),
            others: DashMap::with_hasher_and_shard_amount(RandomState::default(), MAP_SHARDS),
            tally: Mutex::new(tally),
            claims: Mutex::default(),
            changing: RwLock::default(),
            unread: Mutex::default(),
            unseen: Mutex::default(),
            claim_bytes: AtomicUsize::default(),
        }
    }

    pub fn machine_count(&self) -> usize {
        self.machines.len()
    }

    /// `name` is in lower case.
    pub fn machine(&self, name: &[u8]) -> Option<Slots> {
        self.machines.get(name).map(|slots| slots.clone())
    }

    pub fn slot_count(&self, machine: &[u8]) -> usize {
        self.machines.get(machine).map_or(0, |slots| slots.len())
    }

    /// The jobs of one machine are mostly alike to the counting rules, so their slots can share one copy.
    pub fn facts_like(&self, facts: &Facts) -> Option<Arc<Facts>> {
        let slots = self.machines.get(&facts.slot().filter(|slot| slot.shape == Shape::Dynamic)?.machine)?;
        slots
            .iter()
            .take(COMPARED_SIBLINGS)
            .find(|sibling| *sibling.facts == *facts)
            .map(|sibling| sibling.facts.clone())
    }

    pub fn machines(&self) -> Vec<Slots> {
        self.machines.iter().map(|slots| slots.clone()).collect()
    }

    pub fn others(&self) -> Vec<Arc<Record>> {
        self.others.iter().map(|record| record.clone()).collect()
    }

    pub fn summary(&self, label_names: Vec<String>) -> Summary {
        let (mut last, mut claims) = (self.last.lock(), self.claims.lock());
        // Most are read here, while changes go on.
        self.read_claims(&mut claims);
        let tally = {
            let _alone = self.changing.write();
            if !self.is_outdated.swap(false, Relaxed) {
                return last.clone();
            }
            self.read_claims(&mut claims);
            self.tally.lock().clone()
        };
        claims.shrink();
        *last = tally.summary(label_names, &claims.by_claimant(&mut String::new()));
        let rows = last.usage_rows().map(|(tags, _)| USAGE_ROW_BYTES + 2 * tags.as_str().len());
        self.claim_bytes.store(claims.bytes() + rows.sum::<usize>(), Relaxed);
        last.clone()
    }

    /// As of the last summary.
    pub fn claimants(&self) -> Vec<Claimant<'static>> {
        self.claims
            .lock()
            .by_claimant(&mut String::new())
            .into_iter()
            .map(|(claimant, _)| claimant.into_owned())
            .collect()
    }

    pub fn take_unseen(&self) -> Unseen {
        std::mem::take(&mut *self.unseen.lock())
    }

    pub fn pass_locks(&self) {
        drop((self.changing.read(), self.tally.lock()));
    }

    fn read_claims(&self, claims: &mut Claims) {
        let unread = std::mem::take(&mut *self.unread.lock());
        for machine in unread {
            let own = self.machines.get(&machine).map(|slots| claims_on(&slots)).unwrap_or_default();
            claims.set(machine, own);
        }
    }

    pub fn apply(&self, Replacement { old, new }: &Replacement) {
        let _shared = self.changing.read();
        let Some(either) = new.as_ref().or(old.as_ref()) else { return };
        match [old, new].map(|record| record.as_ref().and_then(|record| record.machine())) {
            [None, None] => {
                match new {
                    Some(new) => self.others.insert(new.key.clone(), new.clone()),
                    None => self.others.remove(&either.key).map(|(_, record)| record),
                };
                self.tally.lock().jobs.set(&either.key, new.as_ref().map(|record| &*record.facts));
                if old.as_ref().map(|record| &record.facts) != new.as_ref().map(|record| &record.facts) {
                    self.is_outdated.store(true, Relaxed);
                }
                if is_of_daemon(&either.key) {
                    self.unseen.lock().daemons.insert(either.key.clone());
                }
            }
            [Some(before), Some(after)] if before != after => {
                self.replace(before, old.as_ref(), None);
                self.replace(after, None, new.as_ref());
            }
            [_, Some(machine)] | [Some(machine), _] => self.replace(machine, old.as_ref(), new.as_ref()),
        }
    }

    /// Takes the share of what changes out of the totals, and puts the new one in.
    fn replace(&self, machine: &[u8], old: Option<&Arc<Record>>, new: Option<&Arc<Record>>) {
        let mut entry =
            self.machines.get_mut(machine).unwrap_or_else(|| self.machines.entry(machine.into()).or_default());
        let slots = Arc::make_mut(&mut entry);
        let found = match (old, new) {
            // Comparing addresses reads no other slot's memory.
            (Some(old), _) => slots.iter().position(|slot| Arc::ptr_eq(slot, old)).ok_or(slots.len()),
            // Slots share a type and have no scope, so their keys sort as their names do.
            (None, Some(new)) => slots.binary_search_by(|slot| slot.key.cmp(&new.key)),
            (None, None) => return,
        };
        let (Ok(place) | Err(place)) = found;
        if old.zip(new).is_none_or(|(old, new)| !Arc::ptr_eq(&old.facts, &new.facts) || !old.ad.agrees_with(&new.ad)) {
            self.is_outdated.store(true, Relaxed);
            mark(&mut self.unread.lock(), machine);
            if slots.len() <= 1 || old.into_iter().chain(new).any(|slot| !slot.is_dynamic_slot()) {
                mark(&mut self.unseen.lock().machines, machine);
            }
        }
        if let Some((old, new)) = old.zip(new)
            && (Arc::ptr_eq(&old.facts, &new.facts) || old.facts == new.facts)
        {
            return slots[place] = new.clone();
        }
        let is_alone = concerns_no_other([old, new]);
        let changing = |all: usize, own: bool| if is_alone { place..place + usize::from(own) } else { 0..all };
        let mut tally = self.tally.lock();
        tally.remove(slots, &slots[changing(slots.len(), found.is_ok())]);
        slots.splice(place..place + usize::from(found.is_ok()), new.cloned());
        tally.add(slots, &slots[changing(slots.len(), new.is_some())]);
        let is_empty = slots.is_empty();
        drop((tally, entry));
        if is_empty {
            self.machines.remove_if(machine, |_, slots| slots.is_empty());
        }
    }

    pub fn shrink(&self) {
        super::shrink(&self.machines);
        super::shrink(&self.others);
    }
}

fn mark(machines: &mut HashSet<Box<[u8]>, RandomState>, machine: &[u8]) {
    if !machines.contains(machine) {
        machines.insert(machine.into());
    }
}
