//! The loops that read a pool's finished jobs: from each of its own schedds, or from Slurm's accounts.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::task::{JoinSet, block_in_place};
use tokio::time::{sleep, timeout};

use super::finished_jobs::FinishedJobs;
use super::schedd_reader::{LONGEST_GLANCE, ScheddReader};
use crate::leaf::finished::SacctCursor;
use crate::leaf::jobs::{Pace, Schedd};
use crate::leaf::source::{Schedule, accounted_cluster};
use crate::leaf::store::OwnSchedd;

/// A first reading, or one after a long break, may be of hundreds of thousands of jobs.
const LEAST_TIME_LIMIT: Duration = Duration::from_secs(10 * 60);

/// How the readings of one source have gone.
#[derive(Default)]
struct Readings {
    pace: Pace,
    ended: Option<Instant>,
    is_running: bool,
    fault: Option<String>,
}

impl Readings {
    fn note(&mut self, source: &str, took: Duration, fault: Option<String>) {
        match &fault {
            Some(cause) if fault != self.fault => tracing::warn!(source, cause, "cannot read finished jobs"),
            None if self.fault.is_some() => tracing::info!(source, "finished jobs can be read again"),
            _ => {}
        }
        let pace = self.pace.after(took, fault.is_some());
        *self = Self { pace, ended: Some(Instant::now()), is_running: false, fault };
    }
}

async fn read_schedd(
    reader: Arc<ScheddReader>,
    finished: Arc<FinishedJobs>,
    own: OwnSchedd,
) -> (String, Duration, Option<String>) {
    let (last, names) = (finished.bookmark(&own.name), block_in_place(|| reader.intake.store.group_names()));
    let read =
        async move |schedd: Schedd<'_>| schedd.finished_jobs(last.as_ref(), &names, Timestamp::now().as_second()).await;
    let (took, outcome) = reader.ask_within(&own, 0, reader.schedule.time_limit.max(LEAST_TIME_LIMIT), read).await;
    (own.name, took, outcome.map(|harvest| finished.keep(harvest)).err())
}

pub async fn follow_schedds(reader: Arc<ScheddReader>, finished: Arc<FinishedJobs>) {
    let (mut known, mut running) = (HashMap::<String, Readings>::new(), JoinSet::new());
    let interval = reader.schedule.interval;
    loop {
        sleep(interval.min(LONGEST_GLANCE)).await;
        while let Some(Ok((name, took, fault))) = running.try_join_next() {
            known.entry(String::clone(&name)).or_default().note(&name, took, fault);
        }
        let schedds = block_in_place(|| reader.intake.store.own_schedds());
        known.retain(|name, readings| readings.is_running || schedds.iter().any(|own| own.name == *name));
        for own in schedds {
            let readings = known.entry(own.name.clone()).or_default();
            let pause = readings.pace.pause(interval, own.is_saturated);
            if !readings.is_running && readings.ended.is_none_or(|ended| ended.elapsed() >= pause) {
                readings.is_running = true;
                running.spawn(read_schedd(reader.clone(), finished.clone(), own));
            }
        }
    }
}

pub async fn follow_slurm(finished: Arc<FinishedJobs>, schedule: Schedule) {
    let (mut cursor, mut readings) = (SacctCursor::default(), Readings::default());
    loop {
        let start = Instant::now();
        let read = async {
            let Some(cluster) = accounted_cluster().await? else { return Ok(()) };
            let last = finished.bookmark(&cluster);
            if !finished.keep(cursor.read(&cluster, last.as_ref(), Timestamp::now().as_second()).await?) {
                cursor = SacctCursor::default();
            }
            Ok(())
        };
        let outcome = timeout(schedule.time_limit.max(LEAST_TIME_LIMIT), read).await;
        readings.note("sacct", start.elapsed(), outcome.unwrap_or(Err("it has timed out".to_owned())).err());
        sleep(readings.pace.pause(schedule.interval, false)).await;
    }
}
