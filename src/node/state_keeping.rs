//! Gives a leaf's state the real clock and the real directory, and threads of its own, so that no disk holds up an ad.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::anyhow;
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::{IntGauge, Registry};
use tokio::sync::oneshot;
use tokio::task::block_in_place;

use super::Process;
use crate::base::units::age;
use crate::classad::STACK_BYTES;
use crate::leaf::Observer;
use crate::leaf::state::{
    AdsWriter, Directory, HoursWriter, LogWriter, Moment, Resumed, SAVING_INTERVAL, Saver, Start, resume,
};

/// An ad that is lost in a kill stays wrong until it is sent again, so ads are written sooner than the rest.
const ADS_INTERVAL: Duration = Duration::from_millis(250);
/// For how long answers say that the state was damaged.
const FAULT_MEMORY: Duration = Duration::from_secs(60 * 60);

fn clock() -> Moment {
    Moment { instant: Instant::now(), wall: Timestamp::now().as_millisecond() }
}

pub struct StateKeeping {
    pub observer: Arc<Observer>,
    writers: Option<(AdsWriter, HoursWriter)>,
    health: Arc<Health>,
}

struct Health {
    observer: Arc<Observer>,
    directory: Directory,
    up: IntGauge,
    /// What was wrong at the start, and until when to say so.
    fault: Option<(String, Option<Instant>)>,
    /// Of the log of ads, and of that of hours.
    troubles: Mutex<[Option<String>; 2]>,
}

impl StateKeeping {
    pub fn resume(directory: Directory, start: Start, registry: &Registry) -> anyhow::Result<Self> {
        // The heap of a thread that has ended is given back as the ads in it are replaced.
        let resumed = block_in_place(|| {
            std::thread::scope(|scope| {
                let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
                let work = thread.spawn_scoped(scope, || resume(&directory, start, registry, &clock))?;
                work.join().map_err(|_| anyhow!("cannot read the state in {}", directory.place().display()))
            })
        });
        let Resumed { observer, writers, is_unread, faults, away, ads } = resumed??;
        directory.is_unread.store(is_unread, Relaxed);
        let place = directory.place().display().to_string();
        for cause in &faults {
            tracing::error!(directory = place, cause, "cannot read all of the leaf's state; live totals go on");
        }
        if let Some(away) = away {
            tracing::info!(directory = place, away = age(away), ads, "going on from the last run");
        }
        let until = writers.is_some().then(|| Instant::now() + FAULT_MEMORY);
        let fault =
            faults.first().map(|cause| (format!("the leaf could not read all of its state, as {cause}"), until));
        let up = IntGauge::new("supercollector_state_up", "1 while the leaf's state is being written.")?;
        registry.register(Box::new(up.clone()))?;
        up.set(writers.is_some().into());
        let health = Arc::new(Health { observer: observer.clone(), directory, up, fault, troubles: Mutex::default() });
        health.tell(&[None, None]);
        Ok(Self { observer, writers, health })
    }

    /// None if nothing may be written there.
    pub fn directory(&self) -> Option<PathBuf> {
        self.writers.as_ref().and_then(|_| self.health.directory.path().ok())
    }

    /// When the process stops, it waits for a last save.
    pub fn start_saving(self, process: &mut Process) -> anyhow::Result<()> {
        let Some((ads, hours)) = self.writers else { return Ok(()) };
        let (observer, stopping) = (self.observer.clone(), process.stopping.clone());
        let rest = move || {
            if !stopping.is_cancelled() {
                observer.sources.intake.store.log.wait(ADS_INTERVAL);
            }
            stopping.is_cancelled()
        };
        let ads_saved = spawn_saver(ads, 0, self.health.clone(), rest)?;

        let (observer, (stop, stopped)) = (self.observer.clone(), mpsc::channel::<()>());
        let rest = move || {
            let is_last = stopped.recv_timeout(SAVING_INTERVAL) != Err(RecvTimeoutError::Timeout);
            if is_last {
                observer.observe_last(Instant::now);
            }
            is_last
        };
        let (hours_saved, stopping) = (spawn_saver(hours, 1, self.health, rest)?, process.stopping.clone());
        process.tasks.spawn(async move {
            stopping.cancelled().await;
            self.observer.sources.intake.store.log.wake();
            drop(stop);
            let _ = tokio::join!(ads_saved, hours_saved);
            Ok(())
        });
        Ok(())
    }
}

/// `rest` waits for the next save, and says whether that is the last. The receiver is woken when the thread has ended.
fn spawn_saver(
    writer: impl LogWriter,
    log: usize,
    health: Arc<Health>,
    rest: impl Fn() -> bool + Send + 'static,
) -> std::io::Result<oneshot::Receiver<()>> {
    let ((alive, ended), mut saver) = (oneshot::channel(), Saver::new(writer));
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let (_alive, mut is_last) = (alive, false);
        loop {
            saver.save(&health.directory, is_last, &clock);
            health.note(log, saver.trouble());
            if is_last {
                return;
            }
            super::threads::tidy_heap();
            is_last = rest();
        }
    })?;
    Ok(ended)
}

impl Health {
    fn note(&self, log: usize, trouble: Option<&str>) {
        let troubles = &mut *self.troubles.lock();
        let was_up = troubles.iter().all(Option::is_none);
        troubles[log] = trouble.map(String::from);
        let is_up = troubles.iter().all(Option::is_none);
        match trouble {
            Some(cause) if was_up => {
                let directory = self.directory.place().display().to_string();
                tracing::error!(directory, cause, "cannot keep the leaf's state; live totals go on")
            }
            None if is_up && !was_up => tracing::info!("the leaf's state is being written again"),
            _ => {}
        }
        self.up.set(is_up.into());
        self.tell(troubles);
    }

    fn tell(&self, troubles: &[Option<String>; 2]) {
        let trouble = troubles.iter().flatten().next();
        let note =
            trouble.map(|cause| format!("the leaf cannot keep its state, so a restart would lose hours: {cause}"));
        let fault = self.fault.as_ref().filter(|(_, until)| until.is_none_or(|until| Instant::now() < until));
        *self.observer.sources.state_note.lock() = note.or(fault.map(|(fault, _)| fault.clone()));
    }
}
