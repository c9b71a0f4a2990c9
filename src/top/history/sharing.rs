//! When two pools had the same machines. Their samples are each pool's own, so a sum of those counts the machines twice.

use rusqlite::{Connection, params};

use super::{History, HistoryError};
use crate::model::calendar::{DAY, MINUTE, start_of};

/// Two pools, and a start and an end in seconds.
pub type Sharing = (String, String, i64, i64);

impl History {
    /// Is called with each sample of the totals. Times that are less than a day apart become one.
    pub fn note_sharing<'a>(
        &mut self,
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
        now: i64,
    ) -> Result<(), HistoryError> {
        let change = self.database.transaction()?;
        let minute = start_of(now, MINUTE);
        for (pool, other) in pairs {
            let extend = "UPDATE sharing SET until = max(until, ?3) WHERE pool = ?1 AND other = ?2 AND since < ?3 AND until > ?4";
            if change.prepare_cached(extend)?.execute(params![pool, other, minute + MINUTE, minute - DAY])? == 0 {
                change.execute(
                    "INSERT INTO sharing VALUES (?, ?, ?, ?)",
                    params![pool, other, minute, minute + MINUTE],
                )?;
            }
        }
        Ok(change.commit()?)
    }
}

pub fn among(database: &Connection, pools: &[String], [since, until]: [i64; 2]) -> rusqlite::Result<Vec<Sharing>> {
    let mut select =
        database.prepare_cached("SELECT pool, other, since, until FROM sharing WHERE until > ? AND since < ?")?;
    let mut all: Vec<Sharing> = select.query_map([since, until], |row| row.try_into())?.collect::<Result<_, _>>()?;
    all.retain(|(pool, other, ..)| pool != other && pools.contains(pool) && pools.contains(other));
    Ok(all)
}

pub fn rename(database: &Connection, old: &str, new: &str) -> rusqlite::Result<()> {
    database.execute("UPDATE sharing SET pool = ? WHERE pool = ?", [new, old])?;
    database.execute("UPDATE sharing SET other = ? WHERE other = ?", [new, old]).map(drop)
}
