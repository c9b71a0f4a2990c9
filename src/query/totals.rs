//! Totals across pools: from their summaries if those suffice, or else from their leaves.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use smallvec::SmallVec;

use super::gathering::Gathering;
use super::holders::{summaries, visit_holders};
use super::inquiry::{Body, Inquiry, POOL_ATTRIBUTE, Split, SumsInquiry, TotalsInquiry, ad_types, are_slots};
use super::sheet::{Row, Sheet};
use super::{Desk, FigureValues, HARDWARE, PoolStatus, PoolView, QueryError, Question, Reach, split_keys};
use crate::model::summary::{BUILT_IN_LABELS, Gaps, Homes, PoolGaps, Relation, Summary, Sums, Tags, UNKNOWN, facet};

pub const MAX_KEYS: usize = 8;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct TotalsQuestion {
    /// One row for each pool, user, group, account, schedd, home, cause, pending_reason, label or value of an attribute
    #[arg(long, value_name = "KEY,...")]
    pub by: Vec<String>,

    /// Add up this ClassAd expression over the ads, like Disk; repeatable
    #[arg(long = "sum", value_name = "EXPR", allow_hyphen_values = true)]
    pub sums: Vec<String>,

    /// Find the largest value of this expression; repeatable
    #[arg(long = "max", value_name = "EXPR", allow_hyphen_values = true)]
    pub maxima: Vec<String>,

    /// Count the ads of this MyType, like Scheduler, or any [default: Machine]
    #[arg(long = "type", value_name = "TYPE,...")]
    pub types: Vec<String>,

    /// Count only the ads where this ClassAd expression is true
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub constraint: Option<String>,

    #[command(flatten)]
    pub reach: Reach,
}

impl Question for TotalsQuestion {
    type Answer = Totals;

    async fn ask(&self, desk: &Desk) -> Result<Totals, QueryError> {
        desk.totals(self).await
    }

    fn tidied(self) -> Self {
        Self { by: split_keys(&self.by), types: split_keys(&self.types), ..self }
    }

    fn deadline(&self) -> Option<Duration> {
        self.reach.deadline
    }
}

impl TotalsQuestion {
    /// Those of the sums and of the maxima, each once. [`Sums`] are in this order.
    pub fn expressions(&self) -> Vec<String> {
        let mut seen = BTreeSet::new();
        self.sums.iter().chain(&self.maxima).filter(|source| seen.insert(*source)).cloned().collect()
    }

    pub fn is_about_slots(&self) -> bool {
        are_slots(&ad_types(self.types.clone()))
    }

    pub fn has_sums(&self) -> bool {
        !self.sums.is_empty() || !self.maxima.is_empty() || !self.is_about_slots()
    }
}

#[derive(Clone, Debug)]
pub struct Totals {
    pub by: Vec<String>,
    pub total: FigureValues,
    /// None if none were asked for, or no pool has answered.
    pub sums: Option<Sums>,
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
struct Part<'a> {
    pool: &'a PoolView,
    splits: Vec<Split>,
    /// Its figures are those of its summary, whether or not it is asked for sums.
    uses_summary: bool,
    /// A label that another pool has, and it does not.
    lacking_label: Option<String>,
}

/// A question, understood, and the sums so far.
pub(super) struct Plan<'a> {
    question: &'a TotalsQuestion,
    keys: Vec<Key>,
    all: &'a [PoolView],
    /// One for each pool.
    parts: Vec<Part<'a>>,
    total: Row,
    rows: Sheet,
}

impl<'a> Plan<'a> {
    /// `pools` are some of `all`.
    pub fn new(question: &'a TotalsQuestion, pools: &'a [PoolView], all: &'a [PoolView]) -> Result<Self, QueryError> {
        let labels = pools.iter().flat_map(labels_of).chain(BUILT_IN_LABELS);
        let labels: BTreeSet<_> = if question.is_about_slots() { labels.collect() } else { BTreeSet::new() };
        let keys = keys(question, &labels).map_err(QueryError::BadQuestion)?;
        let mut plan = Self { question, keys, all, parts: Vec::new(), total: Row::default(), rows: Sheet::default() };
        plan.parts = pools.iter().map(|pool| plan.part(pool, &labels)).collect();
        Ok(plan)
    }

