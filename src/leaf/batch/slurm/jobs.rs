//! What Slurm's jobs mean, in whichever form they came.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::iter::StepBy;
use std::ops::RangeInclusive;

use super::{Lists, SYSTEM, gres, reasons};
use crate::leaf::batch::draft::Draft;
use crate::leaf::batch::harvest::Harvest;
use crate::leaf::batch::holders::{Holders, ListedJob, Request, Wait, Whereabouts};
use crate::leaf::batch::quoted;
use crate::model::cause::Cause;
use crate::model::summary::{Gap, Gaps, JobStatus, Jobs, Resources};

const RUNNING: &str = "RUNNING COMPLETING CONFIGURING RESIZING SIGNALING STAGE_OUT";
/// Slurm has given the resources of such a job back to its nodes, though `squeue` still shows them.
const ENDING: &str = "COMPLETING STAGE_OUT";
const STARTING: &str = "CONFIGURING";
const IDLE: &str = "PENDING REQUEUED REQUEUE_FED EXPEDITING";
const HELD: &str = "REQUEUE_HOLD RESV_DEL_HOLD SPECIAL_EXIT";
/// As in HTCondor's totals, a suspended job is none of the three.
const UNCOUNTED: &str = "SUSPENDED STOPPED COMPLETED CANCELLED FAILED TIMEOUT NODE_FAIL PREEMPTED BOOT_FAIL DEADLINE \
                         OUT_OF_MEMORY REVOKED LAUNCH_FAILED";
pub(super) const QUEUE_NAME: &str = "squeue";
/// What a job's id, or a partition, costs besides its text.
const ENTRY_BYTES: usize = 96;
const MAX_NAMED_CLUSTERS: usize = 8;

pub struct Job<'a> {
    pub id: &'a str,
    /// Empty if it has not been named.
    pub cluster: &'a str,
    /// A state, and in JSON its flags after commas.
    pub states: &'a str,
    pub partitions: &'a str,
    /// These are empty if the listing lacks them.
    pub user: &'a str,
    pub account: &'a str,
    pub reason: &'a str,
    /// Like `cpu=4,mem=8G,gres/gpu=1`.
    pub tres: &'a str,
    /// Like `n[1-3]`.
    pub nodes: &'a str,
    /// What it has been given or, while it waits, what each task asks for.
    pub cpus: Option<u64>,
    /// None if the listing has no reasons.
    pub is_held: Option<bool>,
    /// For how many tasks of an array it stands. None is unknown.
    pub tasks: Option<u64>,
    /// In seconds since 1970.
    pub submitted: Option<u64>,
}

/// Each partition is a group of jobs. One that waits for several counts in the first.
#[derive(Default)]
pub struct JobList {
    groups: BTreeMap<String, Jobs>,
    holders: Holders,
    /// Some job does not say how many cores, or how many tasks, it has.
    lacks_cpus: bool,
    clusters: BTreeSet<String>,
    seen: HashSet<String>,
    gaps: Gaps,
}

