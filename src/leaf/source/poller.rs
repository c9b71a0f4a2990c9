//! Reads one source again and again, and remembers how that went.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use prometheus::IntCounter;

use super::condor_poll::Memory;
use super::load::{Attempt, Loaded, Privacy};
use super::restart::RestartWatch;
use super::{CommandLine, CondorPoll, Intake, feed, file, slurm, troubled_for};
use crate::query::{SourceState, SourceStatus};

#[derive(Clone, Debug)]
pub enum Origin {
    File(PathBuf),
    Exec(CommandLine),
    Condor(CondorPoll),
}

impl Origin {
    fn kind(&self) -> &'static str {
        match self {
            Self::File(_) => "file",
            Self::Exec(_) => "exec",
            Self::Condor(_) => "condor_poll",
        }
    }

    pub(super) fn name(&self) -> String {
        match self {
            Self::File(path) => format!("file {}", path.display()),
            Self::Exec(line) => format!("exec {}", line.name()),
            Self::Condor(poll) => {
                format!("collector {}", poll.addresses.iter().map(ToString::to_string).collect::<Vec<_>>().join(","))
            }
        }
    }

    fn asks_collector(&self) -> bool {
        match self {
            Self::Exec(CommandLine::Shell(line)) => line.contains("condor_status"),
            Self::File(_) | Self::Exec(_) => false,
            Self::Condor(_) => true,
        }
    }

    async fn read(&self, attempt: Attempt, memory: &mut Memory) -> Result<Loaded, String> {
        match self {
            Self::File(path) => file::read(path, attempt).await,
            Self::Exec(line) => slurm::read(line, attempt).await,
            Self::Condor(poll) => poll.read(attempt, memory, Instant::now()).await,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub interval: Duration,
    pub time_limit: Duration,
}

pub struct Poller {
    id: u16,
    origin: Origin,
    intake: Arc<Intake>,
    received: IntCounter,
    turn: Arc<tokio::sync::Mutex<()>>,
    privacy: Arc<Mutex<Privacy>>,
    restarts: Mutex<RestartWatch>,
    health: Mutex<Health>,
}

#[derive(Default)]
struct Health {
    /// The counts of the last poll that worked.
    status: SourceStatus,
    /// How many ads the store holds of this source.
    held: usize,
    /// Of the last poll that had all of the pool.
    last_whole: Option<Instant>,
    /// Why the last poll that worked may not have had all of it.
    doubt: Option<&'static str>,
    failure: Option<(Instant, String)>,
    /// The time between polls: as it is set or, if they take longer, a multiple of that.
    interval: Duration,
}

impl Poller {
    /// A `wary` one does not believe a first poll of a collector that has only just started.
    pub fn new(id: u16, origin: Origin, intake: Arc<Intake>, wary: bool) -> Self {
        let status = SourceStatus { name: origin.name(), ..SourceStatus::default() };
        let health = Mutex::new(Health { status, ..Health::default() });
        let received = intake.received.with_label_values(&[origin.kind()]);
        let refill_time = feed::refill_time(intake.feeds.patience.ad_lifetime);
        let restarts = Mutex::new(RestartWatch::new(origin.asks_collector(), refill_time, wary));
        let logs_in = matches!(&origin, Origin::Condor(poll) if poll.login.has_credentials());
        let privacy = Arc::new(Mutex::new(Privacy { is_closed: logs_in.then_some(true), ..Privacy::default() }));
        Self { id, origin, intake, received, turn: Arc::default(), privacy, restarts, health }
    }

    /// Whether it reads what not every account may.
    pub fn is_closed(&self) -> bool {
        self.privacy.lock().is_closed == Some(true)
    }

    pub fn status(&self, now: Instant) -> SourceStatus {
        let Health { status, last_whole, doubt, failure, .. } = &*self.health.lock();
        let state = match (failure, last_whole, doubt) {
            (Some(_), ..) => SourceState::Failing,
            (_, None, _) => SourceState::Filling,
            (.., Some(_)) => SourceState::Refilling,
            (.., None) => SourceState::Fresh,
        };
        SourceStatus {
            state,
            age: last_whole.map(|time| now.saturating_duration_since(time)),
            troubled_for: failure.as_ref().map(|(since, _)| troubled_for(*since, now)).unwrap_or_default(),
            error: failure.as_ref().map(|(_, error)| error.clone()).or(doubt.map(String::from)),
            ..status.clone()
        }
    }

    /// Whether it brings machines, and how often it is read.
    pub fn pace(&self) -> (bool, Duration) {
        let health = self.health.lock();
        (health.status.has_slots, health.interval)
    }

    pub async fn run(self: Arc<Self>, schedule: Schedule) {
        // Leaves that start together must not poll together ever after. But the sources of one leaf should, so that its
        // nodes and its jobs are of one moment.
        static SEED: LazyLock<u64> = LazyLock::new(|| fastrand::u64(..));
        let mut random = fastrand::Rng::with_seed(*SEED);
        let mut pause = schedule.interval.mul_f64(0.5 + random.f64() / 2.0);
        self.health.lock().interval = schedule.interval;
        let mut memory = Memory::default();
        loop {
            let (next, start) = (tokio::time::sleep(pause), Instant::now());
            let mut wanted = self.intake.jobs.wanted.subscribe();
            match tokio::time::timeout(schedule.time_limit, self.read(&mut memory)).await {
                Ok(Ok(loaded)) => tokio::task::block_in_place(|| self.accept(loaded)),
                Ok(Err(error)) => self.fail(error),
                Err(_) => {
                    let limit = SignedDuration::try_from(schedule.time_limit).unwrap_or_default();
                    self.fail(format!("it timed out after {limit:#} (--poll-timeout)"));
                }
            }
            let rounds = start.elapsed().div_duration_f64(schedule.interval).ceil().max(1.0);
            self.health.lock().interval = schedule.interval * rounds as u32;
            self.intake.changed.notify_one();
            tokio::select! {
                () = next => {}
                _ = wanted.changed(), if self.intake.jobs.has_listing(self.id) => {}
            }
            pause = schedule.interval.mul_f64(0.9 + random.f64() / 10.0);
        }
    }

    async fn read(&self, memory: &mut Memory) -> Result<Loaded, String> {
        let turn = self.turn.clone().lock_owned().await;
        let replacing = self.health.lock().held;
        let attempt = Attempt { intake: self.intake.clone(), replacing, privacy: self.privacy.clone(), _turn: turn };
        self.origin.read(attempt, memory).await
    }

    fn accept(&self, Loaded { mut poll, queues, ads, skipped, flaws, oddities, note, fallbacks, .. }: Loaded) {
        let now = Instant::now();
        self.restarts.lock().note_collector(fallbacks);
        let doubt = self.restarts.lock().review(&mut poll, now, Timestamp::now().as_second());
        let (held, has_slots) = (poll.records().len(), poll.records().iter().any(|record| record.machine().is_some()));
        self.intake.commit(self.id, poll);
        self.intake.jobs.put_listing(self.id, queues);
        self.received.inc_by(ads);
        let before = self.health.lock().status.clone();
        let source = &before.name;
        let skip_reason = flaws.first().cloned();
        if (skipped, &skip_reason) != (before.skipped, &before.skip_reason) {
            for flaw in flaws {
                tracing::warn!(source, cause = flaw, of = skipped, "skipped an ad");
            }
        }
        if let Some(first) = oddities.first.as_ref().filter(|_| oddities != before.oddities) {
            tracing::warn!(source, first, of = oddities.count, "not all was understood");
        }
        if note != before.note && fallbacks > 0 {
            tracing::warn!(source, cause = note, "a collector does not answer");
        }
        let mut health = self.health.lock();
        match doubt {
            Some(cause) if doubt != health.doubt => tracing::warn!(source, cause, "source is refilling"),
            None if health.failure.is_some() || health.last_whole.is_none() || health.doubt.is_some() => {
                tracing::info!(source, ads, "source is working")
            }
            _ => {}
        }
        let status = SourceStatus { ads, skipped, skip_reason, oddities, note, has_slots, ..before };
        let last_whole = if doubt.is_none() { Some(now) } else { health.last_whole };
        *health = Health { status, held, last_whole, doubt, failure: None, interval: health.interval };
    }

    fn fail(&self, error: String) {
        self.intake.jobs.fail_listing(self.id, &error);
        let mut health = self.health.lock();
        let (since, last_error) = health.failure.take().unzip();
        if last_error.as_ref() != Some(&error) {
            tracing::warn!(source = health.status.name, error, "source is failing; its last good ads stand");
        }
        health.failure = Some((since.unwrap_or_else(Instant::now), error));
    }
}
