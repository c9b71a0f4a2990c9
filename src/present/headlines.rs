//! The few figures of a report that are read first.

use crate::base::units::{NO_FIGURE, count, hours, money, percent, wait};
use crate::model::summary::Resource;
use crate::present::answers::columns::Cell;
use crate::query::{Delivery, JobFigures, UsageReport};

/// A name, a figure, and a few more words.
pub type Headline = (&'static str, String, String);

fn shown(value: Option<f64>, show: impl Fn(f64) -> String) -> String {
    value.map_or(NO_FIGURE.into(), show)
}

fn share(value: f64) -> String {
    Cell::Share(value).for_people()
}

fn of_hours(total: &Delivery, report: &UsageReport) -> Vec<Headline> {
    let in_words = |used: Option<f64>, at: usize| {
        let used = used.map(|own| format!("{} of all that there were", percent(own)));
        let busy = total.busy[at].map(|own| format!("{} of them at work", percent(own.at_work / own.measured)));
        used.into_iter().chain(busy).collect::<Vec<_>>().join("\n")
    };
    let peak_time =
        total.peak_time.map(|at| format!("cores, at {}", Cell::Moment(at, report.zone.clone()).for_people()));
    let mut headlines = vec![
        ("Core hours", shown(total.hours_of(Resource::Cpus), hours), in_words(total.utilisation(), 0)),
        ("GPU hours", shown(total.hours_of(Resource::Gpus), hours), in_words(total.gpu_utilisation(), 2)),
    ];
    headlines.extend(total.peak_cpus.map(|cpus| ("Peak", count(cpus), peak_time.unwrap_or_default())));
    headlines
}

fn of_jobs(jobs: Option<JobFigures>) -> Vec<Headline> {
    let figure = |read: fn(JobFigures) -> Option<f64>, show: fn(f64) -> String| shown(jobs.and_then(read), show);
    let outcomes = jobs.map(|own| format!("{} failed\n{} removed", count(own.failed), count(own.removed)));
    vec![
        ("Jobs", jobs.map_or(NO_FIGURE.into(), |own| count(own.finished)), outcomes.unwrap_or_default()),
        (
            "Median wait",
            figure(|own| own.wait_median, wait),
            format!("19 of 20 within {}", figure(|own| own.wait_p95, wait)),
        ),
        (
            "Core hours",
            figure(|own| own.core_hours, hours),
            format!("{} thrown away", figure(|own| own.badput_core_hours, hours)),
        ),
        (
            "CPU efficiency",
            figure(|own| own.cpu_efficiency, share),
            format!("memory {}", figure(|own| own.memory_efficiency, share)),
        ),
    ]
}

pub fn of_report(report: &UsageReport) -> Vec<Headline> {
    let total = &report.total;
    let mut headlines = if report.is_of_jobs { of_jobs(total.jobs) } else { of_hours(total, report) };
    headlines.extend(report.has_cost.then(|| ("Cost", shown(total.cost, money), String::new())));
    headlines.push(("Data", percent(total.coverage), "of the time".into()));
    headlines
}
