//! Between prost's types and ours. What a peer sends is checked here, once.

mod inquiry;
mod pool;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::proto;
use crate::batch::Oddities;
use crate::classad::AdText;
use crate::federation::{Condition, Report, Trouble};
use crate::query::{LeafInfo, Measures, SourceStatus, check_pool_name};
use crate::store::AdKey;
use crate::summary::{
    BUILT_IN_LABELS, Figures, Gaps, Jobs, MAX_GROUPS, MAX_JOB_GROUPS, MAX_LABEL_BYTES, MAX_LABELS, Resources, Shard,
    SlotState, Summary, check_label_name, label_value,
};

const MAX_SOURCES: usize = 64;
const MAX_TEXT_BYTES: usize = 1024;

/// Conversions in both directions between two structs with the same plain fields.
macro_rules! same_fields {
    ($ours:ident { $($field:ident),* }) => {
        impl From<$ours> for proto::$ours {
            fn from($ours { $($field),* }: $ours) -> Self {
                Self { $($field),* }
            }
        }

        impl From<proto::$ours> for $ours {
            fn from(proto::$ours { $($field),* }: proto::$ours) -> Self {
                Self { $($field),* }
            }
        }
    };
}
same_fields!(Resources { slots, cpus, memory_mib, gpus });
same_fields!(Jobs { running, idle, held });

/// Bounds text that is only shown to people.
pub fn cut(text: String) -> String {
    text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_owned()
}

pub fn all_into<A: Into<B>, B>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(Into::into).collect()
}

fn names_of(gaps: Gaps) -> Vec<String> {
    gaps.names().map(String::from).collect()
}

pub fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

impl From<Figures> for proto::Figures {
    fn from(figures: Figures) -> Self {
        let present = |held: Resources| (held != Resources::default()).then(|| held.into());
        Self {
            machines: figures.machines,
            machines_unavailable: figures.machines_unavailable,
            by_state: figures
                .states()
                .filter_map(|(state, held)| Some((state.as_str().into(), present(held)?)))
                .collect(),
            claimed: present(figures.claimed),
            free: present(figures.free),
            stranded: present(figures.stranded),
            unavailable: present(figures.unavailable),
            backfill_claimed: present(figures.backfill_claimed),
        }
    }
}

impl From<proto::Figures> for Figures {
    fn from(figures: proto::Figures) -> Self {
        let mut by_state = [Resources::default(); SlotState::ALL.len()];
        for (state, held) in figures.by_state {
            by_state[SlotState::named(state.as_bytes()) as usize] += held.into();
        }
        let or_none = |held: Option<proto::Resources>| held.unwrap_or_default().into();
        Self {
            machines: figures.machines,
            machines_unavailable: figures.machines_unavailable,
            by_state,
            claimed: or_none(figures.claimed),
            free: or_none(figures.free),
            stranded: or_none(figures.stranded),
            unavailable: or_none(figures.unavailable),
            backfill_claimed: or_none(figures.backfill_claimed),
        }
    }
}

impl From<&Summary> for proto::Summary {
    fn from(summary: &Summary) -> Self {
        let group = |(labels, figures): (&Vec<_>, &Figures)| proto::summary::Group {
            labels: labels.clone(),
            figures: Some(Box::new((*figures).into())),
        };
        Self {
            label_names: summary.label_names.clone(),
            groups: summary.groups.iter().map(group).collect(),
            jobs: summary.jobs.map(Into::into),
            schedulers: summary.schedulers,
            short: names_of(summary.short),
            unknown: names_of(summary.unknown),
            jobs_by_group: summary.jobs_by_group.iter().map(|(name, jobs)| (name.clone(), (*jobs).into())).collect(),
        }
    }
}

impl TryFrom<proto::Summary> for Summary {
    type Error = String;

    fn try_from(sent: proto::Summary) -> Result<Self, String> {
        let names = sent.label_names;
        for (what, count, most) in [
            ("labels", names.len(), MAX_LABELS),
            ("groups", sent.groups.len(), MAX_GROUPS),
            ("accounting groups", sent.jobs_by_group.len(), MAX_JOB_GROUPS),
        ] {
            if count > most {
                return Err(format!("a summary is over the limit of {most} {what}"));
            }
        }
        names.iter().try_for_each(|name| check_label_name(name))?;
        if crate::first_repeat(&names).is_some() || names.first_chunk().is_none_or(|first| *first != BUILT_IN_LABELS) {
            return Err("a summary's labels must be arch, os, then others, each once".into());
        }
        let checked = |label: String| match label.len() {
            0..=MAX_LABEL_BYTES => Ok(label_value(label.as_bytes())),
            _ => Err(format!("a label is over the limit of {MAX_LABEL_BYTES} bytes")),
        };
        let mut summary = Self {
            label_names: names,
            jobs: sent.jobs.map(Into::into),
            schedulers: sent.schedulers,
            short: Gaps::named(sent.short),
            unknown: Gaps::named(sent.unknown),
            ..Self::default()
        };
        for group in sent.groups {
            if group.labels.len() != summary.label_names.len() {
                return Err("a group must have one value for each label".into());
            }
            let labels = group.labels.into_iter().map(checked).collect::<Result<_, _>>()?;
            *summary.groups.entry(labels).or_default() += (*group.figures.unwrap_or_default()).into();
        }
        for (group, jobs) in sent.jobs_by_group {
            *summary.jobs_by_group.entry(checked(group)?).or_default() += jobs.into();
        }
        summary.total().check_size()?;
        summary.jobs.unwrap_or_default().check_size()?;
        summary.jobs_by_group.values().copied().sum::<Jobs>().check_size()?;
        Ok(summary)
    }
}

