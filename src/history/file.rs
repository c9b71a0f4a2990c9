//! Opens the file, but only if it is sound, of this version, and no one else's.

use std::fs::{self, File, TryLockError};
use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use super::HistoryError;
use super::row::COLUMNS;

/// Any change to the tables, their columns or the tiers of samples takes a new one, and a migration.
const VERSION: i64 = 1;
const APPLICATION_ID: i64 = i32::from_be_bytes(*b"SCOL") as i64;

pub fn open(path: &Path) -> Result<(Connection, File), HistoryError> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let lock = File::create(path.with_extension("lock"))?;
    lock.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => HistoryError::InUse,
        TryLockError::Error(error) => error.into(),
    })?;
    let size = |path: &Path| fs::metadata(path).ok().map(|metadata| metadata.len());
    // SQLite would take it for new, and discard the log.
    if size(path) == Some(0) && size(&path.with_extension("sqlite-wal")) > Some(0) {
        return Err(HistoryError::Damaged("it is empty, but its log is not".into()));
    } else if path.exists() {
        inspect(&Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?)?;
    }
    let database = Connection::open(path)?;
    // What is committed then outlives the process. A loss of power may undo the last few commits, but damages nothing.
    database
        .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8000000")?;
    Ok((prepare(database)?, lock))
}

fn number(database: &Connection, pragma: &str) -> rusqlite::Result<i64> {
    database.pragma_query_value(None, pragma, |row| row.get(0))
}

fn inspect(database: &Connection) -> Result<(), HistoryError> {
    let (application, version) = (number(database, "application_id")?, number(database, "user_version")?);
    let is_blank = (application, version, number(database, "schema_version")?) == (0, 0, 0);
    if version > VERSION {
        return Err(HistoryError::Newer(version));
    } else if (application, version) != (APPLICATION_ID, VERSION) && !is_blank {
        return Err(HistoryError::Damaged("it is not a supercollector's".into()));
    }
    let verdict: String = database.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" { Ok(()) } else { Err(HistoryError::Damaged(verdict.replace('\n', " "))) }
}

/// Makes the tables if there are none.
pub fn prepare(database: Connection) -> Result<Connection, HistoryError> {
    if number(&database, "user_version")? == 0 {
        let sums: String = COLUMNS.iter().map(|name| format!("{name} INTEGER NOT NULL, ")).collect();
        database.execute_batch(&format!(
            "BEGIN;
            CREATE TABLE last_reports (pool TEXT PRIMARY KEY, saved_ms INTEGER NOT NULL, reports BLOB NOT NULL) STRICT;
            CREATE TABLE pools (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, first_sample INTEGER NOT NULL) STRICT;
            CREATE TABLE samples (pool INTEGER NOT NULL, step INTEGER NOT NULL, time INTEGER NOT NULL, {sums}
                PRIMARY KEY (pool, step, time)) STRICT, WITHOUT ROWID;
            PRAGMA application_id = {APPLICATION_ID};
            PRAGMA user_version = {VERSION};
            COMMIT;"
        ))?;
    }
    Ok(database)
}
