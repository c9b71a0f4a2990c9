//! Totals across pools: from their summaries if those suffice, or else from their leaves.

use std::collections::{BTreeMap, BTreeSet};

use super::gathering::Gathering;
use super::holders::Holders;
use super::inquiry::{Body, Inquiry, Split};
use super::{Measures, PoolStatus, PoolView, QueryError, Reach};
use crate::summary::{BUILT_IN_LABELS, Gaps, Lacks, OTHER, Summary, UNKNOWN, facet};

pub const MAX_KEYS: usize = 8;
const MAX_ROWS: usize = 50_000;

#[derive(Clone, Debug, Default)]
pub struct TotalsQuestion {
    pub by: Vec<String>,
    pub constraint: Option<String>,
    pub reach: Reach,
}

/// Splits lists of keys at the commas that are outside any brackets and quotes.
pub fn split_keys(lists: &[String]) -> Vec<String> {
    let split = |list: &String| {
        let (mut depth, mut quoted) = (0, false);
        let at_top = |letter| {
            quoted ^= letter == '"';
            depth += if quoted { 0 } else { i32::from("([{".contains(letter)) - i32::from(")]}".contains(letter)) };
            letter == ',' && depth == 0 && !quoted
        };
        list.split(at_top).map(str::trim).filter(|key| !key.is_empty()).map(String::from).collect::<Vec<_>>()
    };
    lists.iter().flat_map(split).collect()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// One value for each key of the question.
    pub by: Vec<String>,
    pub measures: Measures,
}

#[derive(Clone, Debug)]
pub struct Totals {
    pub by: Vec<String>,
    pub total: Measures,
    pub rows: Vec<Row>,
    pub pools: Vec<PoolStatus>,
}

#[derive(Clone, PartialEq, Eq)]
enum Key {
    Pool,
    /// One of [`facet`].
    Holder(&'static str),
    /// As it was given. Whether it is a label depends on the pool.
    Slots(String),
}

/// What is kept of a pool while its answer is awaited.
struct Part {
    splits: Vec<Split>,
    is_asked: bool,
    unknown: Gaps,
    /// A label that another pool has, and it does not.
    lacking_label: Option<String>,
}

/// A question, understood, and the sums so far.
pub(super) struct Plan<'a> {
    question: &'a TotalsQuestion,
    keys: Vec<Key>,
    /// One for each pool.
    parts: Vec<Part>,
    total: Measures,
    rows: BTreeMap<Vec<String>, Measures>,
}

impl<'a> Plan<'a> {
    /// Adds up the `pools` whose summaries suffice. They are some of `all`.
    pub fn new(question: &'a TotalsQuestion, pools: &[PoolView], all: &[PoolView]) -> Result<Self, QueryError> {
        let labels: BTreeSet<_> = pools.iter().flat_map(labels_of).chain(BUILT_IN_LABELS).collect();
        let keys = keys(question, &labels).map_err(QueryError::BadQuestion)?;
        let facets: Vec<_> =
            keys.iter().filter_map(|key| if let Key::Holder(name) = key { Some(*name) } else { None }).collect();
        let holders = (!facets.is_empty()).then(|| Holders::new(facets, all));
        let mut plan = Self { question, keys, parts: Vec::new(), total: Measures::default(), rows: BTreeMap::new() };
        plan.parts = pools.iter().map(|pool| plan.part(pool, &labels)).collect();
        for (index, PoolView { status, summary, .. }) in pools.iter().enumerate() {
            if let Some(summary) = summary.as_deref().filter(|_| !plan.parts[index].is_asked) {
                plan.add_summary(index, &status.name, summary, holders.as_ref());
            }
        }
        Ok(plan)
    }

    /// A label's very name means that label in every pool. Any other spelling means it only where it is defined.
    fn part(&self, pool: &PoolView, all_labels: &BTreeSet<&str>) -> Part {
        let has_label = |name: &str| BUILT_IN_LABELS.contains(&name) || labels_of(pool).any(|own| own == name);
        let given = || self.keys.iter().filter_map(|key| if let Key::Slots(given) = key { Some(given) } else { None });
        let split = |given: &String| match given.to_lowercase() {
            name if has_label(&name) || all_labels.contains(given.as_str()) => Split::Label(name),
            _ => Split::Expression(given.clone()),
        };
        let splits: Vec<_> = given().map(split).collect();
        let lacks = |name: &&String| pool.summary.is_some() && all_labels.contains(name.as_str()) && !has_label(name);
        Part {
            is_asked: self.question.constraint.is_some()
                || splits.iter().any(|split| matches!(split, Split::Expression(_))),
            splits,
            unknown: pool.summary.as_ref().map(|summary| summary.unknown).unwrap_or_default(),
            lacking_label: given().find(lacks).cloned(),
        }
    }

    /// What to ask each pool's leaf, if its summary cannot say.
    pub fn inquiries(&self) -> Vec<Option<Inquiry>> {
        let inquiry =
            |part: &Part| Inquiry::Totals { constraint: self.question.constraint.clone(), by: part.splits.clone() };
        self.parts.iter().map(|part| part.is_asked.then(|| inquiry(part))).collect()
    }

