//! The jobs of Torque and PBS Pro, from the counts of their queues or their server, or else one by one.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Entry, EntryKind, PRO, TORQUE, holders};
use crate::leaf::batch::draft::{Draft, Fallback};
use crate::leaf::batch::harvest::Room;
use crate::leaf::batch::holders::Holders;
use crate::leaf::batch::quoted;
use crate::model::foreign::is_short_of;
use crate::model::oddities::Oddities;
use crate::model::summary::{Gap, Gaps, Jobs};

const KNOWN_STATES: &str = "transit queued held waiting running exiting complete begun";
/// What each costs besides its name.
const QUEUE_BYTES: usize = 1024;
const JOB_BYTES: usize = 96;

/// A queue's or a server's `state_count`.
struct StateCount {
    jobs: Jobs,
    waiting: Option<u64>,
    transit: Option<u64>,
    /// Arrays of which a part has run. Only PBS Pro counts them.
    begun: Option<u64>,
}

/// What a list of jobs says of one queue.
#[derive(Clone, Copy, Default)]
struct Listed {
    jobs: Jobs,
    begun: u64,
}

#[derive(Default)]
pub struct JobLists {
    queues: BTreeMap<String, StateCount>,
    servers: BTreeMap<String, StateCount>,
    listed: HashMap<String, Listed>,
    seen: HashSet<String>,
    /// Without any, the list may be one of arrays only.
    has_single_jobs: bool,
    /// Torque lists an array as one job, and does not say how many of its parts run.
    has_uncounted_arrays: bool,
    /// From the ids of the jobs.
    server: String,
    holders: Holders,
    /// Some waiting job does not say how many cores it wants.
    lacks_cpus: bool,
}

/// From a text like `Queued:1 Held:0`, with the states in lower case.
fn counts(entry: &Entry, key: &str) -> Result<HashMap<String, i64>, String> {
    // Folding may have put a space anywhere.
    let text: String = entry.need(key)?.split_whitespace().collect();
    let (mut counts, mut rest) = (HashMap::new(), text.as_str());
    while let Some((state, after)) = rest.split_once(':') {
        let digits;
        (digits, rest) =
            after.split_at(after.find(|letter: char| !letter.is_ascii_digit() && letter != '-').unwrap_or(after.len()));
        let count =
            digits.parse::<i32>().map_err(|_| entry.fault(&format!("has a {key} that is not like Queued:1")))?;
        counts.insert(state.to_ascii_lowercase(), count.into());
    }
    Ok(counts)
}

impl JobLists {
    pub(super) fn add_counts(&mut self, entry: &Entry, oddities: &mut Oddities, room: &mut Room) -> Result<(), String> {
        room.take(QUEUE_BYTES + entry.name.len())?;
        let counts = counts(entry, "state_count")?;
        let is_odd =
            |(state, count): &(&String, &i64)| **count < 0 || !KNOWN_STATES.split(' ').any(|known| known == *state);
        for (state, count) in counts.iter().filter(is_odd).collect::<BTreeMap<_, _>>() {
            let (name, state) = (quoted(&entry.name), quoted(state));
            oddities.note(format!("{name} has {count} jobs that are {state}, which are left out"));
        }
        let count = |state| counts.get(state).map(|&count| count.max(0) as u64);
        let need = |state| count(state).ok_or_else(|| entry.fault(&format!("has no count of {state} jobs")));
        let (running, idle, held) = (need("running")? + need("exiting")?, need("queued")?, need("held")?);
        let jobs = Jobs { running, idle, held, ..Jobs::default() };
        let count = StateCount { jobs, waiting: count("waiting"), transit: count("transit"), begun: count("begun") };
        let list = if entry.kind == EntryKind::Server { &mut self.servers } else { &mut self.queues };
        list.insert(entry.name.clone(), count);
        Ok(())
    }

