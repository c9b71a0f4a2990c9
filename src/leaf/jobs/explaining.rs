//! Finds why the jobs of some queues wait, and adds them up by cause.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::kind::{Kind, State};
use super::queue::{MAX_KINDS, Queue, load};
use super::queues::{JobQueues, Source};
use crate::base::units::{age, count, things};
use crate::leaf::store::{Prospector, Store, holder};
use crate::model::cause::Cause;
use crate::model::summary::{MAX_QUEUES, Waiting, facet};
use crate::query::waiting::{Candidate, Verdict, Verdicts, WaitingJobs, verdict};

/// For so long after it was last read, a queue's jobs are still shown.
const LONGEST_MEMORY: Duration = Duration::from_secs(15 * 60);

/// All that a leaf has found at one moment.
#[derive(Default)]
pub struct Findings {
    /// The largest first.
    pub rows: Vec<WaitingJobs>,
    /// For each schedd that has been asked or listed, what its rows are short of, if anything.
    pub shortfalls: BTreeMap<String, Option<String>>,
    pub sums: Waiting,
}

impl Findings {
    pub fn of(pool: &str, store: &Store, queues: &JobQueues, now: Instant) -> Self {
        let (readings, mut findings) = (queues.readings(), Self::default());
        let is_recent = |queue: &Queue| now.saturating_duration_since(queue.read) < LONGEST_MEMORY;
        let mut shown = Vec::new();
        let stated: HashMap<_, _> = store.own_schedds().into_iter().map(|own| (own.name, own.waiting_jobs)).collect();
        let mut partial = BTreeSet::new();
        for (schedd, (source, reading)) in &readings {
            let queue = reading.queue.as_deref().filter(|queue| reading.fault.is_none() || is_recent(queue));
            shown.extend(queue.map(|queue| (schedd.as_str(), queue)));
            let listing = queue.filter(|_| *source != Source::Schedd).zip(stated.get(schedd));
            let of_listing = listing.and_then(|(queue, &stated)| shortfall_of_listing(schedd, queue.jobs(), stated));
            if reading.fault.is_some() || of_listing.is_some() {
                partial.insert(schedd.as_str());
            }
            let of_reading = shortfall(schedd, queue, reading.fault.as_deref(), now);
            findings.shortfalls.insert(schedd.clone(), of_reading.or(of_listing));
        }
        findings.rows = explain(pool, store, queues, &shown, now);
        findings.rows.sort_by_key(|row| std::cmp::Reverse(row.jobs));
        // In the sums, their jobs are as the submitters' ads have them, without causes.
        shown.retain(|(schedd, _)| !partial.contains(schedd));
        shown.truncate(MAX_QUEUES);
        Self { sums: sums(&findings.rows, &shown), ..findings }
    }
}

/// The schedd's ad is of another moment, so only a large difference tells.
fn shortfall_of_listing(schedd: &str, listed: u64, stated: u64) -> Option<String> {
    (listed.saturating_mul(2) < stated)
        .then(|| format!("the listing has {listed} of the {stated} jobs that wait in {schedd}; use -allusers"))
}

fn shortfall(schedd: &str, queue: Option<&Queue>, fault: Option<&str>, now: Instant) -> Option<String> {
    match (fault, queue) {
        (Some(fault), Some(queue)) => {
            let age = age(now.saturating_duration_since(queue.read));
            Some(format!("the queue of {schedd} cannot be read, and is shown as it was {age} ago: {fault}"))
        }
        (Some(fault), None) => Some(format!("the queue of {schedd} cannot be read: {fault}")),
        (None, queue) => queue.filter(|own| own.omitted_jobs() > 0).map(|own| {
            let (jobs, most) = (things(own.omitted_jobs(), "job"), count(MAX_KINDS as u64));
            format!("{schedd} is over the limit of {most} kinds of jobs, so {jobs} are left out")
        }),
    }
}

