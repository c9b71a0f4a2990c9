//! The metrics that a leaf works out from single ads.

use super::cut;
use super::tags::{WordList, Words};
use crate::model::summary::{AdMetric, AdMetrics, Aggregate, MAX_LABEL_BYTES, MAX_SERIES, Partial, Tags, series_tag};
use crate::rpc::proto::{self, ad_metrics};

/// No other metric of ours starts so, and so a child cannot forge one.
const NAME_STARTS: [&str; 4] = ["custom_", "schedd_", "negotiator_", "collector_"];
const AGGREGATES: [(Aggregate, ad_metrics::Aggregate); 4] = [
    (Aggregate::Sum, ad_metrics::Aggregate::Sum),
    (Aggregate::Mean, ad_metrics::Aggregate::Mean),
    (Aggregate::Min, ad_metrics::Aggregate::Min),
    (Aggregate::Max, ad_metrics::Aggregate::Max),
];

impl proto::AdMetrics {
    pub(crate) fn new(pool: String, instance: u64, all: &AdMetrics) -> Self {
        let mut list = WordList::default();
        let metrics = all.by_name.iter().map(|(name, metric)| {
            let aggregate = AGGREGATES.into_iter().find(|(ours, _)| Some(*ours) == metric.aggregate);
            let series = metric.series.iter();
            ad_metrics::Metric {
                name: name.clone(),
                help: metric.help.clone(),
                is_counter: metric.is_counter,
                aggregate: aggregate.map(|(_, sent)| sent).unwrap_or_default().into(),
                series: series
                    .map(|(tags, &Partial { value, ads })| ad_metrics::Series { tags: list.places(tags), value, ads })
                    .collect(),
            }
        });
        Self {
            pool,
            instance,
            version: all.version,
            metrics: metrics.collect(),
            words: list.words,
            refused: all.refused,
        }
    }
}

fn is_metric_name(name: &str) -> bool {
    NAME_STARTS.iter().any(|start| name.starts_with(start))
        && name.len() <= 2 * MAX_LABEL_BYTES
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

fn has_known_labels(tags: &Tags) -> bool {
    let names: Vec<_> = tags.iter().map(|(name, _)| name).collect();
    names.iter().all(|name| series_tag::ALL.contains(name)) && crate::base::first_repeat(&names).is_none()
}

/// What cannot be shown, as from a later version, counts as refused.
impl TryFrom<proto::AdMetrics> for AdMetrics {
    type Error = String;

    fn try_from(sent: proto::AdMetrics) -> Result<Self, String> {
        if sent.metrics.iter().map(|metric| metric.series.len().max(1)).sum::<usize>() > MAX_SERIES {
            return Err(format!("its metrics are over the limit of {MAX_SERIES} series"));
        }
        let (words, mut all) =
            (Words::new(sent.words)?, Self { version: sent.version, refused: sent.refused, ..Self::default() });
        for sent in sent.metrics {
            let aggregate = AGGREGATES.into_iter().find(|(_, own)| *own == sent.aggregate()).map(|(ours, _)| ours);
            let (help, is_counter) = (cut(sent.help), sent.is_counter);
            let mut metric = AdMetric { help, is_counter, aggregate, ..AdMetric::default() };
            for ad_metrics::Series { tags, value, ads } in sent.series {
                match words.tags(&tags)? {
                    tags if is_metric_name(&sent.name) && has_known_labels(&tags) => {
                        metric.series.insert(tags, Partial { value, ads });
                    }
                    _ => all.refused = all.refused.saturating_add(1),
                }
            }
            all.by_name.extend((!metric.series.is_empty()).then_some((sent.name, metric)));
        }
        Ok(all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_cannot_forge_a_metric_or_a_label() {
        let metric = |name: &str, labels: &[&str]| {
            let series = [(Tags::new(labels.iter().map(|label| (*label, "x"))), Partial { value: 1.0, ads: 1 })].into();
            (name.to_owned(), AdMetric { series, aggregate: Some(Aggregate::Mean), ..AdMetric::default() })
        };
        let good = AdMetrics { version: 3, by_name: [metric("custom_a", &["name"])].into(), refused: 4 };
        let mut sent = AdMetrics { refused: 0, ..good.clone() };
        sent.by_name.extend([
            metric("cpus", &[]),
            metric("custom_b 1\nup", &[]),
            metric("custom_c", &["pool"]),
            metric("custom_d", &["name", "name"]),
        ]);
        assert_eq!(proto::AdMetrics::new("a".into(), 1, &sent).try_into(), Ok(good));
    }
}
