//! What the ads of schedds and submitters say of jobs.

use super::reader::{FactReader, name};
use crate::summary::{Claim, Gaps, Jobs};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Schedd {
    pub jobs: Jobs,
    /// Its claims on slots in other pools.
    pub flocked: Option<u64>,
    pub collector: Option<u64>,
    pub written: Option<i64>,
    pub gaps: Gaps,
    /// Only those of the lowest rank count. It is 0 for all but a fallback.
    pub rank: u64,
    pub says_no_machines: bool,
}

impl Schedd {
    pub fn read(ad: FactReader<'_>) -> Result<Self, String> {
        let names =
            [name!("TotalRunningJobs"), name!("TotalIdleJobs"), name!("TotalHeldJobs"), name!("JobsUnmaterialized")];
        let [running, idle, held, unmaterialized] = ad.sizes(names)?.map(Option::unwrap_or_default);
        Ok(Self {
            jobs: Jobs { running, idle, held, unmaterialized, idle_visiting: 0 },
            flocked: ad.amount(name!("TotalFlockedJobs")),
            collector: ad.collector(name!("CollectorHost")),
            written: ad.written(),
            gaps: ad.gaps(),
            rank: match ad.flag(name!("SupercollectorFallback")) {
                true => ad.amount(name!("SupercollectorFallbackRank")).unwrap_or(u64::MAX),
                false => 0,
            },
            says_no_machines: ad.flag(name!("SupercollectorNoMachines")),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Submitter {
    /// Those that run are in this pool or, at home, on the schedd's own host.
    pub jobs: Jobs,
    /// Running in other pools. Versions 23 and 25 leave it at 0.
    pub flocked: u64,
    pub claim: Claim,
    /// None if its collector forwards it only when it changes.
    pub written: Option<i64>,
}

impl Submitter {
    pub fn read(ad: FactReader<'_>) -> Result<Self, String> {
        let names = [name!("RunningJobs"), name!("IdleJobs"), name!("HeldJobs")];
        let [running, idle, held] = ad.sizes(names)?.map(Option::unwrap_or_default);
        let claim = match ad.string(name!("SubmitterTag")) {
            Some(tag) if tag.is_empty() => Claim::Home,
            Some(_) => Claim::Visited,
            None => Claim::Unsure,
        };
        // Every copy repeats these, though they are of no pool but the home.
        let at_home = |name| ad.amount(name).filter(|_| claim != Claim::Visited).unwrap_or_default();
        let jobs = Jobs {
            running: running + at_home(name!("LocalJobsRunning")) + at_home(name!("SchedulerJobsRunning")),
            idle: idle + at_home(name!("LocalJobsIdle")) + at_home(name!("SchedulerJobsIdle")),
            held,
            unmaterialized: at_home(name!("JobsUnmaterialized")),
            idle_visiting: 0,
        };
        let written = ad.written().filter(|_| ad.0.get(name!("LastForwarded")).is_none());
        Ok(Self { jobs, flocked: at_home(name!("FlockedJobs")), claim, written })
    }
}