/// A row for each kind in the `queues`, which are with the names of their schedds.
pub fn explain(
    pool: &str,
    store: &Store,
    all: &JobQueues,
    queues: &[(&str, &Queue)],
    now: Instant,
) -> Vec<WaitingJobs> {
    let limits: HashMap<_, _> = store.own_schedds().into_iter().map(|own| (own.name, own.reached_limit)).collect();
    let mut rows = Vec::new();
    store.with_attribution(|attribution| {
        for &(schedd, queue) in queues {
            let (limit, read) = (limits.get(schedd).cloned().flatten(), queue.line_of_read_names());
            rows.extend(queue.kinds.values().map(|kind| WaitingJobs {
                schedd: Some(schedd.to_owned()),
                group: attribution.group_of(&kind.submitter).to_owned(),
                ..row_of(kind, queue, &limit, &read, now)
            }));
        }
    });
    let mut open: Vec<_> = rows.iter_mut().filter(|row| row.candidate.is_some()).collect();
    if open.is_empty() {
        return rows;
    }
    let (prospector, abroad) = (Prospector::new(store), all.verdicts(now));
    all.want(prospector.wanted());
    let jobs: Vec<_> = open.iter().flat_map(|row| &row.candidate).map(|own| own.job.clone()).collect();
    for (place, prospect) in prospector.prospects(&jobs) {
        let row = &mut *open[place];
        let Some(candidate) = &row.candidate else { continue };
        let found = with_other_pools(verdict(candidate, &[(pool, &prospect)]), row, &abroad);
        (row.cause, row.detail, row.is_unsure) = (found.cause, found.detail, found.is_unsure);
    }
    rows
}

/// It has its cause, unless it is a candidate for a slot.
fn row_of(kind: &Kind, queue: &Queue, schedd_limit: &Option<String>, read: &Bytes, now: Instant) -> WaitingJobs {
    let [cpus, memory_mib, gpus] = kind.amounts;
    let row = WaitingJobs {
        kind: kind.id,
        user: kind.user.clone(),
        example: kind.example.map(|[cluster, process]| format!("{cluster}.{process}")),
        jobs: kind.jobs,
        cpus,
        memory_mib,
        gpus,
        oldest: queue.time_since(kind.since, now),
        ..WaitingJobs::default()
    };
    let (cause, detail) = match &kind.state {
        State::Held(reason) => {
            let whose = row.example.as_ref().filter(|_| kind.jobs > 1).map(|id| format!("; the reason for {id} is"));
            let in_words = |reason: &String| format!("{}: {}", whose.unwrap_or_default(), reason.trim_end_matches('.'));
            let reason = reason.as_ref().map(in_words).unwrap_or_default();
            (Cause::Held, format!("it is held until condor_release frees it{reason}"))
        }
        State::Idle { due: Some(due), .. } if *due > queue.time(now) => (
            Cause::NotDue,
            format!("it is not due for another {}", age(Duration::from_secs(due.abs_diff(queue.time(now))))),
        ),
        State::Idle { job, .. } => {
            let (schedd_limit, last_refusal) = (schedd_limit.clone(), kind.last_refusal.clone());
            let job = job.iter().chain([read]).cloned().collect();
            return WaitingJobs { candidate: Some(Candidate { job, schedd_limit, last_refusal }), ..row };
        }
        State::InAnotherSystem => (Cause::NotYetMatched, "it is a grid job, and waits in another system".into()),
        State::OnScheddsHost => (Cause::ScheddLimit, ON_SCHEDDS_HOST.into()),
        State::Unjudged(cause) => return WaitingJobs { detail: (*cause).into(), is_unsure: true, ..row },
    };
    WaitingJobs { cause, detail, ..row }
}

const ON_SCHEDDS_HOST: &str = "it needs no slot, so it is inferred that START_LOCAL_UNIVERSE or START_SCHEDULER_UNIVERSE \
    of its schedd holds it back";

