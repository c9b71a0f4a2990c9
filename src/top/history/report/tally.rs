//! Adds up sheets into the rows of a report.

use std::collections::{BTreeSet, HashMap};
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use itertools::Itertools;
use rusqlite::Connection;

use super::Layout;
use super::coverage::Covered;
use super::extras::{Extras, GpuHours};
use super::keys::{Filed, Filing, Keys};
use super::overlaps::Shares;
use crate::base::units::hours;
use crate::model::counters::TICK_MS;
use crate::model::journal::Book;
use crate::model::summary::{Gap, Links, REMOVED, Relation, Resource};
use crate::query::recharge::ModelHours;
use crate::query::{Delivery, QueryError};
use crate::top::books::{ALL_POOLS, Cell};
use crate::top::history::{Present, cells};

pub const MAX_ROWS: usize = 200_000;
const MS_IN_AN_HOUR: f64 = 3_600_000.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// Of cores, GPUs and GiB.
    Hours,
    /// Cores, GPUs and MiB in use, over the time for which each pool has data.
    Mean,
}

/// The one of something that has a part in a sum, unless there are several.
#[derive(Clone, Copy, Default, PartialEq)]
enum Sole {
    #[default]
    None,
    One(u32),
    Several,
}

impl Sole {
    fn add(&mut self, number: usize) {
        let one = Self::One(number as u32);
        *self = if [Self::None, one].contains(self) { one } else { Self::Several };
    }
}

#[derive(Clone, Copy, Default)]
struct Sum {
    claimed: [f64; 4],
    capacity: f64,
    cores_in_pilots: f64,
    peak: u64,
    peak_time: i64,
    pool: Sole,
    heading: Sole,
    extras: Extras,
}

/// A cell, and where it is from.
struct Entry<'a> {
    step: usize,
    /// None for a peak across pools.
    pool: Option<usize>,
    /// None if it has only a peak.
    heading: Option<usize>,
    cell: Cell,
    weight: f64,
    is_folded: bool,
    is_held: bool,
    /// Its place among the models of its [`Filing`].
    model: Option<u32>,
    links: Option<&'a Links>,
    shares: Shares,
}

impl Entry<'_> {
    /// A pool's own row has all its hours.
    fn weight(&self, is_across_pools: bool) -> f64 {
        if is_across_pools { self.weight * self.shares.counted } else { self.weight }
    }
}

impl Sum {
    fn add(&mut self, entry @ Entry { pool, heading, cell, shares, .. }: &Entry<'_>, is_across_pools: bool) {
        let mut highest = Cell { peak: self.peak, peak_time: self.peak_time, ..Cell::default() };
        highest.reach(cell.peak, cell.peak_time);
        (self.peak, self.peak_time) = (highest.peak, highest.peak_time);
        let weight = entry.weight(is_across_pools);
        if let Some((pool, heading)) = pool.zip(*heading).filter(|_| weight > 0.0 || shares.in_pilots > 0.0) {
            self.cores_in_pilots += entry.weight * shares.in_pilots * cell.claimed.cpus as f64;
            self.pool.add(pool);
            self.heading.add(heading);
            self.capacity += weight * cell.capacity as f64;
            for resource in Resource::ALL {
                self.claimed[resource as usize] += weight * cell.claimed[resource] as f64;
            }
        }
    }
}

/// A step, a pool if rows are by pool, and a place among the values of a [`Filing`].
pub type RowKey = (u32, Option<u32>, u32);

#[derive(Default)]
struct Sums {
    all: Vec<(RowKey, Sum)>,
    numbers: HashTable<u32>,
    seed: RandomState,
    /// For each place among the values, the row that was added to last. As a rule it is the next too.
    last: Vec<Option<u32>>,
}

impl Sums {
    fn number_of(&self, key: RowKey) -> Option<u32> {
        self.numbers.find(self.seed.hash_one(key), |&number| self.all[number as usize].0 == key).copied()
    }

    fn sum(&mut self, key @ (_, _, place): RowKey) -> &mut Sum {
        let last = self.last[place as usize].filter(|&last| self.all[last as usize].0 == key);
        let number = last.or_else(|| self.number_of(key)).unwrap_or_else(|| {
            let (number, Self { all, numbers, seed, .. }) = (self.all.len() as u32, &mut *self);
            push_row(all, (key, Sum::default()));
            let hash_of = |own: &u32| seed.hash_one(all[*own as usize].0);
            numbers.insert_unique(hash_of(&number), number, hash_of);
            number
        });
        self.last[place as usize] = Some(number);
        &mut self.all[number as usize].1
    }
}

