//! One job on its way into a sum.

use super::{JobSums, Sum};
use crate::model::summary::{Tags, UNKNOWN};

/// With its source and the second of its end, it tells a job from all others. The parts are a cluster and a process, or
/// a job and its task.
pub type JobId = [u32; 2];

pub struct FinishedJob {
    /// Its schedd, or its Slurm cluster. Empty if its record does not say.
    pub source: String,
    pub id: JobId,
    pub end: i64,
    pub tags: Tags,
    pub sums: JobSums,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Succeeded,
    Failed,
    Removed,
}

/// What a record says of a job. What is None was not measured.
#[derive(Clone, Copy, Debug, Default)]
pub struct Run {
    /// None if another record stands for the job, so that this one has only its hours.
    pub outcome: Option<Outcome>,
    pub wait: Option<f64>,
    /// Zero if it never started.
    pub seconds: Option<f64>,
    pub cores: Option<f64>,
    pub memory_mib: Option<f64>,
    pub gpus: f64,
    pub cpu_seconds: Option<f64>,
    pub used_memory_mib: Option<f64>,
    /// Of work that was thrown away.
    pub lost_seconds: Option<f64>,
}

pub fn size_class(cores: Option<f64>) -> &'static str {
    match cores.map(|cores| cores.ceil() as u64) {
        None => UNKNOWN,
        Some(..=1) => "1",
        Some(2..=4) => "2 to 4",
        Some(5..=16) => "5 to 16",
        Some(17..=64) => "17 to 64",
        Some(65..=256) => "65 to 256",
        Some(257..) => "257 or more",
    }
}

impl From<Run> for JobSums {
    fn from(run: Run) -> Self {
        let mut sums = Self::default();
        if let Some(outcome) = run.outcome {
            sums[Sum::Finished] = 1;
            sums[Sum::Failed] = (outcome == Outcome::Failed).into();
            sums[Sum::Removed] = (outcome == Outcome::Removed).into();
            if let Some(wait) = run.wait {
                sums[Sum::WaitSeconds] = wait as u64;
                sums.waits.add(wait as u64);
            }
        }
        match run.seconds.zip(run.cores) {
            _ if run.seconds == Some(0.0) => {}
            Some((seconds, cores)) => add_hours(&mut sums, run, seconds, cores),
            None => (sums[Sum::WithoutHours], sums[Sum::WithoutMemory]) = (1, 1),
        }
        sums
    }
}

fn add_hours(sums: &mut JobSums, run: Run, seconds: f64, cores: f64) {
    let over_time = |amount: f64| (amount * seconds).round() as u64;
    sums[Sum::CoreSeconds] = over_time(cores);
    sums[Sum::GpuSeconds] = over_time(run.gpus);
    match run.cpu_seconds {
        Some(cpu) => sums[Sum::CpuMilliseconds] = (1000.0 * cpu).round() as u64,
        None => sums[Sum::CoreSecondsWithoutCpu] = over_time(cores),
    }
    match run.lost_seconds {
        Some(lost) => sums[Sum::BadputCoreSeconds] = (lost.min(seconds) * cores).round() as u64,
        None => sums[Sum::CoreSecondsWithoutBadput] = over_time(cores),
    }
    sums[Sum::MemorySeconds] = over_time(run.memory_mib.unwrap_or_default());
    match (run.memory_mib, run.used_memory_mib) {
        (Some(_), Some(used)) => sums[Sum::UsedMemorySeconds] = over_time(used),
        (Some(given), None) => sums[Sum::MemorySecondsWithoutUse] = over_time(given),
        (None, _) => sums[Sum::WithoutMemory] = 1,
    }
}