    fn add_summary(&mut self, index: usize, pool: &str, summary: &Summary, holders: Option<&Holders<'_>>) {
        self.total += Measures::of(summary);
        let place = |split: &Split| {
            summary.label_names.iter().position(|name| matches!(split, Split::Label(label) if label == name))
        };
        let places: Vec<_> = self.parts[index].splits.iter().map(place).collect();
        if let Some(holders) = holders {
            for (values, measures) in holders.rows(pool, summary) {
                self.add_row(pool, values.iter().map(String::as_str), measures);
            }
        } else if places.is_empty() {
            self.add_row(pool, [], Measures::of(summary));
        } else {
            for (labels, &figures) in &summary.groups {
                let values = places
                    .iter()
                    .map(|place| place.and_then(|place| labels.get(place)).map_or(UNKNOWN, String::as_str));
                self.add_row(pool, values, Measures::new(Some(figures), None, summary.unknown));
            }
        }
    }

    pub async fn add_answers(mut self, mut gathering: Gathering) -> Totals {
        let has_splits = self.keys.iter().any(|key| matches!(key, Key::Slots(_)));
        while let Some((pool, body)) = gathering.next().await {
            let Body::Row(values, figures) = body else { continue };
            let measures = Measures::new(Some(*figures), None, self.parts[pool].unknown);
            if values.is_empty() {
                self.total += measures;
            }
            if values.is_empty() != has_splits {
                self.add_row(gathering.pool_name(pool), values.iter().map(String::as_str), measures);
            }
        }
        // No jobs are counted here, so no pool is short of them.
        self.total = Measures::new(self.total.figures, None, self.total.unknown);
        let mut pools = gathering.finish();
        for pool in &mut pools {
            pool.lacks = Lacks { figures: pool.lacks.figures - Gaps::OF_JOBS, all_jobs: false };
        }
        self.finish(pools)
    }

    /// `values` are those of the keys other than the pool.
    fn add_row<'v>(&mut self, pool: &'v str, values: impl IntoIterator<Item = &'v str>, measures: Measures) {
        let mut values = values.into_iter();
        let value = |key: &Key| if *key == Key::Pool { pool } else { values.next().unwrap_or(UNKNOWN) }.to_owned();
        let mut by: Vec<_> = self.keys.iter().map(value).collect();
        if self.rows.len() >= MAX_ROWS && !self.rows.contains_key(&by) {
            by.fill(OTHER.into());
        }
        if !by.is_empty() {
            *self.rows.entry(by).or_default() += measures;
        }
    }

    pub fn finish(self, mut pools: Vec<PoolStatus>) -> Totals {
        for (pool, part) in pools.iter_mut().zip(self.parts) {
            pool.notes.extend(part.lacking_label.map(|name| format!("there is no label {name}, so it is {UNKNOWN}")));
        }
        let pools_in_row = if self.keys.contains(&Key::Pool) { 1 } else { pools.len() };
        let row = |(by, measures): (_, Measures)| Row { by, measures: measures.across_pools(pools_in_row) };
        let mut rows: Vec<_> = self.rows.into_iter().map(row).collect();
        // Sizes such as memory read best in order of value.
        let number = |value: &String| value.parse::<i64>().ok();
        rows.sort_by_cached_key(|row| {
            row.by.iter().map(|value| (number(value).unwrap_or(i64::MAX), value.clone())).collect::<Vec<_>>()
        });
        Totals { by: self.question.by.clone(), total: self.total.across_pools(pools.len()), rows, pools }
    }
}

fn labels_of(pool: &PoolView) -> impl Iterator<Item = &str> {
    pool.summary.iter().flat_map(|summary| &summary.label_names).map(String::as_str)
}

fn keys(question: &TotalsQuestion, labels: &BTreeSet<&str>) -> Result<Vec<Key>, String> {
    if question.by.len() > MAX_KEYS {
        return Err(format!("totals can be split by at most {MAX_KEYS} keys"));
    }
    let key = |given: &String| match facet::ALL.into_iter().find(|name| name == given && !labels.contains(name)) {
        _ if given.eq_ignore_ascii_case("pool") => Key::Pool,
        _ if given.eq_ignore_ascii_case(facet::GROUP) => Key::Holder(facet::GROUP),
        Some(name) => Key::Holder(name),
        None => Key::Slots(given.clone()),
    };
    let keys: Vec<_> = question.by.iter().map(key).collect();
    if let Some(repeat) = crate::first_repeat(&keys) {
        return Err(format!("{:?} is named twice", question.by[repeat]));
    }
    let about_slots = question.constraint.is_some() || keys.iter().any(|key| matches!(key, Key::Slots(_)));
    let in_slots = |key| match key {
        Key::Holder(facet::USER) if about_slots => Ok(Key::Slots("RemoteUser".into())),
        Key::Holder(facet::SCHEDD) if about_slots => Ok(Key::Slots("RemoteScheddName".into())),
        Key::Holder(name) if about_slots => Err(format!(
            "{name} is not kept for single machines; combine it only with pool, {}",
            facet::ALL.into_iter().filter(|&other| other != name).collect::<Vec<_>>().join(", ")
        )),
        key => Ok(key),
    };
    keys.into_iter().map(in_slots).collect()
}