impl From<&LeafInfo> for proto::Leaf {
    fn from(leaf: &LeafInfo) -> Self {
        let source = |SourceStatus { name, ads, skipped, skip_reason, oddities, error }| proto::leaf::Source {
            odd: oddities.count,
            odd_reason: oddities.first,
            name,
            ads,
            skipped,
            skip_reason,
            error,
        };
        Self {
            host: leaf.host.clone(),
            version: leaf.version.clone(),
            sources: leaf.sources.iter().cloned().map(source).collect(),
        }
    }
}

impl From<proto::Leaf> for LeafInfo {
    /// This is only shown to people, so excess is cut off and not refused.
    fn from(leaf: proto::Leaf) -> Self {
        let source = |source: proto::leaf::Source| SourceStatus {
            name: cut(source.name),
            ads: source.ads,
            skipped: source.skipped,
            skip_reason: source.skip_reason.map(cut),
            oddities: Oddities { count: source.odd, first: source.odd_reason.map(cut) },
            error: source.error.map(cut),
        };
        Self {
            host: cut(leaf.host),
            version: cut(leaf.version),
            sources: leaf.sources.into_iter().take(MAX_SOURCES).map(source).collect(),
        }
    }
}

impl From<Report> for proto::Report {
    fn from(report: Report) -> Self {
        let trouble = |trouble: Trouble| proto::report::Trouble {
            lasted_ms: millis(trouble.lasted),
            since_good_ms: millis(trouble.since_good),
        };
        Self {
            pool: report.pool,
            shard_index: report.shard.index,
            shard_count: report.shard.count,
            instance: report.instance,
            sequence: report.sequence,
            warming: report.condition.warming,
            trouble: report.condition.trouble.map(trouble),
            leaf: Some((&*report.condition.leaf).into()),
            summary_version: report.summary_version,
            summary: report.summary.as_deref().map(Into::into),
            age_ms: millis(report.age),
            disconnected: !report.connected,
            via: report.via,
        }
    }
}

impl TryFrom<proto::Report> for Report {
    type Error = String;

    fn try_from(report: proto::Report) -> Result<Self, String> {
        let trouble = report.trouble.map(|trouble| Trouble {
            lasted: Duration::from_millis(trouble.lasted_ms),
            since_good: Duration::from_millis(trouble.since_good_ms),
        });
        Ok(Self {
            pool: check_pool_name(&report.pool)?,
            shard: Shard::new(report.shard_index, report.shard_count.max(1))?,
            instance: report.instance,
            sequence: report.sequence,
            condition: Condition {
                warming: report.warming,
                trouble,
                leaf: Arc::new(report.leaf.unwrap_or_default().into()),
            },
            summary_version: report.summary_version,
            summary: report.summary.map(Summary::try_from).transpose()?.map(Arc::new),
            age: Duration::from_millis(report.age_ms),
            connected: !report.disconnected,
            via: report.via,
        })
    }
}

impl From<Measures> for proto::Measures {
    fn from(measures: Measures) -> Self {
        Self {
            figures: measures.figures.map(Into::into),
            jobs: measures.jobs.map(Into::into),
            unknown: names_of(measures.unknown),
        }
    }
}

impl From<Option<proto::Measures>> for Measures {
    fn from(measures: Option<proto::Measures>) -> Self {
        let measures = measures.unwrap_or_default();
        Self {
            figures: measures.figures.map(Into::into),
            jobs: measures.jobs.map(Into::into),
            unknown: Gaps::named(measures.unknown),
        }
    }
}

impl From<&AdText> for proto::Ad {
    fn from(ad: &AdText) -> Self {
        let mut text = Bytes::from(ad.lines().collect::<Vec<_>>().concat());
        Self { attributes: ad.lines().map(|line| text.split_to(line.len())).collect() }
    }
}

impl From<&AdKey> for proto::AdKey {
    fn from(key: &AdKey) -> Self {
        let [my_type, name, scope] = key.parts().map(Bytes::copy_from_slice);
        Self { my_type, name, scope }
    }
}
