//! Compares each machine with what it was.

use std::collections::HashMap;
use std::fmt;

use foldhash::fast::RandomState;

use super::memory::Unsaved;
use super::{Change, DAY_MS, REMEMBRANCE_MS, Rank, kind};
use crate::model::summary::label_value;

/// Past this many, a machine that has gone is forgotten at once.
const MAX_GONE: usize = 20_000;
const TIDY_MS: i64 = 3_600_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Working,
    Drained,
    Unavailable,
    Gone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub cpus: u64,
    pub memory_mib: u64,
    pub gpus: u64,
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [(self.cpus, "core", "s"), (self.memory_mib, "MiB", ""), (self.gpus, "GPU", "s")];
        let present = parts.into_iter().filter(|(amount, unit, _)| *amount > 0 || *unit == "core");
        let words =
            present.map(|(amount, unit, more)| format!("{amount} {unit}{}", if amount == 1 { "" } else { more }));
        f.write_str(&words.collect::<Vec<_>>().join(", "))
    }
}

/// A machine as its ads show it now.
#[derive(Clone, Debug)]
pub struct Machine {
    pub condition: Condition,
    pub reason: Option<String>,
    /// None while it has only dynamic slots.
    pub size: Option<Size>,
    /// How many of its slots are not dynamic.
    pub slots: u32,
    /// A hash of its first slot's name, and when that slot's startd started by its own clock.
    pub start: Option<(u64, i64)>,
    pub uptime_ms: Option<i64>,
    pub is_pilot: bool,
}

/// How far a leaf can trust that what is new to it is new to the pool.
#[derive(Clone, Copy, Debug)]
pub struct Certainty {
    /// It has had all of the pool's ads.
    pub is_filled: bool,
    /// Machines that have run since before its start may still be sending their first ads.
    pub has_stragglers: bool,
    /// A machine that has no ad now has really gone.
    pub has_all_ads: bool,
    /// A machine's ads come one by one, so a new size must hold for this long.
    pub settling_ms: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownMachine {
    pub condition: Condition,
    /// The last that has held.
    pub size: Option<Size>,
    pub slots: u32,
    pub start: Option<(u64, i64)>,
    pub is_pilot: bool,
    /// When it came or, if it has gone, when it went.
    pub since: i64,
    pub is_resident: bool,
}

impl KnownMachine {
    fn rank(&self, now: i64) -> Rank {
        match self.is_resident || (self.condition != Condition::Gone && now - self.since >= DAY_MS) {
            _ if self.is_pilot => Rank::Pilot,
            true => Rank::Resident,
            false => Rank::Newcomer,
        }
    }
}

#[derive(Default)]
pub struct Machines {
    known: HashMap<Box<[u8]>, KnownMachine, RandomState>,
    gone: usize,
    /// Sizes that have yet to hold, and since when they are so.
    settling: HashMap<Box<[u8]>, (Size, i64), RandomState>,
    tidied: i64,
    noticed: Vec<(Rank, Change)>,
    unsaved: Unsaved<Box<[u8]>>,
    /// An earlier run had seen all of the pool, so a stranger is new even while this one fills.
    knows_pool: bool,
}

impl Machines {
    /// A later entry of a name replaces an earlier.
    pub fn restored(entries: Vec<(Box<[u8]>, Option<KnownMachine>)>, knows_pool: bool) -> Self {
        let latest: HashMap<_, _, RandomState> = entries.into_iter().collect();
        let known: HashMap<_, _, _> = latest.into_iter().filter_map(|(name, known)| Some((name, known?))).collect();
        let gone = known.values().filter(|known| known.condition == Condition::Gone).count();
        Self { known, gone, knows_pool, ..Self::default() }
    }

    /// Those that have changed since the last call, or `all`.
    pub fn take_unsaved(&mut self, all: bool) -> Vec<(Box<[u8]>, Option<KnownMachine>)> {
        let changed = self.unsaved.take();
        let names = if all { self.known.keys().collect::<Vec<_>>() } else { changed.iter().collect() };
        names.into_iter().map(|name| (name.clone(), self.known.get(name).copied())).collect()
    }

    pub fn stop_noting(&mut self) {
        self.unsaved.stop();
    }

