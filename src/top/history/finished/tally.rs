//! Adds up the sheets of finished jobs into the rows of a report. Only one step's sketches are held at a time.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rusqlite::Connection;

use super::{cells, sources};
use crate::base::spelling::suggestion;
use crate::model::calendar::HOUR;
use crate::model::finished::{JobSums, Sum};
use crate::model::journal::Book;
use crate::model::summary::{Tags, facet};
use crate::query::recharge::{ModelHours, Rates};
use crate::query::{JobFigures, Only, QueryError, ReportQuestion};
use crate::top::books::Tiers;
use crate::top::history::headings;
use crate::top::history::report::{MAX_ROWS, checked_keys, push_row, too_many_rows};
use crate::top::history::steps::Steps;

/// So many rows of a step get a place for every usual bin of waits, which is faster but takes 5 KB each.
const MAX_ROOMY_ROWS: usize = 4096;
const POOL: &str = "pool";
const KEYS: [&str; 8] =
    [POOL, facet::USER, facet::GROUP, facet::ACCOUNT, facet::SCHEDD, facet::HOME, facet::SIZE, facet::GPU_MODEL];

/// A row within its step. Its pools are places among the names, where it is split by them.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct RowKey {
    pub pool: Option<u32>,
    pub home: Option<u32>,
    /// Among the values of the other keys.
    place: u32,
}

pub struct Row {
    pub step: usize,
    pub key: RowKey,
    /// None where no job has ended.
    pub figures: Option<JobFigures>,
    pub cost: Option<f64>,
}

#[derive(Default)]
pub struct Amounts {
    pub sums: JobSums,
    pub models: ModelHours,
}

impl Amounts {
    pub fn priced(&self, rates: &Rates) -> (JobFigures, Option<f64>) {
        let figures = JobFigures::of(&self.sums);
        (figures, rates.cost([figures.core_hours, figures.memory_gib_hours, figures.gpu_hours], self.models))
    }
}

#[derive(Clone, Copy)]
struct Filed {
    place: u32,
    /// The pool to which its jobs had flocked, if that is known.
    host: Option<u32>,
    model: u32,
}

#[derive(Default)]
pub struct Tally {
    /// In lower case.
    keys: Vec<String>,
    pub pools: IndexSet<String>,
    values: IndexSet<Vec<String>>,
    pub rows: Vec<Row>,
    pub total: Amounts,
    /// For each pool, the others whose jobs have run in it.
    pub guests: BTreeMap<String, BTreeSet<String>>,
    pub used_models: BTreeSet<String>,
    /// By the id of a heading.
    filed: Vec<Option<Filed>>,
    models: IndexSet<String>,
}

fn value<'a>(tags: &'a Tags, key: &str, question: &'a ReportQuestion) -> &'a str {
    let mapped = question.map.as_deref().and_then(|map| Some(map.value(tags, map.column(key)?)));
    mapped.unwrap_or_else(|| Only::narrow(question.only.as_ref(), key, tags.value(key)))
}

impl Tally {
    pub fn new(database: &Connection, question: &ReportQuestion) -> Result<Self, QueryError> {
        let (keys, map) = (checked_keys(&question.by)?, question.map.as_deref());
        map.map(|map| map.check_use(&keys, |key| KEYS.contains(&key))).transpose().map_err(QueryError::BadQuestion)?;
        let known = || KEYS.into_iter().chain(map.into_iter().flat_map(|map| map.columns.iter().map(String::as_str)));
        if let Some(key) = keys.iter().find(|key| known().all(|own| own != *key)) {
            let (all, advice) = (known().collect::<Vec<_>>().join(", "), suggestion(key, known()));
            return Err(QueryError::BadQuestion(format!("finished jobs are kept by {all}, and not by {key}{advice}")));
        }
        let hosts = sources::pools_by_collector(database)?;
        let mut tally = Self { keys, ..Self::default() };
        headings::visit(database, Book::Finished, |id, heading| {
            let tags = &heading.tags;
            let names = tally.keys.iter().filter(|key| ![POOL, facet::HOME].contains(&key.as_str()));
            let values: Vec<_> = names.map(|key| value(tags, key, question).to_owned()).collect();
            let filed = Filed {
                place: tally.values.insert_full(values).0 as u32,
                host: tags.get(facet::COLLECTOR).and_then(|own| hosts.get(own)).map(|pool| tally.place_of(pool)),
                model: tally.models.insert_full(tags.value(facet::GPU_MODEL).to_owned()).0 as u32,
            };
            headings::file(&mut tally.filed, id, filed);
        })?;
        Ok(tally)
    }

    fn place_of(&mut self, pool: &str) -> u32 {
        self.pools.get_index_of(pool).unwrap_or_else(|| self.pools.insert_full(pool.into()).0) as u32
    }

    fn has_key(&self, name: &str) -> bool {
        self.keys.iter().any(|key| key == name)
    }

