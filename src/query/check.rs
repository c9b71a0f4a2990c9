//! Findings across pools.

use std::collections::BTreeSet;
use std::time::Duration;

use super::gathering::Gathering;
use super::inquiry::{Body, CheckInquiry, Finding, are_slots};
use super::{Desk, FigureValues, PoolStatus, PoolView, QueryError, Question, Reach, split_keys};
use crate::base::units::things;
use crate::model::cause::Cause;
use crate::model::summary::table::summed;
use crate::model::summary::{Figure, WaitingRow, facet, schedd_name};

/// For each of the two lists, and again for outages, so that they crowd nothing out.
const MAX_FINDINGS: usize = 10_000;
const MANY_HELD_JOBS: u64 = 100;
const MAX_STARTDS_PER_MACHINE: usize = 16_384;
/// The types besides slots of which no leaf finds `daemon_gone`.
const NEVER_GONE: [&str; 5] = ["Negotiator", "DaemonMaster", "StartD", "Submitter", "Accounting"];

#[derive(clap::Args, Clone, Debug, Default)]
pub struct CheckQuestion {
    /// Also report machines with a slot where this ClassAd expression is false; repeatable
    #[arg(long = "rule", value_name = "EXPR", allow_hyphen_values = true)]
    pub rules: Vec<String>,

    /// Check only the ads of this MyType, like Scheduler, or any, and apply the rules to them
    #[arg(long = "type", value_name = "TYPE,...")]
    pub types: Vec<String>,

    #[command(flatten)]
    pub reach: Reach,
}

impl Question for CheckQuestion {
    type Answer = CheckReport;

    async fn ask(&self, desk: &Desk) -> Result<CheckReport, QueryError> {
        desk.check(CheckInquiry::new(self.rules.clone(), self.types.clone()), &self.reach).await
    }

    fn tidied(self) -> Self {
        Self { types: split_keys(&self.types), ..self }
    }

    fn deadline(&self) -> Option<Duration> {
        self.reach.deadline
    }
}

