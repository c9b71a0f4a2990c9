//! The questions and answers of `history` and `report`.

use std::time::Duration;

use jiff::tz::TimeZone;

use super::figures::EDITION;
use super::millis;
use crate::query::{
    Delivery, HistoryQuestion, PeriodQuestion, PoolCoverage, Sample, Series, Statement, StatementQuestion,
    StatementRow, Step,
};
use crate::rpc::proto::{self, get_history_response, get_report_response};

impl From<HistoryQuestion> for proto::GetHistoryRequest {
    fn from(HistoryQuestion { period, samples, by, pools }: HistoryQuestion) -> Self {
        let PeriodQuestion { since, until, step, time_zone, .. } = period;
        let step_seconds = step.as_deref().and_then(|step| step.parse().ok()).map(|step: Step| step.seconds() as u64);
        Self { since, until, step_seconds, samples, pools, step, time_zone, by }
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
            coverage,
            measures: Some(measures.into()),
        };
        Self {
            since,
            until,
            step_seconds: step,
            samples: samples.into_iter().map(sample).collect(),
            notes,
            edition: EDITION,
            time_zone: zone.iana_name().map(String::from),
        }
    }
}

impl proto::GetHistoryResponse {
    pub(crate) fn into_series(self, by: Vec<String>, zone: TimeZone) -> Series {
        let step = self.step_seconds.max(1);
        let sample = |get_history_response::Sample { time, until, by, complete, coverage, measures }| {
            let until = until.unwrap_or(time.saturating_add(step));
            Sample { time, until, by, complete, coverage, measures: measures.into() }
        };
        let samples = self.samples.into_iter().map(sample).collect();
        Series { by, since: self.since, until: self.until, step, zone, samples, notes: self.notes }
    }
}

impl From<StatementQuestion> for proto::GetReportRequest {
    fn from(StatementQuestion { period, by, pools }: StatementQuestion) -> Self {
        let PeriodQuestion { since, until, month, step, time_zone } = period;
        Self { since, until, month, step, time_zone, by, pools }
    }
}

impl From<proto::GetReportRequest> for StatementQuestion {
    fn from(
        proto::GetReportRequest { since, until, month, step, time_zone, by, pools }: proto::GetReportRequest,
    ) -> Self {
        Self { period: PeriodQuestion { since, until, month, step, time_zone }, by, pools }
    }
}

impl From<Delivery> for proto::Delivery {
    fn from(
        Delivery { hours, pilot_core_hours, capacity_core_hours, peak_cpus, peak_time, coverage }: Delivery,
    ) -> Self {
        let [slot_hours, core_hours, memory_gib_hours, gpu_hours] = hours;
        Self {
            slot_hours,
            core_hours,
            memory_gib_hours,
            gpu_hours,
            pilot_core_hours,
            capacity_core_hours,
            peak_cpus,
            peak_time,
            coverage,
        }
    }
}

impl From<Option<proto::Delivery>> for Delivery {
    fn from(sent: Option<proto::Delivery>) -> Self {
        let sent @ proto::Delivery { pilot_core_hours, capacity_core_hours, peak_cpus, peak_time, coverage, .. } =
            sent.unwrap_or_default();
        let hours = [sent.slot_hours, sent.core_hours, sent.memory_gib_hours, sent.gpu_hours];
        Self { hours, pilot_core_hours, capacity_core_hours, peak_cpus, peak_time, coverage }
    }
}

impl From<Statement> for proto::GetReportResponse {
    fn from(Statement { since, until, complete, total, rows, pools, notes, zone, .. }: Statement) -> Self {
        let row = |StatementRow { since, until, by, delivery }| get_report_response::Row {
            since,
            until,
            by,
            delivery: Some(delivery.into()),
        };
        let pools = pools
            .into_iter()
            .map(|PoolCoverage { name, coverage, sampled_every }| get_report_response::Pool {
                name,
                coverage,
                sampled_every_ms: sampled_every.map(millis),
            })
            .collect();
        Self {
            since,
            until,
            complete,
            total: Some(total.into()),
            rows: rows.into_iter().map(row).collect(),
            pools,
            notes,
            time_zone: zone.iana_name().map(String::from),
        }
    }
}

impl proto::GetReportResponse {
    pub(crate) fn into_statement(self, question: StatementQuestion, zone: TimeZone) -> Statement {
        let row = |get_report_response::Row { since, until, by, delivery }| StatementRow {
            since,
            until,
            by,
            delivery: delivery.into(),
        };
        Statement {
            by: question.by,
            since: self.since,
            until: self.until,
            zone,
            has_steps: question.period.step.is_some(),
            complete: self.complete,
            total: self.total.into(),
            rows: self.rows.into_iter().map(row).collect(),
            pools: self
                .pools
                .into_iter()
                .map(|get_report_response::Pool { name, coverage, sampled_every_ms }| PoolCoverage {
                    name,
                    coverage,
                    sampled_every: sampled_every_ms.map(Duration::from_millis),
                })
                .collect(),
            notes: self.notes,
        }
    }
}
