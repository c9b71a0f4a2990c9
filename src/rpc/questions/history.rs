//! `history` on the wire.

use jiff::tz::TimeZone;

use super::{Remote, zone_of};
use crate::query::{HistoryQuestion, PeriodQuestion, Sample, Series};
use crate::rpc::client::{Client, ClientError, SUPERCOLLECTOR};
use crate::rpc::proto;
use crate::rpc::proto::get_history_response;

impl Remote for HistoryQuestion {
    async fn ask_server(&self, client: &Client) -> Result<Series, ClientError> {
        let asked_zone = zone_of(self.period.time_zone.as_deref(), TimeZone::UTC)?;
        let answer = client
            .call(SUPERCOLLECTOR, client.query().get_history(proto::GetHistoryRequest::from(self.clone())))
            .await?;
        client.check_edition(answer.edition)?;
        let zone = zone_of(answer.time_zone.as_deref(), asked_zone)?;
        Ok(answer.into_series(self.by.clone(), zone))
    }
}

impl From<HistoryQuestion> for proto::GetHistoryRequest {
    fn from(HistoryQuestion { period, samples, by, pools }: HistoryQuestion) -> Self {
        let PeriodQuestion { since, until, step, time_zone, .. } = period;
        Self { since, until, step_seconds: None, samples, pools, step, time_zone, by }
    }
}

impl From<proto::GetHistoryRequest> for HistoryQuestion {
    fn from(sent: proto::GetHistoryRequest) -> Self {
        let step = sent.step.or(sent.step_seconds.map(|seconds| format!("{}s", seconds.clamp(1, 315_360_000))));
        let period =
            PeriodQuestion { since: sent.since, until: sent.until, month: None, step, time_zone: sent.time_zone };
        Self { period, samples: sent.samples, by: sent.by, pools: sent.pools }
    }
}

impl From<Series> for proto::GetHistoryResponse {
    fn from(Series { since, until, step, samples, notes, zone, .. }: Series) -> Self {
        let sample = |Sample { time, until, by, complete, coverage, measures }| get_history_response::Sample {
            time,
            until: Some(until),
            by,
            complete,
            coverage: Some(coverage),
            measures: Some(measures.into()),
        };
        Self {
            since,
            until,
            step_seconds: step,
            samples: samples.into_iter().map(sample).collect(),
            notes,
            edition: crate::model::summary::edition(),
            time_zone: zone.iana_name().map(String::from),
        }
    }
}

impl proto::GetHistoryResponse {
    fn into_series(self, by: Vec<String>, zone: TimeZone) -> Series {
        let step = self.step_seconds.max(1);
        let sample = |get_history_response::Sample { time, until, by, complete, coverage, measures }| Sample {
            time,
            until: until.unwrap_or(time),
            by,
            complete,
            coverage: coverage.unwrap_or_default(),
            measures: measures.into(),
        };
        let samples = self.samples.into_iter().map(sample).collect();
        Series { by, since: self.since, until: self.until, step, zone, samples, notes: self.notes, failure: None }
    }
}
