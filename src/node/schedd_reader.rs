//! Asks a pool's own schedds about their jobs: one query at a time for each, and less often where that is a burden.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::task::{JoinSet, block_in_place};
use tokio::time::{sleep, timeout};

use crate::cedar::Fault;
use crate::leaf::jobs::{Pace, Queue, Schedd};
use crate::leaf::source::{Intake, LoginFiles, Schedule};
use crate::leaf::store::{OwnSchedd, Prospector};

const SCHEDDS_AT_ONCE: usize = 8;
pub const LONGEST_GLANCE: Duration = Duration::from_secs(2);
/// After a question about one job, the schedd is left alone for so many times as long as that took.
const REST_FOR_A_LOOKUP: u32 = 2;
/// For so long, a schedd that had waiting jobs is named after its ad has gone.
const LONGEST_ABSENCE: Duration = Duration::from_hours(24);

pub struct ScheddReader {
    pub intake: Arc<Intake>,
    login: LoginFiles,
    pub schedule: Schedule,
    /// Whoever asks a schedd holds its turn, which has the time before which no one should.
    turns: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Instant>>>>,
    at_once: Semaphore,
}

/// How the rounds of one schedd have gone.
#[derive(Default)]
struct Rounds {
    pace: Pace,
    /// When the last one ended, and how many attributes were wanted when it began.
    last: Option<(Instant, usize)>,
    is_running: bool,
    has_waiting_jobs: bool,
    fault: Option<String>,
    gone: Option<Instant>,
}

/// A schedd's name, how long its round took, how many attributes were wanted, and how that went.
type Round = (String, Duration, usize, Result<Queue, String>);

impl ScheddReader {
    pub fn new(intake: Arc<Intake>, login: LoginFiles, schedule: Schedule) -> Arc<Self> {
        Arc::new(Self { intake, login, schedule, turns: Mutex::default(), at_once: Semaphore::new(SCHEDDS_AT_ONCE) })
    }

    pub fn has_credentials(&self) -> bool {
        self.login.has_credentials()
    }

