//! `history` on the wire.

use tonic::Response;

use super::parts::in_parts;
use super::{Remote, zone_of};
use crate::model::summary::edition;
use crate::query::{HistoryQuestion, PeriodQuestion, Sample, Series};
use crate::rpc::client::{Client, ClientError, SUPERCOLLECTOR};
use crate::rpc::convert::all_into;
use crate::rpc::proto::{GetHistoryRequest, GetHistoryResponse, get_history_response};

impl Remote for HistoryQuestion {
    async fn ask_server(&self, client: &Client) -> Result<Series, ClientError> {
        let Self { period: PeriodQuestion { since, until, step, time_zone, .. }, samples, by, pools } = self.clone();
        let request = GetHistoryRequest { since, until, step_seconds: None, samples, pools, step, time_zone, by };
        let GetHistoryResponse { since, until, step_seconds, samples, notes, edition, time_zone } =
            client.call(SUPERCOLLECTOR, client.query().get_history(request)).await?;
        client.check_edition(edition)?;
        let zone = zone_of(time_zone, &self.period)?;
        let samples = all_into(samples);
        Ok(Series { by: self.by.clone(), since, until, step: step_seconds.max(1), zone, samples, notes, failure: None })
    }
}

impl From<GetHistoryRequest> for HistoryQuestion {
    fn from(sent: GetHistoryRequest) -> Self {
        let GetHistoryRequest { since, until, step_seconds, samples, pools, step, time_zone, by } = sent;
        let step = step.or(step_seconds.map(|seconds| format!("{}s", seconds.clamp(1, 315_360_000))));
        Self { period: PeriodQuestion { since, until, month: None, step, time_zone }, samples, by, pools }
    }
}

pub fn respond(Series { since, until, step, samples, notes, zone, .. }: Series) -> Response<GetHistoryResponse> {
    let (time_zone, edition) = (zone.iana_name().map(String::from), edition());
    let head = GetHistoryResponse { since, until, step_seconds: step, samples: Vec::new(), notes, edition, time_zone };
    in_parts(head, samples.len(), move |some| GetHistoryResponse {
        samples: all_into(samples[some].to_vec()),
        ..GetHistoryResponse::default()
    })
}

impl From<Sample> for get_history_response::Sample {
    fn from(Sample { time, until, by, complete, coverage, measures }: Sample) -> Self {
        Self { time, until: Some(until), by, complete, coverage: Some(coverage), measures: Some(measures.into()) }
    }
}

impl From<get_history_response::Sample> for Sample {
    fn from(sent: get_history_response::Sample) -> Self {
        let get_history_response::Sample { time, until, by, complete, coverage, measures } = sent;
        let coverage = coverage.unwrap_or_default();
        Self { time, until: until.unwrap_or(time), by, complete, coverage, measures: measures.into() }
    }
}
