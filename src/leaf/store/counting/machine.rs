//! What the slots of one machine add up to.

use std::sync::Arc;

use smallvec::SmallVec;

use super::labels::Labels;
use super::slot_ads::{Offspring, Shape, Slot, Standing};
use crate::leaf::store::Record;
use crate::model::summary::{BUILT_IN_LABELS, Counts, Resources, SlotCounts, SlotState, UNKNOWN};

/// One machine's part of the totals, by group.
#[derive(Default)]
pub struct Share<'a>(pub SmallVec<[(&'a Labels, SlotCounts); 1]>);

/// A dynamic slot is in its parent's group, unless it has a label that its parent cannot have, such as its job's project.
pub fn labels_within<'a>(records: &'a [Arc<Record>], record: &Record, slot: &'a Slot) -> &'a Labels {
    let parent = parent_of(record, slot, records).map(|(parent, _)| parent);
    &parent.filter(|parent| !says_more(slot, parent)).unwrap_or(slot).labels
}

fn says_more(child: &Slot, parent: &Slot) -> bool {
    let mut pairs = child.labels.iter().zip(parent.labels.iter());
    !Arc::ptr_eq(&child.labels, &parent.labels)
        && child.labels != parent.labels
        && pairs.all(|(own, theirs)| own == theirs || theirs == UNKNOWN)
}

/// Whether any of `slots` has labels beyond those of its parent among `records`.
pub fn has_own_labels<'a>(mut slots: impl Iterator<Item = &'a Arc<Record>>, records: &[Arc<Record>]) -> bool {
    slots.any(|record| {
        let with_parent = record.facts.slot().and_then(|slot| Some((slot, parent_of(record, slot, records)?.0)));
        with_parent.is_some_and(|(slot, parent)| says_more(slot, parent))
    })
}

/// Moves the children that have labels of their own to their groups, as far as their parents have given them anything.
fn move_labelled_children<'a>(share: &mut Share<'a>, records: &'a [Arc<Record>], counted: &'a [Arc<Record>]) {
    let mut given = SmallVec::<[(&Slot, SlotState, Resources); 4]>::new();
    for (record, slot) in with_facts(counted) {
        let Some((parent, Offspring::Described(children))) =
            parent_of(record, slot, records).filter(|(parent, _)| says_more(slot, parent))
        else {
            continue;
        };
        if !given.iter().any(|(own, ..)| std::ptr::eq(*own, parent)) {
            given.extend(children.iter().map(|&(state, held)| (parent, state, held)));
        }
        let left = given.iter_mut().find(|(own, state, _)| std::ptr::eq(*own, parent) && *state == slot.standing.state);
        let Some((_, state, left)) = left else { continue };
        let (held, mut moved) = (slot.own.zip(*left, u64::min), SlotCounts::default());
        *left -= held;
        count_child(&mut moved, parent, *state, held);
        let mut rest = moved;
        for (_, figures) in share.0.iter_mut().filter(|(labels, _)| **labels == parent.labels) {
            let taken = rest.zip(*figures, u64::min);
            *figures -= taken;
            rest -= taken;
        }
        *share.group(&slot.labels) += moved;
    }
}

impl<'a> Share<'a> {
    /// `records` are all of one machine's slots, or of one startd's, sorted by name.
    pub fn of(records: &'a [Arc<Record>]) -> Self {
        Self::of_some(records, records)
    }

    /// The machine itself, and those of its slots that are `counted`.
    pub fn of_some(records: &'a [Arc<Record>], counted: &'a [Arc<Record>]) -> Self {
        let mut share = Self::default();
        for (record, slot) in with_facts(counted) {
            match parent_of(record, slot, records) {
                None => count_with_children(share.group(&slot.labels), slot),
                // The two kinds of ad arrive apart and often disagree, so only the parent is believed.
                Some((_, Offspring::Described(_))) => {}
                Some((parent, Offspring::Unnumbered(_))) => {
                    let one = Resources { slots: 1, ..Resources::default() };
                    count_child(share.group(&parent.labels), parent, SlotState::Claimed, one);
                }
                Some((parent, Offspring::Undescribed)) => count_child(
                    share.group(labels_within(records, record, slot)),
                    parent,
                    slot.standing.state,
                    slot.own,
                ),
            }
        }
        if with_facts(counted).next().is_some_and(|(_, slot)| slot.labels.len() > BUILT_IN_LABELS.len()) {
            move_labelled_children(&mut share, records, counted);
        }
        // It is in the group of its first available slot by name, or else of its first unavailable one.
        let mut own =
            with_facts(records).filter(|(record, slot)| parent_of(record, slot, records).is_none()).peekable();
        let first = own.peek().copied();
        match (own.find(|(_, slot)| !slot.standing.unavailable), first) {
            (Some((_, slot)), _) => share.group(&slot.labels).machines += 1,
            (None, Some((_, slot))) => share.group(&slot.labels).machines_unavailable += 1,
            (None, None) => {}
        }
        share
    }

