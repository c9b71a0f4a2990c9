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
    use super::*;

    #[test]
    fn the_states_of_pools_in_a_file_of_version_2_are_stored_as_such() {
        let database = Connection::open_in_memory().unwrap();
        database.execute_batch(&migrations().take(2).collect::<String>()).unwrap();
        database.pragma_update(None, "user_version", 2).unwrap();
        let insert = "INSERT INTO changes VALUES (NULL, 'p', 0, ?, 'p', ?, NULL, 0, NULL, '')";
        for detail in ["stale: no news", "live again, after being stale"] {
            database.execute(insert, ["pool_state", detail]).unwrap();
        }
        database.execute(insert, ["machine_new", "with 8 cores"]).unwrap();
        let all = "SELECT group_concat(state ORDER BY id) FROM changes";
        assert_eq!(prepare(database).unwrap().query_row(all, [], |row| row.get::<_, String>(0)).unwrap(), "stale,live");
    }

    /// Files of these versions exist. A change of their SQL would not reach those.
    #[test]
    fn each_version_stays_as_it_was_made() {
        let checksums = migrations().map(|sql| crc32fast::hash(sql.trim().replace('\r', "").as_bytes()));
        assert_eq!(checksums.take(5).collect::<Vec<_>>(), [115546448, 3939995473, 2410145993, 1472265663, 1034346423]);
    }
}
