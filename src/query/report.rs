//! What was delivered in a period, and to whom: the answer of `report`.

use std::sync::Arc;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use jiff::tz::TimeZone;

use super::recharge::{NameMap, in_cents};
use super::{Desk, JobFigures, PeriodQuestion, QueryError, Question, Rows, split_keys};
use crate::model::journal::Busy;
use crate::model::summary::Resource;

#[derive(clap::Args, Clone, Debug, Default)]
#[command(mut_arg("since", |flag| flag.help("From this long ago, or from a month, date or time [default: this month's start]")))]
#[command(mut_arg("step", |flag| flag.help("Rows for each day, week, month, year or length like 6h [default: the whole period]")))]
pub struct ReportQuestion {
    #[command(flatten)]
    pub period: PeriodQuestion,

    /// One row for each pool, user, group, account, schedd, home, cause, gpu_model or label, or each combination
    #[arg(long, value_name = "KEY,...")]
    pub by: Vec<String>,

    /// Only this pool; repeatable
    #[arg(long = "pool", value_name = "NAME")]
    pub pools: Vec<String>,

    /// Of finished jobs: how many failed, how long they waited and how well they used their slots; adds the key size
    #[arg(long, value_name = "BOOL", action = clap::ArgAction::Set, value_parser = BoolishValueParser::new())]
    #[arg(num_args = 0..=1, require_equals = true, default_value = "false", default_missing_value = "true")]
    #[arg(hide_default_value = true, hide_possible_values = true)]
    pub jobs: bool,

    /// Give each row a cost, at this price for an hour of core, gpu, gpu:MODEL or memory (a GiB); repeatable
    #[arg(long = "rate", value_name = "WHAT=PRICE")]
    pub rates: Vec<String>,

    #[arg(skip)]
    pub map: Option<Arc<NameMap>>,

    /// Only the page has it.
    #[arg(skip)]
    pub only: Option<Only>,
}

/// The one name of a key that is to have rows of its own. All others share theirs, so that they are few.
#[derive(Clone, Debug)]
pub struct Only {
    pub key: &'static str,
    pub name: String,
}

impl Only {
    pub fn narrow<'a>(only: Option<&Self>, key: &str, value: &'a str) -> &'a str {
        if only.is_some_and(|only| only.key == key && only.name != value) { "" } else { value }
    }
}

impl Question for ReportQuestion {
    type Answer = UsageReport;

    async fn ask(&self, desk: &Desk) -> Result<UsageReport, QueryError> {
        let _turn = desk.turn()?;
        let archive = desk.archive()?;
        if self.jobs { archive.catch_up_on_jobs() } else { archive.catch_up(&self.period) }.await;
        archive.report(self).map(|report| if report.has_cost { in_cents(report) } else { report })
    }

    fn tidied(self) -> Self {
        Self { by: split_keys(&self.by), ..self }
    }
}

/// What is None is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Delivery {
    /// Indexed by [`Resource`]. Memory is in GiB.
    pub hours: [Option<f64>; 4],
    /// Of pilots on the machines of another pool of the report. They are among `hours` only in a pool's own row.
    pub pilot_core_hours: Option<f64>,
    /// Of the machines on which the row could have run. Holders share them.
    pub capacity_core_hours: Option<f64>,
    /// The most cores in use at once.
    pub peak_cpus: Option<u64>,
    pub peak_time: Option<i64>,
    /// The share of the time for which there is data, as a mean over the row's pools.
    pub coverage: f64,
    /// Of the cores that idle jobs asked for.
    pub waiting_core_hours: Option<f64>,
    /// Without those of subgroups.
    pub quota_core_hours: Option<f64>,
    /// For how long a group was below its quota while it had idle jobs.
    pub starved_hours: Option<f64>,
    /// The hours of cores, GiB and GPUs that were really at work, where slots say so.
    pub busy: [Option<Busy>; 3],
    pub capacity_gpu_hours: Option<f64>,
    pub cost: Option<f64>,
    /// Only in a report of finished jobs, which has no other figures but its cost and its coverage.
    pub jobs: Option<JobFigures>,
}

impl Delivery {
    pub fn hours_of(&self, resource: Resource) -> Option<f64> {
        self.hours[resource as usize]
    }

    pub fn gpu_utilisation(&self) -> Option<f64> {
        Some(self.hours_of(Resource::Gpus)? / self.capacity_gpu_hours.filter(|&capacity| capacity > 0.0)?)
    }

    pub fn utilisation(&self) -> Option<f64> {
        Some(self.hours_of(Resource::Cpus)? / self.capacity_core_hours.filter(|&capacity| capacity > 0.0)?)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ReportRow {
    pub since: i64,
    pub until: i64,
    /// One value for each key of the question.
    pub by: Vec<String>,
    pub delivery: Delivery,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PoolCoverage {
    pub name: String,
    pub coverage: f64,
    /// The longest time between two looks at it. None if its changes were seen as they came, or its leaf did not say.
    pub sampled_every: Option<Duration>,
}

/// Times are in seconds since 1970.
#[derive(Clone, Debug, PartialEq)]
pub struct UsageReport {
    pub by: Vec<String>,
    pub since: i64,
    pub until: i64,
    pub zone: TimeZone,
    pub has_steps: bool,
    pub is_of_jobs: bool,
    pub has_cost: bool,
    /// It is of exactly the period that was asked for, and every pool has given its cores for all of that.
    pub complete: bool,
    pub total: Delivery,
    /// By time, then by their keys.
    pub rows: Rows<ReportRow>,
    pub pools: Vec<PoolCoverage>,
    pub notes: Vec<String>,
}
