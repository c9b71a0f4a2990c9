//! What the slots of one machine add up to.

use std::sync::Arc;

use smallvec::SmallVec;

use super::facts::{Offspring, Shape, Slot, Standing};
use super::labels::Labels;
use crate::store::Record;
use crate::summary::{Counts, Figures, Resources, SlotState};

/// One machine's part of the totals, by group.
#[derive(Default)]
pub struct Share<'a>(pub SmallVec<[(&'a Labels, Figures); 1]>);

/// A dynamic slot is in its parent's group.
pub fn labels_within<'a>(records: &'a [Arc<Record>], record: &Record, slot: &'a Slot) -> &'a Labels {
    &parent_of(record, slot, records).map_or(slot, |(parent, _)| parent).labels
}

impl<'a> Share<'a> {
    /// `records` are all of one machine's slots, or of one startd's, sorted by name.
    pub fn of(records: &'a [Arc<Record>]) -> Self {
        let mut share = Self::default();
        // The group of the first available slot by name, or else of the first unavailable one.
        let mut home: Option<(bool, &Labels)> = None;
        for (record, slot) in records.iter().filter_map(|record| Some((record, record.facts.slot()?))) {
            let parent = parent_of(record, slot, records);
            let figures = share.group(&parent.map_or(slot, |(parent, _)| parent).labels);
            match parent {
                None => {
                    count_with_children(figures, slot);
                    let unavailable = slot.standing.unavailable;
                    if home.is_none_or(|(home_unavailable, _)| home_unavailable && !unavailable) {
                        home = Some((unavailable, &slot.labels));
                    }
                }
                // The two kinds of ad arrive apart and often disagree, so only the parent is believed.
                Some((_, Offspring::Described(_))) => {}
                Some((parent, Offspring::Unnumbered(_))) => {
                    count_child(figures, parent, SlotState::Claimed, Resources { slots: 1, ..Resources::default() });
                }
                Some((parent, Offspring::Undescribed)) => count_child(figures, parent, slot.standing.state, slot.own),
            }
        }
        match home {
            Some((false, labels)) => share.group(labels).machines += 1,
            Some((true, labels)) => share.group(labels).machines_unavailable += 1,
            None => {}
        }
        share
    }

    fn group(&mut self, labels: &'a Labels) -> &mut Figures {
        // Only neighbours are merged: the list may name a group twice, but stays linear to build.
        if self.0.last().is_none_or(|(last, _)| *last != labels) {
            self.0.push((labels, Figures::default()));
        }
        let last = self.0.len() - 1;
        &mut self.0[last].1
    }
}

/// `slot1_3@host` is cut from `slot1@host`.
fn parent_of<'a>(record: &Record, slot: &Slot, records: &'a [Arc<Record>]) -> Option<(&'a Slot, &'a Offspring)> {
    let name = (slot.shape == Shape::Dynamic).then(|| record.key.name())?;
    let (local, host) = name.split_at(memchr::memchr(b'@', name).unwrap_or(name.len()));
    let parent_name: SmallVec<[u8; 128]> = local[..memchr::memrchr(b'_', local)?].iter().chain(host).copied().collect();
    let parent = records[records.binary_search_by(|other| other.key.name().cmp(&parent_name)).ok()?].facts.slot()?;
    match &parent.shape {
        Shape::Partitionable(children) => Some((parent, children)),
        _ => None,
    }
}

fn count_with_children(figures: &mut Figures, slot: &Slot) {
    count_alone(figures, slot, slot.own);
    match &slot.shape {
        Shape::Partitionable(Offspring::Described(children)) => {
            children.iter().for_each(|&(state, held)| count_child(figures, slot, state, held));
        }
        Shape::Partitionable(Offspring::Unnumbered(held)) => count_child(figures, slot, SlotState::Claimed, **held),
        _ => {}
    }
}

/// Counts `amount` under the slot's own state, leaving its children aside.
pub fn count_alone(figures: &mut Figures, slot: &Slot, amount: Resources) {
    let partitionable = matches!(slot.shape, Shape::Partitionable(_));
    count(figures, slot.standing, partitionable, amount, slot.holds.zip(amount, u64::min));
}

fn count_child(figures: &mut Figures, parent: &Slot, state: SlotState, held: Resources) {
    count(figures, Standing { state, out_of_memory: false, ..parent.standing }, false, held, held);
}

/// `usable` is the part of `amount` that a job could be given.
fn count(figures: &mut Figures, standing: Standing, partitionable: bool, amount: Resources, usable: Resources) {
    if standing.gaps.is_empty() {
        return count_as_stated(figures, standing, partitionable, amount, usable);
    }
    let mut own = Figures::default();
    count_as_stated(&mut own, standing, partitionable, amount, usable);
    own.blank_use(standing.gaps);
    *figures += own;
}

fn count_as_stated(
    figures: &mut Figures,
    standing: Standing,
    partitionable: bool,
    amount: Resources,
    usable: Resources,
) {
    let claimed = standing.state.holds_a_claim() && !partitionable;
    let capacity = if standing.backfill { Resources { slots: amount.slots, ..Resources::default() } } else { amount };
    if standing.unavailable {
        figures.unavailable += capacity;
        return;
    }
    figures.by_state[standing.state as usize] += capacity;
    if standing.backfill {
        if claimed {
            figures.backfill_claimed += amount;
        }
    } else if claimed {
        figures.claimed += amount;
    } else if standing.state == SlotState::Unclaimed && usable.cpus > 0 {
        if standing.out_of_memory && partitionable {
            figures.stranded += usable;
        } else if standing.refuses_jobs {
            figures.refusing += usable;
        } else if !standing.out_of_memory {
            figures.free += usable;
        }
    }
}