pub struct Tally {
    pub keys: Keys,
    pub layout: Arc<Layout>,
    unit: Unit,
    pub filing: Filing,
    total: Sum,
    /// For each pool, or for all together, each step.
    capacities: Vec<f64>,
    /// In the same order, the GPU hours that were claimed, and those of the book of GPUs.
    gpus: Vec<(f64, GpuHours)>,
    /// The GPU hours that are by model, and those models.
    by_model: (f64, BTreeSet<String>),
    /// In the same order as the capacities, for how long waiting work was known. It is in the weights of cells.
    waiting_known: Vec<f64>,
    /// For each pool, whether that was ever so.
    knows_waiting: Vec<bool>,
    sums: Sums,
    /// The pools in which some hours are of holders that were too many to name.
    pub folded: BTreeSet<usize>,
    /// The pools in which some hours count in another, each with that.
    pub set_apart: BTreeSet<(usize, Relation, String)>,
}

impl Tally {
    pub fn read(
        database: &Connection,
        keys: Keys,
        layout: Arc<Layout>,
        unit: Unit,
        present: &Present<'_>,
    ) -> Result<Self, QueryError> {
        let (filing, total, capacities, gpus, by_model, waiting_known, knows_waiting, sums, folded, set_apart) =
            Default::default();
        let tally = Self {
            keys,
            layout,
            unit,
            filing,
            total,
            capacities,
            gpus,
            by_model,
            waiting_known,
            knows_waiting,
            sums,
            folded,
            set_apart,
        };
        if tally.keys.names.is_empty() && tally.scopes().nth(MAX_ROWS).is_some() {
            return Err(too_many_rows());
        }
        tally.with_machines(database, present)?.with_rows(database, present)
    }

    fn scope_of(&self, entry: &Entry<'_>) -> (u32, Option<u32>) {
        (entry.step as u32, self.keys.pool_at.and(entry.pool).map(|pool| pool as u32))
    }

    /// Reads the total and the capacities.
    fn with_machines(self, database: &Connection, present: &Present<'_>) -> Result<Self, QueryError> {
        let (Layout { steps, coverage, .. }, is_across_pools) = (&*self.layout, self.keys.pool_at.is_none());
        let scopes = steps.count() * if is_across_pools { 1 } else { coverage.pools.len().max(1) };
        let (mut total, mut capacities, mut set_apart) = (Sum::default(), vec![0.0; scopes], BTreeSet::new());
        let mut gpus = vec![(0.0, GpuHours::default()); scopes];
        let filing = Filing::new(database, &[Book::Machines, Book::Gpus], None, present)?;
        self.visit(database, Book::Machines, &filing, |_, entry| {
            total.add(entry, true);
            if let Some((pool, links)) = entry.pool.zip(entry.links).filter(|_| entry.shares != Shares::WHOLE) {
                let is_here = |(_, other): &(Relation, &str)| coverage.pools.iter().any(|own| own == other);
                set_apart
                    .extend(links.iter().find(is_here).map(|(relation, other)| (pool, relation, other.to_owned())));
            }
            if entry.pool.is_some() {
                let (place, weight) = (self.place_of(self.scope_of(entry)), entry.weight(is_across_pools));
                capacities[place] += weight * entry.cell.capacity as f64;
                gpus[place].0 += weight * entry.cell.claimed.gpus as f64;
            }
            true
        })?;
        self.visit(database, Book::Gpus, &filing, |_, entry| {
            let own = |is_across| {
                Extras::of(Book::Gpus, &entry.cell, false, ModelHours::default(), entry.weight(is_across)).gpus
            };
            gpus[self.place_of(self.scope_of(entry))].1 += own(is_across_pools);
            total.extras.gpus += own(true);
            true
        })?;
        Ok(Self { total, capacities, gpus, set_apart, ..self })
    }

