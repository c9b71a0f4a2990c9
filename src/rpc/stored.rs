//! Reports and batches of jobs as they are kept on disk: as on the wire, where no field ever changes its meaning.

use prost::Message;

use super::convert::edition_of;
use super::proto::{self, SourceState};
use crate::federation::{LeafReport, SAVED_VERSION};
use crate::model::finished::Batch;
use crate::model::summary::Gaps;

pub fn encode_batch(batch: &Batch) -> Vec<u8> {
    proto::JobBatch::from(batch).encode_to_vec()
}

pub fn decode_batch(bytes: &[u8]) -> Result<Batch, String> {
    proto::JobBatch::decode(bytes).map_err(|error| error.to_string())?.try_into()
}

/// Users' names are kept in one place only, from which they can be removed.
pub fn encode(reports: Vec<LeafReport>) -> Vec<u8> {
    reports
        .into_iter()
        .flat_map(|report| proto::Report::from(nameless(report)).encode_length_delimited_to_vec())
        .collect()
}

fn nameless(report: LeafReport) -> LeafReport {
    let summary = report.summary.map(|summary| summary.with_unknown_users().into());
    LeafReport { summary, summary_version: SAVED_VERSION, ..report }
}

/// A file of version 2 has all users as `withheld`.
pub fn decode(mut bytes: &[u8]) -> Result<Vec<LeafReport>, String> {
    let mut reports = Vec::new();
    while !bytes.is_empty() {
        let mut stored = proto::Report::decode_length_delimited(&mut bytes).map_err(|error| error.to_string())?;
        if stored.summary.as_ref().is_some_and(|summary| edition_of(summary) == 0) {
            migrate(&mut stored);
        }
        reports.push(nameless(stored.try_into()?));
    }
    Ok(reports)
}

/// In a file of version 1, sources have no states, and jobs have no queues.
fn migrate(report: &mut proto::Report) {
    let sources = report.leaf.iter_mut().flat_map(|leaf| &mut leaf.sources);
    for source in sources.filter(|source| source.state() == SourceState::Unspecified) {
        source.set_state(if report.warming { SourceState::Filling } else { SourceState::Fresh });
        if let Some(trouble) = report.trouble.filter(|_| source.error.is_some()) {
            source.set_state(SourceState::Failing);
            source.age_ms = (!report.warming).then_some(trouble.since_good_ms);
            (source.troubled_ms, source.has_slots) = (trouble.lasted_ms, true);
        }
    }
    let Some(summary) = &mut report.summary else { return };
    let entry = |(key, jobs)| proto::queue::GroupsEntry { key, value: Some(Box::new(jobs)) };
    let groups = summary.jobs_by_group.clone().into_iter().map(entry).collect();
    let queue = proto::Queue { whole: summary.jobs.clone(), groups, has_scheduler_ad: true, ..proto::Queue::default() };
    summary.queues = Some(proto::Queues { copies: vec![queue], folded: 0 });
    for gaps in [&mut summary.short, &mut summary.unknown] {
        gaps.extend(Gaps::beyond(0).names().map(String::from));
    }
}
