//! `report` on the wire.

use std::sync::Arc;
use std::time::Duration;

use tonic::Response;

use super::parts::in_parts;
use super::{Remote, zone_of};
use crate::model::journal::Busy;
use crate::query::recharge::NameMap;
use crate::query::{
    Delivery, JobFigures, PeriodQuestion, PoolCoverage, QueryError, ReportQuestion, ReportRow, UsageReport,
};
use crate::rpc::client::{Client, ClientError, SUPERCOLLECTOR};
use crate::rpc::convert::{each, millis};
use crate::rpc::proto::get_report_response::{Pool, Row};
use crate::rpc::proto::{self, GetReportRequest, GetReportResponse};

impl Remote for ReportQuestion {
    async fn ask_server(&self, client: &Client) -> Result<UsageReport, ClientError> {
        let Self {
            period: PeriodQuestion { since, until, month, step, time_zone }, by, pools, jobs, rates, map, ..
        } = self.clone();
        let (has_steps, map) = (step.is_some(), map.map(|map| map.text().to_owned()));
        let request =
            GetReportRequest { since, until, month, step, time_zone, by: by.clone(), pools, jobs, map, rates };
        let GetReportResponse { since, until, complete, total, rows, pools, notes, time_zone, is_of_jobs, has_cost } =
            client.call(SUPERCOLLECTOR, client.query().get_report(request)).await?;
        let wants_cost = !self.rates.is_empty();
        if is_of_jobs != jobs || has_cost != wants_cost {
            return Err(client.too_old());
        }
        let zone = zone_of(time_zone, &self.period)?;
        let row = |Row { since, until, by, delivery }| ReportRow { since, until, by, delivery: delivery.into() };
        let rows = each(rows, row).into();
        let pools = each(pools, |Pool { name, coverage, sampled_every_ms }| {
            let sampled_every = sampled_every_ms.map(Duration::from_millis);
            PoolCoverage { name, coverage, sampled_every }
        });
        Ok(UsageReport {
            by,
            since,
            until,
            zone,
            has_steps,
            is_of_jobs,
            has_cost,
            complete,
            total: total.into(),
            rows,
            pools,
            notes,
        })
    }
}

impl TryFrom<GetReportRequest> for ReportQuestion {
    type Error = QueryError;

    fn try_from(sent: GetReportRequest) -> Result<Self, QueryError> {
        let GetReportRequest { since, until, month, step, time_zone, by, pools, jobs, map, rates } = sent;
        let map = map.map(|text| NameMap::read(text.as_bytes()).map(Arc::new)).transpose();
        let map = map.map_err(|cause| QueryError::BadQuestion(format!("in the map, {cause}")))?;
        Ok(Self {
            period: PeriodQuestion { since, until, month, step, time_zone },
            by,
            pools,
            jobs,
            rates,
            map,
            only: None,
        })
    }
}

pub fn respond(report: UsageReport) -> Response<GetReportResponse> {
    let UsageReport { since, until, complete, total, rows, pools, notes, zone, is_of_jobs, has_cost, .. } = report;
    let row = |ReportRow { since, until, by, delivery }| Row { since, until, by, delivery: Some(delivery.into()) };
    let pools = each(pools, |PoolCoverage { name, coverage, sampled_every }| {
        let sampled_every_ms = sampled_every.map(millis);
        Pool { name, coverage, sampled_every_ms }
    });
    let (total, time_zone) = (Some(total.into()), zone.iana_name().map(String::from));
    let head = GetReportResponse {
        since,
        until,
        complete,
        total,
        rows: Vec::new(),
        pools,
        notes,
        time_zone,
        is_of_jobs,
        has_cost,
    };
    in_parts(head, rows.len(), move |some| GetReportResponse {
        rows: some.map(|place| row(rows.at(place))).collect(),
        ..GetReportResponse::default()
    })
}

impl From<Delivery> for proto::Delivery {
    fn from(own: Delivery) -> Self {
        let [slot_hours, core_hours, memory_gib_hours, gpu_hours] = own.hours;
        let busy = |Busy { at_work, measured }| proto::Busy { hours: at_work, measured_hours: measured };
        let [busy_cores, busy_memory_gib, busy_gpus] = own.busy.map(|own| own.map(busy));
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
            busy_cores,
            busy_memory_gib,
            busy_gpus,
            capacity_gpu_hours: own.capacity_gpu_hours,
            cost: own.cost,
            jobs: own.jobs.map(|jobs| Box::new(jobs.into())),
        }
    }
}

impl From<Option<proto::Delivery>> for Delivery {
    fn from(sent: Option<proto::Delivery>) -> Self {
        let sent = sent.unwrap_or_default();
        let busy = |own: proto::Busy| Busy { at_work: own.hours, measured: own.measured_hours };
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
            busy: [sent.busy_cores, sent.busy_memory_gib, sent.busy_gpus].map(|own| own.map(busy)),
            capacity_gpu_hours: sent.capacity_gpu_hours,
            cost: sent.cost,
            jobs: sent.jobs.map(|jobs| (*jobs).into()),
        }
    }
}

impl From<JobFigures> for proto::JobFigures {
    fn from(own: JobFigures) -> Self {
        Self {
            jobs_finished: own.finished,
            jobs_failed: own.failed,
            jobs_removed: own.removed,
            wait_mean_seconds: own.wait_mean,
            wait_median_seconds: own.wait_median,
            wait_p95_seconds: own.wait_p95,
            job_core_hours: own.core_hours,
            job_gpu_hours: own.gpu_hours,
            job_memory_gib_hours: own.memory_gib_hours,
            cpu_efficiency: own.cpu_efficiency,
            memory_efficiency: own.memory_efficiency,
            badput_core_hours: own.badput_core_hours,
        }
    }
}

impl From<proto::JobFigures> for JobFigures {
    fn from(sent: proto::JobFigures) -> Self {
        Self {
            finished: sent.jobs_finished,
            failed: sent.jobs_failed,
            removed: sent.jobs_removed,
            wait_mean: sent.wait_mean_seconds,
            wait_median: sent.wait_median_seconds,
            wait_p95: sent.wait_p95_seconds,
            core_hours: sent.job_core_hours,
            gpu_hours: sent.job_gpu_hours,
            memory_gib_hours: sent.job_memory_gib_hours,
            cpu_efficiency: sent.cpu_efficiency,
            memory_efficiency: sent.memory_efficiency,
            badput_core_hours: sent.badput_core_hours,
        }
    }
}
