//! What the ads of schedds and submitters say of jobs.

use super::reader::{FactReader, name};
use crate::classad::Name;
use crate::leaf::batch::Whereabouts;
use crate::model::foreign::is_foreign;
use crate::model::summary::{
    Gaps, Jobs, Load, Residence, Resources, Tags, facet, holder_name, label_value, schedd_name,
};

/// One user of a large cluster may have more MiB, or ask for more cores, than a slot can.
pub fn large_amount(ad: FactReader<'_>, name: &Name) -> Option<u64> {
    ad.value(name).number().map(|amount| amount as u64).filter(|&amount| amount < 1 << 50)
}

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
    /// It stands for a queue of another batch system.
    pub is_foreign: bool,
    pub pending_cpus: Option<u64>,
}

impl Schedd {
    pub fn read(ad: FactReader<'_>) -> Result<Self, String> {
        let names =
            [name!("TotalRunningJobs"), name!("TotalIdleJobs"), name!("TotalHeldJobs"), name!("JobsUnmaterialized")];
        let [running, idle, held, unmaterialized] = ad.sizes(names)?.map(Option::unwrap_or_default);
        // The totals count each node of a parallel job, while these two count jobs.
        let running_jobs = ad.amount(name!("JobsRunning"));
        let not_idle =
            running_jobs.map(|running| running + held + ad.amount(name!("TotalRemovedJobs")).unwrap_or_default());
        let most_idle = ad.amount(name!("TotalJobAds")).zip(not_idle).and_then(|(all, others)| all.checked_sub(others));
        let (running, idle) = (running.min(running_jobs.unwrap_or(running)), idle.min(most_idle.unwrap_or(idle)));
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
            is_foreign: is_foreign(ad.0),
            pending_cpus: large_amount(ad, name!("PendingCpus")),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Submitter {
    /// Those that run are in this pool or, at home, on the schedd's own host.
    pub jobs: Jobs,
    /// Running in other pools. Versions 23 and 25 leave it at 0.
    pub flocked: u64,
    /// What its idle jobs ask for, unless the site weighs slots by something other than cores.
    pub pending_cpus: Option<u64>,
    pub residence: Residence,
    /// None if its collector forwards it only when it changes.
    pub written: Option<i64>,
    /// It stands for a group of another batch system, and names no user.
    pub is_foreign: bool,
}

impl Submitter {
    pub fn read(ad: FactReader<'_>) -> Result<Self, String> {
        let names = [name!("RunningJobs"), name!("IdleJobs"), name!("HeldJobs")];
        let [running, idle, held] = ad.sizes(names)?.map(Option::unwrap_or_default);
        let residence = match ad.string(name!("SubmitterTag")) {
            Some(tag) if tag.is_empty() => Residence::Home,
            Some(_) => Residence::Visited,
            None => Residence::Unsure,
        };
        // Every copy repeats these, though they are of no pool but the home.
        let at_home = |name| ad.amount(name).filter(|_| residence != Residence::Visited).unwrap_or_default();
        let jobs = Jobs {
            running: running + at_home(name!("LocalJobsRunning")) + at_home(name!("SchedulerJobsRunning")),
            idle: idle + at_home(name!("LocalJobsIdle")) + at_home(name!("SchedulerJobsIdle")),
            held,
            unmaterialized: at_home(name!("JobsUnmaterialized")),
            idle_visiting: 0,
        };
        let written = ad.written().filter(|_| ad.0.get(name!("LastForwarded")).is_none());
        let pending_cpus = if idle == 0 { Some(0) } else { large_amount(ad, name!("WeightedIdleJobs")) };
        let flocked = at_home(name!("FlockedJobs"));
        Ok(Self { jobs, flocked, pending_cpus, residence, written, is_foreign: is_foreign(ad.0) })
    }
}

/// The jobs of one schedd that a gridmanager has handed to one other system.
#[derive(Clone, Debug, PartialEq)]
pub struct GridJobs {
    pub schedd: String,
    pub jobs: Jobs,
}

impl GridJobs {
    pub fn read(ad: FactReader<'_>) -> Self {
        let [running, idle] = [name!("RunningJobs"), name!("IdleJobs")].map(|name| ad.amount(name).unwrap_or_default());
        let schedd = schedd_name(&ad.text(name!("ScheddName")).unwrap_or_default());
        Self { schedd, jobs: Jobs { running, idle, ..Jobs::default() } }
    }
}

/// From a batch system whose nodes do not say who is on them.
#[derive(Clone, Debug, PartialEq)]
pub struct Holder {
    pub tags: Tags,
    pub load: Load,
    pub place: Whereabouts,
}

impl Holder {
    pub fn read(ad: FactReader<'_>) -> Result<Self, String> {
        let tags = [
            (facet::USER, name!("User")),
            (facet::GROUP, name!("Group")),
            (facet::ACCOUNT, name!("Account")),
            (facet::PENDING_REASON, name!("PendingReason")),
            (facet::CAUSE, name!("PendingCause")),
        ]
        .map(|(tag, name)| (tag, ad.text(name).filter(|text| !text.is_empty()).map(|text| label_value(&text))));
        let of_jobs = [name!("RunningJobs"), name!("IdleJobs"), name!("HeldJobs")];
        let [running, idle, held] = ad.sizes(of_jobs)?.map(Option::unwrap_or_default);
        let [memory_mib, pending_cpus] =
            [name!("RunningMemory"), name!("PendingCpus")].map(|name| large_amount(ad, name).unwrap_or_default());
        let [cpus, gpus] = ad.sizes([name!("RunningCpus"), name!("RunningGPUs")])?.map(Option::unwrap_or_default);
        let (claimed, jobs) =
            (Resources { slots: 0, cpus, memory_mib, gpus }, Jobs { running, idle, held, ..Jobs::default() });
        let tags = Tags::new(tags.iter().filter_map(|(tag, value)| Some((*tag, holder_name(value.as_deref()?)))));
        let nodes = String::from_utf8_lossy(&ad.text(name!("NodeList")).unwrap_or_default()).into_owned();
        let place = Whereabouts { nodes, is_starting: ad.flag(name!("Starting")) };
        Ok(Self { tags, load: Load { claimed, jobs, pending_cpus }, place })
    }
}

/// From an Accounting ad of HTCondor's, or one that stands for a line of Slurm's `sshare`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Account {
    pub is_group: bool,
    pub quota: Option<Entitlement>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entitlement {
    /// With those of its subgroups.
    Cpus(f64),
    /// Of all the pool's cores, and without its subaccounts.
    Share(f64),
}

impl Entitlement {
    pub fn cpus(self, of_pool: u64) -> f64 {
        match self {
            Self::Cpus(cpus) => cpus,
            Self::Share(share) => share * of_pool as f64,
        }
    }
}

impl Account {
    pub fn read(ad: FactReader<'_>) -> Self {
        let number = |name| ad.value(name).number().filter(|number| (0.0..1e7).contains(number));
        let is_group = ad.flag(name!("IsAccountingGroup"));
        let cpus = number(name!("SubtreeQuota")).or_else(|| number(name!("EffectiveQuota"))).map(Entitlement::Cpus);
        let quota = cpus.or_else(|| number(name!("EffectiveShare")).map(Entitlement::Share));
        Self { is_group, quota: quota.filter(|_| is_group) }
    }
}