    /// `asked` are the pools in which the jobs ran. If it is empty, all are meant.
    pub fn read(
        &mut self,
        database: &Connection,
        steps: &Steps,
        tiers: &Tiers,
        asked: &[String],
        rates: &Rates,
    ) -> Result<(), QueryError> {
        let (by_pool, by_home) = (self.has_key(POOL), self.has_key(facet::HOME));
        let asked: Vec<_> = asked.iter().map(|pool| self.place_of(pool)).collect();
        let prices: Vec<_> = self.models.iter().map(|model| rates.one_hour_of(model)).collect();
        let mut open = HashMap::<RowKey, Amounts, RandomState>::default();
        let mut step = 0;
        let mut visits = BTreeSet::new();
        let mut is_used = vec![false; prices.len()];
        let sql =
            "SELECT time, pool, cells FROM sheets WHERE book = ? AND step = ? AND time >= ? AND time < ? ORDER BY time";
        let mut select = database.prepare_cached(sql)?;
        for [tier, since, until] in steps.rows(tiers) {
            let mut sheets = select.query([Book::Finished as i64, tier, since, until])?;
            while let Some(sheet) = sheets.next()? {
                let own_step = steps.place(sheet.get(0)?);
                if own_step != step {
                    self.close(std::mem::replace(&mut step, own_step), &mut open, rates);
                }
                let home = self.place_of(&sheet.get::<_, String>(1)?);
                cells::decode(sheet.get_ref(2)?.as_blob().unwrap_or_default(), |id, sums| {
                    let Some(&Some(Filed { place, host, model })) = self.filed.get(id as usize) else { return };
                    let pool = host.unwrap_or(home);
                    if !asked.is_empty() && !asked.contains(&pool) {
                        return;
                    }
                    visits.extend((pool != home).then_some((pool, home)));
                    let key = RowKey { pool: by_pool.then_some(pool), home: by_home.then_some(home), place };
                    let has_few_rows = open.len() < MAX_ROOMY_ROWS;
                    let amounts = open.entry(key).or_default();
                    if has_few_rows {
                        amounts.sums.waits.make_room();
                    }
                    amounts.sums += sums;
                    if sums[Sum::GpuSeconds] > 0 {
                        amounts.models += prices[model as usize].times(sums[Sum::GpuSeconds] as f64 / HOUR as f64);
                        is_used[model as usize] = true;
                    }
                })?;
                if self.rows.len() + open.len() > MAX_ROWS {
                    return Err(too_many_rows());
                }
            }
        }
        self.close(step, &mut open, rates);
        self.used_models = self.models.iter().zip(is_used).filter(|(_, is)| *is).map(|(own, _)| own.clone()).collect();
        for (pool, home) in visits {
            let [pool, home] = [pool, home].map(|place| self.pools[place as usize].clone());
            self.guests.entry(pool).or_default().insert(home);
        }
        Ok(())
    }

    fn close(&mut self, step: usize, open: &mut HashMap<RowKey, Amounts, RandomState>, rates: &Rates) {
        for (key, amounts) in open.drain() {
            self.total.sums += &amounts.sums;
            self.total.models += amounts.models;
            let (figures, cost) = amounts.priced(rates);
            push_row(&mut self.rows, Row { step, key, figures: Some(figures), cost });
        }
    }

    /// Where the keys are known beforehand, a time without jobs has a row too.
    pub fn add_blank_rows<'a>(
        &mut self,
        steps: usize,
        pools: impl Iterator<Item = &'a String>,
    ) -> Result<(), QueryError> {
        let pools: Vec<_> = match &self.keys[..] {
            [] => vec![None],
            [only] if only == POOL => pools.map(|pool| Some(self.place_of(pool))).collect(),
            _ => return Ok(()),
        };
        if steps * pools.len() > MAX_ROWS {
            return Err(too_many_rows());
        }
        let known: BTreeSet<_> = self.rows.iter().map(|row| (row.step, row.key.pool)).collect();
        let lacking =
            (0..steps).flat_map(|step| pools.iter().map(move |pool| (step, *pool))).filter(|own| !known.contains(own));
        let blank = |(step, pool)| Row { step, key: RowKey { pool, ..RowKey::default() }, figures: None, cost: None };
        self.rows.extend(lacking.map(blank));
        Ok(())
    }

    /// One for each key.
    pub fn values_of(&self, RowKey { pool, home, place }: RowKey) -> impl Iterator<Item = &str> {
        let mut others = self.values.get_index(place as usize).into_iter().flatten();
        self.keys.iter().filter_map(move |key| match key.as_str() {
            POOL => Some(self.pools[pool? as usize].as_str()),
            facet::HOME => Some(self.pools[home? as usize].as_str()),
            _ => others.next().map(String::as_str),
        })
    }

    /// By time, then by their keys. Sizes are in the order of their numbers.
    pub fn sort(&mut self) {
        let mut rows = std::mem::take(&mut self.rows);
        let order = |key| {
            self.values_of(key).zip(&self.keys).map(|(value, name)| {
                let number = || value.split(' ').next()?.parse().ok();
                ((name == facet::SIZE).then(number).flatten().unwrap_or(u32::MAX), value)
            })
        };
        rows.sort_unstable_by(|a, b| a.step.cmp(&b.step).then_with(|| order(a.key).cmp(order(b.key))));
        self.rows = rows;
    }
}
