//! Reports as they are kept on disk: as on the wire, where no field ever changes its meaning.

use prost::Message;

use super::proto;
use crate::federation::Report;

/// Users' names are kept in one place only, from which they can be removed. No real summary has the version 0.
pub fn encode(reports: Vec<Report>) -> Vec<u8> {
    let nameless = |report: Report| {
        let summary = report.summary.map(|summary| summary.without_users().into());
        proto::Report::from(Report { summary, summary_version: 0, ..report })
    };
    reports.into_iter().flat_map(|report| nameless(report).encode_length_delimited_to_vec()).collect()
}

pub fn decode(mut bytes: &[u8]) -> Result<Vec<Report>, String> {
    let next = || (!bytes.is_empty()).then(|| proto::Report::decode_length_delimited(&mut bytes));
    std::iter::from_fn(next).map(|report| report.map_err(|error| error.to_string())?.try_into()).collect()
}
