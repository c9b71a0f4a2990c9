//! How much of a period there is data for, pool by pool and step by step.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use rusqlite::Connection;

use crate::base::units::{age, percent};
use crate::model::summary::{Gap, Gaps, Resource};
use crate::query::caveats::in_pools;
use crate::query::{PoolCoverage, QueryError};
use crate::top::books::Span;
use crate::top::history::Present;
use crate::top::history::steps::Steps;

/// So little may be lacking from a time that counts as whole: clocks drift, and the latest moments are on their way.
const SLACK_MS: f64 = 2000.0;
const SLACK_SHARE: f64 = 0.0001;
const MAX_CELLS: usize = 2_000_000;

/// What there is of one pool in one step. A shard's time counts for its share.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Covered {
    pub whole_ms: f64,
    /// Of the shard that has most, with the time in which it was filling.
    pub booked_ms: f64,
    late_ms: f64,
    unsettled_ms: f64,
    bridged_ms: f64,
    unconfirmed_ms: f64,
    /// The longest time between two looks at the pool.
    sampled_ms: u32,
    pub unknown: Gaps,
    pub unattributed: Gaps,
    pub is_sharded: bool,
    /// The pool had joined by then, and has not been retired.
    pub is_due: bool,
}

impl Covered {
    /// `ms` is the part of the span that lies in this step, and `shards_ms` all of its shard's so far.
    fn add(&mut self, Span { shard, quality, is_late, is_unsettled, .. }: &Span, ms: f64, shards_ms: f64) {
        let part = |is_so: bool| if is_so { ms / f64::from(shard.count) } else { 0.0 };
        self.whole_ms += part(quality.is_whole);
        self.late_ms += part(*is_late);
        self.unsettled_ms += part(*is_unsettled);
        self.bridged_ms += part(quality.is_bridged);
        self.unconfirmed_ms += part(quality.is_unconfirmed && !quality.is_bridged);
        self.sampled_ms = self.sampled_ms.max(quality.sampled_ms);
        self.booked_ms = self.booked_ms.max(shards_ms);
        self.unknown = self.unknown | quality.unknown;
        self.unattributed = self.unattributed | quality.unattributed;
        self.is_sharded = self.is_sharded || shard.count > 1;
        self.is_due = true;
    }
}

impl std::iter::Sum for Covered {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            whole_ms: sum.whole_ms + part.whole_ms,
            booked_ms: sum.booked_ms + part.booked_ms,
            late_ms: sum.late_ms + part.late_ms,
            unsettled_ms: sum.unsettled_ms + part.unsettled_ms,
            bridged_ms: sum.bridged_ms + part.bridged_ms,
            unconfirmed_ms: sum.unconfirmed_ms + part.unconfirmed_ms,
            sampled_ms: sum.sampled_ms.max(part.sampled_ms),
            unknown: sum.unknown | part.unknown,
            unattributed: sum.unattributed | part.unattributed,
            is_sharded: sum.is_sharded || part.is_sharded,
            is_due: sum.is_due || part.is_due,
        })
    }
}

/// What there is of one pool in each step. Most steps are like the one before, so only the others are kept.
pub struct Timeline(Box<[(usize, Covered)]>);

impl Timeline {
    fn new(steps: Vec<Covered>) -> Self {
        let mut firsts: Vec<_> = steps.into_iter().enumerate().collect();
        firsts.dedup_by_key(|(_, covered)| *covered);
        Self(firsts[..].into())
    }

    pub fn at(&self, step: usize) -> Covered {
        self.0[self.0.partition_point(|(first, _)| *first <= step) - 1].1
    }
}

pub struct Coverage {
    /// In the order of their names.
    pub pools: Vec<String>,
    pub covered: Vec<Timeline>,
    /// Of each step.
    lengths_ms: Vec<f64>,
    /// No pool with data was left out by the question.
    pub has_all_pools: bool,
}

/// When each pool's hours begin.
pub fn first_seconds(database: &Connection) -> rusqlite::Result<HashMap<String, i64>> {
    let mut select = database.prepare_cached("SELECT pool, min(start_ms) / 1000 FROM spans GROUP BY pool")?;
    select.query_map([], |row| row.try_into())?.collect()
}

pub fn slack_ms(length_ms: f64) -> f64 {
    SLACK_MS.max(SLACK_SHARE * length_ms)
}

