//! `report` on the wire.

use std::time::Duration;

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
        let rows = each(rows, row);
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

impl From<UsageReport> for GetReportResponse {
    fn from(UsageReport { since, until, complete, total, rows, pools, notes, zone, .. }: UsageReport) -> Self {
        let row = |ReportRow { since, until, by, delivery }| Row { since, until, by, delivery: Some(delivery.into()) };
        let pools = each(pools, |PoolCoverage { name, coverage, sampled_every }| {
            let sampled_every_ms = sampled_every.map(millis);
            Pool { name, coverage, sampled_every_ms }
        });
        let time_zone = zone.iana_name().map(String::from);
        Self { since, until, complete, total: Some(total.into()), rows: each(rows, row), pools, notes, time_zone }
    }
}

impl From<Delivery> for proto::Delivery {
    fn from(own: Delivery) -> Self {
        let Delivery { hours, pilot_core_hours, capacity_core_hours, peak_cpus, peak_time, coverage } = own;
        let [slot_hours, core_hours, memory_gib_hours, gpu_hours] = hours;
        let hours = Self { slot_hours, core_hours, memory_gib_hours, gpu_hours, ..Self::default() };
        Self { pilot_core_hours, capacity_core_hours, peak_cpus, peak_time, coverage, ..hours }
    }
}

impl From<Option<proto::Delivery>> for Delivery {
    fn from(sent: Option<proto::Delivery>) -> Self {
        let sent = sent.unwrap_or_default();
        let proto::Delivery { pilot_core_hours, capacity_core_hours, peak_cpus, peak_time, coverage, .. } = sent;
        let hours = [sent.slot_hours, sent.core_hours, sent.memory_gib_hours, sent.gpu_hours];
        Self { hours, pilot_core_hours, capacity_core_hours, peak_cpus, peak_time, coverage }
    }
}
