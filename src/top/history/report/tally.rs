//! Adds up sheets into the rows of a report.

use std::collections::{BTreeSet, HashMap};

use foldhash::fast::RandomState;
use rusqlite::Connection;

use super::Layout;
use super::coverage::{Coverage, Covered};
use super::keys::{Filed, Filing, Keys};
use super::overlaps::Shares;
use crate::model::counters::TICK_MS;
use crate::model::journal::Book;
use crate::model::summary::{Gap, Links, REMOVED, Relation, Resource};
use crate::query::{Delivery, QueryError, ReportRow};
use crate::top::books::{ALL_POOLS, Cell};
use crate::top::history::steps::Steps;
use crate::top::history::{Present, cells};

const MAX_ROWS: usize = 200_000;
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
    /// Only for its peak.
    highest: Cell,
    pool: Sole,
    heading: Sole,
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
        self.highest.reach(cell.peak, cell.peak_time);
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
type RowKey = (u32, Option<u32>, u32);

#[derive(Default)]
struct Rows {
    sums: Vec<(RowKey, Sum)>,
    numbers: HashMap<RowKey, usize, RandomState>,
    /// For each place among the values, the row that was added to last. As a rule it is the next too.
    last: Vec<Option<u32>>,
}

impl Rows {
    fn sum(&mut self, key @ (_, _, place): RowKey) -> &mut Sum {
        let last = &mut self.last[place as usize];
        let number = last.map(|last| last as usize).filter(|&last| self.sums[last].0 == key).unwrap_or_else(|| {
            *self.numbers.entry(key).or_insert_with(|| {
                self.sums.push((key, Sum::default()));
                self.sums.len() - 1
            })
        });
        *last = Some(number as u32);
        &mut self.sums[number].1
    }
}

pub struct Tally<'a> {
    keys: &'a Keys,
    steps: &'a Steps,
    coverage: &'a Coverage,
    layout: &'a Layout,
    unit: Unit,
    filing: Filing,
    total: Sum,
    /// By step and by pool, as in a [`RowKey`].
    capacities: HashMap<(u32, Option<u32>), f64, RandomState>,
    rows: Rows,
    /// The pools in which some hours are of holders that were too many to name.
    pub folded: BTreeSet<usize>,
    /// The pools in which some hours count in another, each with that.
    pub set_apart: BTreeSet<(usize, Relation, String)>,
}

impl<'a> Tally<'a> {
    pub fn read(
        database: &Connection,
        keys: &'a Keys,
        layout @ Layout { steps, coverage, .. }: &'a Layout,
        unit: Unit,
        present: &Present<'_>,
    ) -> Result<Self, QueryError> {
        let (filing, total, capacities, rows, folded, set_apart) = Default::default();
        let tally = Self { keys, steps, coverage, layout, unit, filing, total, capacities, rows, folded, set_apart };
        let is_across_pools = keys.pool_at.is_none();
        let scope = |entry: &Entry<'_>| (entry.step as u32, keys.pool_at.and(entry.pool).map(|pool| pool as u32));

        let mut total = Sum::default();
        let mut capacities = HashMap::default();
        let mut set_apart = BTreeSet::new();
        tally.visit(database, Book::Machines, &Filing::new(database, Book::Machines, &[], present)?, |_, entry| {
            total.add(entry, true);
            if let Some((pool, links)) = entry.pool.zip(entry.links).filter(|_| entry.shares != Shares::WHOLE) {
                let is_here = |(_, other): &(Relation, &str)| coverage.pools.iter().any(|own| own == other);
                set_apart
                    .extend(links.iter().find(is_here).map(|(relation, other)| (pool, relation, other.to_owned())));
            }
            *capacities.entry(scope(entry)).or_default() += entry.weight(is_across_pools) * entry.cell.capacity as f64;
            true
        })?;

        let filing = Filing::new(database, keys.book, &keys.names, present)?;
        let mut rows = Rows { last: vec![None; filing.values.len()], ..Rows::default() };
        let mut folded = BTreeSet::new();
        tally.visit(database, keys.book, &filing, |place, entry| {
            folded.extend(entry.pool.filter(|_| entry.is_folded));
            if entry.pool.is_some() || keys.pool_at.is_none() {
                let (step, pool) = scope(entry);
                rows.sum((step, pool, place)).add(entry, is_across_pools);
            }
            rows.sums.len() <= MAX_ROWS
        })?;
        let tally = Self { filing, total, capacities, rows, folded, set_apart, ..tally };
        if keys.names.is_empty() && tally.scopes().nth(MAX_ROWS).is_some() { Err(too_many_rows()) } else { Ok(tally) }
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
        let across = self.coverage.has_all_pools.then_some(ALL_POOLS);
        let wanted =
            serde_json::Value::from_iter(self.coverage.pools.iter().map(String::as_str).chain(across)).to_string();
        let mut select = database.prepare_cached(sql)?;
        for [tier, since, until] in self.steps.rows(&self.layout.tiers) {
            let mut sheets = select.query((book as i64, tier, since, until, &wanted))?;
            while let Some(sheet) = sheets.next()? {
                let (time, name): (i64, String) = (sheet.get(0)?, sheet.get(1)?);
                let step = self.steps.place(time);
                let pool = self.coverage.pools.binary_search(&name).ok();
                let over_ms = match (self.unit, pool) {
                    (Unit::Mean, Some(pool)) => self.coverage.covered[pool][step].booked_ms.max(1.0),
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
                    let Some(&Some(Filed { place, is_peak, is_folded, links })) = filing.places.get(id as usize) else {
                        continue;
                    };
                    let heading = (!is_peak).then_some(id as usize);
                    let mut shares = links.map_or(Shares::WHOLE, &mut shares_of);
                    let links = links.map(|links| &filing.links[links as usize]);
                    // As in the totals of the moment, a pilot's users have their cores.
                    if self.unit == Unit::Mean && book == Book::Holders {
                        shares = Shares { counted: shares.counted + shares.in_pilots, in_pilots: 0.0 };
                    }
                    if !take(place, &Entry { step, pool, heading, cell, weight, is_folded, links, shares }) {
                        return Err(too_many_rows());
                    }
                }
            }
        }
        Ok(())
    }