    pub(super) fn add_job(&mut self, entry: &Entry, room: &mut Room) -> Result<(), String> {
        let (state, queue) = (entry.need("job_state")?, entry.get("queue").unwrap_or_default());
        room.take(2 * JOB_BYTES + entry.name.len() + queue.len())?;
        // An array's own entry counts its subjobs.
        let array = entry.name.split_once('[').zip(entry.name.split_once(']'));
        let is_counted = array.is_some_and(|((id, _), (_, server))| self.seen.contains(&format!("{id}[]{server}")));
        if is_counted || !self.seen.insert(entry.name.clone()) {
            return Ok(());
        }
        self.server = entry.name.split_once('.').map(|(_, server)| server).unwrap_or_default().into();
        let is = |states: &[&str]| u64::from(states.contains(&state));
        let mut jobs = Jobs { running: is(&["R", "E"]), idle: is(&["Q"]), held: is(&["H"]), ..Jobs::default() };
        if entry.get("array_state_count").is_none() {
            self.has_single_jobs = true;
            self.has_uncounted_arrays |= entry.name.contains("[]");
        } else {
            let counts = counts(entry, "array_state_count")?;
            let count = |state| counts.get(state).map_or(0, |&count| count.max(0) as u64);
            jobs.running += count("running") + count("exiting");
            // Until an array has begun, it counts as one job itself.
            jobs.unmaterialized = count("queued").saturating_sub(is(&["Q", "H"]));
        }
        let listed = self.listed.entry(queue.into()).or_default();
        listed.jobs += jobs;
        listed.begun += is(&["B"]);
        self.lacks_cpus |= jobs.running == 0 && holders::cpus_of(entry).is_none();
        holders::add_to(&mut self.holders, entry, state, jobs, room)
    }

    /// The server may show the leaf only some jobs.
    fn lists_all_that_wait(&self, listed: Jobs) -> bool {
        let counts = if self.queues.is_empty() { &self.servers } else { &self.queues };
        let counted: u64 = counts.values().map(|count| count.jobs.idle + count.jobs.held).sum();
        (self.has_single_jobs || !counts.is_empty()) && !is_short_of(listed.idle + listed.held, counted)
    }

    /// Each queue is a group of jobs too.
    pub fn drafts(self) -> impl Iterator<Item = Draft> {
        let add = |sum: Listed, one: &Listed| Listed {
            jobs: [sum.jobs, one.jobs].into_iter().sum(),
            begun: sum.begun + one.begun,
        };
        let all = self.listed.values().fold(Listed::default(), add);
        let knows_demand = self.lists_all_that_wait(all.jobs) && !self.lacks_cpus && !self.has_uncounted_arrays;
        let (name, pending_cpus) =
            (format!("jobs of {}", self.server), knows_demand.then(|| self.holders.pending_cpus()));
        let one_by_one = (!self.seen.is_empty()).then(|| {
            let of_arrays = Gaps::of(&[Gap::JobsRunning, Gap::JobsIdle, Gap::JobsHeld]);
            let gaps = match (self.has_uncounted_arrays, self.has_single_jobs) {
                (true, _) => Gaps::OF_JOBS,
                (false, true) => Gaps::default(),
                (false, false) => of_arrays,
            };
            Draft::new(PRO)
                .scheduler(&name, all.jobs, gaps)
                .number("PendingCpus", pending_cpus)
                .fallback(Fallback::JobList)
        });
        let has_one_server = self.servers.len() == 1;
        let servers = self.servers.into_iter().map(move |(name, count)| {
            count
                .scheduler(&format!("server {name}"), Some(all).filter(|_| has_one_server))
                .0
                .fallback(Fallback::Server)
        });
        let queues = self.queues.into_iter().flat_map(move |(queue, count)| {
            let name = format!("queue {queue}");
            let (scheduler, jobs) = count.scheduler(&name, self.listed.get(&queue).copied());
            [scheduler, Draft::new(count.system()).group(&queue, &name, jobs)]
        });
        queues.chain(servers).chain(one_by_one).chain(self.holders.drafts(PRO, name))
    }
}

impl StateCount {
    fn system(&self) -> &'static str {
        if self.begun.is_some() { PRO } else { TORQUE }
    }

    /// What is left of an array is known only from the array's own entry.
    fn scheduler(&self, name: &str, listed: Option<Listed>) -> (Draft, Jobs) {
        let listed = listed.unwrap_or_default();
        let jobs = Jobs { unmaterialized: listed.jobs.unmaterialized, ..self.jobs };
        let has_unseen_arrays = Some(listed.begun) < self.begun;
        let draft = Draft::new(self.system()).number("WaitingJobs", self.waiting).number("TransitJobs", self.transit);
        (draft.scheduler(name, jobs, has_unseen_arrays.then_some(Gap::JobsUnmaterialized).into_iter().collect()), jobs)
    }
}
