//! `report` on the wire.

use std::time::Duration;

use jiff::tz::TimeZone;

use super::{Remote, zone_of};
use crate::query::{Delivery, PeriodQuestion, PoolCoverage, ReportQuestion, ReportRow, UsageReport};
use crate::rpc::client::{Client, ClientError, SUPERCOLLECTOR};
use crate::rpc::convert::millis;
use crate::rpc::proto;
use crate::rpc::proto::get_report_response;

impl Remote for ReportQuestion {
    async fn ask_server(&self, client: &Client) -> Result<UsageReport, ClientError> {
        let asked_zone = zone_of(self.period.time_zone.as_deref(), TimeZone::UTC)?;
        let answer =
            client.call(SUPERCOLLECTOR, client.query().get_report(proto::GetReportRequest::from(self.clone()))).await?;
        let zone = zone_of(answer.time_zone.as_deref(), asked_zone)?;
        Ok(answer.into_report(self.clone(), zone))
    }
}

impl From<ReportQuestion> for proto::GetReportRequest {
    fn from(ReportQuestion { period, by, pools }: ReportQuestion) -> Self {
        let PeriodQuestion { since, until, month, step, time_zone } = period;
        Self { since, until, month, step, time_zone, by, pools }
    }
}

impl From<proto::GetReportRequest> for ReportQuestion {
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

impl From<UsageReport> for proto::GetReportResponse {
    fn from(UsageReport { since, until, complete, total, rows, pools, notes, zone, .. }: UsageReport) -> Self {
        let row = |ReportRow { since, until, by, delivery }| get_report_response::Row {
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
    fn into_report(self, question: ReportQuestion, zone: TimeZone) -> UsageReport {
        let row = |get_report_response::Row { since, until, by, delivery }| ReportRow {
            since,
            until,
            by,
            delivery: delivery.into(),
        };
        UsageReport {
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
