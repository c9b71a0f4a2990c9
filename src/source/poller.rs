//! Reads one source again and again, and remembers how that went.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::SignedDuration;
use parking_lot::Mutex;
use prometheus::IntCounter;

use super::load::{Attempt, Loaded};
use super::{CondorPoll, Intake, exec, file};
use crate::federation::Trouble;
use crate::query::SourceStatus;

#[derive(Clone, Debug)]
pub enum Origin {
    File(PathBuf),
    Exec(String),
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

    fn name(&self) -> String {
        match self {
            Self::File(path) => format!("file {}", path.display()),
            Self::Exec(line) => format!("exec {}", exec::program(line)),
            Self::Condor(poll) => {
                format!("collector {}", poll.addresses.iter().map(ToString::to_string).collect::<Vec<_>>().join(","))
            }
        }
    }

    async fn read(&self, attempt: Attempt) -> Result<Loaded, String> {
        match self {
            Self::File(path) => file::read(path, attempt).await,
            Self::Exec(line) => exec::read(line, attempt).await,
            Self::Condor(poll) => poll.read(attempt).await,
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
    health: Mutex<Health>,
}

#[derive(Clone)]
pub struct Health {
    pub status: SourceStatus,
    last_good: Option<Instant>,
    failing_since: Option<Instant>,
}

impl Health {
    pub fn has_delivered(&self) -> bool {
        self.last_good.is_some()
    }

    pub fn trouble(&self) -> Option<Trouble> {
        let since = self.failing_since?;
        Some(Trouble { lasted: since.elapsed(), since_good: self.last_good.unwrap_or(since).elapsed() })
    }
}

impl Poller {
    pub fn new(id: u16, origin: Origin, intake: Arc<Intake>) -> Self {
        let status = SourceStatus { name: origin.name(), ..SourceStatus::default() };
        let health = Mutex::new(Health { status, last_good: None, failing_since: None });
        let received = intake.received.with_label_values(&[origin.kind()]);
        Self { id, origin, intake, received, turn: Arc::default(), health }
    }

    pub fn health(&self) -> Health {
        self.health.lock().clone()
    }

    pub async fn run(self: Arc<Self>, schedule: Schedule) {
        // Leaves that start together must not poll together ever after.
        let mut pause = schedule.interval.mul_f64(0.5 + fastrand::f64() / 2.0);
        loop {
            let next = tokio::time::sleep(pause);
            match tokio::time::timeout(schedule.time_limit, self.read()).await {
                Ok(Ok(loaded)) => tokio::task::block_in_place(|| self.accept(loaded)),
                Ok(Err(error)) => self.fail(error),
                Err(_) => {
                    let limit = SignedDuration::try_from(schedule.time_limit).unwrap_or_default();
                    self.fail(format!("it timed out after {limit:#} (--poll-timeout)"));
                }
            }
            self.intake.changed.notify_one();
            next.await;
            pause = schedule.interval.mul_f64(0.9 + fastrand::f64() / 10.0);
        }
    }

    async fn read(&self) -> Result<Loaded, String> {
        let turn = self.turn.clone().lock_owned().await;
        let replacing = self.health.lock().status.ads as usize;
        self.origin.read(Attempt { intake: self.intake.clone(), replacing, _turn: turn }).await
    }

    fn accept(&self, Loaded { mut poll, ads, skipped, flaws, oddities, .. }: Loaded) {
        self.intake.sharding.iter().for_each(|sharding| sharding.share_out(self.id, &mut poll));
        self.intake.store.commit(self.id, poll);
        self.received.inc_by(ads);
        let before = self.health().status;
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
        let mut health = self.health.lock();
        if before.error.is_some() || health.last_good.is_none() {
            tracing::info!(source, ads, "source is working");
        }
        let status = SourceStatus { ads, skipped, skip_reason, oddities, error: None, ..before };
        *health = Health { status, last_good: Some(Instant::now()), failing_since: None };
    }

    fn fail(&self, error: String) {
        let mut health = self.health.lock();
        if health.status.error.as_ref() != Some(&error) {
            tracing::warn!(source = health.status.name, error, "source is failing; its last good ads stand");
        }
        health.status.error = Some(error);
        health.failing_since.get_or_insert_with(Instant::now);
    }
}
