//! What some work has read of a job and a slot. Slots are much alike, so the work is done again only if that differs.

use std::cell::RefCell;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::Side;
use super::resource::resource_of;
use crate::classad::{Attributes, Name};

const MAX_READS: usize = 256;

#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub job: &'a dyn Attributes,
    pub slot: &'a dyn Attributes,
    /// The job asks for less than the one that is being matched.
    pub is_reduced: bool,
}

impl<'a> Pair<'a> {
    pub fn ad(self, side: Side) -> &'a dyn Attributes {
        if side == Side::Job { self.job } else { self.slot }
    }
}

struct Read {
    name: Name,
    /// A hash of the value.
    digest: Option<u64>,
    is_repeated: bool,
}

#[derive(Default)]
pub struct Reads {
    of_job: Vec<Read>,
    of_slot: Vec<Read>,
    is_of_reduced_job: bool,
    /// It has read more than is noted.
    is_partial: bool,
}

fn digest(value: Option<&[u8]>) -> Option<u64> {
    value.map(|text| FixedState::default().hash_one(text))
}

pub fn is_scope(name: &Name) -> bool {
    name.matches("MY") || name.matches("TARGET")
}

struct Watched<'a> {
    pair: Pair<'a>,
    side: Side,
    reads: &'a RefCell<Reads>,
}

impl Attributes for Watched<'_> {
    fn get(&self, name: &Name) -> Option<&[u8]> {
        let (value, reads) = (self.pair.ad(self.side).get(name), &mut *self.reads.borrow_mut());
        // Of a job only the requests are ever changed. What it lacks may explain a refusal.
        if self.side == Side::Machine || value.is_none() || is_scope(name) || resource_of(name).is_some() {
            let known = if self.side == Side::Job { &mut reads.of_job } else { &mut reads.of_slot };
            match known.iter().position(|read| read.name == *name) {
                Some(at) => known[at].is_repeated = true,
                None if known.len() == MAX_READS => reads.is_partial = true,
                None => known.push(Read { name: name.clone(), digest: digest(value), is_repeated: false }),
            }
        }
        value
    }

    fn count(&self) -> usize {
        self.reads.borrow_mut().is_partial = true;
        self.pair.ad(self.side).count()
    }
}

impl Reads {
    /// Replaces them with those of `work`.
    pub fn note<T>(&mut self, pair: Pair<'_>, work: impl FnOnce(Pair<'_>) -> T) -> T {
        self.of_job.clear();
        self.of_slot.clear();
        let reads =
            RefCell::new(Self { is_of_reduced_job: pair.is_reduced, is_partial: false, ..std::mem::take(self) });
        let [job, slot] = [Side::Job, Side::Machine].map(|side| Watched { pair, side, reads: &reads });
        let outcome = work(Pair { job: &job, slot: &slot, ..pair });
        *self = reads.into_inner();
        outcome
    }

    /// Whether `pair` has the same values, but for the slot's attribute that is `left_out`.
    pub fn hold_for(&self, pair: Pair<'_>, left_out: Option<&Name>) -> bool {
        let holds = |ad: &dyn Attributes, read: &Read| digest(ad.get(&read.name)) == read.digest;
        let is_same_job = !self.is_of_reduced_job && !pair.is_reduced;
        !self.is_partial
            && self.of_slot.iter().all(|read| Some(&read.name) == left_out || holds(pair.slot, read))
            && (is_same_job || self.of_job.iter().all(|read| holds(pair.job, read)))
    }

    /// Of the slot.
    pub fn may_include(&self, is_meant: impl Fn(&Name) -> bool) -> bool {
        self.is_partial || self.of_slot.iter().any(|read| is_meant(&read.name))
    }

    /// Whether the slot's attribute was read just once, and no ad has given `MY` or `TARGET` a meaning of its own.
    pub fn has_just_once(&self, name: &Name) -> bool {
        !self.is_partial
            && self.of_slot.iter().any(|read| read.name == *name && !read.is_repeated)
            && self.of_slot.iter().chain(&self.of_job).all(|read| read.digest.is_none() || !is_scope(&read.name))
    }

    /// Of one ad, each with whether it has it. The words for the ads themselves are left out.
    pub fn of(&self, side: Side) -> impl Iterator<Item = (&Name, bool)> {
        let all = if side == Side::Job { &self.of_job } else { &self.of_slot };
        all.iter().filter(|read| !is_scope(&read.name)).map(|read| (&read.name, read.digest.is_some()))
    }
}