    pub fn total(&self) -> Delivery {
        self.delivery(&self.total, 0, self.total.capacity, self.coverage.of(None, None), None)
    }

    /// Where the keys are known beforehand, a time without data has a row too.
    pub fn rows(&self) -> Vec<ReportRow> {
        let mut scopes = HashMap::<_, _, RandomState>::default();
        let mut row = |(step, pool): (u32, Option<u32>), mut by: Vec<String>, sum: &Sum| {
            let at = step as usize;
            let pool_at = pool.map(|pool| pool as usize);
            let covered = *scopes.entry((step, pool)).or_insert_with(|| self.coverage.of(pool_at, Some(at)));
            let shared = self.capacities.get(&(step, pool)).copied().unwrap_or_default();
            let capacity = if self.keys.book == Book::Machines { sum.capacity } else { shared };
            if let Some((place, pool)) = self.keys.pool_at.zip(pool_at) {
                by.insert(place, self.coverage.pools[pool].clone());
            }
            let mut delivery = self.delivery(sum, self.keys.names.len(), capacity, covered, Some(at));
            // Users who were forgotten share a name, but no peak.
            if sum.heading == Sole::Several && by.iter().any(|value| value == REMOVED) {
                delivery.peak_cpus = None;
                delivery.peak_time = None;
            }
            ReportRow { since: self.steps.dates[at], until: self.steps.dates[at + 1], by, delivery }
        };
        let values =
            |place: u32| self.keys.names.iter().map(move |name| self.filing.values[place as usize].value(name).into());
        let mut rows: Vec<_> = match self.keys.names.is_empty() {
            true => {
                let sum = |(step, pool)| {
                    self.rows.numbers.get(&(step, pool, 0)).map(|&number| self.rows.sums[number].1).unwrap_or_default()
                };
                self.scopes().map(|scope| row(scope, Vec::new(), &sum(scope))).collect()
            }
            false => {
                // A peak without hours is no row.
                let used = self.rows.sums.iter().filter(|(_, sum)| sum.pool != Sole::None);
                used.map(|&((step, pool, place), ref sum)| row((step, pool), values(place).collect(), sum)).collect()
            }
        };
        rows.sort_unstable_by(|a, b| (a.since, &a.by).cmp(&(b.since, &b.by)));
        rows
    }

    fn scopes(&self) -> impl Iterator<Item = (u32, Option<u32>)> {
        let of_step = |step: usize| {
            let due = (0..).zip(&self.coverage.covered).filter(move |(_, own)| own[step].is_due);
            let pools: Vec<_> =
                if self.keys.pool_at.is_some() { due.map(|(pool, _)| Some(pool)).collect() } else { vec![None] };
            pools.into_iter().map(move |pool| (step as u32, pool))
        };
        (0..self.steps.count()).flat_map(of_step)
    }

    /// `scope` is what there is of the pools that the row could be in, and `tags` the number of its keys but the pool.
    fn delivery(&self, sum: &Sum, tags: usize, capacity: f64, scope: (Covered, f64), step: Option<usize>) -> Delivery {
        let (covered, coverage) = scope;
        if covered.booked_ms == 0.0 {
            return Delivery::default();
        }
        let own = match (sum.pool, step) {
            (Sole::One(pool), Some(step)) => self.coverage.covered[pool as usize][step],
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
        let is_kept = is_one_heading || (tags <= 1 && (is_in_one_pool || self.coverage.has_all_pools));
        let peak_cpus = (is_kept && hours[Resource::Cpus as usize].is_some()).then_some(sum.highest.peak);
        Delivery {
            hours,
            pilot_core_hours: hours[Resource::Cpus as usize].map(|_| sum.cores_in_pilots),
            capacity_core_hours: (capacity > 0.0 || !covered.unknown.contains(Gap::CpusClaimed)).then_some(capacity),
            peak_cpus,
            peak_time: peak_cpus.filter(|&peak| peak > 0).map(|_| sum.highest.peak_time / 1000),
            coverage,
        }
    }
}

fn too_many_rows() -> QueryError {
    let advice = "take a longer step, fewer keys or fewer pools";
    QueryError::BadQuestion(format!("that is over the limit of {MAX_ROWS} rows; {advice}"))
}
