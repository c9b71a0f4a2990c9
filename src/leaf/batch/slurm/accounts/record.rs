//! One run of a job in Slurm's accounts, and what it counts as. A job that was requeued has several.

use std::collections::BTreeMap;

use super::Take;
use crate::leaf::batch::quoted;
use crate::leaf::batch::slurm::jobs::task_ranges;
use crate::leaf::finished::Entry;
use crate::model::finished::{FinishedJob, JobId, Outcome, Run, size_class};
use crate::model::summary::{Tags, facet, holder_name, label_value};

const UNFINISHED: [&str; 6] = ["PENDING", "RUNNING", "SUSPENDED", "COMPLETING", "CONFIGURING", "REVOKED"];
const FAILURES: [&str; 7] = ["FAILED", "TIMEOUT", "OUT_OF_MEMORY", "DEADLINE", "BOOT_FAIL", "NODE_FAIL", "PREEMPTED"];
/// Only a later record tells whether the job was requeued after these.
const DOUBTFUL: [&str; 2] = ["NODE_FAIL", "PREEMPTED"];
const MAX_DOUBTFUL: usize = 1_000_000;
/// A run that was submitted longer than this from the end of the last is of another job with the same id.
const REQUEUE_SECONDS: u64 = 3600;
/// Slurm's own limit.
const MAX_TASKS: u32 = 4_000_001;
/// In the second part of an id: a part of a heterogeneous job, and a run that has started.
const COMPONENT: u32 = 1 << 23;
const STARTED: u32 = 1 << 24;

/// What the accounts lack is empty, or None.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// Of its line or, in JSON, of its place.
    pub line: u64,
    /// Like `12`, `12_3`, `12_[4-9]` or `12+1`.
    pub id: String,
    pub number: Option<u32>,
    pub cluster: String,
    pub user: String,
    pub account: String,
    pub partition: String,
    /// Its first word, in upper case.
    pub state: String,
    pub submit: Option<i64>,
    pub start: Option<i64>,
    pub end: Option<i64>,
    pub elapsed: Option<f64>,
    /// It has been given resources, as far as the listing tells.
    pub has_allocation: bool,
    pub cpus: Option<f64>,
    pub memory_mib: Option<f64>,
    pub gpus: f64,
    pub gpu_model: String,
    pub cpu_seconds: Option<f64>,
    /// The most of any of its steps.
    pub used_memory_mib: Option<f64>,
}

impl Record {
    pub fn is_unfinished(&self) -> bool {
        UNFINISHED.contains(&&*self.state)
    }

    /// The tasks of an array that have never started share a record.
    fn ids(&self) -> Option<Vec<JobId>> {
        let (number, rest) = self.id.split_at(self.id.find(['_', '+']).unwrap_or(self.id.len()));
        let parts: Vec<u32> = match rest.split_at_checked(1) {
            None => vec![0],
            Some(("+", offset)) => vec![COMPONENT + u32::from(offset.parse::<u16>().ok()?)],
            Some((_, tasks)) => {
                let tasks = task_ranges(tasks.trim_matches(['[', ']']))?.into_iter().flatten();
                tasks
                    .take(MAX_TASKS as usize)
                    .map(|task| (task < MAX_TASKS).then_some(task + 1))
                    .collect::<Option<_>>()?
            }
        };
        let number = number.parse().ok()?;
        Some(parts.into_iter().map(|part| [number, part]).collect())
    }

    /// Older versions give a job that was cancelled while it waited its end as its start.
    fn started(&self) -> Option<i64> {
        self.start.filter(|_| self.has_allocation || self.state != "CANCELLED" || self.start != self.end)
    }