    pub fn lose_all_but(&mut self, is_there: impl Fn(&[u8]) -> bool, now: i64) {
        let mut absent: Vec<_> = self.known.keys().filter(|name| !is_there(name)).cloned().collect();
        absent.sort_unstable();
        absent.iter().for_each(|name| self.lose(name, now));
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    /// `machine` is None if it has no ads.
    pub fn see(&mut self, name: Box<[u8]>, machine: Option<Machine>, certainty: Certainty, now: i64) {
        let Some(machine) = machine else { return self.lose(&name, now) };
        let may_be_straggler = certainty.has_stragglers && machine.uptime_ms.is_none_or(|up| up > now);
        let is_old = !(certainty.is_filled || self.knows_pool) || may_be_straggler;
        let Machine { condition, slots, start, is_pilot, .. } = machine;
        let unchanged = self.known.get(&name).copied();
        let before = unchanged.map(|own| own.condition);
        let first = KnownMachine { condition, size: None, slots, start, is_pilot, since: now, is_resident: is_old };
        let known = self.known.entry(name.clone()).or_insert(first);
        let restart = known.start.zip(start).filter(|(old, new)| old.0 == new.0 && old.1 < new.1);
        let news = match before {
            None if is_old => None,
            None => Some((kind::MACHINE_NEW, machine.size.map(|size| size.to_string()).unwrap_or_default())),
            Some(before) if before == condition => {
                restart.map(|(_, new)| (kind::DAEMON_RESTARTED, super::daemons::started("startd", new.1)))
            }
            Some(before) => Some(turn(before, &machine)),
        };
        if before == Some(Condition::Gone) {
            (self.gone, known.since) = (self.gone - 1, now);
        }
        if is_old && slots > known.slots {
            known.size = None;
        }
        (known.condition, known.slots, known.start, known.is_pilot) =
            (condition, slots, start.or(known.start), is_pilot);
        if unchanged != Some(*known) {
            self.unsaved.note(&*name);
        }
        let rank = known.rank(now);
        self.noticed.extend(news.map(|(kind, detail)| (rank, Change::new(now, kind, label_value(&name), detail))));
        match machine.size.filter(|size| Some(*size) != known.size) {
            Some(size) if self.settling.get(&name).is_some_and(|(pending, _)| *pending == size) => {}
            Some(size) => drop(self.settling.insert(name, (size, now))),
            None => drop(self.settling.remove(&name)),
        }
    }

    fn lose(&mut self, name: &[u8], now: i64) {
        let unsettled = self.settling.remove(name).map(|(size, _)| size);
        let Some(known) = self.known.get_mut(name).filter(|known| known.condition != Condition::Gone) else { return };
        self.unsaved.note(name);
        let (rank, size) = (known.rank(now), known.size.or(unsettled));
        let detail = size.map(|size| size.to_string()).unwrap_or_default();
        self.noticed.push((rank, Change::new(now, kind::MACHINE_GONE, label_value(name), detail)));
        if rank == Rank::Pilot || self.gone >= MAX_GONE {
            self.known.remove(name);
        } else {
            (known.condition, known.since, known.is_resident) = (Condition::Gone, now, rank == Rank::Resident);
            self.gone += 1;
        }
    }

    /// What has been noticed since this was last called.
    pub fn take_changes(&mut self, certainty: Certainty, now: i64) -> Vec<(Rank, Change)> {
        for (name, (size, since)) in self.settling.extract_if(|_, (_, since)| now - *since >= certainty.settling_ms) {
            self.unsaved.note(&*name);
            if let Some(known) = self.known.get_mut(&name)
                && let Some(before) = known.size.replace(size)
            {
                let change =
                    Change::new(since, kind::CAPACITY_CHANGED, label_value(&name), format!("from {before} to {size}"));
                self.noticed.push((known.rank(now), change));
            }
        }
        self.settling.shrink_to(2 * self.settling.len());
        if now - self.tidied >= TIDY_MS {
            // Those that never stayed are forgotten sooner, and leave the room to the others.
            let remembrance = |known: &KnownMachine| if known.is_resident { REMEMBRANCE_MS } else { DAY_MS };
            let is_forgotten =
                |known: &KnownMachine| known.condition == Condition::Gone && now - known.since > remembrance(known);
            for (name, _) in self.known.extract_if(|_, known| is_forgotten(known)) {
                self.gone -= 1;
                self.unsaved.note(name);
            }
            self.known.shrink_to(2 * self.known.len());
            self.tidied = now;
        }
        std::mem::take(&mut self.noticed)
    }
}

/// The kind and the detail of a change of condition.
fn turn(before: Condition, machine: &Machine) -> (&'static str, String) {
    let reason = || machine.reason.clone().unwrap_or_else(|| "no reason is given".into());
    match (machine.condition, before) {
        (Condition::Drained, _) => (kind::MACHINE_DRAINED, reason()),
        (Condition::Unavailable | Condition::Gone, _) => (kind::MACHINE_UNAVAILABLE, reason()),
        (_, Condition::Drained) => (kind::MACHINE_BACK, "it was drained".into()),
        (_, Condition::Unavailable) => (kind::MACHINE_BACK, "it was unavailable".into()),
        _ => (kind::MACHINE_BACK, "it was gone".into()),
    }
}
