//! The ads that count. Slots are kept by machine, since the counting rules need a machine's slots together.

use std::collections::HashSet;
use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use dashmap::DashMap;
use foldhash::fast::RandomState;
use parking_lot::{Mutex, RwLock};

use super::claims::Claims;
use super::counting::{
    Claimant, Facts, Node, Shape, Tally, claims_on, concerns_no_other, has_own_labels, is_spoken_for,
};
use super::overlaps::{Markings, Overlaps, has_any_trace};
use super::prefetch::prefetch_one;
use super::record::Record;
use super::sightings::{Unseen, is_of_daemon, may_be_news};
use super::{AdKey, MAP_SHARDS};
use crate::model::summary::{BUILT_IN_LABELS, Marks, Summary};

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
    overlaps: Mutex<Overlaps>,
    /// Changes share it. A summary takes it for itself, so that its claims and its totals are of one moment.
    changing: RwLock<()>,
    machines: DashMap<Arc<[u8]>, Slots, RandomState>,
    /// The ads that are no slots.
    others: DashMap<AdKey, Arc<Record>, RandomState>,
    pub tally: Mutex<Tally>,
    /// The machines whose claims have to be read again.
    unread: Mutex<HashSet<Arc<[u8]>, RandomState>>,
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
            overlaps: Mutex::default(),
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

    /// The jobs of one machine are mostly alike to the counting rules, so a new slot can share another's copy.
    pub fn shared(&self, mut facts: Facts) -> Arc<Facts> {
        if let Facts::Slot(slot) = &mut facts
            && let Some(machine) = self.machines.get(&slot.machine)
        {
            slot.machine = machine.key().clone();
            let siblings = machine.iter().take(COMPARED_SIBLINGS);
            siblings.clone().for_each(|sibling| prefetch_one(&**sibling));
            if slot.shape == Shape::Dynamic
                && let Some(alike) = siblings.map(|sibling| &sibling.facts).find(|known| ***known == facts)
            {
                return alike.clone();
            }
        }
        facts.into()
    }

    pub fn machines(&self) -> Vec<Slots> {
        self.machines.iter().map(|slots| slots.clone()).collect()
    }

    pub fn others(&self) -> Vec<Arc<Record>> {
        self.others.iter().map(|record| record.clone()).collect()
    }

    pub fn summary(&self, label_names: Vec<String>) -> Summary {
        let (mut last, mut claims, mut overlaps) = (self.last.lock(), self.claims.lock(), self.overlaps.lock());
        // Most are read here, while changes go on.
        self.read_claims(&mut claims, &mut overlaps);
        let (tally, machines) = {
            let _alone = self.changing.write();
            if !self.is_outdated.swap(false, Relaxed) {
                return last.clone();
            }
            self.read_claims(&mut claims, &mut overlaps);
            let tally = self.tally.lock().clone();
            let machines = if tally.jobs.has_holders() { self.machines() } else { Vec::new() };
            (tally, machines)
        };
        claims.shrink();
        let mut nodes: Vec<_> = machines.iter().filter_map(|slots| Node::of(slots)).collect();
        nodes.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let mut words = String::new();
        let by_claimant = claims.by_claimant(&mut words);
        *last = Summary { marks: overlaps.markings.checksums(), ..tally.summary(label_names, &by_claimant, &nodes) };
        last.set_overlaps(overlaps.each(tally.overlap_counter(&by_claimant, &nodes)));
        let rows = last.usage_rows().map(|(tags, _)| USAGE_ROW_BYTES + 2 * tags.as_str().len());
        self.claim_bytes.store(claims.bytes() + rows.sum::<usize>(), Relaxed);
        last.clone()
    }

    /// As of the last summary. Their words are copied to `text`, since thousands of small texts would leave gaps in memory.
    pub fn claimants<'a>(&self, text: &'a mut String) -> Vec<Claimant<'a>> {
        let (claims, mut groups) = (self.claims.lock(), String::new());
        let by_claimant = claims.by_claimant(&mut groups);
        *text = by_claimant.iter().flat_map(|(claimant, _)| claimant.words()).collect();
        let mut rest = text.as_str();
        let mut copy_of = |word: &str| {
            let copy;
            (copy, rest) = rest.split_at(word.len());
            copy
        };
        by_claimant.iter().map(|(claimant, _)| Claimant::of_words(claimant.words().map(&mut copy_of))).collect()
    }

    pub fn markings(&self) -> Markings {
        self.overlaps.lock().markings.clone()
    }

    pub fn mark(&self, marks: &Marks) {
        let mut overlaps = self.overlaps.lock();
        let changed = overlaps.markings.take(marks);
        for slots in self.machines().iter().filter(|slots| has_any_trace(slots, &changed)) {
            self.unread.lock().extend(machine_of(&slots[0]).cloned());
        }
        self.is_outdated.fetch_or(!changed.is_empty(), Relaxed);
    }

    pub fn take_unseen(&self) -> Unseen {
        std::mem::take(&mut *self.unseen.lock())
    }

    pub fn pass_locks(&self) {
        drop((self.changing.read(), self.tally.lock()));
    }

    fn read_claims(&self, claims: &mut Claims, overlaps: &mut Overlaps) {
        let unread = std::mem::take(&mut *self.unread.lock());
        for machine in unread {
            let slots = self.machines.get(&machine);
            let slots = slots.as_ref().map_or(&[][..], |slots| &slots[..]);
            // The ads are long out of the caches, and are fetched far faster together than one by one.
            black_box(slots.iter().fold(0, |all, slot| all ^ slot.ad.prefetch() ^ slot.key.as_bytes()[0]));
            overlaps.set(&machine, slots);
            claims.set(machine, claims_on(slots));
        }
    }

    pub fn apply(&self, Replacement { old, new }: &Replacement) {
        let _shared = self.changing.read();
        let Some(either) = new.as_ref().or(old.as_ref()) else { return };
        match [old, new].map(|record| record.as_ref().and_then(|record| machine_of(record))) {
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
    fn replace(&self, machine: &Arc<[u8]>, old: Option<&Arc<Record>>, new: Option<&Arc<Record>>) {
        let mut entry =
            self.machines.get_mut(machine).unwrap_or_else(|| self.machines.entry(machine.clone()).or_default());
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
            if may_be_news(old.map(|old| &**old), new.map(|new| &**new), slots.len()) {
                mark(&mut self.unseen.lock().machines, machine);
            }
        }
        if let Some((old, new)) = old.zip(new)
            && (Arc::ptr_eq(&old.facts, &new.facts) || old.facts == new.facts)
        {
            slots[place] = new.clone();
            return;
        }
        let replaced = place..place + usize::from(found.is_ok());
        // A machine's first slot has more to tell.
        if place > 0 && old.into_iter().chain(new).all(|record| is_spoken_for(record, slots)) {
            let mut tally = self.tally.lock();
            tally.count_without_share(&slots[replaced.clone()], -1);
            tally.count_without_share(new.map(std::slice::from_ref).unwrap_or_default(), 1);
            slots.splice(replaced, new.cloned());
            return;
        }
        let has_operators_labels =
            |record: &Arc<Record>| record.facts.slot().is_some_and(|slot| slot.labels.len() > BUILT_IN_LABELS.len());
        // Children with labels of their own share what their parent has given, so they are counted together.
        let has_labelled_children = || {
            let is_child = old.into_iter().chain(new).all(|record| record.is_dynamic_slot());
            !is_child || has_own_labels(old.into_iter().chain(new), slots)
        };
        let is_alone = concerns_no_other([old, new])
            && !(old.or(new).is_some_and(has_operators_labels) && has_labelled_children());
        let changing = |all: usize, own: bool| if is_alone { place..place + usize::from(own) } else { 0..all };
        let mut tally = self.tally.lock();
        tally.remove(slots, &slots[changing(slots.len(), found.is_ok())]);
        slots.splice(replaced, new.cloned());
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

fn machine_of(record: &Record) -> Option<&Arc<[u8]>> {
    record.facts.slot().map(|slot| &slot.machine)
}

fn mark(machines: &mut HashSet<Arc<[u8]>, RandomState>, machine: &Arc<[u8]>) {
    if !machines.contains(machine) {
        machines.insert(machine.clone());
    }
}
