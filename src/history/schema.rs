//! The tables. A new file is made as version 1 and then migrated, so that all files of a version are alike.

use rusqlite::Connection;

use super::HistoryError;
use super::sums::{COLUMNS, Column};
use crate::summary::{Gap, Gaps, JobStatus, Portion};

pub const APPLICATION_ID: i64 = i32::from_be_bytes(*b"SCOL") as i64;
pub const VERSION: i64 = MIGRATIONS.len() as i64;

/// Each gives the SQL that makes the next version. Any change to the tables or the tiers of samples takes a new one.
const MIGRATIONS: [fn() -> String; 3] = [version_1, version_2, version_3];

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
        Column::TakenWithout(gap) => Gaps::OF_FIRST_VERSION.contains(gap) || gap == Gap::SlotDetails,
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
        let is_lack = matches!(column, Column::TakenWithout(gap) if Gaps::OF_FIRST_VERSION.contains(gap));
        let earlier = if is_lack { 24 * 60 } else { 0 };
        format!("ALTER TABLE samples ADD COLUMN {} INTEGER NOT NULL DEFAULT {earlier};", column.name())
    };
    let added: String = COLUMNS.iter().filter(|&&column| is_of_version_2(column)).map(add).collect();
    let sums: String = COLUMNS.iter().map(|column| format!("{} INTEGER NOT NULL, ", column.name())).collect();
    format!(
        "{added}
        CREATE TABLE recent (cohort INTEGER NOT NULL, time INTEGER NOT NULL, pool INTEGER NOT NULL, {sums}
            PRIMARY KEY (cohort, time, pool)) STRICT, WITHOUT ROWID;
        CREATE TABLE headings (id INTEGER PRIMARY KEY, book INTEGER NOT NULL, is_peak INTEGER NOT NULL, tags BLOB NOT NULL)
            STRICT;
        CREATE INDEX headings_by_tags ON headings (tags, book, is_peak);
        CREATE TABLE sheets (book INTEGER NOT NULL, step INTEGER NOT NULL, time INTEGER NOT NULL, pool TEXT NOT NULL,
            cells BLOB NOT NULL, UNIQUE (book, step, time, pool)) STRICT;
        CREATE TABLE spans (pool TEXT NOT NULL, shard INTEGER NOT NULL, shards INTEGER NOT NULL, start_ms INTEGER NOT NULL,
            end_ms INTEGER NOT NULL, is_whole INTEGER NOT NULL, is_late INTEGER NOT NULL, unknown TEXT NOT NULL,
            unattributed TEXT NOT NULL) STRICT;
        CREATE INDEX spans_in_order ON spans (pool, shard, start_ms);
        CREATE TABLE bookmarks (pool TEXT NOT NULL, instance INTEGER NOT NULL, started_ms INTEGER NOT NULL,
            read_ms INTEGER NOT NULL, PRIMARY KEY (pool, instance)) STRICT, WITHOUT ROWID;
        CREATE TABLE changes (id INTEGER PRIMARY KEY, pool TEXT NOT NULL, time_ms INTEGER NOT NULL, kind TEXT NOT NULL,
            name TEXT NOT NULL, detail TEXT NOT NULL, count INTEGER, first_ms INTEGER NOT NULL, identity INTEGER,
            witnesses TEXT NOT NULL) STRICT;
        CREATE INDEX changes_in_order ON changes (pool, time_ms);
        CREATE INDEX changes_by_identity ON changes (identity) WHERE identity IS NOT NULL;
        CREATE TABLE witnesses (pool TEXT NOT NULL, instance INTEGER NOT NULL, started_ms INTEGER NOT NULL,
            last_change INTEGER NOT NULL, shard INTEGER NOT NULL, last_ms INTEGER,
            PRIMARY KEY (pool, instance)) STRICT, WITHOUT ROWID;
        CREATE TABLE reader (id INTEGER NOT NULL) STRICT;
        INSERT INTO reader VALUES (random());"
    )
}

/// A bookmark's `instance` becomes that of a leaf's first run, which names its journal. NULL means the same as `instance`.
fn version_3() -> String {
    "ALTER TABLE spans ADD COLUMN sampled_ms INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE spans ADD COLUMN is_bridged INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE spans ADD COLUMN shift_ms INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE spans ADD COLUMN is_unconfirmed INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE spans ADD COLUMN is_unsettled INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE bookmarks ADD COLUMN run INTEGER;
        ALTER TABLE witnesses ADD COLUMN origin INTEGER;
        ALTER TABLE reader ADD COLUMN saved_ms INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE reader ADD COLUMN saves INTEGER NOT NULL DEFAULT 0;
        CREATE TABLE placements (pool TEXT PRIMARY KEY, shift_ms INTEGER NOT NULL, unchecked_since_ms INTEGER)
            STRICT, WITHOUT ROWID;
        CREATE TABLE doubts (pool TEXT NOT NULL, start_ms INTEGER NOT NULL, end_ms INTEGER NOT NULL,
            by_ms INTEGER NOT NULL, witness INTEGER) STRICT;
        CREATE TABLE erased (pool TEXT NOT NULL, shard INTEGER NOT NULL, shards INTEGER NOT NULL,
            start_ms INTEGER NOT NULL, end_ms INTEGER NOT NULL, shift_ms INTEGER NOT NULL) STRICT;
        CREATE TABLE closed_pools (pool TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
        CREATE TABLE time_zones (since INTEGER PRIMARY KEY, name TEXT NOT NULL) STRICT;
        CREATE TABLE sharing (pool TEXT NOT NULL, other TEXT NOT NULL, since INTEGER NOT NULL, until INTEGER NOT NULL) STRICT;
        CREATE TABLE thinned (step INTEGER PRIMARY KEY, until INTEGER NOT NULL) STRICT;"
        .into()
}

#[cfg(test)]
mod tests {
    /// The columns follow the figures. A new figure would otherwise slip into an old version, and be lacking in old files.
    #[test]
    fn each_version_stays_as_it_was_made() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/history.sql");
        let sql: String = super::MIGRATIONS.map(|migration| migration() + "\n\n").concat();
        if std::env::var_os("UPDATE_GOLDEN").is_some() {
            std::fs::write(path, &sql).unwrap();
        }
        assert_eq!(sql, std::fs::read_to_string(path).unwrap());
    }
}
