//! A leaf's report, and the states of its sources.

use std::sync::Arc;
use std::time::Duration;

use super::{MAX_LEAF_TIME_MS, cut, millis};
use crate::federation::LeafReport;
use crate::model::changes::LogMark;
use crate::model::journal::{Mark, Resumption};
use crate::model::oddities::Oddities;
use crate::model::summary::{Shard, Summary};
use crate::query::{LeafInfo, SourceState, SourceStatus, check_pool_name};
use crate::rpc::proto::{self, leaf::Source};

const MAX_SOURCES: usize = 64;

fn to_wire(state: SourceState) -> i32 {
    i32::from(match state {
        SourceState::Filling => proto::SourceState::Filling,
        SourceState::Refilling => proto::SourceState::Refilling,
        SourceState::Fresh => proto::SourceState::Fresh,
        SourceState::Silent => proto::SourceState::Silent,
        SourceState::Failing => proto::SourceState::Failing,
    })
}

impl From<SourceStatus> for Source {
    fn from(source: SourceStatus) -> Self {
        Self {
            name: source.name,
            state: to_wire(source.state),
            age_ms: source.age.map(millis),
            troubled_ms: millis(source.troubled_for),
            has_slots: source.has_slots,
            ads: source.ads,
            skipped: source.skipped,
            skip_reason: source.skip_reason,
            odd: source.oddities.count,
            odd_reason: source.oddities.first,
            error: source.error,
            note: source.note,
        }
    }
}

impl From<Source> for SourceStatus {
    fn from(source: Source) -> Self {
        let known = SourceState::ALL.into_iter().find(|&state| to_wire(state) == source.state);
        Self {
            name: cut(source.name),
            // A state from a later version is not known to be good.
            state: known.unwrap_or(SourceState::Failing),
            age: source.age_ms.map(Duration::from_millis),
            troubled_for: Duration::from_millis(source.troubled_ms),
            has_slots: source.has_slots,
            ads: source.ads,
            skipped: source.skipped,
            skip_reason: source.skip_reason.map(cut),
            oddities: Oddities { count: source.odd, first: source.odd_reason.map(cut) },
            error: source.error.map(cut),
            note: source.note.map(cut),
        }
    }
}

impl From<&LeafInfo> for proto::Leaf {
    fn from(leaf: &LeafInfo) -> Self {
        let sources = leaf.sources.iter().cloned().map(Into::into).collect();
        let journal =
            leaf.mark.map(|mark| proto::JournalMark { last_change_ms: mark.last_change, horizon_ms: mark.horizon });
        let (last_change, watching_since_ms) =
            (leaf.log_mark.map(|mark| mark.last), leaf.log_mark.and_then(|mark| mark.watching_since));
        Self {
            host: leaf.host.clone(),
            version: leaf.version.clone(),
            sources,
            journal,
            last_change,
            watching_since_ms,
            resumption: leaf.resumption.map(|Resumption { origin, previous, stopped, resumed, last_change }| {
                proto::Resumption { origin, previous, stopped_ms: stopped, resumed_ms: resumed, last_change }
            }),
            lacks_ads: leaf.lacks_ads,
            closed: leaf.is_closed,
            gone_schedds: leaf.gone_schedds.clone(),
            last_job_batch: leaf.last_job_batch,
        }
    }
}

/// Excess is cut off and not refused.
pub fn leaf_from_wire(mut leaf: proto::Leaf) -> LeafInfo {
    leaf.sources.truncate(MAX_SOURCES);
    let time = |ms: u64| ms.min(MAX_LEAF_TIME_MS);
    let mark = leaf.journal.map(|mark| Mark { last_change: time(mark.last_change_ms), horizon: time(mark.horizon_ms) });
    let resumption =
        leaf.resumption.map(|proto::Resumption { origin, previous, stopped_ms, resumed_ms, last_change }| {
            let [stopped, resumed] = [stopped_ms, resumed_ms].map(time);
            Resumption { origin, previous, stopped, resumed, last_change }
        });
    let log_mark = leaf.last_change.map(|last| LogMark { last, watching_since: leaf.watching_since_ms });
    LeafInfo {
        host: cut(leaf.host),
        version: cut(leaf.version),
        sources: super::all_into(leaf.sources),
        mark,
        log_mark,
        resumption,
        lacks_ads: leaf.lacks_ads,
        is_closed: leaf.closed,
        last_job_batch: leaf.last_job_batch,
        gone_schedds: leaf.gone_schedds.into_iter().take(LeafInfo::MAX_GONE_SCHEDDS).map(cut).collect(),
    }
}

impl From<LeafReport> for proto::Report {
    fn from(report: LeafReport) -> Self {
        Self {
            pool: report.pool,
            shard_index: report.shard.index,
            shard_count: report.shard.count,
            instance: report.instance,
            sequence: report.sequence,
            leaf: Some((&*report.leaf).into()),
            summary_version: report.summary_version,
            summary: report.summary.as_deref().map(Into::into),
            age_ms: millis(report.age),
            disconnected: !report.connected,
            via: report.via,
            ..Self::default()
        }
    }
}

impl TryFrom<proto::Report> for LeafReport {
    type Error = String;

    fn try_from(report: proto::Report) -> Result<Self, String> {
        Ok(Self {
            pool: check_pool_name(&report.pool)?,
            shard: Shard::new(report.shard_index, report.shard_count.max(1))?,
            instance: report.instance,
            sequence: report.sequence,
            leaf: Arc::new(leaf_from_wire(report.leaf.unwrap_or_default())),
            summary_version: report.summary_version,
            summary: report.summary.map(Summary::try_from).transpose()?.map(Arc::new),
            age: Duration::from_millis(report.age_ms),
            connected: !report.disconnected,
            via: report.via,
        })
    }
}