    fn run(&self, is_requeued: bool) -> Result<Run, String> {
        let (outcome, is_lost) = match &*self.state {
            "RESIZING" => (None, false),
            state if is_requeued || state == "REQUEUED" => (None, true),
            "COMPLETED" => (Some(Outcome::Succeeded), false),
            "CANCELLED" => (Some(Outcome::Removed), true),
            state if FAILURES.contains(&state) => (Some(Outcome::Failed), state != "FAILED"),
            state => return Err(format!("its state {} is not known", quoted(state))),
        };
        let seconds = self.elapsed.or(self.end.map(|end| (end - self.start.unwrap_or(end)).max(0) as f64));
        Ok(Run {
            outcome: outcome.filter(|_| !self.id.contains('+') || self.id.ends_with("+0")),
            wait: self.started().zip(self.submit).map(|(start, submit)| (start - submit).max(0) as f64),
            seconds,
            cores: self.cpus,
            memory_mib: self.memory_mib,
            gpus: self.gpus,
            // These are 0 where Slurm gathers no accounts of tasks, and in a listing without steps.
            cpu_seconds: self.cpu_seconds.filter(|own| *own > 0.0),
            used_memory_mib: self.used_memory_mib.filter(|own| *own > 0.0),
            lost_seconds: if is_lost { seconds } else { Some(0.0) },
        })
    }

    fn tags(&self) -> Tags {
        let partition = self.partition.split(',').next().unwrap_or_default().replace('@', "_");
        let names = [
            (facet::USER, &self.user),
            (facet::GROUP, &partition),
            (facet::ACCOUNT, &self.account),
            (facet::GPU_MODEL, &self.gpu_model),
        ];
        let names = names.into_iter().filter(|(_, value)| !["", "(null)"].contains(&value.as_str()));
        let names: Vec<_> = names.map(|(name, value)| (name, label_value(value.as_bytes()))).collect();
        let names = names.iter().map(|(name, value)| (*name, holder_name(value)));
        Tags::new(names.chain([(facet::SIZE, size_class(self.cpus))]))
    }

    fn jobs(&self, is_requeued: bool) -> Result<impl Iterator<Item = FinishedJob>, String> {
        let (ids, end) = (self.ids().ok_or("its id cannot be read")?, self.end.ok_or("it has no end")?);
        let (run, tags) = (self.run(is_requeued)?, self.tags());
        let source =
            if self.cluster.is_empty() { String::new() } else { label_value(self.cluster.to_lowercase().as_bytes()) };
        // A job may be requeued and cancelled within one second.
        let flag = if self.started().is_some() { STARTED } else { 0 };
        let job = move |[number, part]: JobId| FinishedJob {
            source: source.clone(),
            id: [number, part | flag],
            end,
            tags: tags.clone(),
            sums: run.into(),
        };
        Ok(ids.into_iter().map(job))
    }
}

/// Hands on each record as soon as it is known what it counts as.
pub struct Settler<'a> {
    take: Take<'a>,
    /// What the number of a record counts, in messages.
    pub unit: &'static str,
    /// By cluster and id.
    doubtful: BTreeMap<(String, String), Record>,
}

impl<'a> Settler<'a> {
    pub fn new(take: Take<'a>) -> Self {
        Self { take, unit: "line", doubtful: BTreeMap::new() }
    }

    pub fn reject(&mut self, line: u64, cause: &str) -> Result<(), String> {
        (self.take)(None, Entry::Bad(format!("{} {line} of the listing is left out, since {cause}", self.unit)))
    }

    fn settle(&mut self, record: &Record, is_requeued: bool) -> Result<(), String> {
        if record.is_unfinished() {
            return (self.take)(record.number, Entry::Unfinished);
        }
        match record.jobs(is_requeued) {
            Ok(mut jobs) => jobs.try_for_each(|job| (self.take)(record.number, Entry::Job(job.into()))),
            Err(cause) => self.reject(record.line, &cause),
        }
    }

    /// `sacct` lists the runs of a job in their order. One that is requeued is submitted anew as it ends.
    pub fn add(&mut self, record: Record) -> Result<(), String> {
        let key = (record.cluster.clone(), record.id.clone());
        if let Some(earlier) = self.doubtful.remove(&key) {
            let gap = record.submit.zip(earlier.end).map(|(submit, end)| submit.abs_diff(end));
            let is_repeat = (record.end, &record.state) == (earlier.end, &earlier.state);
            if !is_repeat {
                self.settle(&earlier, gap.is_none_or(|seconds| seconds <= REQUEUE_SECONDS))?;
            }
        }
        if DOUBTFUL.contains(&&*record.state) && self.doubtful.len() < MAX_DOUBTFUL {
            self.doubtful.insert(key, record);
            return Ok(());
        }
        self.settle(&record, false)
    }

    pub fn finish(mut self) -> Result<(), String> {
        std::mem::take(&mut self.doubtful).values().try_for_each(|record| self.settle(record, false))
    }
}
