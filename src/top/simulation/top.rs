//! The host of a simulated supercollector, whose history is a real database in memory. Times are in true seconds.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rusqlite::Connection;

use super::world::START_MS;
use crate::federation::children::Children;
use crate::federation::{PoolTable, Timing};
use crate::top::books::ClockReading;
use crate::top::history::{History, HistoryError};
use crate::top::{HistoryWriter, Now, Storage};

const TIMING: Timing = Timing { stale_after: Duration::from_secs(30), drop_after: Duration::from_secs(900) };

pub struct TopHost {
    pub run: Option<(HistoryWriter, Arc<Children>)>,
    pub clock_error: i64,
    pub down_until: i64,
    pub database: MemoryDatabase,
    /// The database lasts for as long as any connection to it.
    _holder: Connection,
    epoch: Instant,
    started: i64,
}

#[derive(Clone)]
pub struct MemoryDatabase {
    uri: String,
    /// How many more commits take effect.
    pub fuse: Arc<AtomicI64>,
}

impl Storage for MemoryDatabase {
    fn open(&mut self) -> Result<History, HistoryError> {
        let (mut database, fuse) = (Connection::open(&self.uri)?, self.fuse.clone());
        database.commit_hook(Some(move || fuse.fetch_sub(1, Relaxed) <= 0))?;
        History::on(database)
    }

    fn name(&self) -> String {
        self.uri.clone()
    }
}

impl TopHost {
    pub fn new(now: i64) -> Self {
        let uri = format!("file:/history-{}?vfs=memdb", fastrand::u64(..));
        let (_holder, database) = (Connection::open(&uri).unwrap(), MemoryDatabase { uri, fuse: Arc::default() });
        Self { run: None, clock_error: 0, down_until: now, database, _holder, epoch: Instant::now(), started: now }
    }

    pub fn now(&self, now: i64) -> Now {
        let clocks =
            ClockReading { steady: 1000 * (now - self.started), wall: START_MS + 1000 * (now + self.clock_error) };
        Now { instant: self.epoch + Duration::from_secs((10_000 + now) as u64), clocks }
    }

    pub fn start(&mut self, now: i64) {
        self.started = now;
        self.database.fuse.store(i64::MAX, Relaxed);
        let children = Arc::new(Children::new(PoolTable::new(TIMING, 10, [])));
        self.run = Some((
            HistoryWriter::new(Box::new(self.database.clone()), None, children.clone(), self.now(now)),
            children,
        ));
    }
}
