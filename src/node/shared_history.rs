//! Gives a supercollector's writer of history the real clock and the real file.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use parking_lot::Mutex;
use prometheus::IntGauge;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::Place;
use crate::federation::children::Children;
use crate::top::books::ClockReading;
use crate::top::history::{History, HistoryError};
use crate::top::{HistoryWriter, Now, Storage};

const FILE: &str = "history.sqlite";
const TICK: Duration = Duration::from_millis(250);

impl Storage for Place {
    fn open(&mut self) -> Result<History, HistoryError> {
        match self {
            Self::Memory => History::in_memory(),
            Self::Directory(Some(directory)) => History::open(&directory.join(FILE)),
            Self::Directory(None) => Err(HistoryError::Failed("this user has no home for it; give --state-dir".into())),
        }
    }

    fn name(&self) -> String {
        let directory = if let Self::Directory(Some(directory)) = self { directory.clone() } else { PathBuf::new() };
        directory.join(FILE).display().to_string()
    }
}

pub struct SharedHistory {
    writer: Mutex<HistoryWriter>,
    started: Instant,
    /// What to add to a steady reading to get the writer's time of day. It can be had without waiting for the file.
    offset: AtomicI64,
    /// So can this.
    time_zone: Mutex<TimeZone>,
    pub up: IntGauge,
}

fn read_clocks(started: Instant) -> Now {
    let (instant, wall) = (Instant::now(), Timestamp::now().as_millisecond());
    Now { instant, clocks: ClockReading { steady: (instant - started).as_millis() as i64, wall } }
}

impl SharedHistory {
    pub fn new(place: Place, time_zone: Option<TimeZone>, children: Arc<Children>) -> prometheus::Result<Arc<Self>> {
        let (up, started) =
            (IntGauge::new("supercollector_history_up", "1 while history is being written.")?, Instant::now());
        let writer = Mutex::new(block_in_place(|| {
            HistoryWriter::new(Box::new(place), time_zone, children, read_clocks(started))
        }));
        let shared = Self { writer, started, offset: AtomicI64::default(), time_zone: Mutex::new(TimeZone::UTC), up };
        shared.with(HistoryWriter::tick);
        Ok(Arc::new(shared))
    }

    pub async fn run(self: Arc<Self>, stopping: CancellationToken) -> anyhow::Result<()> {
        while stopping.run_until_cancelled(tokio::time::sleep(TICK)).await.is_some() {
            self.with(HistoryWriter::tick);
        }
        self.with(HistoryWriter::stop);
        Ok(())
    }

    pub fn clocks(&self) -> ClockReading {
        read_clocks(self.started).clocks
    }

    /// The writer's time of day, in milliseconds.
    pub fn time(&self) -> i64 {
        self.clocks().steady + self.offset.load(Relaxed)
    }

    pub fn time_zone(&self) -> TimeZone {
        self.time_zone.lock().clone()
    }

    /// Waits for the file. The clocks are read after that.
    pub fn with<T>(&self, work: impl FnOnce(&mut HistoryWriter, Now) -> T) -> T {
        block_in_place(|| {
            let (writer, now) = (&mut *self.writer.lock(), read_clocks(self.started));
            let outcome = work(writer, now);
            self.offset.store(writer.time(now) - now.clocks.steady, Relaxed);
            *self.time_zone.lock() = writer.time_zone();
            self.up.set(writer.trouble().is_none().into());
            outcome
        })
    }
}