    /// Of all its groups.
    pub fn total(&self) -> SlotCounts {
        self.0.iter().map(|(_, figures)| *figures).sum()
    }

    fn group(&mut self, labels: &'a Labels) -> &mut SlotCounts {
        // Only neighbours are merged: the list may name a group twice, but stays linear to build.
        if self.0.last().is_none_or(|(last, _)| *last != labels) {
            self.0.push((labels, SlotCounts::default()));
        }
        let last = self.0.len() - 1;
        &mut self.0[last].1
    }
}

pub fn with_facts(records: &[Arc<Record>]) -> impl Iterator<Item = (&Record, &Slot)> {
    records.iter().filter_map(|record| Some((&**record, record.facts.slot()?)))
}

/// Whether a change between these two versions of a slot leaves the shares of all other slots as they are.
pub fn concerns_no_other(versions: [Option<&Arc<Record>>; 2]) -> bool {
    match versions.map(|record| Some(&record?.facts.slot()?.shape)) {
        [Some(Shape::Partitionable(Offspring::Described(_))), Some(Shape::Partitionable(Offspring::Described(_)))] => {
            true
        }
        shapes => !shapes.iter().any(|shape| matches!(shape, Some(Shape::Partitionable(_)))),
    }
}

/// Whether its coming and going leaves the share of its machine as it is, since its parent among `records` tells of it.
pub fn is_spoken_for(record: &Record, records: &[Arc<Record>]) -> bool {
    let slot = record.facts.slot().filter(|slot| slot.labels.len() == BUILT_IN_LABELS.len());
    matches!(slot.and_then(|slot| parent_of(record, slot, records)), Some((_, Offspring::Described(_))))
}

/// `slot1_3@host` is cut from `slot1@host`, and so is `data1_3@host`, which holds the files that its jobs share.
pub fn parent_of<'a>(record: &Record, slot: &Slot, records: &'a [Arc<Record>]) -> Option<(&'a Slot, &'a Offspring)> {
    let name = (slot.shape == Shape::Dynamic).then(|| record.key.name())?;
    let (local, host) = name.split_at(name.iter().take_while(|&&byte| byte != b'@').count());
    let stem = &local[..local.iter().rposition(|&byte| byte == b'_')?];
    // As a rule it is the first, and a search would wait for memory at each step.
    let first = records.first().filter(|first| first.key.name().strip_suffix(host) == Some(stem));
    let parent = first.or_else(|| search_parent(&[stem, host].concat(), records))?.facts.slot()?;
    match &parent.shape {
        Shape::Partitionable(children) => Some((parent, children)),
        _ => None,
    }
}

fn search_parent<'a>(name: &[u8], records: &'a [Arc<Record>]) -> Option<&'a Arc<Record>> {
    if let Ok(place) = records.binary_search_by(|other| other.key.name().cmp(name)) {
        return Some(&records[place]);
    }
    let ending = name.strip_prefix(b"data")?;
    let has_ending = |start: &[u8]| !start.last().is_some_and(|last| last.is_ascii_digit() || *last == b'_');
    records.iter().find(|other| other.key.name().strip_suffix(ending).is_some_and(has_ending))
}

fn count_with_children(figures: &mut SlotCounts, slot: &Slot) {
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
pub fn count_alone(figures: &mut SlotCounts, slot: &Slot, amount: Resources) {
    let partitionable = matches!(slot.shape, Shape::Partitionable(_));
    count(figures, slot.standing, partitionable, amount, slot.holds.zip(amount, u64::min));
}

fn count_child(figures: &mut SlotCounts, parent: &Slot, state: SlotState, held: Resources) {
    count(figures, Standing { state, out_of_memory: false, ..parent.standing }, false, held, held);
}

/// `usable` is the part of `amount` that a job could be given.
fn count(figures: &mut SlotCounts, standing: Standing, partitionable: bool, amount: Resources, usable: Resources) {
    if standing.gaps.is_empty() {
        return count_as_stated(figures, standing, partitionable, amount, usable);
    }
    let mut own = SlotCounts::default();
    count_as_stated(&mut own, standing, partitionable, amount, usable);
    own.blank_use(standing.gaps);
    *figures += own;
}

fn count_as_stated(
    figures: &mut SlotCounts,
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