    /// A label's very name means that label in every pool. Any other spelling means it only where it is defined.
    fn part(&self, pool: &'a PoolView, all_labels: &BTreeSet<&str>) -> Part<'a> {
        let has_label = |name: &str| {
            all_labels.contains(name) && (BUILT_IN_LABELS.contains(&name) || labels_of(pool).any(|own| own == name))
        };
        let given = || self.keys.iter().filter_map(|key| if let Key::Slots(given) = key { Some(given) } else { None });
        let split = |key: &Key| match key {
            Key::Pool => None,
            // No leaf knows a home, which is found from the schedd.
            Key::Holder(name) => Some(Split::Holder(if *name == facet::HOME { facet::SCHEDD } else { name }.into())),
            Key::Slots(given) => Some(match given.to_lowercase() {
                name if has_label(&name) || all_labels.contains(given.as_str()) => Split::Label(name),
                _ => Split::Expression(given.clone()),
            }),
        };
        let splits: Vec<_> = self.keys.iter().filter_map(split).collect();
        let are_all = |is_kind: fn(&Split) -> bool| splits.iter().all(is_kind);
        let lacks = |name: &&String| pool.summary.is_some() && all_labels.contains(name.as_str()) && !has_label(name);
        Part {
            pool,
            uses_summary: self.question.constraint.is_none()
                && self.question.is_about_slots()
                && (are_all(|split| matches!(split, Split::Label(_)))
                    || are_all(|split| matches!(split, Split::Holder(_)))),
            splits,
            lacking_label: given().find(lacks).cloned(),
        }
    }

    /// What counts once in its rows. A pool's row is its own, and a pilot's users are other people than its host's.
    pub fn relations_in_rows(&self) -> &'static [Relation] {
        let is_by_holder = |key: &Key| matches!(key, Key::Holder(_));
        let names_pool = |key: &Key| matches!(key, Key::Slots(given) if given.to_lowercase().contains(&POOL_ATTRIBUTE.to_lowercase()));
        if self.keys.contains(&Key::Pool) || self.keys.iter().any(names_pool) {
            &[]
        } else if !self.keys.is_empty() && self.keys.iter().all(is_by_holder) {
            &[Relation::Twin]
        } else {
            HARDWARE
        }
    }

    /// What to ask each pool's leaf, if its summary cannot say.
    pub fn inquiries(&self) -> Vec<Option<Inquiry>> {
        let (question, has_sums) = (self.question, self.question.has_sums());
        let inquiry = |part: &Part| {
            let sums = has_sums.then(|| SumsInquiry {
                types: ad_types(question.types.clone()),
                expressions: question.expressions(),
                visitors: part.pool.visitors.to_vec(),
                repeats: part.pool.summary.iter().flat_map(|summary| summary.repeats.to_vec()).collect(),
            });
            part.pool.left_out.of(Inquiry::Totals(TotalsInquiry {
                constraint: question.constraint.clone(),
                by: part.splits.clone(),
                sums,
            }))
        };
        self.parts.iter().map(|part| (has_sums || !part.uses_summary).then(|| inquiry(part))).collect()
    }

    fn add_summary(&mut self, index: usize, pool: &str, summary: &Summary) {
        let place = |split: &Split| {
            summary.label_names.iter().position(|name| matches!(split, Split::Label(label) if label == name))
        };
        let places: Vec<_> = self.parts[index].splits.iter().map(place).collect();
        if places.is_empty() {
            self.add_row(pool, [], FigureValues::of(summary), None);
        } else {
            for (labels, &figures) in &summary.groups {
                let values = places
                    .iter()
                    .map(|place| place.and_then(|place| labels.get(place)).map_or(UNKNOWN, String::as_str));
                self.add_row(pool, values, FigureValues::new(Some(figures), None, summary.unknown), None);
            }
        }
    }

    pub async fn add_answers(mut self, mut gathering: Gathering) -> Totals {
        let splits: Vec<_> = self.keys.iter().filter(|key| **key != Key::Pool).cloned().collect();
        let homes = splits.iter().position(|key| *key == Key::Holder(facet::HOME));
        let homes = homes.map(|place| (place, Homes::new(summaries(self.all))));
        while let Some((index, body)) = gathering.next().await {
            let Part { pool, uses_summary, .. } = self.parts[index];
            let unknown = pool.summary.as_ref().map(|summary| summary.unknown).unwrap_or_default();
            let (mut values, measures, sums) = match body {
                Body::Row(values, figures) if !uses_summary => {
                    (values, FigureValues::new(Some(*figures), None, unknown), None)
                }
                Body::Sums(values, sums) => (values, FigureValues::default(), Some(sums)),
                _ => continue,
            };
            if let Some((place, homes)) = &homes
                && let Some(schedd) = values.get_mut(*place).filter(|schedd| *schedd != UNKNOWN)
            {
                *schedd = homes.seen_from(&pool.status.name).of(&Tags::new([(facet::SCHEDD, &**schedd)])).to_owned();
            }
            if values.is_empty() {
                self.total.add(measures, sums.as_ref());
            }
            if values.is_empty() == splits.is_empty() {
                self.add_row(&pool.status.name, values.iter().map(String::as_str), measures, sums.as_ref());
            }
        }
        self.finish(gathering.finish())
    }

