//! Turns levels that change into amounts and peaks.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use smallvec::SmallVec;

use super::entries::{Cell, Heading};
use super::peaks::{Cores, Shift};
use crate::model::counters::TICK_MS;
use crate::model::journal::{Book, Level, Levels, Subject};
use crate::model::summary::{HomesFrom, Links, Relation, Resource, Tags, facet};

/// All the subjects that have one tag or, without any, the whole pool.
type Class<'a> = (Book, Option<(&'a str, &'a str)>);

/// Those whose peaks are kept.
fn classes_of<'a>((book, tags): &'a Subject, home: &'a str) -> SmallVec<[Class<'a>; 9]> {
    let of_holder = |name| (*book, Some((name, if name == facet::HOME { home } else { tags.value(name) })));
    match book {
        Book::Machines => tags
            .iter()
            .filter(|(name, _)| Relation::of_tag(name).is_none())
            .map(Some)
            .chain([None])
            .map(|tag| (*book, tag))
            .collect(),
        Book::Holders => facet::OF_CLAIMS.into_iter().map(of_holder).collect(),
        _ => SmallVec::new(),
    }
}

struct Dial {
    heading: Heading,
    level: Level,
    since: i64,
    cell: Cell,
    /// Across pools, its cores count in another.
    is_elsewhere: bool,
    /// Places in [`Meter::totals`].
    classes: SmallVec<[u32; 6]>,
}

impl Dial {
    fn run(&mut self, until: i64) {
        let ticks = ((until - self.since) / TICK_MS) as u64;
        let mut more = Cell { capacity: self.level.capacity.saturating_mul(ticks), ..Cell::default() };
        for resource in Resource::ALL {
            more.claimed[resource] = self.level.claimed[resource].saturating_mul(ticks);
        }
        self.cell += more;
        self.since = until;
    }
}

struct Total {
    heading: Heading,
    cpus: Cores,
    /// As of its last shift.
    shown: Cores,
    cell: Cell,
}

impl Total {
    fn shift_to(&mut self, cores: Cores, time: i64) -> Option<(i64, Shift)> {
        let cpus = [std::mem::replace(&mut self.shown, cores), cores];
        (cpus[0] != cpus[1]).then(|| (time, Shift { heading: self.heading.clone(), cpus }))
    }

    fn show(&mut self, time: i64) -> Option<(i64, Shift)> {
        self.cell.reach(self.cpus.all, time);
        self.shift_to(self.cpus, time)
    }
}

pub struct Measured {
    pub cells: Vec<(Heading, Cell)>,
    pub shifts: Vec<(i64, Shift)>,
}

/// It measures one row after another, each from [`Self::start`] to [`Self::stop`].
pub struct Meter<'a> {
    homes: &'a HomesFrom<'a>,
    /// For the subjects that have none of their own.
    links: &'a Links,
    dials: HashMap<&'a Subject, Dial, RandomState>,
    places: HashMap<Class<'a>, u32, RandomState>,
    totals: Vec<Total>,
    shifts: Vec<(i64, Shift)>,
}

impl<'a> Meter<'a> {
    pub fn new(time: i64, levels: &'a Levels, homes: &'a HomesFrom<'a>, links: &'a Links) -> Self {
        // Most subjects have one class of their own, and share a few others.
        let classes = levels.len() + 8;
        let mut meter = Self {
            homes,
            links,
            dials: HashMap::with_capacity_and_hasher(levels.len(), RandomState::default()),
            places: HashMap::with_capacity_and_hasher(classes, RandomState::default()),
            totals: Vec::with_capacity(classes),
            shifts: Vec::new(),
        };
        for (subject, level) in levels {
            meter.put(time, subject, *level);
        }
        meter
    }

    /// The levels that `changes` replace have no part in the row.
    pub fn start(&mut self, time: i64, changes: impl Iterator<Item = &'a (Subject, Level)>) {
        for (subject, level) in changes {
            self.put(time, subject, *level);
        }
        for dial in self.dials.values_mut() {
            dial.cell.reach(dial.level.claimed.cpus, time);
        }
        self.shifts.reserve(2 * self.totals.len());
        self.shifts.extend(self.totals.iter_mut().filter_map(|total| total.show(time)));
    }

    /// The changes happen at once, so that a rise before a fall makes no peak.
    pub fn set(&mut self, time: i64, changes: &'a [(Subject, Level)]) {
        let mut changed = Vec::with_capacity(4 * changes.len());
        for (subject, level) in changes {
            let dial = self.put(time, subject, *level);
            dial.cell.reach(level.claimed.cpus, time);
            changed.extend_from_slice(&dial.classes);
        }
        for place in changed {
            self.shifts.extend(self.totals[place as usize].show(time));
        }
    }

    fn put(&mut self, time: i64, subject: &'a Subject, level: Level) -> &mut Dial {
        let (book, tags) = subject;
        let dial = self.dials.entry(subject).or_insert_with(|| {
            let home = if book.is_by_holder() { self.homes.of(tags) } else { "" };
            let place = |class @ (book, tag): Class<'a>| {
                *self.places.entry(class).or_insert_with(|| {
                    let heading = Heading { book, is_peak: true, tags: Tags::new(tag) };
                    let none = Cores::default();
                    self.totals.push(Total { heading, cpus: none, shown: none, cell: Cell::default() });
                    self.totals.len() as u32 - 1
                })
            };
            let classes = classes_of(subject, home).into_iter().map(place).collect();
            let own = Links::in_tags(tags);
            // A pilot's users are not its host's.
            let counts = |relation| relation == Relation::Twin || *book == Book::Machines;
            let is_elsewhere = own
                .iter()
                .chain(self.links.iter())
                .any(|(relation, pool)| counts(relation) && self.homes.has_pool(pool));
            let tags = if book.is_by_holder() { tags.with(facet::HOME, home) } else { tags.clone() };
            let tags = if own.is_empty() && !self.links.is_empty() { self.links.added_to(&tags) } else { tags };
            let heading = Heading { book: *book, is_peak: false, tags };
            Dial { heading, level: Level::default(), since: time, cell: Cell::default(), is_elsewhere, classes }
        });
        dial.run(time);
        for &place in &dial.classes {
            let cpus = &mut self.totals[place as usize].cpus;
            cpus.all = cpus.all - dial.level.claimed.cpus + level.claimed.cpus;
            if !dial.is_elsewhere {
                cpus.unshared = cpus.unshared - dial.level.claimed.cpus + level.claimed.cpus;
            }
        }
        dial.level = level;
        dial
    }

    /// A class has a cell only if its peak is higher than that of any one of its subjects.
    pub fn stop(&mut self, time: i64) -> Measured {
        let mut cells = Vec::with_capacity(self.dials.len() + self.totals.len());
        let mut highest = vec![0; self.totals.len()];
        for dial in self.dials.values_mut() {
            dial.run(time);
            let cell = std::mem::take(&mut dial.cell);
            for &place in &dial.classes {
                highest[place as usize] = cell.peak.max(highest[place as usize]);
            }
            cells.extend((cell != Cell::default()).then(|| (dial.heading.clone(), cell)));
        }
        for (total, highest) in self.totals.iter_mut().zip(highest) {
            self.shifts.extend(total.shift_to(Cores::default(), time));
            let cell = std::mem::take(&mut total.cell);
            cells.extend((cell.peak > highest).then(|| (total.heading.clone(), cell)));
        }
        Measured { cells, shifts: std::mem::take(&mut self.shifts) }
    }
}