impl Job<'_> {
    pub fn add_to(self, harvest: &mut Harvest<'_, Lists>) -> Result<(), String> {
        let list = harvest.lists.jobs.get_or_insert_default();
        let group = self.partitions.split(',').next().unwrap_or_default();
        let for_group = if list.groups.contains_key(group) { 0 } else { 8 * ENTRY_BYTES + group.len() };
        harvest.room.take(ENTRY_BYTES + self.id.len() + self.cluster.len() + for_group)?;
        let is = |words: &str| {
            self.states.split(',').any(|state| words.split(' ').any(|word| word.eq_ignore_ascii_case(state)))
        };
        if !list.seen.insert(format!("{} {}", self.id, self.cluster)) {
            // A waiting job may be listed for each of its partitions.
            if !is(IDLE) {
                let id = quoted(self.id);
                harvest.oddities.note(format!("job {id} is listed twice, and counts once; with -M, leave out -h"));
            }
            return Ok(());
        }
        list.name_cluster(self.cluster);
        let jobs = list.groups.entry(group.into()).or_default();
        let status = if is("REVOKED") {
            None
        } else if is(RUNNING) {
            Some((JobStatus::Running, Gap::JobsRunning))
        } else if is(HELD) || (is(IDLE) && self.is_held == Some(true)) {
            Some((JobStatus::Held, Gap::JobsHeld))
        } else if is(IDLE) {
            Some((JobStatus::Idle, Gap::JobsIdle))
        } else {
            if !is(UNCOUNTED) {
                let (id, state) = (quoted(self.id), quoted(self.states));
                harvest.oddities.note(format!("job {id} has the unknown state {state}, and is left out"));
            }
            None
        };
        match (status, self.tasks) {
            (Some((status, _)), Some(tasks)) => {
                jobs[status] = jobs[status].saturating_add(tasks);
                let place = Whereabouts { nodes: self.nodes.into(), is_starting: is(STARTING) };
                let job = ListedJob { group, place, ..self.listed(status, tasks, is(ENDING)) };
                list.holders.add(job, harvest.room)?;
                list.lacks_cpus |= self.cpus.is_none();
            }
            (Some((_, gap)), None) => {
                list.gaps = list.gaps | Gaps::of(&[gap]);
                list.lacks_cpus = true;
                let id = quoted(self.id);
                harvest.oddities.note(format!("Slurm has cut the list of tasks of job {id}; set SLURM_BITSTR_LEN=0"));
            }
            (None, _) => {}
        }
        if self.is_held.is_none() {
            list.lacks_reasons();
        }
        Ok(())
    }

    fn listed(&self, status: JobStatus, tasks: u64, is_ending: bool) -> ListedJob<'_> {
        let mut job = ListedJob { id: self.id, user: self.user, account: self.account, ..ListedJob::default() };
        job.load.jobs[status] = tasks;
        let amount = |name: &str| gres::in_tres(self.tres, name);
        let by_model =
            self.tres.split(',').filter_map(|item| gres::count(item.strip_prefix("gres/gpu:")?.split_once('=')?.1));
        let gpus = amount("gres/gpu").and_then(gres::count).or_else(|| by_model.reduce(u64::saturating_add));
        let gpus = gpus.or(amount("cpu").map(|_| 0));
        let of_all = |each: Option<u64>| Some(each?.saturating_mul(tasks));
        let [cpus, memory_mib, gpus] = [self.cpus, amount("mem").and_then(mebibytes), gpus].map(of_all);
        if status != JobStatus::Running {
            job.load.pending_cpus = cpus.unwrap_or_default();
            let reason = reasons::short(self.reason);
            let cause = if status == JobStatus::Held {
                Some(Cause::Held)
            } else {
                self.is_held.map(|_| reasons::cause_of(self.reason))
            };
            job.wait =
                Some(Wait { cause, reason, request: Request { memory_mib, gpus }, deferred: 0, since: self.submitted });
        } else if !is_ending {
            let [cpus, memory_mib, gpus] = [cpus, memory_mib, gpus].map(Option::unwrap_or_default);
            job.load.claimed = Resources { slots: 0, cpus, memory_mib, gpus };
        }
        job
    }
}

/// From a text like `500M` or `1.50G`.
fn mebibytes(text: &str) -> Option<u64> {
    let power = ['K', 'M', 'G', 'T', 'P'].iter().position(|unit| text.ends_with(*unit));
    let number: f64 = text[..text.len() - usize::from(power.is_some())].parse().ok()?;
    Some((number * 1024_f64.powi(power.map_or(0, |power| power as i32 - 1))).round() as u64)
}

/// In a list like `1-9:2,12%4`. Slurm ends a long one with dots.
pub fn tasks_in(list: &str) -> Option<u64> {
    task_ranges(list)?.into_iter().try_fold(0_u64, |sum, range| sum.checked_add(range.size_hint().0 as u64))
}

/// The numbers in such a list.
pub fn task_ranges(list: &str) -> Option<Vec<StepBy<RangeInclusive<u32>>>> {
    let range = |item: &str| {
        let (range, step) = item.split_once(':').unwrap_or((item, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let [first, last, step] = [first, last, step].map(|number| number.parse::<u32>().ok());
        (first? <= last? && step? > 0).then(|| Some((first?..=last?).step_by(step? as usize)))?
    };
    list.split('%').next()?.split(',').map(range).collect()
}

impl JobList {
    pub(super) fn name_cluster(&mut self, name: &str) {
        if !name.is_empty() && self.clusters.len() < MAX_NAMED_CLUSTERS {
            self.clusters.insert(name[..name.floor_char_boundary(64)].into());
        }
    }

    pub(super) fn lacks_reasons(&mut self) {
        self.gaps = self.gaps | Gaps::of(&[Gap::JobsHeld]);
    }

    /// The clusters are in the queue's name, so that those of two sources both count.
    pub fn drafts(self) -> impl Iterator<Item = Draft> {
        let name = self.clusters.iter().fold(QUEUE_NAME.to_owned(), |name, cluster| name + " " + cluster);
        let whole = Draft::new(SYSTEM).scheduler(&name, self.groups.values().copied().sum(), self.gaps);
        let whole = whole.number("PendingCpus", (!self.lacks_cpus).then(|| self.holders.pending_cpus()));
        let holders = self.holders.drafts(SYSTEM, name.clone());
        let groups = self.groups.into_iter().map(move |(group, jobs)| Draft::new(SYSTEM).group(&group, &name, jobs));
        [whole].into_iter().chain(groups).chain(holders)
    }
}
