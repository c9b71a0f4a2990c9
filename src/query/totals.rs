//! Totals across pools: from their summaries if those suffice, or else from their leaves.

use std::collections::BTreeMap;

use super::gathering::Gathering;
use super::inquiry::{Body, Inquiry, Split};
use super::{Measures, PoolStatus, PoolView, QueryError, Reach};
use crate::summary::{BUILT_IN_LABELS, Gaps, Jobs, OTHER, Summary, UNKNOWN};

const MAX_KEYS: usize = 8;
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
    JobGroup,
    Slots(Split),
}

/// A question, understood.
pub(super) struct Plan<'a> {
    question: &'a TotalsQuestion,
    keys: Vec<Key>,
    /// Of each pool.
    unknown: Vec<Gaps>,
    total: Measures,
    rows: BTreeMap<Vec<String>, Measures>,
}

impl<'a> Plan<'a> {
    pub fn new(question: &'a TotalsQuestion, pools: &[PoolView]) -> Result<Self, QueryError> {
        let is_label = |name: &String| {
            let mut summaries = pools.iter().filter_map(|pool| pool.summary.as_deref());
            BUILT_IN_LABELS.contains(&name.as_str()) || summaries.any(|summary| summary.label_names.contains(name))
        };
        let key = |given: &String| match given.to_lowercase() {
            name if name == "pool" => Key::Pool,
            name if name == "group" => Key::JobGroup,
            name if is_label(&name) => Key::Slots(Split::Label(name)),
            _ => Key::Slots(Split::Expression(given.clone())),
        };
        let keys: Vec<_> = question.by.iter().take(MAX_KEYS + 1).map(key).collect();
        let about_slots = question.constraint.is_some() || keys.iter().any(|key| matches!(key, Key::Slots(_)));
        let mistake = if keys.len() > MAX_KEYS {
            format!("totals can be split by at most {MAX_KEYS} keys")
        } else if let Some(repeat) = crate::first_repeat(&keys) {
            format!("{:?} is named twice", question.by[repeat])
        } else if keys.contains(&Key::JobGroup) && about_slots {
            "group splits jobs, which belong to no machine; combine it only with pool".into()
        } else {
            let unknown = pools
                .iter()
                .map(|pool| pool.summary.as_ref().map(|summary| summary.unknown).unwrap_or_default())
                .collect();
            return Ok(Self { question, keys, unknown, total: Measures::default(), rows: BTreeMap::new() });
        };
        Err(QueryError::BadQuestion(mistake))
    }

    fn splits(&self) -> impl Iterator<Item = &Split> {
        self.keys.iter().filter_map(|key| if let Key::Slots(split) = key { Some(split) } else { None })
    }

    /// What to ask the leaves, if their summaries cannot say.
    pub fn inquiry(&self) -> Option<Inquiry> {
        let constraint = self.question.constraint.clone();
        let needs_ads = constraint.is_some() || self.splits().any(|split| matches!(split, Split::Expression(_)));
        needs_ads.then(|| Inquiry::Totals { constraint, by: self.splits().cloned().collect() })
    }

    pub fn add_summaries(mut self, pools: Vec<PoolView>) -> Totals {
        self.total.jobs = pools.iter().all(|pool| pool.summary.is_none()).then(Jobs::default);
        for PoolView { status, summary } in &pools {
            summary.as_deref().into_iter().for_each(|summary| self.add_summary(&status.name, summary));
        }
        self.finish(pools.into_iter().map(|pool| pool.status).collect())
    }

    fn add_summary(&mut self, pool: &str, summary: &Summary) {
        self.total += Measures::of(summary);
        let place = |split: &Split| {
            summary.label_names.iter().position(|name| matches!(split, Split::Label(label) if label == name))
        };
        let places: Vec<_> = self.splits().map(place).collect();
        if self.keys.contains(&Key::JobGroup) {
            for (group, &jobs) in &summary.jobs_by_group {
                self.add_row(pool, [group.as_str()], Measures::new(None, Some(jobs), summary.unknown));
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
        let has_splits = self.splits().next().is_some();
        while let Some((pool, body)) = gathering.next().await {
            let Body::Row(values, figures) = body else { continue };
            let measures = Measures::new(Some(*figures), None, self.unknown[pool]);
            if values.is_empty() {
                self.total += measures;
            }
            if values.is_empty() != has_splits {
                self.add_row(gathering.pool_name(pool), values.iter().map(String::as_str), measures);
            }
        }
        // No jobs are counted here, so no pool is short of them.
        let mut pools = gathering.finish();
        pools.iter_mut().for_each(|pool| pool.lacks.retain(|figure| !figure.starts_with("jobs")));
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

    fn finish(mut self, pools: Vec<PoolStatus>) -> Totals {
        self.total.figures.get_or_insert_default();
        let mut rows: Vec<_> = self.rows.into_iter().map(|(by, measures)| Row { by, measures }).collect();
        // Sizes such as memory read best in order of value.
        let number = |value: &String| value.parse::<i64>().ok();
        rows.sort_by_cached_key(|row| {
            row.by.iter().map(|value| (number(value).unwrap_or(i64::MAX), value.clone())).collect::<Vec<_>>()
        });
        Totals { by: self.question.by.clone(), total: self.total, rows, pools }
    }
}
