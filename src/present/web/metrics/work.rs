//! The metrics of finished jobs, and of how busy claimed slots are.

use std::sync::Arc;

use super::family::Family;
use crate::model::counters::Counters;
use crate::model::finished::{JobSums, Sum};

type Amount = fn(&JobSums) -> f64;

const OF_JOBS: [(&str, &str, Amount); 9] = [
    ("finished_jobs", "Jobs that have left the pool's own queues", |sums| sums[Sum::Finished] as f64),
    ("failed_jobs", "Those of them that ended by a signal or with a code other than 0", |sums| {
        sums[Sum::Failed] as f64
    }),
    ("removed_jobs", "Those of them that were removed", |sums| sums[Sum::Removed] as f64),
    ("finished_job_starts", "Those of them that had started", |sums| sums.waits.count() as f64),
    ("finished_job_wait_seconds", "How long those had waited", |sums| sums[Sum::WaitSeconds] as f64),
    ("finished_job_core_seconds", "The cores of finished jobs times seconds", |sums| sums[Sum::CoreSeconds] as f64),
    ("finished_job_measured_core_seconds", "The same for those whose CPU time is known", |sums| {
        sums[Sum::CoreSeconds].saturating_sub(sums[Sum::CoreSecondsWithoutCpu]) as f64
    }),
    ("finished_job_cpu_seconds", "That CPU time", |sums| sums[Sum::CpuMilliseconds] as f64 / 1000.0),
    ("finished_job_badput_core_seconds", "Core seconds whose work was thrown away", |sums| {
        sums[Sum::BadputCoreSeconds] as f64
    }),
];
const OF_SLOTS: [(&str, &str, f64); 3] =
    [("cpu", "cores", 1.0), ("memory_byte", "bytes", 1_048_576.0), ("gpu", "GPUs", 1.0)];

pub fn families(counters: &Arc<Counters>) -> Vec<Family> {
    let mut families = Vec::new();
    for (name, help, amount) in OF_JOBS {
        let (counters, help) = (counters.clone(), format!("{help}, by group, since this process started."));
        families.push(Family::counter(&format!("{name}_total"), &help, move |pool, series| {
            for (group, sums) in
                counters.get(&pool.status.name).into_iter().flat_map(|own| own.finished.iter().flatten())
            {
                series.add([("group", &**group)], amount(sums));
            }
        }));
    }
    for (at, (name, what, unit)) in OF_SLOTS.into_iter().enumerate() {
        for (part, words) in [("busy", "that were at work"), ("measured", "whose slots say how much is at work")] {
            let (counters, help) = (counters.clone(), format!("Claimed {what} {words}, times seconds."));
            families.push(Family::counter(&format!("{part}_{name}_seconds_total"), &help, move |pool, series| {
                let busy = counters.get(&pool.status.name).map(|own| own.busy.0[at]).filter(|own| own.measured > 0.0);
                series.add([], busy.map(|own| unit * if part == "busy" { own.at_work } else { own.measured }));
            }));
        }
    }
    families
}
