//! The slots that count, sharded by machine, since the counting rules need a machine's slots together.

use std::sync::Arc;

use dashmap::DashMap;

use super::counting::Tally;
use super::record::Record;

/// One ad's part in the totals passing from one record to another.
pub struct Change {
    pub old: Option<Arc<Record>>,
    pub new: Option<Arc<Record>>,
}

#[derive(Default)]
pub struct Census {
    /// Each machine's slots, sorted by name.
    machines: DashMap<Box<[u8]>, Vec<Arc<Record>>>,
}

impl Census {
    pub fn machine_count(&self) -> usize {
        self.machines.len()
    }

    pub fn slot_count(&self, machine: &[u8]) -> usize {
        self.machines.get(machine).map_or(0, |slots| slots.len())
    }

    /// Puts `new` in the place of a record with the same key and facts, which changes no total.
    pub fn refresh(&self, new: &Arc<Record>) {
        if let Some(mut slots) = new.machine().and_then(|machine| self.machines.get_mut(machine))
            && let Ok(place) = place_of(new, &slots)
        {
            slots[place] = new.clone();
        }
    }

    /// Recounts each machine that the changes touch, once.
    pub fn apply(&self, changes: &[Change], tally: &mut Tally) {
        let mut edits = Vec::with_capacity(changes.len());
        for Change { old, new } in changes {
            for (record, keep) in [(old, false), (new, true)] {
                let Some(record) = record else { continue };
                match record.machine() {
                    Some(machine) => edits.push((machine, record, keep)),
                    None => tally.jobs.set(&record.key, keep.then_some(&*record.facts)),
                }
            }
        }
        edits.sort_by_key(|(machine, ..)| *machine);
        for edits in edits.chunk_by(|a, b| a.0 == b.0) {
            let machine = edits[0].0;
            let mut slots = self.machines.entry(machine.into()).or_default();
            tally.remove_machine(&slots);
            for &(_, record, keep) in edits {
                match (place_of(record, &slots), keep) {
                    (Ok(place), true) => slots[place] = record.clone(),
                    (Ok(place), false) => drop(slots.remove(place)),
                    (Err(place), true) => slots.insert(place, record.clone()),
                    (Err(_), false) => {}
                }
            }
            tally.add_machine(&slots);
            drop(slots);
            self.machines.remove_if(machine, |_, slots| slots.is_empty());
        }
    }

    /// Each machine's slots stand together, sorted by name.
    pub fn snapshot(&self) -> Vec<Arc<Record>> {
        let mut all = Vec::new();
        self.machines.iter().for_each(|slots| all.extend_from_slice(&slots));
        all
    }

    pub fn shrink(&self) {
        super::shrink(&self.machines);
    }
}

/// Slots share a type and have no scope, so their keys sort as their names do.
fn place_of(record: &Record, slots: &[Arc<Record>]) -> Result<usize, usize> {
    slots.binary_search_by(|slot| slot.key.cmp(&record.key))
}
