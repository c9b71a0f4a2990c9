//! What outlives a restart, in SQLite: each pool's last reports, samples, hours, finished jobs and changes.
//! It is handed the time.

mod backup;
mod cells;
mod change_list;
mod changes;
mod correcting;
mod door;
mod file;
mod finished;
mod headings;
mod hours;
mod import;
mod invent;
mod report;
mod samples;
mod schema;
mod series;
mod sharing;
mod sheets;
mod spans;
mod steps;
mod sums;
#[cfg(test)]
pub mod tests;
mod zones;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, ErrorCode, params};

pub use self::changes::{ChangeBookmark, FetchedChanges};
pub use self::door::Door;
use self::file::OpenFile;
pub use self::file::{check as check_file, is_backup};
pub use self::samples::Reading;
use crate::model::calendar::Days;
use crate::query::{PoolView, QueryError};
use crate::top::books::Doubt;

pub struct History {
    database: Connection,
    /// None in memory. It is dropped after the connection.
    file: Option<OpenFile>,
    days: Days,
}

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error("these jobs are in pool {0} already; to move them, first run `amend erase` for that pool and time")]
    InOtherPool(String),
    #[error("another process has it open; give each supercollector its own --state-dir")]
    InUse,
    #[error("it is of version {0}, from a newer supercollector, and is left as it is")]
    Newer(i64),
    #[error("it is damaged ({0}), and is left as it is; move it away to start anew")]
    Damaged(String),
    #[error("it has been moved or removed; a new one will be made")]
    Removed,
    #[error("another file has been put in its place, and will be opened")]
    Replaced,
    #[error("another file has been copied over it, and will be opened")]
    Overwritten,
    #[error("{0}")]
    Failed(String),
}

impl HistoryError {
    /// Whether the open file is of no further use.
    pub fn is_fatal(&self) -> bool {
        matches!(self, Self::Damaged(_) | Self::Removed | Self::Replaced | Self::Overwritten)
    }
}

impl From<rusqlite::Error> for HistoryError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<std::io::Error> for HistoryError {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<HistoryError> for QueryError {
    fn from(error: HistoryError) -> Self {
        match error {
            HistoryError::InOtherPool(_) => Self::Refused(error.to_string()),
            _ => Self::NoHistory(error.to_string()),
        }
    }
}

impl From<rusqlite::Error> for QueryError {
    fn from(error: rusqlite::Error) -> Self {
        HistoryError::from(error).into()
    }
}

/// What a question about the past needs to know of now.
#[derive(Default)]
pub struct Present<'a> {
    pub now: i64,
    pub pools: &'a [PoolView],
    /// Those that are not settled yet, each with its pool.
    pub doubts: &'a [(String, Doubt)],
}

impl Present<'_> {
    /// Without any pools.
    pub fn at(now: i64) -> Self {
        Self { now, ..Self::default() }
    }

    /// This tells a pool without data from a mistaken name.
    fn lists(&self, name: &str) -> bool {
        self.pools.iter().any(|pool| pool.status.name == name)
    }
}

/// A pool's last reports, as bytes that mean nothing here.
#[derive(Debug, PartialEq, Eq)]
pub struct SavedReports {
    pub pool: String,
    /// Milliseconds since 1970.
    pub saved: i64,
    pub reports: Vec<u8>,
}

impl History {
    pub fn open(path: &Path) -> Result<Self, HistoryError> {
        let (database, file) = file::open(path)?;
        let mut history = Self { database, file: Some(file), days: Days::default() };
        history.days = zones::days(&history.database)?;
        Ok(history)
    }

    pub fn in_memory() -> Result<Self, HistoryError> {
        Self::on(Connection::open_in_memory()?)
    }

    /// For a database that is no file.
    pub fn on(database: Connection) -> Result<Self, HistoryError> {
        let database = schema::prepare(database)?;
        Ok(Self { days: zones::days(&database)?, database, file: None })
    }

    /// Does `work`, unless the file has been replaced. A write would then spoil both files.
    pub fn guarded<T, E: From<HistoryError>>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        self.file.iter().try_for_each(|file| file.identity.check_is_ours())?;
        let outcome = work(self);
        // What has been committed stands. A fault that lasts is met by the next call.
        let _ = self.file.as_mut().map(|file| file.keep_log_short(&self.database));
        outcome
    }

    /// Closes the file after a fatal error. Returns where it has been put, if it would otherwise be lost.
    pub fn abandon(self, cause: &HistoryError, now: i64) -> std::io::Result<Option<PathBuf>> {
        self.file.map_or(Ok(None), |file| file.abandon(self.database, cause, now))
    }

    pub fn recall(&self) -> Result<Vec<SavedReports>, HistoryError> {
        let mut select = self.database.prepare("SELECT pool, saved_ms, reports FROM last_reports ORDER BY pool")?;
        let pools = select
            .query_map([], |row| Ok(SavedReports { pool: row.get(0)?, saved: row.get(1)?, reports: row.get(2)? }))?;
        Ok(pools.collect::<Result<_, _>>()?)
    }

    pub fn closed_pools(&self) -> Result<BTreeSet<String>, HistoryError> {
        let mut select = self.database.prepare("SELECT pool FROM closed_pools")?;
        Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    pub fn set_closed_pools(&mut self, pools: &BTreeSet<String>) -> Result<(), HistoryError> {
        let change = self.database.transaction()?;
        change.execute("DELETE FROM closed_pools", [])?;
        for pool in pools {
            change.prepare_cached("INSERT INTO closed_pools VALUES (?)")?.execute([pool])?;
        }
        Ok(change.commit()?)
    }

    /// The samples of a forgotten pool stay, since it was part of the totals of its time.
    pub fn remember(&mut self, pools: &[SavedReports], forgotten: &[String]) -> Result<(), HistoryError> {
        let change = self.database.transaction()?;
        for SavedReports { pool, saved, reports } in pools {
            change
                .prepare_cached("REPLACE INTO last_reports VALUES (?, ?, ?)")?
                .execute(params![pool, saved, reports])?;
        }
        for pool in forgotten {
            change.execute("DELETE FROM last_reports WHERE pool = ?", [pool])?;
        }
        Ok(change.commit()?)
    }
}
