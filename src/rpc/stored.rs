//! Reports as they are kept on disk: as on the wire, where no field ever changes its meaning.

use prost::Message;

use super::proto;
use crate::federation::{Report, SAVED_VERSION};

/// Users' names are kept in one place only, from which they can be removed.
pub fn encode(reports: Vec<Report>) -> Vec<u8> {
    reports
        .into_iter()
        .flat_map(|report| proto::Report::from(nameless(report)).encode_length_delimited_to_vec())
        .collect()
}

fn nameless(report: Report) -> Report {
    let summary = report.summary.map(|summary| summary.with_unknown_users().into());
    Report { summary, summary_version: SAVED_VERSION, ..report }
}

/// A file of version 2 has all users as `withheld`.
pub fn decode(mut bytes: &[u8]) -> Result<Vec<Report>, String> {
    let next = || (!bytes.is_empty()).then(|| proto::Report::decode_length_delimited(&mut bytes));
    std::iter::from_fn(next).map(|report| report.map_err(|error| error.to_string())?.try_into().map(nameless)).collect()
}
