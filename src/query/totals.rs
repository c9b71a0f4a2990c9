//! Totals across pools, from their summaries.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use super::{PoolStatus, PoolView, QueryError};
use crate::summary::{BUILT_IN_LABELS, Figures, Jobs, Summary, UNKNOWN};

const MAX_KEYS: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct TotalsQuestion {
    pub by: Vec<String>,
    /// Empty means all.
    pub pools: Vec<String>,
}

/// A part that is None is unknown, which is not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Measures {
    pub figures: Option<Figures>,
    pub jobs: Option<Jobs>,
}

impl Measures {
    pub fn of(summary: &Summary) -> Self {
        Self { figures: Some(summary.total()), jobs: summary.jobs }
    }
}

impl AddAssign for Measures {
    fn add_assign(&mut self, other: Self) {
        self.figures = [self.figures, other.figures].into_iter().flatten().reduce(|a, b| [a, b].into_iter().sum());
        self.jobs = [self.jobs, other.jobs].into_iter().flatten().reduce(|a, b| [a, b].into_iter().sum());
    }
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
    Label(String),
}

impl Totals {
    pub(super) fn of(question: &TotalsQuestion, pools: Vec<PoolView>) -> Result<Self, QueryError> {
        let keys = keys(&question.by, &pools)?;
        let counted = || pools.iter().filter_map(|pool| Some((&pool.status.name, pool.summary.as_deref()?)));
        let mut total =
            Measures { figures: Some(Figures::default()), jobs: counted().next().is_none().then(Jobs::default) };
        let mut rows = BTreeMap::<_, Measures>::new();
        for (pool, summary) in counted() {
            total += Measures::of(summary);
            split(pool, summary, &keys, |by, measures| *rows.entry(by).or_default() += measures);
        }
        Ok(Self {
            by: question.by.clone(),
            total,
            rows: rows.into_iter().map(|(by, measures)| Row { by, measures }).collect(),
            pools: pools.into_iter().map(|pool| pool.status).collect(),
        })
    }
}

fn keys(by: &[String], pools: &[PoolView]) -> Result<Vec<Key>, QueryError> {
    let bad = |message: String| Err(QueryError::BadQuestion(message));
    if by.len() > MAX_KEYS {
        return bad(format!("totals can be split by at most {MAX_KEYS} keys"));
    }
    let is_label = |name: &String| {
        let mut summaries = pools.iter().filter_map(|pool| pool.summary.as_deref());
        BUILT_IN_LABELS.contains(&name.as_str()) || summaries.any(|summary| summary.label_names.contains(name))
    };
    let mut keys = Vec::new();
    for name in by {
        let key = match name.to_lowercase() {
            name if name == "pool" => Key::Pool,
            name if name == "group" => Key::JobGroup,
            name if is_label(&name) => Key::Label(name),
            _ => return bad(format!("cannot split by {name:?}; choose from pool, arch, os and group")),
        };
        if keys.contains(&key) {
            return bad(format!("{name:?} is named twice"));
        }
        keys.push(key);
    }
    if keys.contains(&Key::JobGroup) && keys.iter().any(|key| matches!(key, Key::Label(_))) {
        return bad("group splits jobs, which belong to no machine; combine it only with pool".into());
    }
    Ok(keys)
}

/// Hands over one pool's part of each row.
fn split(pool: &str, summary: &Summary, keys: &[Key], mut add: impl FnMut(Vec<String>, Measures)) {
    let by = |job_group: &str, labels: &[String]| {
        let label = |name| summary.label_names.iter().position(|known| known == name).and_then(|at| labels.get(at));
        let values = keys.iter().map(|key| match key {
            Key::Pool => pool,
            Key::JobGroup => job_group,
            Key::Label(name) => label(name).map_or(UNKNOWN, String::as_str),
        });
        values.map(str::to_owned).collect()
    };
    match keys {
        [] => {}
        [Key::Pool] => add(by("", &[]), Measures::of(summary)),
        _ if keys.contains(&Key::JobGroup) => {
            for (group, &jobs) in &summary.jobs_by_group {
                add(by(group, &[]), Measures { figures: None, jobs: Some(jobs) });
            }
        }
        _ => {
            for (labels, &figures) in &summary.groups {
                add(by("", labels), Measures { figures: Some(figures), jobs: None });
            }
        }
    }
}