impl CheckQuestion {
    /// What in the question rules out every finding of this kind, if anything does.
    pub fn bar_to(&self, kind: &str) -> Option<&'static str> {
        let types = CheckInquiry::new(Vec::new(), split_keys(&self.types)).types.unwrap_or_default();
        let can_have_it = |own: &String| {
            let is_slot = are_slots(std::slice::from_ref(own));
            match kind {
                Finding::IDLE_BESIDE_FREE | Finding::NEVER_RUNS | Finding::MANY_HELD => false,
                Finding::SCHEDD_SATURATED => own.eq_ignore_ascii_case("Scheduler"),
                Finding::NEGOTIATOR_STOPPED => own.eq_ignore_ascii_case("Negotiator"),
                Finding::DAEMON_GONE => !is_slot && !NEVER_GONE.iter().any(|other| own.eq_ignore_ascii_case(other)),
                _ => is_slot,
            }
        };
        if [Finding::RULE_FAILED, Finding::RULE_ERROR, Finding::RULE_UNDEFINED].contains(&kind) {
            self.rules.is_empty().then_some("there is no --rule")
        } else {
            (!types.is_empty() && !types.iter().any(can_have_it)).then_some("--type leaves such findings out")
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct CheckReport {
    /// Sorted by machine.
    pub findings: Vec<Finding>,
    /// Machines of which a rule says nothing.
    pub undefined: Vec<Finding>,
    /// How many did not fit.
    pub omitted: u64,
    /// The pools that those are of. Only the server knows them.
    pub cut_short: BTreeSet<String>,
    /// How many of the findings are of outages, while they are gathered.
    pub outages: usize,
    pub pools: Vec<PoolStatus>,
}

impl CheckReport {
    pub fn is_complete(&self) -> bool {
        self.omitted == 0 && super::is_complete(&self.pools)
    }

    /// What can be found without asking any leaf.
    pub(super) fn of_summaries(pools: &[PoolView], inquiry: &CheckInquiry) -> Self {
        let mut report = Self::default();
        for pool in pools.iter().filter(|_| inquiry.types.as_ref().is_none_or(Vec::is_empty)) {
            if let Some(finding) = idle_beside_free(pool) {
                report.add(finding);
            }
            of_waiting_jobs(pool).into_iter().for_each(|finding| report.add(finding));
            for (schedd, other) in &pool.contested {
                report.add(Finding {
                    pool: pool.status.name.clone(),
                    machine: schedd.clone(),
                    kind: Finding::COUNTED_TWICE.into(),
                    detail: format!(
                        "pool {other} also claims to be the home of this schedd, so its jobs count in both"
                    ),
                    ..Finding::default()
                });
            }
        }
        report
    }

    /// Items come sorted by machine, so only one machine's startds are remembered at a time.
    pub(super) async fn gather(self, mut gathering: Gathering, pools: &[PoolView]) -> Self {
        let mut report = self;
        let (mut current, mut first_seen_in) = (String::new(), std::collections::HashMap::new());
        while let Some((index, body)) = gathering.next().await {
            let pool = || gathering.pool_name(index).to_owned();
            match body {
                Body::Finding(finding) if is_of_visitor(&finding, &pools[index]) => {}
                Body::Finding(finding) => report.add(Finding { pool: pool(), ..finding }),
                Body::Startd { machine, identity } => {
                    if machine != current || first_seen_in.len() > MAX_STARTDS_PER_MACHINE {
                        first_seen_in.clear();
                        current.clone_from(&machine);
                    }
                    let first = *first_seen_in.entry(identity).or_insert(index);
                    if first != index {
                        let other = gathering.pool_name(first);
                        report.add(Finding {
                            pool: pool(),
                            machine,
                            kind: Finding::COUNTED_TWICE.into(),
                            detail: format!("the same startd also counts in pool {other}"),
                            other_pool: Some(other.into()),
                            ..Finding::default()
                        });
                    }
                }
                _ => {}
            }
        }
        report.findings.sort_by(|a, b| a.machine.cmp(&b.machine));
        report.pools = gathering.finish();
        report
    }

    fn add(&mut self, finding: Finding) {
        let (kept, list) = match &*finding.kind {
            Finding::RULE_UNDEFINED => (self.undefined.len(), &mut self.undefined),
            _ if finding.is_of_outage() => (self.outages, &mut self.findings),
            _ => (self.findings.len() - self.outages, &mut self.findings),
        };
        if kept < MAX_FINDINGS {
            self.outages += usize::from(finding.is_of_outage());
            list.push(finding);
        } else {
            self.omitted += 1;
            self.cut_short.insert(finding.pool);
        }
    }
}

/// What is found of a schedd that flocks is found in its home too.
fn is_of_visitor(finding: &Finding, pool: &PoolView) -> bool {
    finding.is_of_schedd && pool.has_visitor(&schedd_name(finding.machine.as_bytes()))
}

/// Jobs that can never run, and users with many held ones.
fn of_waiting_jobs(pool: &PoolView) -> Vec<Finding> {
    let rows = pool.summary.iter().flat_map(|summary| summary.waiting_rows());
    let by_user = rows.filter_map(|WaitingRow { tags, jobs, .. }| {
        let cause = Cause::named(tags.get(facet::CAUSE)?)?;
        let [schedd, user] = [tags.get(facet::SCHEDD).unwrap_or_default(), tags.value(facet::USER)].map(String::from);
        Some(((cause, schedd, user), jobs.queued()))
    });
    let finding = |((cause, schedd, user), jobs): ((Cause, String, String), u64)| {
        let (kind, what) = match cause {
            Cause::NoMachineFits => (Finding::NEVER_RUNS, "that no machine would take, even when empty"),
            Cause::Held if jobs >= MANY_HELD_JOBS => (Finding::MANY_HELD, "on hold"),
            _ => return None,
        };
        let detail = format!("{user} has {} {what}; `why` tells more", things(jobs, "job"));
        Some(Finding {
            pool: pool.status.name.clone(),
            machine: schedd,
            ..Finding::new(kind, detail, &[("Jobs", jobs)])
        })
    };
    summed(by_user).into_iter().filter_map(finding).collect()
}

/// A few cores are free in any busy pool, between jobs and in fragments, so it takes a tenth of them.
fn idle_beside_free(pool: &PoolView) -> Option<Finding> {
    let measures = FigureValues::of(pool.summary.as_deref()?);
    let [idle, free, all] = [Figure::JOBS_IDLE, Figure::CPUS_FREE, Figure::CPUS].map(|figure| measures.get(figure));
    let (idle, free, all) = (idle?, free?, all?);
    let detail = format!("jobs are idle ({idle}) while {free} of the {all} cores are free");
    (idle > 0 && free > 0 && free >= all.div_ceil(10)).then(|| Finding {
        pool: pool.status.name.clone(),
        ..Finding::new(Finding::IDLE_BESIDE_FREE, detail, &[("JobsIdle", idle), ("CpusFree", free)])
    })
}