/// `own` is what this leaf's machines say of the row.
fn with_other_pools(mut own: Verdict, row: &WaitingJobs, abroad: &[Arc<Verdicts>]) -> Verdict {
    let is_at_limit = row.candidate.as_ref().is_some_and(|own| own.schedd_limit.is_some());
    let mut is_unjudged_somewhere = false;
    for verdicts in abroad.iter().filter(|own| row.schedd.as_ref().is_some_and(|schedd| own.schedds.contains(schedd))) {
        match verdicts.causes.get(&row.kind) {
            Some(&cause) if cause > own.cause && own.cause != Cause::ScheddLimit => {
                own.cause = if is_at_limit && cause > Cause::MachinesBusy { Cause::ScheddLimit } else { cause };
                own.detail = format!("in {}, {}", verdicts.pool, own.cause.meaning());
            }
            Some(_) => {}
            None => is_unjudged_somewhere = true,
        }
    }
    let is_final = [Cause::ScheddLimit, Cause::NotYetMatched].contains(&own.cause);
    if is_unjudged_somewhere && !is_final {
        own.detail += "; it was not judged in every pool that it reaches";
        own.is_unsure = true;
    }
    own
}

/// Of the rows of these `queues`. Where a cause is not sure, it is left unknown.
fn sums(rows: &[WaitingJobs], queues: &[(&str, &Queue)]) -> Waiting {
    let schedds: BTreeSet<_> = queues.iter().map(|(schedd, _)| (*schedd).to_owned()).collect();
    let rows = || rows.iter().filter(|row| row.schedd.as_ref().is_some_and(|schedd| schedds.contains(schedd)));
    let of_kinds = rows().map(|row| {
        let tags = holder(Some(&row.user), Some(&row.group), row.schedd.as_deref());
        let load = load(row.cause == Cause::Held, row.jobs, row.cpus);
        (if row.is_unsure { tags } else { tags.with(facet::CAUSE, row.cause.as_str()) }, load)
    });
    let of_rest = queues.iter().flat_map(|(schedd, queue)| {
        let tags = holder(None, None, Some(schedd));
        [(tags.with(facet::CAUSE, Cause::Held.as_str()), queue.omitted_held), (tags, queue.omitted_idle)]
    });
    let of_rest = of_rest.filter(|(_, load)| load.jobs.queued() > 0);
    // A kind is judged anew once more has been read of it, even if it lacks those attributes.
    let read: u64 = queues.iter().map(|(_, queue)| queue.wanted.len() as u64).sum();
    let open = rows().filter(|row| row.candidate.is_some());
    let digest = open.fold(0, |sum, row| (row.kind ^ read).wrapping_add(sum));
    Waiting::new(schedds.clone(), of_kinds.chain(of_rest), digest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::classad::AdText;
    use crate::leaf::jobs::JobListing;

    #[test]
    fn jobs_past_the_limit_of_kinds_keep_their_status_and_their_cores() {
        let mut listing = JobListing::new(Arc::default(), Instant::now(), 0);
        let statuses = std::iter::repeat_n(1, MAX_KINDS + 2).chain([5; 3]);
        for (id, status) in statuses.enumerate() {
            let job = format!(r#"GlobalJobId = "s#{id}.0#1"; User = "u{id}"; JobStatus = {status}; RequestCpus = 4"#);
            listing.add(&AdText::from_lines(job.split(';')).unwrap()).unwrap();
        }
        let rest = sums(&[], &[("s", &listing.queues["s"])]).rows;
        let figures = |cause| {
            let (_, load) = rest.iter().find(|(tags, _)| tags.get(facet::CAUSE) == cause).unwrap();
            (load.jobs.idle, load.jobs.held, load.pending_cpus)
        };
        assert_eq!(figures(None), (2, 0, 8));
        assert_eq!(figures(Some("held")), (0, 3, 12));
    }
}
