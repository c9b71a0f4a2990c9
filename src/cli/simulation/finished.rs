//! Made-up finished jobs, for the past and the present of a simulated pool.

use fastrand::Rng;

use super::SUBMITTERS;
use crate::model::calendar::HOUR;
use crate::model::finished::{Batch, FinishedJob, Gatherer, Outcome, Run, size_class};
use crate::model::summary::{Tags, facet};

/// For each of [`SUBMITTERS`]: cores, and the shares of them and of its memory that its jobs use, and of its jobs that fail.
const HABITS: [(f64, [f64; 3]); 6] = [
    (1.0, [0.95, 0.7, 0.01]),
    (4.0, [0.85, 0.4, 0.04]),
    (16.0, [0.97, 0.8, 0.02]),
    (8.0, [0.2, 0.1, 0.15]),
    (32.0, [0.9, 0.6, 0.03]),
    (4.0, [0.45, 0.5, 0.08]),
];
/// Its jobs have a GPU.
const TRAINING: usize = 5;

/// Of its cores and of its memory.
pub fn shares_at_work(submitter: usize) -> [f64; 2] {
    let (_, [busy, used, _]) = HABITS[submitter];
    [busy, used]
}

fn run_of(submitter: usize, random: &mut Rng) -> Run {
    let (cores, [busy, used, failing]) = HABITS[submitter];
    let seconds = (HOUR as f64 * (1.0 + 30.0 * random.f64().powi(2))).round();
    let (outcome, lost) = match random.f64() {
        luck if luck < failing => (Outcome::Failed, 0.0),
        luck if luck > 0.97 => (Outcome::Removed, 1.0),
        luck => (Outcome::Succeeded, if luck > 0.9 { random.f64() } else { 0.0 }),
    };
    Run {
        outcome: Some(outcome),
        wait: Some(cores.sqrt() * (3.0 + 5.0 * random.f64()).exp()),
        seconds: Some(seconds),
        cores: Some(cores),
        memory_mib: Some(4096.0 * cores),
        gpus: f64::from(submitter == TRAINING),
        cpu_seconds: Some(seconds * cores * busy * (0.9 + 0.1 * random.f64())),
        used_memory_mib: Some(4096.0 * cores * used * (0.8 + 0.4 * random.f64())),
        lost_seconds: Some(lost * seconds),
    }
}

/// Those that ended in the pool of `domain` within these times, about one in `pause` seconds.
pub fn finished_jobs(domain: &str, [since, until]: [i64; 2], pause: u64, random: &mut Rng) -> Vec<Batch> {
    let (source, mut gatherer) = (format!("submit.{domain}"), Gatherer::default());
    for _ in 0..((until - since).max(0) as f64 / pause as f64 + random.f64()) as u64 {
        let submitter = random.usize(..SUBMITTERS.len()).min(random.usize(..2 * SUBMITTERS.len()));
        let ((group, name), run) = (SUBMITTERS[submitter], run_of(submitter, random));
        let user = format!("{name}@{domain}");
        let tags = [
            (facet::USER, &*user),
            (facet::GROUP, group),
            (facet::ACCOUNT, group),
            (facet::SCHEDD, &source),
            (facet::SIZE, size_class(run.cores)),
        ];
        let (id, end) = ([random.u32(..), 0], random.i64(since..until));
        gatherer.add(FinishedJob { source: source.clone(), id, end, tags: Tags::new(tags), sums: run.into() });
    }
    gatherer.into_batches(Batch { source, read: vec![[since, until]], ..Batch::default() })
}