fn share(covered_ms: f64, length_ms: f64) -> f64 {
    let is_whole = covered_ms > 0.0 && length_ms - covered_ms <= slack_ms(length_ms);
    if is_whole { 1.0 } else { covered_ms / length_ms.max(1.0) }
}

impl Coverage {
    pub fn new(
        database: &Connection,
        spans: &[(String, Span)],
        steps: &Steps,
        asked: &[String],
        present: &Present<'_>,
    ) -> Result<Self, QueryError> {
        let mut firsts = first_seconds(database)?;
        if let Some(unknown) = asked.iter().find(|name| !firsts.contains_key(*name) && !present.lists(name)) {
            return Err(QueryError::UnknownPool(unknown.clone()));
        }
        let has_all_pools = asked.is_empty() || firsts.keys().all(|name| asked.contains(name));
        // A pool that has samples from before its hours was there all the same.
        let mut select = database.prepare_cached("SELECT name, first_sample FROM pools")?;
        for sampled in select.query_map([], |row| <(String, i64)>::try_from(row))? {
            let (name, first) = sampled?;
            firsts.entry(name).and_modify(|known| *known = first.min(*known)).or_insert(first);
        }
        let listed = present.pools.iter().map(|pool| &pool.status.name).filter(|_| asked.is_empty());
        let due: BTreeSet<_> = listed.chain(asked).collect();
        let names: BTreeSet<_> = due.iter().copied().chain(spans.iter().map(|(pool, _)| pool)).collect();
        if names.len() * steps.count() > MAX_CELLS {
            return Err(QueryError::BadQuestion(format!(
                "pools times steps is over the limit of {MAX_CELLS}; take a longer step"
            )));
        }
        let mut by_pool = HashMap::<_, Vec<_>>::new();
        spans.iter().for_each(|(pool, span)| by_pool.entry(pool).or_default().push(span));
        let timeline = |name: &String| {
            let is_due = |end: i64| {
                due.contains(name) && (!asked.is_empty() || firsts.get(name).is_none_or(|&first| first < end))
            };
            let blank = |&end: &i64| Covered { is_due: is_due(end), ..Covered::default() };
            let (mut covered, mut by_shard) = (steps.bounds[1..].iter().map(blank).collect::<Vec<_>>(), HashMap::new());
            for span in by_pool.get(name).into_iter().flatten() {
                for (place, ms) in overlaps(span, steps, present.now) {
                    let booked_ms = by_shard.entry((span.shard.index, place)).or_default();
                    *booked_ms += ms;
                    covered[place].add(span, ms, *booked_ms);
                }
            }
            covered.iter().any(|step| step.is_due).then(|| (name.clone(), Timeline::new(covered)))
        };
        let (pools, covered) = names.into_iter().filter_map(timeline).unzip();
        let lengths_ms = steps.bounds.array_windows().map(|[start, end]| 1000.0 * (end - start) as f64).collect();
        Ok(Self { pools, covered, lengths_ms, has_all_pools })
    }

    /// None is all the pools, or all the steps. Also returns the share that has data, as a mean over the pools.
    pub fn of(&self, pool: Option<usize>, step: Option<usize>) -> (Covered, f64) {
        let steps = step.map_or(0..self.lengths_ms.len(), |step| step..step + 1);
        let length_ms = self.lengths_ms[steps.clone()].iter().sum();
        let pools = &self.covered[pool.map_or(0..self.pools.len(), |pool| pool..pool + 1)];
        let each = pools.iter().map(|own| steps.clone().map(|step| own.at(step)).sum::<Covered>());
        let due: Vec<_> = each.filter(|covered| covered.is_due).collect();
        let shares: f64 = due.iter().map(|covered| share(covered.whole_ms, length_ms)).sum();
        (due.iter().copied().sum(), shares.abs() / due.len().max(1) as f64)
    }

    pub fn by_pool(&self) -> Vec<PoolCoverage> {
        let of_pool = |(pool, name): (usize, &String)| {
            let (covered, coverage) = self.of(Some(pool), None);
            let sampled_every = (covered.sampled_ms > 0).then(|| Duration::from_millis(covered.sampled_ms.into()));
            PoolCoverage { name: name.clone(), coverage, sampled_every }
        };
        self.pools.iter().enumerate().map(of_pool).collect()
    }

    pub fn is_whole(&self) -> bool {
        let (covered, share) = self.of(None, None);
        share == 1.0 && !covered.unknown.contains(Gap::CpusClaimed) && !self.may_count_twice(None)
    }

