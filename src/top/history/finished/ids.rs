//! The numbers of the jobs that have been counted, by the hour of their end. Nothing links them to a user.
//!
//! A row's jobs are in order. Each is three varints: its second, its cluster and its process, as zigzag differences from
//! the job before.

use std::collections::BTreeSet;

use prost::encoding::{decode_varint, encode_varint};
use rusqlite::{Connection, params};

use crate::model::calendar::{HOUR, start_of};
use crate::model::finished::JobId;
use crate::top::history::HistoryError;

/// The second within its hour, and the two parts of its id.
type Key = [u32; 3];

fn encode(keys: &BTreeSet<Key>) -> Vec<u8> {
    let (mut bytes, mut last) = (Vec::new(), [0; 3]);
    for key in keys {
        for (part, before) in key.iter().zip(std::mem::replace(&mut last, *key)) {
            let step = part.wrapping_sub(before) as i32;
            encode_varint(u64::from((step << 1 ^ step >> 31) as u32), &mut bytes);
        }
    }
    bytes
}

fn decode(mut bytes: &[u8]) -> Result<Vec<Key>, HistoryError> {
    let (mut keys, mut key) = (Vec::new(), [0_u32; 3]);
    while !bytes.is_empty() {
        for part in &mut key {
            let step =
                decode_varint(&mut bytes).map_err(|_| HistoryError::Damaged("a row of jobs' numbers".into()))? as u32;
            *part = part.wrapping_add(step >> 1 ^ (step & 1).wrapping_neg());
        }
        keys.push(key);
    }
    Ok(keys)
}

/// The jobs of one source that ended in one hour.
pub struct Hour<'a> {
    hour: i64,
    source: &'a str,
    pool: &'a str,
    own: BTreeSet<Key>,
    /// Those that another pool has counted, and those that may be the same under a source that was not named.
    others: BTreeSet<Key>,
    has_news: bool,
}

impl<'a> Hour<'a> {
    pub fn load(database: &Connection, time: i64, source: &'a str, pool: &'a str) -> Result<Self, HistoryError> {
        let sql = "SELECT source = ?2 AND pool = ?3, ids FROM job_ids WHERE hour = ?1
            AND (source = ?2 AND source != '' OR pool = ?3 AND '' IN (source, ?2))";
        let (own, others) = Default::default();
        let mut hour = Self { hour: start_of(time, HOUR), source, pool, own, others, has_news: false };
        let mut select = database.prepare_cached(sql)?;
        let mut rows = select.query(params![hour.hour, source, pool])?;
        while let Some(row) = rows.next()? {
            let keys = if row.get(0)? { &mut hour.own } else { &mut hour.others };
            keys.append(&mut decode(&row.get::<_, Vec<u8>>(1)?)?.into_iter().collect());
        }
        Ok(hour)
    }

    /// Returns whether the job is new.
    pub fn add(&mut self, end: i64, [cluster, process]: JobId) -> bool {
        let key = [(end - self.hour) as u32, cluster, process];
        let is_new = !self.others.contains(&key) && self.own.insert(key);
        self.has_news |= is_new;
        is_new
    }

    pub fn save(self, database: &Connection) -> rusqlite::Result<()> {
        if self.has_news {
            let Self { hour, source, pool, .. } = self;
            let delete = "DELETE FROM job_ids WHERE hour = ? AND source = ? AND pool = ?";
            database.prepare_cached(delete)?.execute(params![hour, source, pool])?;
            let mut insert = database.prepare_cached("INSERT INTO job_ids VALUES (?, ?, ?, ?)")?;
            insert.execute(params![hour, source, pool, encode(&self.own)])?;
        }
        Ok(())
    }
}

/// Those of `pool` that ended in these times can then be counted again.
pub fn erase(database: &Connection, pool: &str, [since, until]: [i64; 2]) -> Result<(), HistoryError> {
    let whole = "DELETE FROM job_ids WHERE pool = ? AND hour >= ? AND hour <= ?";
    database.execute(whole, params![pool, since, until - HOUR])?;
    let mut select =
        database.prepare("SELECT rowid, hour, ids FROM job_ids WHERE pool = ? AND hour > ? AND hour < ?")?;
    let cut: Vec<(i64, i64, Vec<u8>)> =
        select.query_map(params![pool, since - HOUR, until], |row| row.try_into())?.collect::<Result<_, _>>()?;
    for (row, hour, bytes) in cut {
        let kept = decode(&bytes)?.into_iter().filter(|key| !(since..until).contains(&(hour + i64::from(key[0]))));
        database.execute("UPDATE job_ids SET ids = ? WHERE rowid = ?", params![encode(&kept.collect()), row])?;
    }
    Ok(())
}

/// Drops at most two hours, so a clock that is years wrong for a while costs little.
pub fn thin(database: &Connection, horizon: i64) -> rusqlite::Result<()> {
    let sql = "DELETE FROM job_ids WHERE hour < min(?, (SELECT min(hour) FROM job_ids) + ?)";
    database.execute(sql, [horizon - HOUR, 2 * HOUR]).map(drop)
}
