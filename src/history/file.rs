//! Opens the file, but only if it is sound, of a version that we know, and no one else's.

use std::fs::{self, File, TryLockError};
use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use super::HistoryError;
use super::schema::{APPLICATION_ID, VERSION, number, prepare};

/// Reading all of a larger file would hold up the start. Damage to it is found when that part is used.
const MAX_CHECKED_BYTES: u64 = 32 << 20;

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
        let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        check_version(&database)?;
        if size(path) <= Some(MAX_CHECKED_BYTES) {
            check_pages(&database)?;
        }
    }
    let database = Connection::open(path)?;
    // What is committed then outlives the process. A loss of power may undo the last few commits, but damages nothing.
    database
        .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8000000")?;
    Ok((prepare(database)?, lock))
}

fn check_version(database: &Connection) -> Result<(), HistoryError> {
    let (application, version) = (number(database, "application_id")?, number(database, "user_version")?);
    let is_blank = (application, version, number(database, "schema_version")?) == (0, 0, 0);
    if version > VERSION {
        return Err(HistoryError::Newer(version));
    } else if (application != APPLICATION_ID || version < 1) && !is_blank {
        return Err(HistoryError::Damaged("it is not a supercollector's".into()));
    }
    Ok(())
}

fn check_pages(database: &Connection) -> Result<(), HistoryError> {
    let verdict: String = database.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" { Ok(()) } else { Err(HistoryError::Damaged(verdict.replace('\n', " "))) }
}