    fn with_rows(self, database: &Connection, present: &Present<'_>) -> Result<Self, QueryError> {
        let (keys, is_across_pools) = (&self.keys, self.keys.pool_at.is_none());
        let others = [Book::Waiting, Book::Quotas, Book::Busy, Book::GpuUse, Book::Gpus];
        let others = others.into_iter().filter(|_| self.unit == Unit::Hours);
        let books: Vec<_> = [keys.book].into_iter().chain(others).unique().filter(|&book| keys.suit(book)).collect();
        let filing = Filing::new(database, &books, Some(keys), present)?;
        let prices: Vec<_> = filing.models.iter().map(|model| keys.rates.one_hour_of(model)).collect();
        let mut sums = Sums { last: vec![None; filing.values.len()], ..Sums::default() };
        let (mut total, mut folded, mut model_hours) = (self.total, BTreeSet::new(), vec![0.0; prices.len()]);
        let mut waiting_known = vec![0.0; self.capacities.len()];
        let mut knows_waiting = vec![false; self.layout.coverage.pools.len()];
        for book in books {
            let is_of_rows = book == keys.book && (book != Book::Waiting || self.unit == Unit::Mean);
            self.visit(database, book, &filing, |place, entry| {
                let (step, pool) = self.scope_of(entry);
                if let Some(own) = entry.pool.filter(|_| book == Book::Waiting && entry.cell.capacity > 0) {
                    waiting_known[self.place_of((step, pool))] += entry.weight * entry.cell.capacity as f64;
                    knows_waiting[own] = true;
                }
                if let Some(model) = entry.model {
                    model_hours[model as usize] += entry.weight(true) * entry.cell.claimed.gpus as f64;
                }
                folded.extend(entry.pool.filter(|_| entry.is_folded));
                let is_no_row = match book {
                    Book::Waiting => entry.cell.claimed.slots == 0,
                    Book::GpuUse => entry.model.is_none(),
                    _ => entry.pool.is_none() && !is_across_pools,
                };
                if is_of_rows && !is_no_row {
                    sums.sum((step, pool, place)).add(entry, is_across_pools);
                }
                let price = entry.model.map(|model| prices[model as usize]).unwrap_or_default();
                let extras = |is_across| Extras::of(book, &entry.cell, entry.is_held, price, entry.weight(is_across));
                if self.unit == Unit::Hours
                    && !(is_of_rows && is_no_row)
                    && extras(is_across_pools) != Extras::default()
                {
                    sums.sum((step, pool, place)).extras += extras(is_across_pools);
                    total.extras += Extras { gpus: GpuHours::default(), ..extras(true) };
                }
                sums.all.len() <= MAX_ROWS
            })?;
        }
        let used = filing.models.iter().zip(&model_hours).filter(|(_, hours)| **hours > 0.0);
        let by_model = (model_hours.iter().sum(), used.map(|(model, _)| model.clone()).collect());
        Ok(Self { filing, total, by_model, waiting_known, knows_waiting, sums, folded, ..self })
    }

    /// For a report by model.
    pub fn note_of_unknown_models(&self) -> Option<String> {
        let all = self.total.claimed[Resource::Gpus as usize];
        let lacking =
            Some(all - self.by_model.0).filter(|rest| self.keys.book == Book::GpuUse && *rest > 0.001 * all)?;
        Some(format!("{} GPU hours were not kept by model, and are in no row", hours(lacking)))
    }

    pub fn review_of_cost(&self) -> (bool, Vec<String>) {
        self.keys.rates.review(self.total.claimed[Resource::Gpus as usize], self.total.extras.models, &self.by_model.1)
    }

    /// The pools that have never told of their waiting work, if others have.
    pub fn pools_without_waiting_work(&self) -> Vec<&str> {
        let pools = self.layout.coverage.pools.iter().zip(&self.knows_waiting);
        pools.filter(|(_, knows)| !**knows && self.knows_waiting.contains(&true)).map(|(pool, _)| &**pool).collect()
    }

    /// For how many of the hours that pools have data for their waiting work is known too.
    pub fn share_with_waiting_work(&self) -> f64 {
        let Layout { steps, coverage, .. } = &*self.layout;
        let known = coverage.covered.iter().zip(&self.knows_waiting).filter(|(_, knows)| **knows);
        let booked = known.flat_map(|(own, _)| (0..steps.count()).map(|step| own.at(step).booked_ms));
        let booked = booked.map(|ms| if self.unit == Unit::Hours { ms / MS_IN_AN_HOUR } else { ms.min(1.0) });
        (self.waiting_known.iter().sum::<f64>() / booked.sum::<f64>()).min(1.0)
    }

    /// Among the capacities.
    fn place_of(&self, (step, pool): (u32, Option<u32>)) -> usize {
        pool.unwrap_or_default() as usize * self.layout.steps.count() + step as usize
    }

