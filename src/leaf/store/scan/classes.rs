//! Sorts a pool's slots into classes that some jobs cannot tell apart, so that each job is matched with one of each.

use std::collections::{BTreeSet, HashMap};
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;

use super::interest::Interest;
use super::machines;
use crate::classad::{Dependency, Mentions, Name, plain_string};
use crate::leaf::store::Record;
use crate::leaf::store::census::Slots;
use crate::leaf::store::counting::{FactReader, Shape, name};
use crate::query::matching::ALWAYS_READ;
use crate::query::waiting::MAX_WANTED_NAMES;

/// No two disks are alike, so in a larger pool they are left out of the classes. More disk is taken to do no harm.
const MOST_SLOTS_WITH_DISKS: usize = 256;
const TOTALS: &str = "TotalSlotCpus TotalSlotMemory TotalSlotGPUs TotalSlotDisk";

/// A slot that is not dynamic.
pub struct Member {
    pub record: Arc<Record>,
    /// Of all that its own policy reads.
    digest: Digest,
    /// What it has left.
    pub cpus: f64,
    pub memory: f64,
    disk: f64,
    total_disk: f64,
    /// It cannot take a job that asks for more than it has left.
    pub is_bounded: bool,
}

/// Of some values: those that would stay if the slot were emptied, and those that would not.
#[derive(Clone, Copy, Default)]
struct Digest {
    lasting: u64,
    passing: u64,
}

/// Slots that are alike when empty. These are places among the members.
pub struct Class {
    pub with_most_disk: usize,
    pub size: u64,
    pub by_room: Vec<Subclass>,
}

/// Those of a class that are alike now too.
pub struct Subclass {
    pub with_most_disk: usize,
    pub with_least_disk: usize,
    pub size: u64,
}

pub struct Sorter {
    pub members: Vec<Member>,
    /// The attributes that the slots' policies look for in jobs.
    pub wanted: BTreeSet<String>,
    tells_disks_apart: bool,
    seed: RandomState,
}

impl Sorter {
    pub fn new(all: &[Slots]) -> Self {
        let own = || all.iter().flat_map(|slots| slots.iter()).filter(|slot| !slot.is_dynamic_slot());
        let tells_disks_apart = own().nth(MOST_SLOTS_WITH_DISKS).is_none();
        let mut sorter =
            Self { members: Vec::new(), wanted: BTreeSet::new(), tells_disks_apart, seed: RandomState::default() };
        let roots: Vec<_> = ALWAYS_READ.split(' ').chain(TOTALS.split(' ')).map(Name::new).collect();
        let (mut mentions, mut wanted) = (Mentions::default(), HashMap::<_, _, RandomState>::default());
        for record in machines(all, |slot| !slot.is_dynamic_slot()).flatten().filter(|slot| !slot.is_dynamic_slot()) {
            let Some(slot) = record.facts.slot() else { continue };
            let (ad, standing) = (FactReader(&record.ad), &slot.standing);
            let facts = (standing.state as u8, standing.backfill, standing.unavailable, slot.shape == Shape::Static);
            let mut digest = Digest { lasting: sorter.seed.hash_one(facts), passing: 0 };
            mentions.follow(&record.ad, &roots, |name, dependency| match dependency {
                Dependency::Own(value) => sorter.add(&mut digest, record, name, value),
                Dependency::OfTarget if wanted.len() < MAX_WANTED_NAMES && !roots.contains(name) => {
                    wanted.entry(name.hash()).or_insert_with(|| name.to_string());
                }
                Dependency::OfTarget => {}
            });
            let number = |name| ad.value(name).number().unwrap_or(f64::INFINITY);
            let has_own_rules =
                [name!("ConsumptionCpus"), name!("ConsumptionMemory")].iter().any(|own| ad.0.get(own).is_some());
            sorter.members.push(Member {
                record: record.clone(),
                digest,
                cpus: number(name!("Cpus")),
                memory: number(name!("Memory")),
                disk: number(name!("Disk")),
                total_disk: ad.value(name!("TotalSlotDisk")).number().unwrap_or_else(|| number(name!("Disk"))),
                is_bounded: slot.shape != Shape::Static && !has_own_rules,
            });
        }
        Self { wanted: wanted.into_values().collect(), ..sorter }
    }

    fn add(&self, digest: &mut Digest, record: &Record, name: &Name, value: &[u8]) {
        let is_refilled = |total| {
            record.facts.slot().is_some_and(|slot| slot.shape != Shape::Static) && record.ad.get(total).is_some()
        };
        let is_of_disk = [name!("Disk"), name!("TotalDisk"), name!("TotalSlotDisk")].contains(&name);
        let is_passing = (name == name!("Cpus") && is_refilled(name!("TotalSlotCpus")))
            || (name == name!("Memory") && is_refilled(name!("TotalSlotMemory")));
        if self.tells_disks_apart || !is_of_disk {
            let sum = if is_passing { &mut digest.passing } else { &mut digest.lasting };
            *sum = sum.wrapping_add(self.seed.hash_one((name.hash(), value)));
        }
    }

    pub fn classes(&self, interest: &Interest) -> Vec<Class> {
        let (mut classes, mut mentions) = (Vec::<Class>::new(), Mentions::default());
        let mut places = HashMap::<u64, usize, RandomState>::default();
        let mut subplaces = HashMap::<(usize, u64), usize, RandomState>::default();
        for (at, member @ Member { record, .. }) in self.members.iter().enumerate() {
            let mut digest = member.digest;
            let mut roots = interest.read.clone();
            for name in &interest.compared {
                match record.ad.get(name).map(|value| (value, plain_string(value))) {
                    Some((_, Some(text))) if !interest.knows(text) => self.add(&mut digest, record, name, b"\"\""),
                    Some((value, Some(_))) => self.add(&mut digest, record, name, &[b" ", value].concat()),
                    _ => roots.push(name.clone()),
                }
            }
            mentions.follow(&record.ad, &roots, |name, dependency| {
                if let Dependency::Own(value) = dependency {
                    self.add(&mut digest, record, name, value);
                }
            });
            let place = *places.entry(digest.lasting).or_insert(classes.len());
            if place == classes.len() {
                classes.push(Class { with_most_disk: at, size: 0, by_room: Vec::new() });
            }
            let class = &mut classes[place];
            class.size += 1;
            if member.total_disk > self.members[class.with_most_disk].total_disk {
                class.with_most_disk = at;
            }
            let subplace = *subplaces.entry((place, digest.passing)).or_insert(class.by_room.len());
            if subplace == class.by_room.len() {
                class.by_room.push(Subclass { with_most_disk: at, with_least_disk: at, size: 0 });
            }
            let own = &mut class.by_room[subplace];
            own.size += 1;
            if member.disk > self.members[own.with_most_disk].disk {
                own.with_most_disk = at;
            } else if member.disk < self.members[own.with_least_disk].disk {
                own.with_least_disk = at;
            }
        }
        classes
    }
}
