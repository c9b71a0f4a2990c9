//! Brings a file to the current version, with the steps in `migrations.sql`.

use rusqlite::Connection;

use super::HistoryError;

pub const APPLICATION_ID: i64 = i32::from_be_bytes(*b"SCOL") as i64;

/// The SQL that makes each version. Any change to the tables or the tiers of samples takes a new one.
fn migrations() -> impl Iterator<Item = String> {
    include_str!("migrations.sql").split("\n-- Version ").skip(1).map(|rest| format!("-- Version {rest}"))
}

pub fn current_version() -> i64 {
    migrations().count() as i64
}

pub fn number(database: &Connection, pragma: &str) -> rusqlite::Result<i64> {
    database.pragma_query_value(None, pragma, |row| row.get(0))
}

/// If it fails, the file stays as it was.
pub fn prepare(mut database: Connection) -> Result<Connection, HistoryError> {
    let version = number(&database, "user_version")?;
    if version < current_version() {
        let change = database.transaction()?;
        for migration in migrations().skip(version as usize) {
            change.execute_batch(&migration)?;
        }
        change.pragma_update(None, "user_version", current_version())?;
        change.commit()?;
    }
    Ok(database)
}

#[cfg(test)]
mod tests {
    /// Files of these versions exist. A change of their SQL would not reach those.
    #[test]
    fn each_version_stays_as_it_was_made() {
        let checksums = super::migrations().map(|sql| crc32fast::hash(sql.trim().replace('\r', "").as_bytes()));
        assert_eq!(checksums.take(3).collect::<Vec<_>>(), [115546448, 3939995473, 2410145993]);
    }
}