    async fn ask<T>(
        &self,
        own: &OwnSchedd,
        rest: u32,
        work: impl AsyncFnOnce(Schedd<'_>) -> Result<T, Fault>,
    ) -> (Duration, Result<T, String>) {
        self.ask_within(own, rest, self.schedule.time_limit, work).await
    }

    /// Waits for the schedd's turn. Also returns how long the work took.
    pub async fn ask_within<T>(
        &self,
        own: &OwnSchedd,
        rest: u32,
        time_limit: Duration,
        work: impl AsyncFnOnce(Schedd<'_>) -> Result<T, Fault>,
    ) -> (Duration, Result<T, String>) {
        let turn = self.turns.lock().entry(own.name.clone()).or_insert_with(|| Arc::new(Instant::now().into())).clone();
        let mut free_from = turn.lock().await;
        tokio::time::sleep_until((*free_from).into()).await;
        let (_place, start) = (self.at_once.acquire().await, Instant::now());
        let attempt = async {
            let address = own.address.as_deref().ok_or("its ad has no MyAddress")?;
            let address = address.parse().map_err(|_| "its MyAddress cannot be read")?;
            let login = block_in_place(|| self.login.load())?;
            let outcome = timeout(time_limit, work(Schedd { name: &own.name, address, login: &login })).await;
            outcome.map_err(|_| "it has timed out (--poll-timeout)")?.map_err(|fault| fault.to_string())
        };
        let outcome = attempt.await;
        *free_from = Instant::now() + rest * start.elapsed();
        (start.elapsed(), outcome)
    }

    /// A queue that has just this job if it waits, and the job's status. None if the schedd does not have it.
    pub async fn job(&self, own: &OwnSchedd, id: [u32; 2]) -> Result<Option<(Queue, i64)>, String> {
        let (wanted, wall) = (self.intake.jobs.wanted(), Timestamp::now().as_second());
        self.ask(own, REST_FOR_A_LOOKUP, async move |schedd| schedd.job(id, wanted, Instant::now(), wall).await).await.1
    }

    pub async fn last_status(&self, own: &OwnSchedd, id: [u32; 2]) -> Result<Option<i64>, String> {
        self.ask(own, REST_FOR_A_LOOKUP, async move |schedd| schedd.last_status(id).await).await.1
    }

    async fn round(self: Arc<Self>, own: OwnSchedd) -> Round {
        let wanted = self.intake.jobs.wanted();
        let count = wanted.len();
        let read =
            async move |schedd: Schedd<'_>| schedd.queue(wanted, Instant::now(), Timestamp::now().as_second()).await;
        let (took, outcome) = self.ask(&own, 0, read).await;
        let outcome = outcome.map(|(queue, significant)| {
            self.intake.jobs.want(&significant);
            queue
        });
        (own.name, took, count, outcome)
    }

    pub async fn run(self: Arc<Self>) {
        let (mut known, mut running) = (HashMap::<String, Rounds>::new(), JoinSet::new());
        loop {
            let schedds = block_in_place(|| self.intake.store.own_schedds());
            if known.is_empty() && !schedds.is_empty() {
                // That spares each schedd a second round at once.
                block_in_place(|| self.intake.jobs.want(Prospector::new(&self.intake.store).wanted()));
            }
            known.retain(|name, rounds| self.is_worth_naming(name, rounds, &schedds));
            for own in schedds {
                let rounds = known.entry(own.name.clone()).or_default();
                if !rounds.is_running && self.is_due(rounds, &own) {
                    rounds.is_running = true;
                    running.spawn(self.clone().round(own));
                }
            }
            let mut glance = std::pin::pin!(sleep(self.schedule.interval.min(LONGEST_GLANCE)));
            loop {
                tokio::select! {
                    () = &mut glance => break,
                    Some(Ok(round)) = running.join_next() => self.take(round, &mut known),
                }
            }
        }
    }

    fn is_due(&self, rounds: &Rounds, own: &OwnSchedd) -> bool {
        rounds.last.is_none_or(|(ended, wanted)| {
            let is_outdated = wanted < self.intake.jobs.wanted().len() && rounds.fault.is_none();
            let interval = if is_outdated { Duration::ZERO } else { self.schedule.interval };
            ended.elapsed() >= rounds.pace.pause(interval, own.is_saturated)
        })
    }

    fn take(&self, (name, took, wanted, outcome): Round, known: &mut HashMap<String, Rounds>) {
        let Some(rounds) = known.get_mut(&name) else { return };
        (rounds.is_running, rounds.last) = (false, Some((Instant::now(), wanted)));
        rounds.pace = rounds.pace.after(took, outcome.is_err());
        match (&outcome, &rounds.fault) {
            (Ok(_), Some(_)) => tracing::info!(schedd = name, "a schedd's queue can be read again"),
            (Err(cause), before) if before.as_ref() != Some(cause) => {
                tracing::warn!(schedd = name, cause, "cannot read a schedd's queue")
            }
            _ => {}
        }
        rounds.fault = outcome.as_ref().err().cloned();
        rounds.has_waiting_jobs = outcome.as_ref().map_or(rounds.has_waiting_jobs, |queue| !queue.kinds.is_empty());
        self.intake.jobs.put(&name, outcome);
    }

    /// A schedd that has stopped keeps its jobs, so its queue must not pass for empty.
    fn is_worth_naming(&self, name: &str, rounds: &mut Rounds, schedds: &[OwnSchedd]) -> bool {
        if rounds.is_running || schedds.iter().any(|own| own.name == name) {
            rounds.gone = None;
            return true;
        }
        if rounds.gone.is_none() {
            (rounds.gone, rounds.last) = (Some(Instant::now()), None);
            self.intake.jobs.put(name, Err("its ad has gone".into()));
        }
        let is_news = rounds.has_waiting_jobs && rounds.gone.is_some_and(|since| since.elapsed() < LONGEST_ABSENCE);
        // One that still has an ad has turned out to be another pool's.
        let is_kept = is_news && !self.intake.store.has_schedd(name);
        if !is_kept {
            self.intake.jobs.remove(name);
            self.turns.lock().remove(name);
        }
        is_kept
    }
}
