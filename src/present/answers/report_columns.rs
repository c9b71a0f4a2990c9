//! The figures of a report, of hours or of finished jobs, and what they mean.

use itertools::Itertools;

use super::columns::{Cell, Column};
use crate::model::summary::Resource;
use crate::query::{Delivery, JobFigures, UsageReport};

/// For the columns whose titles do not say enough.
const MEANINGS: [(&str, &str); 17] = [
    ("utilisation", "is the share of all core hours that there were"),
    ("peak_cpus", "is the most cores in use at once"),
    ("coverage", "is the share of the time for which there is data"),
    (
        "pilot_core_hours",
        "are core hours on machines of another pool, which are among CORE HOURS only in a pool's own row",
    ),
    ("quota_core_hours", "is the core hours of a group's quota, without those of its subgroups"),
    ("waiting_core_hours", "is the core hours that idle jobs asked for"),
    ("starved_hours", "is the hours in which a group had idle jobs and was below its quota, added up over pools"),
    ("gpu_utilisation", "is the share of all GPU hours that there were"),
    ("busy_core_share", "is the share of claimed cores that was at work, where slots say so"),
    ("busy_memory_share", "is that of claimed memory which jobs used"),
    ("busy_gpu_share", "is that of claimed GPUs which was at work"),
    ("jobs_failed", "jobs ended by a signal or with a code other than 0"),
    ("wait_median_seconds", "is the median time from submitting to starting"),
    ("wait_p95_seconds", "is the wait that 19 of 20 jobs stayed within"),
    ("cpu_efficiency", "is the share of their cores that jobs kept at work"),
    ("memory_efficiency", "is the share of their memory that they used"),
    ("badput_core_hours", "is the core hours whose work was thrown away"),
];

fn coverage<'a>() -> Column<'a, Delivery> {
    Column::new("coverage", "Data", |own: &Delivery| Cell::Share(own.coverage))
}

fn of_hours(report: &UsageReport) -> Vec<Column<'_, Delivery>> {
    let hours =
        |key, title, resource| Column::new(key, title, move |own: &Delivery| own.hours_of(resource).map(Cell::Hours));
    let busy =
        |key, at: usize| Column::new(key, "", move |own: &Delivery| own.busy[at].map(|own| Cell::Hours(own.at_work)));
    let busy_share = |key, title, at: usize| {
        Column::new(key, title, move |own: &Delivery| own.busy[at].map(|own| Cell::Share(own.at_work / own.measured)))
    };
    vec![
        hours("core_hours", "Core hours", Resource::Cpus),
        hours("gpu_hours", "GPU hours", Resource::Gpus),
        hours("memory_gib_hours", "GiB hours", Resource::Memory),
        Column::new("capacity_core_hours", "", |own: &Delivery| own.capacity_core_hours.map(Cell::Hours)),
        Column::new("utilisation", "Used", |own: &Delivery| own.utilisation().map(Cell::Share)),
        Column::new("peak_cpus", "Peak", |own: &Delivery| own.peak_cpus.map(Cell::Count)),
        Column::new("peak_time", "Peak at", |own: &Delivery| {
            own.peak_time.map(|time| Cell::Moment(time, report.zone.clone()))
        }),
        coverage(),
        hours("slot_hours", "Slot hours", Resource::Slots),
        Column::new("pilot_core_hours", "In pilots", |own: &Delivery| own.pilot_core_hours.map(Cell::Hours)),
        Column::new("quota_core_hours", "Quota", |own: &Delivery| own.quota_core_hours.map(Cell::Hours)),
        Column::new("waiting_core_hours", "Waiting", |own: &Delivery| own.waiting_core_hours.map(Cell::Hours)),
        Column::new("starved_hours", "Starved", |own: &Delivery| own.starved_hours.map(Cell::Hours)),
        Column::new("capacity_gpu_hours", "", |own: &Delivery| own.capacity_gpu_hours.map(Cell::Hours)),
        Column::new("gpu_utilisation", "GPUs used", |own: &Delivery| own.gpu_utilisation().map(Cell::Share)),
        busy("busy_core_hours", 0),
        busy("busy_memory_gib_hours", 1),
        busy("busy_gpu_hours", 2),
        busy_share("busy_core_share", "Busy", 0),
        busy_share("busy_memory_share", "Mem busy", 1),
        busy_share("busy_gpu_share", "GPUs busy", 2),
    ]
}

