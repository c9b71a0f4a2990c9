//! What outlives a restart, in SQLite: each pool's last reports, samples, and hours. It is handed the time.

mod cells;
mod change_list;
mod changes;
mod file;
mod headings;
mod hours;
mod import;
mod invent;
mod report;
mod samples;
mod schema;
mod series;
mod steps;
mod sums;
#[cfg(test)]
pub mod tests;

use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, params};

pub use self::changes::{Testimony, Witnessed};
pub use self::samples::Reading;
use crate::query::{PoolView, QueryError};

pub struct History {
    database: Connection,
    /// Held for as long as the file is open.
    _lock: Option<std::fs::File>,
}

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error("another process has it open; give each supercollector its own --state-dir")]
    InUse,
    #[error("it is of version {0}, from a newer supercollector, and is left as it is")]
    Newer(i64),
    #[error("it is damaged ({0}), and is left as it is; move it away to start anew")]
    Damaged(String),
    #[error("it has been moved or removed; a new one will be made")]
    Removed,
    #[error("{0}")]
    Failed(String),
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
        Self::NoHistory(error.to_string())
    }
}

impl From<rusqlite::Error> for QueryError {
    fn from(error: rusqlite::Error) -> Self {
        HistoryError::from(error).into()
    }
}

/// What a question about the past needs to know of now.
pub struct Present<'a> {
    pub now: i64,
    pub pools: &'a [PoolView],
}

impl Present<'_> {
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
        file::open(path).map(|(database, lock)| Self { database, _lock: Some(lock) })
    }

    pub fn in_memory() -> Result<Self, HistoryError> {
        Ok(Self { database: schema::prepare(Connection::open_in_memory()?)?, _lock: None })
    }

    /// Closes a damaged file without writing to it.
    pub fn abandon(self) {
        let _ = self.database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
    }

    pub fn recall(&self) -> Result<Vec<SavedReports>, HistoryError> {
        let mut select = self.database.prepare("SELECT pool, saved_ms, reports FROM last_reports ORDER BY pool")?;
        let pools = select
            .query_map([], |row| Ok(SavedReports { pool: row.get(0)?, saved: row.get(1)?, reports: row.get(2)? }))?;
        Ok(pools.collect::<Result<_, _>>()?)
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
