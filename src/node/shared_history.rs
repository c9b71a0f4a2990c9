//! Gives a supercollector's writer of history the real clock and the real file.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use parking_lot::Mutex;
use prometheus::IntGauge;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::Place;
use crate::federation::children::Children;
use crate::query::QueryError;
use crate::top::books::ClockReading;
use crate::top::history::{Door, History, HistoryError, Present};
use crate::top::{HistoryWriter, Now, Storage};

const FILE: &str = "history.sqlite";
/// Between two ticks of the writer, each of which glances at every pool's clock.
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
const PAUSE_FOR_A_POOL: Duration = Duration::from_micros(250);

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
    /// As the writer was last left. It can be had without waiting for the file.
    notice: Mutex<Notice>,
    children: Arc<Children>,
    pub up: IntGauge,
}

#[derive(Clone)]
pub struct Notice {
    /// What to add to a steady reading to get the writer's time of day.
    offset: i64,
    time_zone: TimeZone,
    door: Option<Door>,
    /// What any answer about the past should say, and the one among them that says why nothing is being written.
    pub notes: Vec<String>,
    pub failure: Option<String>,
}

impl Notice {
    fn of(writer: &mut HistoryWriter, now: Now) -> Self {
        Self {
            offset: writer.time(now) - now.clocks.steady,
            time_zone: writer.time_zone(),
            door: writer.door(),
            notes: writer.notes(),
            failure: writer.failure_note(),
        }
    }
}

/// Whether a question reads the sheets of hours, which must then be saved first.
#[derive(Clone, Copy, PartialEq)]
pub enum Hours {
    Needed,
    Unneeded,
}

fn read_clocks(started: Instant) -> Now {
    let (instant, wall) = (Instant::now(), Timestamp::now().as_millisecond());
    Now { instant, clocks: ClockReading { steady: (instant - started).as_millis() as i64, wall } }
}

impl SharedHistory {
    pub fn new(place: Place, time_zone: Option<TimeZone>, children: Arc<Children>) -> prometheus::Result<Arc<Self>> {
        let (up, started) =
            (IntGauge::new("supercollector_history_up", "1 while history is being written.")?, Instant::now());
        let mut writer =
            block_in_place(|| HistoryWriter::new(Box::new(place), time_zone, children.clone(), read_clocks(started)));
        let notice = Mutex::new(Notice::of(&mut writer, read_clocks(started)));
        let shared = Self { writer: Mutex::new(writer), started, notice, children, up };
        shared.with(HistoryWriter::tick);
        Ok(Arc::new(shared))
    }

    pub async fn run(self: Arc<Self>, stopping: CancellationToken) -> anyhow::Result<()> {
        let mut pause = PAUSES[0];
        while stopping.run_until_cancelled(tokio::time::sleep(pause)).await.is_some() {
            self.with(HistoryWriter::tick);
            let pools = self.children.with_table(|table| table.pool_count());
            pause = (PAUSE_FOR_A_POOL * pools as u32).clamp(PAUSES[0], PAUSES[1]);
        }
        self.with(HistoryWriter::stop);
        Ok(())
    }

    pub fn clocks(&self) -> ClockReading {
        read_clocks(self.started).clocks
    }

    /// The writer's time of day, in milliseconds.
    pub fn time(&self) -> i64 {
        self.clocks().steady + self.notice.lock().offset
    }

    /// Why nothing is being written.
    pub fn failure(&self) -> Option<String> {
        self.notice.lock().failure.clone()
    }

    pub fn time_zone(&self) -> TimeZone {
        self.notice.lock().time_zone.clone()
    }

    /// Answers a question beside the writer and all other questions, as far as the file allows.
    pub fn read<T>(
        &self,
        hours: Hours,
        work: impl Fn(&History, &Present<'_>) -> Result<T, QueryError>,
    ) -> Result<(T, Notice), QueryError> {
        let (time, doubts) = match hours {
            Hours::Unneeded => (self.time(), Vec::new()),
            Hours::Needed => self.with(|writer, now| {
                writer.save_books(now);
                (writer.time(now), writer.open_doubts(now))
            }),
        };
        let door = self.notice.lock().door.clone();
        let beside = block_in_place(|| {
            let pools = self.children.views();
            door?.read(|history| work(history, &Present { now: time.div_euclid(1000), pools: &pools, doubts: &doubts }))
        });
        let in_turn =
            || self.with(|writer, now| writer.with_history(now, |history, _, present| work(history, present)));
        Ok((beside.unwrap_or_else(in_turn)?, self.notice.lock().clone()))
    }

    /// Waits for the file. The clocks are read after that.
    pub fn with<T>(&self, work: impl FnOnce(&mut HistoryWriter, Now) -> T) -> T {
        block_in_place(|| {
            let (writer, now) = (&mut *self.writer.lock(), read_clocks(self.started));
            let outcome = work(writer, now);
            *self.notice.lock() = Notice::of(writer, now);
            self.up.set(writer.trouble().is_none().into());
            outcome
        })
    }
}