    /// `values` are those of the keys other than the pool.
    fn add_row<'v>(
        &mut self,
        pool: &'v str,
        values: impl IntoIterator<Item = &'v str>,
        measures: FigureValues,
        sums: Option<&Sums>,
    ) {
        let mut values = values.into_iter();
        let value = |key: &Key| if *key == Key::Pool { pool } else { values.next().unwrap_or(UNKNOWN) };
        let by: SmallVec<[_; MAX_KEYS]> = self.keys.iter().map(value).collect();
        if !by.is_empty() {
            self.rows.row(&by).add(measures, sums);
        }
    }

    /// Adds the pools whose summaries suffice, unless they have failed to give their sums.
    fn add_summaries(&mut self, statuses: &[PoolStatus]) {
        let facets: Vec<_> =
            self.keys.iter().filter_map(|key| if let Key::Holder(name) = key { Some(*name) } else { None }).collect();
        let mut by_holder = HashSet::new();
        for (index, status) in statuses.iter().enumerate() {
            let Part { pool, uses_summary, .. } = self.parts[index];
            if let Some(summary) = pool.summary.as_deref().filter(|_| uses_summary && status.unanswered.is_none()) {
                self.total.measures += FigureValues::of(summary);
                if facets.is_empty() {
                    self.add_summary(index, &status.name, summary);
                } else {
                    by_holder.insert(status.name.as_str());
                }
            }
        }
        if !by_holder.is_empty() {
            let all = self.all;
            let add = |pool: &str, values: &[&str], own| self.add_row(pool, values.iter().copied(), own, None);
            visit_holders(&facets, all, |pool| by_holder.contains(pool), add);
        }
    }

    pub fn finish(mut self, mut pools: Vec<PoolStatus>) -> Totals {
        self.add_summaries(&pools);
        if self.parts.iter().any(|part| !part.uses_summary) {
            // No jobs are counted here, so no pool is short of them.
            self.total.measures = FigureValues::new(self.total.measures.figures, None, self.total.measures.unknown);
            for pool in &mut pools {
                let figures = if self.question.is_about_slots() { pool.lacks.figures } else { Gaps::default() };
                pool.lacks = PoolGaps { figures: figures - Gaps::OF_JOBS, all_jobs: false };
            }
        }
        for (pool, part) in pools.iter_mut().zip(self.parts) {
            pool.notes.extend(part.lacking_label.map(|name| format!("there is no label {name}, so it is {UNKNOWN}")));
        }
        let pools_in_row = if self.keys.contains(&Key::Pool) { 1 } else { pools.len() };
        let mut rows = self.rows.into_sorted();
        rows.iter_mut().for_each(|row| row.measures = row.measures.across_pools(pools_in_row));
        let total = self.total.measures.across_pools(pools.len());
        Totals { by: self.question.by.clone(), total, sums: self.total.sums, rows, pools }
    }
}

fn labels_of(pool: &PoolView) -> impl Iterator<Item = &str> {
    pool.summary.iter().flat_map(|summary| &summary.label_names).map(String::as_str)
}

fn keys(question: &TotalsQuestion, labels: &BTreeSet<&str>) -> Result<Vec<Key>, String> {
    if question.by.len() > MAX_KEYS {
        return Err(format!("totals can be split by at most {MAX_KEYS} keys"));
    }
    let key = |given: &String| match facet::ALL
        .into_iter()
        .find(|name| name.eq_ignore_ascii_case(given) && !labels.contains(name))
    {
        _ if given.eq_ignore_ascii_case("pool") => Key::Pool,
        _ if given.eq_ignore_ascii_case(facet::GROUP) => Key::Holder(facet::GROUP),
        Some(name) => Key::Holder(name),
        None => Key::Slots(given.clone()),
    };
    let keys: Vec<_> = question.by.iter().map(key).collect();
    if let Some(repeat) = crate::base::first_repeat(&keys) {
        return Err(format!("{:?} is named twice", question.by[repeat]));
    }
    // A leaf that can give sums knows the holder of each ad too.
    let about_slots =
        !question.has_sums() && (question.constraint.is_some() || keys.iter().any(|key| matches!(key, Key::Slots(_))));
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
