//! A made-up pool, and what a leaf of it reports.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::STEP;
use super::hours::SimulatedJournal;
use crate::federation::LeafReport;
use crate::model::summary::{Jobs, Queue, Queues, Residence, Resources, Shard, SlotCounts, Summary, count_once};
use crate::query::{LeafInfo, SourceState, SourceStatus};

/// A shard that has all its ads has at least this many cores, and one that is filling fewer.
pub const FULL: u64 = 100;
/// Each pool's schedd always has this many running jobs and as many idle ones, in a unit of its own.
pub const JOBS: u64 = 10;
pub const JOB_UNITS: [u64; 2] = [1, 1000];
const REFILL_STEPS: u32 = 2;

/// What a pool really has.
#[derive(Clone, Copy)]
pub struct Truth {
    pub cpus: u64,
    /// How many of its jobs run in the other pool.
    pub flocked: u64,
}

pub struct SimulatedLeaf {
    pub pool: usize,
    pub shard: Shard,
    /// Replicas differ by this, so that it shows which one counts.
    pub surplus: u64,
    pub instance: u64,
    pub sequence: u64,
    pub warm_at: u32,
    /// The steps in which its machines' feed is silent, and those in which a source without machines fails.
    pub silent: Range<u32>,
    pub side_fails: Range<u32>,
    summary: (u64, Arc<Summary>),
    pub journal: SimulatedJournal,
    /// It has not seen all of its pool at all times.
    pub is_harmed: bool,
}

impl SimulatedLeaf {
    pub fn new(pool: usize, shard: Shard, surplus: u64, instance: u64) -> Self {
        let summary = Default::default();
        Self {
            pool,
            shard,
            surplus,
            instance,
            sequence: 0,
            warm_at: 0,
            silent: 0..0,
            side_fails: 0..0,
            summary,
            journal: SimulatedJournal::new(0),
            is_harmed: false,
        }
    }

    pub fn report(&mut self, truths: &[Truth; 2], time: u32) -> LeafReport {
        let sources = self.sources(time);
        let summary = self.count(truths, sources[0].state);
        self.sequence += 1;
        if self.sequence == 1 || *self.summary.1 != summary {
            self.summary = (self.sequence, Arc::new(summary));
        }
        LeafReport {
            pool: self.pool.to_string(),
            shard: self.shard,
            instance: self.instance,
            sequence: self.sequence,
            leaf: Arc::new(LeafInfo {
                sources: sources.into(),
                mark: Some(self.journal.mark()),
                ..LeafInfo::default()
            }),
            summary_version: self.summary.0,
            summary: Some(self.summary.1.clone()),
            age: Duration::ZERO,
            connected: true,
            via: Vec::new(),
        }
    }

    /// A pool has twice its `cpus` in use, however it is split.
    pub fn write_journal(&mut self, truths: &[Truth; 2], time: u32) {
        let sources = self.sources(time);
        self.is_harmed |= sources[0].state != SourceState::Fresh;
        self.journal.write(&sources, 2 * truths[self.pool].cpus / u64::from(self.shard.count), time);
    }

    fn sources(&self, time: u32) -> [SourceStatus; 2] {
        let source = |state: SourceState, since: u32| {
            let age = STEP * (time + 1 - since);
            let troubled_for = if state.is_troubled() { age } else { Duration::ZERO };
            SourceStatus { state, age: Some(age), troubled_for, ..SourceStatus::default() }
        };
        let main = match time {
            _ if time < self.warm_at => source(SourceState::Filling, time),
            _ if self.silent.contains(&time) => source(SourceState::Silent, self.silent.start),
            _ if !self.silent.is_empty() && time < self.silent.end + REFILL_STEPS => {
                source(SourceState::Refilling, self.silent.start)
            }
            _ => source(SourceState::Fresh, time),
        };
        let side = match self.side_fails.contains(&time) {
            true => source(SourceState::Failing, self.side_fails.start),
            false => source(SourceState::Fresh, time),
        };
        [SourceStatus { has_slots: true, ..main }, side]
    }

    /// Each shard has a digit of its own among the GPUs. Figures that have stopped following the pool have memory.
    fn count(&self, truths: &[Truth; 2], state: SourceState) -> Summary {
        let is_filling = state == SourceState::Filling;
        let mut figures = SlotCounts::default();
        figures.by_state[0] = Resources {
            slots: 1,
            cpus: if is_filling { 1 } else { truths[self.pool].cpus + self.surplus },
            gpus: 10_u64.pow(self.shard.count - 1 + self.shard.index),
            memory_mib: matches!(state, SourceState::Silent | SourceState::Refilling).into(),
        };
        // A leaf that is filling has heard from the visiting schedd, and not yet from its own.
        let known = (0..2).filter(|&home| self.shard.index == 0 && (home != self.pool || !is_filling));
        let copies: Vec<_> = known.map(|home| self.copy(home, truths[home].flocked)).collect();
        let mut summary = Summary { groups: [(Vec::new(), figures)].into(), ..Summary::default() };
        summary.set_jobs(count_once(&[&copies]).remove(0).by_group);
        Summary { queues: Queues { copies, folded: 0 }.into(), ..summary }
    }

    fn copy(&self, home: usize, flocked: u64) -> Queue {
        let jobs =
            |running| Jobs { running: running * JOB_UNITS[home], idle: JOBS * JOB_UNITS[home], ..Jobs::default() };
        let (residence, here) =
            if home == self.pool { (Residence::Home, JOBS - flocked) } else { (Residence::Visited, flocked) };
        Queue {
            schedd: home.to_string(),
            collector: Some(home as u64),
            residence,
            written: 0,
            whole: jobs(JOBS),
            has_scheduler_ad: true,
            flocked: flocked * JOB_UNITS[home],
            groups: [("group".into(), jobs(here))].into(),
            ..Queue::default()
        }
    }
}
