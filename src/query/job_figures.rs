//! What a report says of some finished jobs.

use crate::model::calendar::HOUR;
use crate::model::finished::{JobSums, Sum};

/// What is None was not measured. Waits are in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct JobFigures {
    pub finished: u64,
    pub failed: u64,
    pub removed: u64,
    pub wait_mean: Option<f64>,
    pub wait_median: Option<f64>,
    pub wait_p95: Option<f64>,
    pub core_hours: Option<f64>,
    pub gpu_hours: Option<f64>,
    pub memory_gib_hours: Option<f64>,
    pub cpu_efficiency: Option<f64>,
    pub memory_efficiency: Option<f64>,
    pub badput_core_hours: Option<f64>,
}

impl JobFigures {
    pub fn of(sums: &JobSums) -> Self {
        let ratio = |part: Sum, whole: u64| (whole > 0).then(|| sums[part] as f64 / whole as f64);
        let measured = |all: Sum, unmeasured: Sum| sums[all].saturating_sub(sums[unmeasured]);
        let hours =
            |sum: Sum, lacking: Sum| (sums[sum] > 0 || sums[lacking] == 0).then(|| sums[sum] as f64 / HOUR as f64);
        let core_hours = hours(Sum::CoreSeconds, Sum::WithoutHours);
        let knows_badput = sums[Sum::CoreSeconds] == 0 || measured(Sum::CoreSeconds, Sum::CoreSecondsWithoutBadput) > 0;
        Self {
            finished: sums[Sum::Finished],
            failed: sums[Sum::Failed],
            removed: sums[Sum::Removed],
            wait_mean: ratio(Sum::WaitSeconds, sums.waits.count()),
            wait_median: sums.waits.percentile(50),
            wait_p95: sums.waits.percentile(95),
            core_hours,
            gpu_hours: core_hours.map(|_| sums[Sum::GpuSeconds] as f64 / HOUR as f64),
            memory_gib_hours: hours(Sum::MemorySeconds, Sum::WithoutMemory).map(|of_mib| of_mib / 1024.0),
            cpu_efficiency: ratio(Sum::CpuMilliseconds, measured(Sum::CoreSeconds, Sum::CoreSecondsWithoutCpu))
                .map(|thousandths| thousandths / 1000.0),
            memory_efficiency: ratio(
                Sum::UsedMemorySeconds,
                measured(Sum::MemorySeconds, Sum::MemorySecondsWithoutUse),
            ),
            badput_core_hours: core_hours
                .filter(|_| knows_badput)
                .map(|_| sums[Sum::BadputCoreSeconds] as f64 / HOUR as f64),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::finished::{Outcome, Run};

    #[test]
    fn what_was_not_measured_lowers_no_efficiency() {
        let bare = Run { outcome: Some(Outcome::Succeeded), seconds: Some(3600.0), cores: Some(2.0), ..Run::default() };
        let mut sums = JobSums::from(Run { memory_mib: Some(1024.0), ..bare });
        let JobFigures { core_hours, cpu_efficiency, memory_efficiency, badput_core_hours, wait_mean, .. } =
            JobFigures::of(&sums);
        assert_eq!(core_hours, Some(2.0));
        assert_eq!([cpu_efficiency, memory_efficiency, badput_core_hours, wait_mean], [None; 4]);

        let (cpu_seconds, memory_mib, used_memory_mib) = (Some(5400.0), Some(1000.0), Some(250.0));
        sums += &Run { cpu_seconds, memory_mib, used_memory_mib, ..bare }.into();
        let figures = JobFigures::of(&sums);
        assert_eq!([figures.cpu_efficiency, figures.memory_efficiency], [Some(0.75), Some(0.25)]);
        assert_eq!(JobFigures::of(&Run { cores: None, ..bare }.into()).core_hours, None);
    }
}