    /// Whether a sum across pools may have some hours twice. None is all the steps.
    pub fn may_count_twice(&self, step: Option<usize>) -> bool {
        let length_ms = step.map_or_else(|| self.lengths_ms.iter().sum(), |step| self.lengths_ms[step]);
        let is_unsettled = |pool| self.of(Some(pool), step).0.unsettled_ms > slack_ms(length_ms);
        self.pools.len() > 1 && (0..self.pools.len()).any(is_unsettled)
    }

    pub fn notes(&self, is_by_holder: bool) -> Vec<String> {
        let mut shared = BTreeMap::<String, Vec<&str>>::new();
        let mut short = Vec::new();
        for (pool, name) in self.pools.iter().enumerate() {
            let (covered, share) = self.of(Some(pool), None);
            let mut note = |text: String| shared.entry(text).or_default().push(name);
            if let Some(what) = in_words(covered.unknown) {
                note(format!("the use of {what} is unknown for some or all of the period, and is left out"));
            }
            if let Some(what) = in_words(covered.unattributed).filter(|_| is_by_holder) {
                note(format!("it is not known who used the {what} in some or all of the period"));
            }
            if covered.late_ms > SLACK_MS && (covered.is_sharded || self.pools.len() > 1) {
                let late = age(Duration::from_millis(covered.late_ms as u64));
                note(format!("{late} of it was read late, so a peak across pools or shards in that time is missed"));
            }
            if covered.unsettled_ms > SLACK_MS && self.pools.len() > 1 {
                let long = age(Duration::from_millis(covered.unsettled_ms as u64));
                note(format!(
                    "for {long} it was not known which machines other pools have too, so their hours may count twice"
                ));
            }
            if covered.sampled_ms > 0 {
                let every = age(Duration::from_millis(covered.sampled_ms.max(1000).into()));
                note(format!(
                    "use was sampled every {every}, so each start and end of a claim may be off by that much"
                ));
            }
            if covered.bridged_ms > SLACK_MS {
                let away = age(Duration::from_millis(covered.bridged_ms as u64));
                note(format!("the leaf was briefly away for {away} in all, which counts as the moments before did"));
            }
            if covered.unconfirmed_ms > SLACK_MS {
                let long = age(Duration::from_millis(covered.unconfirmed_ms as u64));
                note(format!(
                    "some machines were not heard from for {long} in all after the leaf was away, so a start or an end that it \
                     missed may be off by that much"
                ));
            }
            short.extend((share < 1.0).then_some((share, name)));
        }
        short.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        let of_short =
            short.iter().take(10).map(|(share, name)| format!("{name} has data for {} of the period", percent(*share)));
        let more =
            (short.len() > 10).then(|| format!("{} more pools lack data for some of the period", short.len() - 10));
        let none = self.pools.is_empty().then(|| "there is no data of that period".to_owned());
        let shared = shared.into_iter().map(|(note, names)| in_pools(&names, &note));
        none.into_iter().chain(of_short).chain(more).chain(shared).collect()
    }
}

/// The steps in which a span lies, and for how long.
fn overlaps(span: &Span, steps: &Steps, now: i64) -> impl Iterator<Item = (usize, f64)> {
    let places = (steps.place(span.start.div_euclid(1000))..steps.count())
        .take_while(|&place| 1000 * steps.bounds[place] < span.end);
    let overlap = move |place: usize| {
        let [start, end] = [place, place + 1].map(|bound| steps.bounds[bound]);
        // What has been booked within this very second is in the last row too.
        let end = if place + 1 == steps.count() && end >= now { end + 1 } else { end };
        (place, (span.end.min(1000 * end) - span.start.max(1000 * start)) as f64)
    };
    places.map(overlap).filter(|(_, ms)| *ms > 0.0)
}

/// Slots are of interest only where nothing else is known, so they go unmentioned.
fn in_words(gaps: Gaps) -> Option<String> {
    let words = [(Resource::Cpus, "cores"), (Resource::Memory, "memory"), (Resource::Gpus, "GPUs")];
    let words: Vec<_> =
        words.into_iter().filter(|(resource, _)| gaps.contains(Gap::of_use(*resource))).map(|(_, word)| word).collect();
    let (last, others) = words.split_last()?;
    Some(if others.is_empty() { (*last).to_owned() } else { format!("{} and {last}", others.join(", ")) })
}
