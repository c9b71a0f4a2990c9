//! The schedds and clusters whose jobs are kept: the times that were read of each, and the times for which each is due.

use std::collections::{BTreeMap, HashMap};

use rusqlite::{Connection, params};

use crate::model::finished::Batch;
use crate::model::times::Times;

#[derive(Default)]
pub struct Source {
    /// None of its jobs ended before this, if that is known.
    pub began: Option<i64>,
    /// When its pool was last known to have it.
    pub due_until: i64,
    pub read: Times,
}

/// By pool and name.
pub type Sources = BTreeMap<String, BTreeMap<String, Source>>;

pub fn note_due(
    database: &Connection,
    pool: &str,
    source: &str,
    began: Option<i64>,
    until: i64,
) -> rusqlite::Result<()> {
    let sql = "INSERT INTO job_sources VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
        SET began = coalesce(min(began, excluded.began), began, excluded.began), due_until = max(due_until, excluded.due_until)";
    database.prepare_cached(sql)?.execute(params![pool, source, began, until]).map(drop)
}

fn add_span(database: &Connection, pool: &str, source: &str, [mut since, mut until]: [i64; 2]) -> rusqlite::Result<()> {
    let touching =
        "DELETE FROM job_spans WHERE pool = ? AND source = ? AND until >= ? AND since <= ? RETURNING since, until";
    let mut delete = database.prepare_cached(touching)?;
    for span in delete.query_map(params![pool, source, since, until], |row| <(i64, i64)>::try_from(row))? {
        let (start, end) = span?;
        (since, until) = (since.min(start), until.max(end));
    }
    database
        .prepare_cached("INSERT INTO job_spans VALUES (?, ?, ?, ?)")?
        .execute(params![pool, source, since, until])
        .map(drop)
}

/// `read` is what counts of the batch's own.
pub fn note_batch(database: &Connection, pool: &str, batch: &Batch, read: &Times) -> rusqlite::Result<()> {
    let ends = read.parts().iter().map(|[_, until]| *until).chain(batch.groups.iter().map(|group| group.end));
    note_due(database, pool, &batch.source, batch.began, ends.max().unwrap_or_default())?;
    read.parts().iter().try_for_each(|span| add_span(database, pool, &batch.source, *span))
}

/// Another pool for which the source of these jobs has been read at their time, if it has not been for `pool`. A source
/// without a name is each pool's own.
pub fn other_keeper(database: &Connection, pool: &str, batch: &Batch) -> rusqlite::Result<Option<String>> {
    let ends = || batch.groups.iter().map(|group| group.end);
    let sql = "SELECT DISTINCT pool FROM job_spans WHERE source = ? AND source != '' AND until > ? AND since <= ?";
    let mut select = database.prepare_cached(sql)?;
    let keepers = select.query_map(params![batch.source, ends().min(), ends().max()], |row| row.get(0))?;
    let mut keepers: Vec<String> = keepers.collect::<Result<_, _>>()?;
    Ok(if keepers.iter().any(|own| own == pool) { None } else { keepers.pop() })
}

pub fn load(database: &Connection) -> rusqlite::Result<Sources> {
    let mut spans = HashMap::<(String, String), Vec<[i64; 2]>>::new();
    for span in database.prepare_cached("SELECT * FROM job_spans")?.query_map([], |row| row.try_into())? {
        let (pool, source, since, until) = span?;
        spans.entry((pool, source)).or_default().push([since, until]);
    }
    let mut sources = Sources::new();
    for source in database.prepare_cached("SELECT * FROM job_sources")?.query_map([], |row| row.try_into())? {
        let (pool, name, began, due_until): (String, String, _, _) = source?;
        let read = spans.remove(&(pool.clone(), name.clone())).into_iter().flatten().collect();
        sources.entry(pool).or_default().insert(name, Source { began, due_until, read });
    }
    Ok(sources)
}

pub fn erased_times(database: &Connection, pool: &str) -> rusqlite::Result<Times> {
    let mut select = database.prepare_cached("SELECT since, until FROM job_erasures WHERE pool = ?")?;
    select.query_map([pool], |row| Ok([row.get(0)?, row.get(1)?]))?.collect()
}

pub fn erase(database: &Connection, pool: &str, times @ [since, until]: [i64; 2]) -> rusqlite::Result<()> {
    let Some(sources) = load(database)?.remove(pool) else { return Ok(()) };
    database.execute("DELETE FROM job_spans WHERE pool = ?", [pool])?;
    for (name, Source { read, .. }) in sources {
        let rest = read.without(&[times].into_iter().collect());
        rest.parts().iter().try_for_each(|span| add_span(database, pool, &name, *span))?;
    }
    database.execute("INSERT INTO job_erasures VALUES (?, ?, ?)", params![pool, since, until]).map(drop)
}

/// A time in which both pools may have the same jobs. Those of sources that are named have been counted only once.
pub fn overlap(database: &Connection, pools: [&str; 2]) -> rusqlite::Result<Option<[i64; 2]>> {
    let sql = "SELECT min(max(a.since, b.since)), max(min(a.until, b.until)) FROM job_spans a, job_spans b
        WHERE a.pool = ? AND b.pool = ? AND '' IN (a.source, b.source) AND a.since < b.until AND b.since < a.until";
    let (since, until): (Option<i64>, Option<i64>) = database.query_row(sql, pools, |row| row.try_into())?;
    Ok(since.zip(until).map(Into::into))
}

pub fn rename(database: &Connection, old: &str, new: &str) -> rusqlite::Result<()> {
    for (name, source) in load(database)?.remove(old).into_iter().flatten() {
        note_due(database, new, &name, source.began, source.due_until)?;
    }
    for table in ["job_ids", "job_spans", "job_erasures", "collectors"] {
        database.execute(&format!("UPDATE OR REPLACE {table} SET pool = ? WHERE pool = ?"), [new, old])?;
    }
    database.execute("DELETE FROM job_sources WHERE pool = ?", [old]).map(drop)
}

/// Old ones stay, since old jobs name them, but no more than `MAX_ADDRESSES` for a pool.
pub fn note_collectors(database: &Connection, pool: &str, addresses: &[String]) -> rusqlite::Result<()> {
    const MAX_ADDRESSES: i64 = 256;
    let sql =
        "INSERT OR IGNORE INTO collectors SELECT ?1, ?2 WHERE (SELECT count(*) FROM collectors WHERE pool = ?1) < ?3";
    let mut insert = database.prepare_cached(sql)?;
    addresses.iter().try_for_each(|address| insert.execute(params![pool, address, MAX_ADDRESSES]).map(drop))
}

/// The pool of each address that only one has.
pub fn pools_by_collector(database: &Connection) -> rusqlite::Result<HashMap<String, String>> {
    let sql = "SELECT address, min(pool) FROM collectors GROUP BY address HAVING count(*) = 1";
    database.prepare_cached(sql)?.query_map([], |row| row.try_into())?.collect()
}
