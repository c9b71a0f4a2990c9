//! One schedd's waiting jobs, as they were read at one moment.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use bytes::Bytes;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use itertools::Itertools;

use super::kind::{HELD, IDLE, Kind, State, Wanted, id_of, number, schedd_of, significant_in, telling_names};
use crate::classad::{AdText, Mentions, Name};
use crate::model::summary::{Jobs, Load, MAX_QUEUES, UNKNOWN};
use crate::query::waiting::READ_NAMES;

/// Of one queue. The jobs of further kinds are only counted.
pub const MAX_KINDS: usize = 10_000;
const MAX_BYTES: usize = 32 << 20;
/// Of one listing: the jobs that can be looked up, and the memory of all its kinds.
const MAX_LISTED_JOBS: usize = 2_000_000;
const MAX_LISTED_BYTES: usize = 256 << 20;

/// What a listing says of one job.
#[derive(Clone, Copy)]
pub enum Sighting {
    Waiting {
        kind: u64,
        since: Option<i64>,
    },
    /// With its `JobStatus`.
    Other(i64),
}

pub fn status_in_words(status: i64) -> &'static str {
    match status {
        2 | 6 => "is running",
        3 => "has been removed",
        4 => "has finished",
        7 => "is suspended",
        _ => "is in a state that is not known here",
    }
}

/// Jobs whose cores cannot be told need one each at least.
pub fn load(is_held: bool, jobs: u64, cpus: Option<u64>) -> Load {
    let (idle, held) = if is_held { (0, jobs) } else { (jobs, 0) };
    Load { jobs: Jobs { idle, held, ..Jobs::default() }, pending_cpus: cpus.unwrap_or(jobs), ..Load::default() }
}

pub struct Queue {
    pub kinds: IndexMap<u64, Kind, RandomState>,
    /// The jobs of the kinds that had no room.
    pub omitted_idle: Load,
    pub omitted_held: Load,
    /// What the schedd's clock said, in seconds since 1970, and when that was.
    pub clock: i64,
    pub read: Instant,
    /// Those that the kinds tell apart.
    pub wanted: Wanted,
    /// Only of a listing, since a schedd can be asked.
    pub sightings: HashMap<[u32; 2], Sighting, RandomState>,
    bytes: usize,
}

impl Queue {
    /// `wall` stands for the schedd's clock, unless that is told.
    pub fn new(wanted: Wanted, read: Instant, wall: i64) -> Self {
        let (kinds, omitted_idle, omitted_held, sightings) = Default::default();
        Self { kinds, omitted_idle, omitted_held, clock: wall, read, wanted, sightings, bytes: 0 }
    }

    pub fn add(&mut self, kind: Kind) {
        let has_room = self.kinds.len() < MAX_KINDS && self.bytes < MAX_BYTES;
        match self.kinds.get_mut(&kind.id) {
            Some(known) => known.add(kind),
            None if has_room => {
                self.bytes += kind.size();
                self.kinds.insert(kind.id, kind);
            }
            None if matches!(kind.state, State::Held(_)) => self.omitted_held += load(true, kind.jobs, kind.amounts[0]),
            None => self.omitted_idle += load(false, kind.jobs, kind.amounts[0]),
        }
    }

    pub fn join(&mut self, other: Self) {
        self.omitted_idle += other.omitted_idle;
        self.omitted_held += other.omitted_held;
        other.kinds.into_values().for_each(|kind| self.add(kind));
    }

    pub fn line_of_read_names(&self) -> Bytes {
        format!("{READ_NAMES} = \"{}\"", telling_names(&*self.wanted).iter().join(" ")).into()
    }

    pub fn lacks_jobs_of(&self, other: &Self) -> bool {
        other.sightings.keys().any(|id| !self.sightings.contains_key(id))
    }

    pub fn omitted_jobs(&self) -> u64 {
        self.omitted_idle.jobs.idle.saturating_add(self.omitted_held.jobs.held)
    }

    pub fn jobs(&self) -> u64 {
        self.kinds.values().fold(self.omitted_jobs(), |sum, kind| sum.saturating_add(kind.jobs))
    }

    /// By the schedd's clock.
    pub fn time(&self, now: Instant) -> i64 {
        self.clock.saturating_add_unsigned(now.saturating_duration_since(self.read).as_secs())
    }

    pub fn time_since(&self, since: Option<i64>, now: Instant) -> Option<Duration> {
        Some(Duration::from_secs(self.time(now).saturating_sub(since?).max(0) as u64))
    }
}

/// The jobs in the output of `condor_q`, as it is read.
pub struct JobListing {
    pub queues: BTreeMap<String, Queue>,
    wanted: Wanted,
    /// With the `AutoClusterAttrs` that they are for.
    names: (Vec<u8>, Vec<Name>),
    mentions: Mentions,
    started: (Instant, i64),
    jobs: usize,
    bytes: usize,
}

impl JobListing {
    pub fn new(wanted: Wanted, now: Instant, wall: i64) -> Self {
        let names = (Vec::new(), telling_names(&*wanted));
        Self {
            queues: BTreeMap::new(),
            wanted,
            names,
            mentions: Mentions::default(),
            started: (now, wall),
            jobs: 0,
            bytes: 0,
        }
    }

    pub fn is_of_job(ad: &AdText) -> bool {
        ad.string("MyType").is_some_and(|my_type| my_type.eq_ignore_ascii_case(b"Job"))
    }

    /// Fails if the listing is over a limit.
    pub fn add(&mut self, ad: &AdText) -> Result<(), String> {
        self.add_alike(ad, 1)
    }

    /// The ad stands for so many `jobs`.
    pub fn add_alike(&mut self, ad: &AdText, jobs: i64) -> Result<(), String> {
        self.jobs += 1;
        let schedd = schedd_of(ad).unwrap_or_else(|| UNKNOWN.into());
        let is_full = self.queues.len() == MAX_QUEUES && !self.queues.contains_key(&schedd);
        if is_full || self.jobs > MAX_LISTED_JOBS || self.bytes > MAX_LISTED_BYTES {
            let mib = MAX_LISTED_BYTES >> 20;
            return Err(format!(
                "it is over the limit of {MAX_LISTED_JOBS} jobs, {MAX_QUEUES} schedds or {mib} MiB of their kinds"
            ));
        }
        let significant = ad.get("AutoClusterAttrs").unwrap_or_default();
        if self.names.0 != significant {
            self.names = (significant.to_vec(), telling_names(self.wanted.iter().chain(&significant_in(ad))));
        }
        let (now, wall) = self.started;
        let queue = self.queues.entry(schedd.clone()).or_insert_with(|| Queue::new(self.wanted.clone(), now, wall));
        queue.clock = number(ad, "ServerTime").unwrap_or(queue.clock);
        // Two listings of one queue may have been joined.
        let id = id_of(ad);
        if id.is_some_and(|id| queue.sightings.contains_key(&id)) {
            return Ok(());
        }
        let sighting =
            match number(ad, "JobStatus").ok_or("a job has no JobStatus; list whole ads, with -long or -json")? {
                IDLE | HELD => {
                    let (kind, before) = (Kind::of(ad, &schedd, &self.names.1, &mut self.mentions), queue.bytes);
                    let sighting = Sighting::Waiting { kind: kind.id, since: kind.since };
                    queue.add(kind.times(jobs));
                    self.bytes += queue.bytes - before;
                    sighting
                }
                status => Sighting::Other(status),
            };
        queue.sightings.extend(id.map(|id| (id, sighting)));
        Ok(())
    }
}