    /// `take` is given the place of each cell's values, and returns whether there is room for more.
    fn visit(
        &self,
        database: &Connection,
        book: Book,
        filing: &Filing,
        mut take: impl FnMut(u32, &Entry<'_>) -> bool,
    ) -> Result<(), QueryError> {
        let sql = "SELECT time, pool, cells FROM sheets WHERE book = ? AND step = ? AND time >= ? AND time < ?
            AND pool IN (SELECT value FROM json_each(?)) IS TRUE";
        let across = self.layout.coverage.has_all_pools.then_some(ALL_POOLS);
        let wanted = serde_json::Value::from_iter(self.layout.coverage.pools.iter().map(String::as_str).chain(across))
            .to_string();
        let mut select = database.prepare_cached(sql)?;
        for [tier, since, until] in self.layout.steps.rows(&self.layout.tiers) {
            let mut sheets = select.query((book as i64, tier, since, until, &wanted))?;
            while let Some(sheet) = sheets.next()? {
                let (time, name): (i64, String) = (sheet.get(0)?, sheet.get(1)?);
                let step = self.layout.steps.place(time);
                let pool = self.layout.coverage.pools.binary_search(&name).ok();
                let over_ms = match (self.unit, pool) {
                    (Unit::Mean, Some(pool)) => self.layout.coverage.covered[pool].at(step).booked_ms.max(1.0),
                    _ => MS_IN_AN_HOUR,
                };
                let weight = TICK_MS as f64 / over_ms;
                let mut shares_by_links = HashMap::<_, _, RandomState>::default();
                let mut shares_of = |links: u32| {
                    let row = || self.layout.tiers.row(tier, time).map(|second| 1000 * second);
                    *shares_by_links
                        .entry(links)
                        .or_insert_with(|| self.layout.presence.shares(&name, &filing.links[links as usize], row()))
                };
                for (id, cell) in cells::decode(sheet.get_ref(2)?.as_blob().unwrap_or_default(), time)? {
                    let Some(&Some(Filed { place, is_peak, is_folded, is_held, links, model })) =
                        filing.places.get(id as usize)
                    else {
                        continue;
                    };
                    let heading = (!is_peak).then_some(id as usize);
                    let mut shares = links.map_or(Shares::WHOLE, &mut shares_of);
                    let links = links.map(|links| &filing.links[links as usize]);
                    // As in the totals of the moment, a pilot's users have their cores.
                    if self.unit == Unit::Mean && book == Book::Holders {
                        shares = Shares { counted: shares.counted + shares.in_pilots, in_pilots: 0.0 };
                    }
                    if !take(
                        place,
                        &Entry { step, pool, heading, cell, weight, is_folded, is_held, model, links, shares },
                    ) {
                        return Err(too_many_rows());
                    }
                }
            }
        }
        Ok(())
    }

    pub fn total(&self) -> Delivery {
        let delivery = self.delivery(&self.total, 0, self.total.capacity, self.layout.coverage.of(None, None), None);
        let knows_waiting = self.knows_waiting.contains(&true);
        Delivery { starved_hours: None, ..self.with_extras(delivery, self.total.extras, knows_waiting) }
    }

    fn with_extras(&self, delivery: Delivery, extras: Extras, knows_waiting: bool) -> Delivery {
        let has_quota = extras.quota_cores > 0.0;
        let is_only_of_waiting = self.keys.book == Book::Waiting && self.unit == Unit::Hours;
        let delivery =
            if is_only_of_waiting { Delivery { coverage: delivery.coverage, ..Delivery::default() } } else { delivery };
        let hours @ [.., gpus] = [Resource::Cpus, Resource::Memory, Resource::Gpus].map(|own| delivery.hours_of(own));
        Delivery {
            waiting_core_hours: (knows_waiting && self.unit == Unit::Hours).then_some(extras.waiting_cores),
            quota_core_hours: has_quota.then_some(extras.quota_cores),
            starved_hours: (has_quota && !self.keys.names.is_empty()).then_some(extras.starved),
            busy: extras.busy(),
            capacity_gpu_hours: gpus.and_then(|claimed| extras.gpus.capacity(claimed)),
            cost: self.keys.rates.cost(hours, extras.models),
            ..delivery
        }
    }

    /// `scope` is what there is of the pools that the row could be in.
    pub fn delivery_of(&self, key @ (step, pool, place): RowKey, scope: (Covered, f64)) -> Delivery {
        let sum = self.sums.number_of(key).map(|number| self.sums.all[number as usize].1).unwrap_or_default();
        let shared = self.capacities[self.place_of((step, pool))];
        let capacity = if self.keys.book == Book::Machines { sum.capacity } else { shared };
        let mut delivery = self.delivery(&sum, self.keys.names.len(), capacity, scope, Some(step as usize));
        if self.keys.book == Book::GpuUse {
            let hours = Resource::ALL.map(|own| delivery.hours_of(own).filter(|_| own == Resource::Gpus));
            delivery = Delivery { hours, coverage: delivery.coverage, ..Delivery::default() };
        }
        delivery = self.with_extras(delivery, sum.extras, self.waiting_known[self.place_of((step, pool))] > 0.0);
        if self.keys.book == Book::Holders {
            let (claimed, gpus) = self.gpus[self.place_of((step, pool))];
            delivery.capacity_gpu_hours = gpus.capacity(claimed);
        }
        // Users who were forgotten share a name, but no peak.
        match sum.heading == Sole::Several && self.values_of(place).any(|value| value == REMOVED) {
            true => Delivery { peak_cpus: None, peak_time: None, ..delivery },
            false => delivery,
        }
    }

    /// One for each key but the pool.
    pub fn values_of(&self, place: u32) -> impl Iterator<Item = &str> {
        self.keys.names.iter().map(move |name| self.filing.values[place as usize].value(name))
    }

    /// Where the keys are known beforehand, a time without data has a row too. A peak without hours is no row.
    pub fn row_keys(&self) -> Vec<RowKey> {
        let has_hours = |(_, sum): &&(RowKey, Sum)| sum.pool != Sole::None || sum.extras.has_demand();
        match self.keys.names.is_empty() {
            true => self.scopes().map(|(step, pool)| (step, pool, 0)).collect(),
            false => self.sums.all.iter().filter(has_hours).map(|(key, _)| *key).collect(),
        }
    }

    fn scopes(&self) -> impl Iterator<Item = (u32, Option<u32>)> {
        let of_step = |step: usize| {
            let due = (0..).zip(&self.layout.coverage.covered).filter(move |(_, own)| own.at(step).is_due);
            let pools: Vec<_> =
                if self.keys.pool_at.is_some() { due.map(|(pool, _)| Some(pool)).collect() } else { vec![None] };
            pools.into_iter().map(move |pool| (step as u32, pool))
        };
        (0..self.layout.steps.count()).flat_map(of_step)
    }

    /// `scope` is what there is of the pools that the row could be in, and `tags` the number of its keys but the pool.
    fn delivery(&self, sum: &Sum, tags: usize, capacity: f64, scope: (Covered, f64), step: Option<usize>) -> Delivery {
        let (covered, coverage) = scope;
        if covered.booked_ms == 0.0 {
            return Delivery::default();
        }
        let own = match (sum.pool, step) {
            (Sole::One(pool), Some(step)) => self.layout.coverage.covered[pool as usize].at(step),
            _ => covered,
        };
        let is_by_holder = tags > 0 && self.keys.book == Book::Holders;
        let lacking = if is_by_holder { own.unknown | own.unattributed } else { own.unknown };
        let hours = Resource::ALL.map(|resource| {
            let unit = if resource == Resource::Memory && self.unit == Unit::Hours { 1024.0 } else { 1.0 };
            let amount = sum.claimed[resource as usize] / unit;
            (amount > 0.0 || !lacking.contains(Gap::of_use(resource))).then_some(amount)
        });
        // Peaks are kept for single tags, in each pool and in all of them together.
        let is_in_one_pool = sum.pool != Sole::Several;
        let is_one_heading = is_in_one_pool && sum.heading != Sole::Several && !own.is_sharded;
        let is_single_tag = tags <= 1 && !self.keys.has_map();
        let is_kept = is_one_heading || (is_single_tag && (is_in_one_pool || self.layout.coverage.has_all_pools));
        let peak_cpus = (is_kept && hours[Resource::Cpus as usize].is_some()).then_some(sum.peak);
        Delivery {
            hours,
            pilot_core_hours: hours[Resource::Cpus as usize].map(|_| sum.cores_in_pilots),
            capacity_core_hours: (capacity > 0.0 || !covered.unknown.contains(Gap::CpusClaimed)).then_some(capacity),
            peak_cpus,
            peak_time: peak_cpus.filter(|&peak| peak > 0).map(|_| sum.peak_time / 1000),
            coverage,
            ..Delivery::default()
        }
    }
}

/// Once the rows are many, it makes room for all that are allowed. Untouched room takes no memory, while each growth holds
/// the rows twice.
pub fn push_row<T>(rows: &mut Vec<T>, row: T) {
    const MANY_ROWS: usize = 8192;
    if rows.len() == MANY_ROWS {
        rows.reserve_exact(MAX_ROWS + 1 - MANY_ROWS);
    }
    rows.push(row);
}

pub fn too_many_rows() -> QueryError {
    let advice = "take a longer step, fewer keys or fewer pools";
    QueryError::BadQuestion(format!("that is over the limit of {MAX_ROWS} rows; {advice}"))
}