fn of_jobs<'a>() -> Vec<Column<'a, Delivery>> {
    let column = |key, title, cell: fn(JobFigures) -> Option<Cell>| {
        Column::new(key, title, move |own: &Delivery| own.jobs.and_then(cell))
    };
    vec![
        column("jobs_finished", "Jobs", |jobs| Some(Cell::Count(jobs.finished))),
        column("jobs_failed", "Failed", |jobs| Some(Cell::Count(jobs.failed))),
        column("jobs_removed", "Removed", |jobs| Some(Cell::Count(jobs.removed))),
        column("wait_mean_seconds", "Mean wait", |jobs| jobs.wait_mean.map(Cell::Seconds)),
        column("wait_median_seconds", "Median", |jobs| jobs.wait_median.map(Cell::Seconds)),
        column("wait_p95_seconds", "P95", |jobs| jobs.wait_p95.map(Cell::Seconds)),
        column("job_core_hours", "Core hours", |jobs| jobs.core_hours.map(Cell::Hours)),
        column("job_gpu_hours", "GPU hours", |jobs| jobs.gpu_hours.map(Cell::Hours)),
        column("job_memory_gib_hours", "GiB hours", |jobs| jobs.memory_gib_hours.map(Cell::Hours)),
        column("cpu_efficiency", "CPU", |jobs| jobs.cpu_efficiency.map(Cell::Share)),
        column("memory_efficiency", "Memory", |jobs| jobs.memory_efficiency.map(Cell::Share)),
        column("badput_core_hours", "Badput", |jobs| jobs.badput_core_hours.map(Cell::Hours)),
        coverage(),
    ]
}

pub fn figures(report: &UsageReport) -> Vec<Column<'_, Delivery>> {
    let mut columns = if report.is_of_jobs { of_jobs() } else { of_hours(report) };
    columns.extend(report.has_cost.then(|| Column::new("cost", "Cost", |own: &Delivery| own.cost.map(Cell::Money))));
    columns
}

/// For people: those that have something to show. A bill has only the hours that it is for.
pub fn shown_figures(report: &UsageReport) -> Vec<Column<'_, Delivery>> {
    const OF_A_BILL: [&str; 9] = [
        "core_hours",
        "gpu_hours",
        "memory_gib_hours",
        "jobs_finished",
        "job_core_hours",
        "job_gpu_hours",
        "job_memory_gib_hours",
        "coverage",
        "cost",
    ];
    let is_worth_showing = |key: &str, own: &Delivery| match key {
        _ if report.has_cost && !OF_A_BILL.contains(&key) => false,
        "gpu_hours" => own.hours_of(Resource::Gpus) > Some(0.0),
        "job_gpu_hours" => own.jobs.is_some_and(|jobs| jobs.gpu_hours > Some(0.0)),
        "job_memory_gib_hours" => report.has_cost,
        "coverage" => own.coverage < 1.0,
        // A CondorView server kept only these.
        "slot_hours" => own.hours_of(Resource::Cpus).is_none() && own.hours_of(Resource::Slots) > Some(0.0),
        "pilot_core_hours" => own.pilot_core_hours > Some(0.0),
        "quota_core_hours" | "starved_hours" => own.starved_hours.is_some(),
        "waiting_core_hours" => own.waiting_core_hours > Some(0.0),
        "gpu_utilisation" => own.gpu_utilisation() > Some(0.0),
        "busy_core_share" => own.busy[0].is_some(),
        "busy_memory_share" => own.busy[1].is_some(),
        "busy_gpu_share" => own.busy[2].is_some(),
        _ => true,
    };
    let (mut columns, mut unseen) = (figures(report), Vec::new());
    columns.retain(|column| !column.title.is_empty());
    unseen.extend(columns.iter().map(|column| column.key.clone()));
    for own in [report.total].into_iter().chain(report.rows.iter().map(|row| row.delivery)) {
        unseen.retain(|key| !is_worth_showing(key, &own));
    }
    columns.retain(|column| !unseen.contains(&column.key));
    columns
}

/// A sentence for each column that needs one. `named` writes a title as it is shown.
pub fn legend<R>(columns: &[Column<'_, R>], named: fn(&str) -> String) -> String {
    let sentence = |column: &Column<'_, R>| {
        let (_, meaning) = MEANINGS.iter().find(|(key, _)| *key == column.key && !column.is_text)?;
        Some(format!("{} {}.", named(&column.title), meaning.replace("CORE HOURS", &named("Core hours"))))
    };
    columns.iter().filter_map(sentence).join(" ")
}
