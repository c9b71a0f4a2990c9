//! The tables. A new file is made as version 1 and then migrated, so that all files of a version are alike.

use rusqlite::Connection;

use super::HistoryError;
use super::sums::{COLUMNS, Column};
use crate::summary::{Gaps, JobStatus, Portion};

pub const APPLICATION_ID: i64 = i32::from_be_bytes(*b"SCOL") as i64;
pub const VERSION: i64 = MIGRATIONS.len() as i64;

/// Each gives the SQL that makes the next version. Any change to the tables or the tiers of samples takes a new one.
const MIGRATIONS: [fn() -> String; 2] = [version_1, version_2];

pub fn number(database: &Connection, pragma: &str) -> rusqlite::Result<i64> {
    database.pragma_query_value(None, pragma, |row| row.get(0))
}

/// Brings the file to the current version, or leaves it as it was.
pub fn prepare(mut database: Connection) -> Result<Connection, HistoryError> {
    let version = number(&database, "user_version")?;
    if version < VERSION {
        let change = database.transaction()?;
        for migration in MIGRATIONS.iter().skip(version as usize) {
            change.execute_batch(&migration())?;
        }
        change.pragma_update(None, "user_version", VERSION)?;
        change.commit()?;
    }
    Ok(database)
}

fn is_of_version_2(column: Column) -> bool {
    match column {
        Column::Jobs(status) => !JobStatus::QUEUED.contains(&status),
        Column::Part(portion, _) => matches!(portion, Portion::Refusing | Portion::Unmeasured),
        Column::TakenWithout(gap) => Gaps::OF_FIRST_VERSION.contains(gap),
        _ => false,
    }
}

fn version_1() -> String {
    let columns = COLUMNS.iter().filter(|&&column| !is_of_version_2(column));
    let sums: String = columns.map(|column| format!("{} INTEGER NOT NULL, ", column.name())).collect();
    format!(
        "CREATE TABLE last_reports (pool TEXT PRIMARY KEY, saved_ms INTEGER NOT NULL, reports BLOB NOT NULL) STRICT;
        CREATE TABLE pools (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, first_sample INTEGER NOT NULL) STRICT;
        CREATE TABLE samples (pool INTEGER NOT NULL, step INTEGER NOT NULL, time INTEGER NOT NULL, {sums}
            PRIMARY KEY (pool, step, time)) STRICT, WITHOUT ROWID;
        PRAGMA application_id = {APPLICATION_ID};"
    )
}

/// The new figures are unknown in all earlier samples, of which a row has at most a day's. No row is rewritten.
fn version_2() -> String {
    let add = |&column: &Column| {
        let earlier = if matches!(column, Column::TakenWithout(_)) { 24 * 60 } else { 0 };
        format!("ALTER TABLE samples ADD COLUMN {} INTEGER NOT NULL DEFAULT {earlier};", column.name())
    };
    let added: String = COLUMNS.iter().filter(|&&column| is_of_version_2(column)).map(add).collect();
    let sums: String = COLUMNS.iter().map(|column| format!("{} INTEGER NOT NULL, ", column.name())).collect();
    format!(
        "{added}
        CREATE TABLE recent (cohort INTEGER NOT NULL, time INTEGER NOT NULL, pool INTEGER NOT NULL, {sums}
            PRIMARY KEY (cohort, time, pool)) STRICT, WITHOUT ROWID;"
    )
}
