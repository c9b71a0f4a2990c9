//! What those who read queues need of the store: the pool's own schedds, its collectors and the names of its groups.

use itertools::Itertools;

use super::counting::{Attribution, FactReader, Facts, SubmitterNames, name};
use super::{Record, Store};
use crate::base::units::count;
use crate::model::summary::schedd_name;

pub const SATURATED_DUTY_CYCLE: f64 = 0.95;
const SAMPLED_MACHINES: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct OwnSchedd {
    /// In lower case.
    pub name: String,
    pub address: Option<String>,
    /// Idle and held.
    pub waiting_jobs: u64,
    pub is_saturated: bool,
    /// In words, if it runs all the jobs that it may.
    pub reached_limit: Option<String>,
}

impl Store {
    /// Those of HTCondor that do not just flock here.
    pub fn own_schedds(&self) -> Vec<OwnSchedd> {
        let keys = self.census.tally.lock().jobs.own_schedds();
        let ads = keys.iter().filter_map(|key| self.get(key));
        let described = ads.filter_map(|record| {
            let Facts::Scheduler(schedd) = &*record.facts else { return None };
            let ad = FactReader(&record.ad);
            let running = ad.amount(name!("TotalRunningJobs")).unwrap_or_default();
            let limit = ad.amount(name!("MaxJobsRunning")).filter(|&most| running >= most);
            let duty_cycle = ad.value(name!("RecentDaemonCoreDutyCycle")).number();
            Some(OwnSchedd {
                name: schedd_name(record.key.name()),
                address: ad.text(name!("MyAddress")).map(|text| String::from_utf8_lossy(&text).into_owned()),
                waiting_jobs: schedd.jobs.idle + schedd.jobs.held,
                is_saturated: duty_cycle >= Some(SATURATED_DUTY_CYCLE),
                reached_limit: limit
                    .map(|most| format!("its schedd runs as many jobs as MAX_JOBS_RUNNING allows ({})", count(most))),
            })
        });
        described.collect()
    }

    /// Whether a schedd of this name has an ad here, its own or not.
    pub fn has_schedd(&self, name: &str) -> bool {
        self.census.tally.lock().jobs.has_schedd(name)
    }

    /// For the groups of jobs that have no claim to go by.
    pub fn group_names(&self) -> SubmitterNames<'static> {
        self.census.tally.lock().jobs.submitter_names([].iter())
    }

    /// The ways in which the pool's daemons write the addresses of its collectors.
    pub fn collector_addresses(&self) -> Vec<String> {
        let text = |ad: &Record, name| Some(String::from_utf8_lossy(&FactReader(&ad.ad).text(name)?).into_owned());
        let machines = self.census.machines();
        let sample = machines.iter().step_by(machines.len() / SAMPLED_MACHINES + 1).filter_map(|slots| slots.first());
        let mut lists: Vec<_> = sample.filter_map(|slot| text(slot, name!("COLLECTOR_HOST_STRING"))).collect();
        for collector in self.other_ads(|ad| ad.key.my_type() == b"collector") {
            let Some(address) = text(&collector, name!("MyAddress")) else { continue };
            let port = address.split(['?', '>']).next().and_then(|start| start.rsplit(':').next()).unwrap_or_default();
            lists.extend(text(&collector, name!("Machine")).map(|host| format!("{host}:{port}")));
            lists.push(address);
        }
        lists.iter().rev().flat_map(|list| list.split([',', ' '])).unique().map(String::from).collect()
    }

    /// For naming users and groups as a summary would.
    pub fn with_attribution<T>(&self, work: impl FnOnce(&Attribution<'_>) -> T) -> T {
        let mut words = String::new();
        let (claimants, jobs) = (self.census.claimants(&mut words), self.census.tally.lock().jobs.clone());
        work(&Attribution::new(&jobs, &claimants))
    }
}
