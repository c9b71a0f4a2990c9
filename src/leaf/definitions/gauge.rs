//! Applies all definitions to a pool's ads, again and again.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;

use super::Definitions;
use super::definition::Definition;
use super::series::Series;
use super::subjects::Subjects;
use crate::classad::Name;
use crate::leaf::store::{AdKind, Record, Store};
use crate::model::summary::{
    AdMetric, AdMetrics, MAX_METRIC_BYTES, MAX_SERIES, Partial, Tags, schedd_name, series_tag,
};

/// What aggregated counters need to remember.
#[derive(Default)]
pub struct Gauge {
    /// Each ad's last value in each, by a hash of the series, the ad and its daemon's start.
    readings: HashMap<u64, f64, RandomState>,
    counters: HashMap<(String, Tags), f64>,
    hasher: RandomState,
}

/// The series so far, and the room that is left.
struct Collection {
    metrics: AdMetrics,
    /// What each aggregate was called before it was put in snake case. Only those of one name are joined.
    names: HashMap<u64, String>,
    series_left: usize,
    bytes_left: usize,
    /// An aggregate that has no room is offered once by each ad.
    refused_aggregates: HashSet<u64>,
}

impl Gauge {
    /// The store is one of so many `shards`. `visitors` are schedds that have another home, in lower case.
    pub fn read(&mut self, definitions: &Definitions, store: &Store, shards: u32, visitors: &[&str]) -> AdMetrics {
        let subjects = Subjects::new(store, definitions.all.iter().flat_map(|own| &own.targets));
        let mut collection = Collection {
            metrics: AdMetrics::default(),
            names: HashMap::new(),
            series_left: MAX_SERIES / shards as usize,
            bytes_left: MAX_METRIC_BYTES,
            refused_aggregates: HashSet::new(),
        };
        let earlier = std::mem::take(&mut self.readings);
        for definition in &definitions.all {
            for ad in definition.targets.iter().flat_map(|target| subjects.of(target)) {
                for mut series in definition.series_of(ad) {
                    let identity = self.hasher.hash_one((&series.metric, &series.tags));
                    if definition.is_counter && definition.aggregate.is_some() {
                        if ad.key.kind() == AdKind::Scheduler && visitors.contains(&&*schedd_name(ad.key.name())) {
                            continue;
                        }
                        series.value = self.growth((identity, series.matched()), ad, series.value, &earlier);
                    }
                    collection.add(definition, series, identity);
                }
            }
        }
        self.accumulate(&mut collection.metrics);
        collection.metrics.by_name.values_mut().for_each(drop_needless_labels);
        collection.metrics
    }

    /// Since the last reading. Of an ad that is new, or whose daemon is, that is not known.
    fn growth(&mut self, series: impl Hash, ad: &Record, value: f64, earlier: &HashMap<u64, f64, RandomState>) -> f64 {
        let key = self.hasher.hash_one((series, &ad.key, ad.ad.get(&Name::new("DaemonStartTime"))));
        self.readings.insert(key, value);
        earlier.get(&key).map_or(0.0, |before| (value - before).max(0.0))
    }

    /// Turns the growth of aggregated counters into counters again.
    fn accumulate(&mut self, metrics: &mut AdMetrics) {
        // One that has no ad for a while goes on where it was, if there is room to remember it.
        let earlier =
            if self.counters.len() > MAX_SERIES { std::mem::take(&mut self.counters) } else { self.counters.clone() };
        for (name, metric) in metrics.by_name.iter_mut().filter(|(_, own)| own.is_counter && own.aggregate.is_some()) {
            for (tags, partial) in &mut metric.series {
                let key = (name.clone(), tags.clone());
                let value = earlier.get(&key).unwrap_or(&0.0) + partial.finish(metric.aggregate);
                *partial = Partial { value, ads: 1 };
                self.counters.insert(key, value);
            }
        }
    }
}

impl Collection {
    fn add(&mut self, definition: &Definition, series: Series<'_>, identity: u64) {
        let (partial, known) = (Partial { value: series.value, ads: 1 }, self.metrics.by_name.get_mut(&series.metric));
        let (mut help, mut clashes) = (String::new(), false);
        match known {
            Some(metric) => match (metric.series.get_mut(&series.tags), definition.aggregate) {
                _ if metric.aggregate != definition.aggregate => clashes = true,
                (Some(sum), Some(aggregate)) if self.names.get(&identity) == Some(&series.name) => {
                    metric.may_name_users |= series.may_name_users;
                    return sum.join(partial, aggregate);
                }
                (held, _) => clashes = held.is_some(),
            },
            None if self.series_left > 0 => help = definition.help(&series),
            None => {}
        }
        let bytes = series.tags.as_str().len() + if help.is_empty() { 0 } else { help.len() + series.metric.len() };
        if clashes || self.series_left == 0 || self.bytes_left < bytes {
            let is_new = definition.aggregate.is_none() || self.refused_aggregates.insert(identity);
            self.metrics.refused += u64::from(is_new);
            return;
        }
        (self.series_left, self.bytes_left) = (self.series_left - 1, self.bytes_left - bytes);
        let (is_counter, aggregate) = (definition.is_counter && !series.is_text, definition.aggregate);
        let metric = self.metrics.by_name.entry(series.metric);
        let metric = metric.or_insert(AdMetric { help, is_counter, aggregate, ..AdMetric::default() });
        metric.may_name_users |= series.may_name_users;
        metric.series.insert(series.tags, partial);
        self.names.extend(aggregate.map(|_| (identity, series.name)));
    }
}

/// An ad's type and scope are labels only where its name does not tell it from another.
fn drop_needless_labels(metric: &mut AdMetric) {
    let short = |tags: &Tags| tags.without(series_tag::AD_TYPE).without(series_tag::SCOPE);
    let mut namesakes = BTreeMap::<_, Vec<_>>::new();
    for (tags, partial) in std::mem::take(&mut metric.series) {
        namesakes.entry(short(&tags).without(series_tag::FROM)).or_default().push((tags, partial));
    }
    for series in namesakes.into_values() {
        let is_alone = series.len() == 1;
        metric
            .series
            .extend(series.into_iter().map(|(tags, partial)| (if is_alone { short(&tags) } else { tags }, partial)));
    }
}
