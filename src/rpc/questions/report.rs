//! `report` on the wire.

use std::time::Duration;

use tonic::Response;

use super::parts::in_parts;
use super::{Remote, zone_of};
use crate::query::{Delivery, PeriodQuestion, PoolCoverage, ReportQuestion, ReportRow, UsageReport};
use crate::rpc::client::{Client, ClientError, SUPERCOLLECTOR};
use crate::rpc::convert::{each, millis};
use crate::rpc::proto::get_report_response::{Pool, Row};
use crate::rpc::proto::{self, GetReportRequest, GetReportResponse};

impl Remote for ReportQuestion {
    async fn ask_server(&self, client: &Client) -> Result<UsageReport, ClientError> {
        let Self { period: PeriodQuestion { since, until, month, step, time_zone }, by, pools } = self.clone();
        let has_steps = step.is_some();
        let request = GetReportRequest { since, until, month, step, time_zone, by: by.clone(), pools };
        let GetReportResponse { since, until, complete, total, rows, pools, notes, time_zone } =
            client.call(SUPERCOLLECTOR, client.query().get_report(request)).await?;
        let zone = zone_of(time_zone, &self.period)?;
        let row = |Row { since, until, by, delivery }| ReportRow { since, until, by, delivery: delivery.into() };
        let rows = each(rows, row).into();
        let pools = each(pools, |Pool { name, coverage, sampled_every_ms }| {
            let sampled_every = sampled_every_ms.map(Duration::from_millis);
            PoolCoverage { name, coverage, sampled_every }
        });
        Ok(UsageReport { by, since, until, zone, has_steps, complete, total: total.into(), rows, pools, notes })
    }
}

impl From<GetReportRequest> for ReportQuestion {
    fn from(GetReportRequest { since, until, month, step, time_zone, by, pools }: GetReportRequest) -> Self {
        Self { period: PeriodQuestion { since, until, month, step, time_zone }, by, pools }
    }
}

pub fn respond(report: UsageReport) -> Response<GetReportResponse> {
    let UsageReport { since, until, complete, total, rows, pools, notes, zone, .. } = report;
    let row = |ReportRow { since, until, by, delivery }| Row { since, until, by, delivery: Some(delivery.into()) };
    let pools = each(pools, |PoolCoverage { name, coverage, sampled_every }| {
        let sampled_every_ms = sampled_every.map(millis);
        Pool { name, coverage, sampled_every_ms }
    });
    let (total, time_zone) = (Some(total.into()), zone.iana_name().map(String::from));
    let head = GetReportResponse { since, until, complete, total, rows: Vec::new(), pools, notes, time_zone };
    in_parts(head, rows.len(), move |some| GetReportResponse {
        rows: some.map(|place| row(rows.at(place))).collect(),
        ..GetReportResponse::default()
    })
}

impl From<Delivery> for proto::Delivery {
    fn from(own: Delivery) -> Self {
        let [slot_hours, core_hours, memory_gib_hours, gpu_hours] = own.hours;
        Self {
            slot_hours,
            core_hours,
            memory_gib_hours,
            gpu_hours,
            pilot_core_hours: own.pilot_core_hours,
            capacity_core_hours: own.capacity_core_hours,
            peak_cpus: own.peak_cpus,
            peak_time: own.peak_time,
            coverage: own.coverage,
            waiting_core_hours: own.waiting_core_hours,
            quota_core_hours: own.quota_core_hours,
            starved_hours: own.starved_hours,
        }
    }
}

impl From<Option<proto::Delivery>> for Delivery {
    fn from(sent: Option<proto::Delivery>) -> Self {
        let sent = sent.unwrap_or_default();
        Self {
            hours: [sent.slot_hours, sent.core_hours, sent.memory_gib_hours, sent.gpu_hours],
            pilot_core_hours: sent.pilot_core_hours,
            capacity_core_hours: sent.capacity_core_hours,
            peak_cpus: sent.peak_cpus,
            peak_time: sent.peak_time,
            coverage: sent.coverage,
            waiting_core_hours: sent.waiting_core_hours,
            quota_core_hours: sent.quota_core_hours,
            starved_hours: sent.starved_hours,
        }
    }
}
