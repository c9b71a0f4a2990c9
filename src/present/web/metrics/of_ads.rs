//! The metrics that leaves have worked out from single ads.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::family::{Family, Kind, SeriesWriter};
use crate::model::summary::{AdMetric, Partial, Tags, series_tag};
use crate::query::PoolView;

/// Prometheus keeps these for counters and histograms, and lets only a metric without a type end so.
const RESERVED_ENDINGS: [&str; 4] = ["_total", "_count", "_sum", "_bucket"];

pub fn refused() -> Family {
    let help = "Series of the leaf's definitions that are over the limit, or have the labels of another.";
    Family::gauge("pool_refused_series", help, |pool, series| {
        series.add([], pool.metrics.first().map(|_| pool.metrics.iter().map(|shard| shard.refused as f64).sum()));
    })
}

fn parts<'a>(pool: &'a PoolView, name: &'a str) -> impl Iterator<Item = &'a AdMetric> {
    pool.metrics.iter().filter_map(move |shard| shard.by_name.get(name))
}

/// Each is made only when it is wanted, since every pool may have thousands of its own.
pub fn families(pools: Arc<[PoolView]>) -> impl Iterator<Item = Family> + Send {
    let mut places = BTreeMap::<String, Vec<usize>>::new();
    for (place, pool) in pools.iter().enumerate() {
        for name in pool.metrics.iter().flat_map(|shard| shard.by_name.keys()) {
            match places.get_mut(name) {
                Some(known) => known.extend((known.last() != Some(&place)).then_some(place)),
                None => drop(places.insert(name.clone(), vec![place])),
            }
        }
    }
    places.into_iter().filter_map(move |(name, places)| {
        let having = || places.iter().map(|&place| &pools[place]);
        let first = parts(having().next()?, &name).next()?;
        let kind = match RESERVED_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
            _ if having().flat_map(|pool| parts(pool, &name)).all(|metric| metric.is_counter) => Kind::Counter,
            true => Kind::Untyped,
            false => Kind::Gauge,
        };
        let (speakers, own) = (speakers(having(), &name), name.clone());
        let family = Family::new(kind, &name, &first.help, move |pool, series| fill(&own, &speakers, pool, series));
        Some(family.only_in(places))
    })
}

/// For each schedd that flocks, the pool that gives its series: its home, unless that lacks the definition.
fn speakers<'a>(pools: impl Iterator<Item = &'a PoolView>, name: &str) -> HashMap<String, (bool, String)> {
    let mut speakers = HashMap::<String, (bool, String)>::new();
    for pool in pools.filter(|pool| pool.shares_queues) {
        for schedd in
            parts(pool, name).flat_map(|metric| metric.series.keys()).filter_map(|tags| tags.get(series_tag::FROM))
        {
            let offer = (pool.has_visitor(schedd), pool.status.name.clone());
            let best = speakers.entry(schedd.to_owned()).or_insert(offer.clone());
            *best = offer.min(best.clone());
        }
    }
    speakers
}

fn fill(name: &str, speakers: &HashMap<String, (bool, String)>, pool: &PoolView, series: &mut SeriesWriter<'_>) {
    let is_elsewhere = |schedd: &str| {
        pool.has_visitor(schedd) && speakers.get(schedd).is_some_and(|(_, speaker)| *speaker != pool.status.name)
    };
    let aggregate = parts(pool, name).next().and_then(|metric| metric.aggregate);
    let mut joined = BTreeMap::<Tags, Partial>::new();
    for (tags, &partial) in parts(pool, name).flat_map(|metric| &metric.series) {
        if !tags.get(series_tag::FROM).is_some_and(is_elsewhere) {
            let join = |known: &mut Partial| {
                if let Some(aggregate) = aggregate {
                    known.join(partial, aggregate);
                }
            };
            joined.entry(tags.without(series_tag::FROM)).and_modify(join).or_insert(partial);
        }
    }
    for (tags, partial) in joined {
        series.add_tagged(&tags, partial.finish(aggregate));
    }
}
