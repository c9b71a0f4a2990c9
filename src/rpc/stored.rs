//! Reports as they are kept on disk: as on the wire, where no field ever changes its meaning.

use prost::Message;

use super::proto;
use crate::federation::Report;

pub fn encode(reports: Vec<Report>) -> Vec<u8> {
    reports.into_iter().flat_map(|report| proto::Report::from(report).encode_length_delimited_to_vec()).collect()
}

pub fn decode(mut bytes: &[u8]) -> Result<Vec<Report>, String> {
    let next = || (!bytes.is_empty()).then(|| proto::Report::decode_length_delimited(&mut bytes));
    std::iter::from_fn(next).map(|report| report.map_err(|error| error.to_string())?.try_into()).collect()
}
