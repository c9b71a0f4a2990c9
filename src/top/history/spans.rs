//! The times that have hours, those whose hours were erased, and those whose place is in doubt. Times are in milliseconds.

use rusqlite::{Connection, OptionalExtension, Row, params};

use crate::model::journal::Quality;
use crate::model::summary::{Gaps, Shard};
use crate::top::books::{BookedTime, Doubt, Span};

const COLUMNS: &str = "pool, shard, shards, start_ms, end_ms, is_whole, is_late, unknown, unattributed, sampled_ms, \
                       is_bridged, shift_ms, is_unconfirmed, is_unsettled";
pub const ALL_TIME: [i64; 2] = [i64::MIN, i64::MAX];

fn shard_in(row: &Row<'_>) -> rusqlite::Result<Shard> {
    Ok(Shard { index: row.get("shard")?, count: row.get::<_, u32>("shards")?.max(1) })
}

fn span_in(row: &Row<'_>) -> rusqlite::Result<(String, Span)> {
    let gaps = |column| row.get::<_, String>(column).map(|names| Gaps::named(names.split(',')));
    let quality = Quality {
        is_whole: row.get(5)?,
        unknown: gaps(7)?,
        unattributed: gaps(8)?,
        sampled_ms: row.get(9)?,
        is_bridged: row.get(10)?,
        is_unconfirmed: row.get(12)?,
    };
    let start = row.get(3)?;
    let end = row.get(4)?;
    let is_late = row.get(6)?;
    let shift = row.get(11)?;
    Ok((row.get(0)?, Span { shard: shard_in(row)?, start, end, quality, is_late, is_unsettled: row.get(13)?, shift }))
}

/// Those that overlap a time, in the order of their starts.
pub fn within(database: &Connection, [start, end]: [i64; 2]) -> rusqlite::Result<Vec<(String, Span)>> {
    let sql = format!("SELECT {COLUMNS} FROM spans WHERE end_ms > ? AND start_ms < ? ORDER BY start_ms");
    database.prepare_cached(&sql)?.query_map([start, end], span_in)?.collect()
}

pub fn of_pool(database: &Connection, pool: &str, times: [i64; 2]) -> rusqlite::Result<Vec<Span>> {
    Ok(within(database, times)?.into_iter().filter(|(own, _)| own == pool).map(|(_, span)| span).collect())
}

pub fn add(database: &Connection, pool: &str, span: &Span) -> rusqlite::Result<()> {
    let Span { shard, start, end, quality, is_late, is_unsettled, shift } = *span;
    let sql = format!(
        "SELECT {COLUMNS}, rowid FROM spans WHERE pool = ? AND shard = ? AND start_ms < ? ORDER BY start_ms DESC LIMIT 1"
    );
    let read = |row: &Row<'_>| Ok((span_in(row)?.1, row.get::<_, i64>("rowid")?));
    let last = database.prepare_cached(&sql)?.query_row(params![pool, shard.index, start], read).optional()?;
    if let Some((_, id)) = last.filter(|(last, _)| last.is_continued_by(span)) {
        return database.prepare_cached("UPDATE spans SET end_ms = ? WHERE rowid = ?")?.execute([end, id]).map(drop);
    }
    let Quality { is_whole, unknown, unattributed, sampled_ms, is_bridged, is_unconfirmed } = quality;
    let [unknown, unattributed] = [unknown, unattributed].map(|gaps| gaps.names().collect::<Vec<_>>().join(","));
    let Shard { index, count } = shard;
    let values = params![
        pool,
        index,
        count,
        start,
        end,
        is_whole,
        is_late,
        unknown,
        unattributed,
        sampled_ms,
        is_bridged,
        shift,
        is_unconfirmed,
        is_unsettled
    ];
    let sql = format!("INSERT INTO spans ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    database.prepare_cached(&sql)?.execute(values).map(drop)
}

/// Takes a time out of a pool's spans, and notes what that was.
pub fn erase(database: &Connection, pool: &str, [since, until]: [i64; 2]) -> rusqlite::Result<()> {
    let spans = of_pool(database, pool, [since, until])?;
    database
        .execute("DELETE FROM spans WHERE pool = ? AND end_ms > ? AND start_ms < ?", params![pool, since, until])?;
    for span @ Span { shard, start, end, shift, .. } in spans {
        let erased = params![pool, shard.index, shard.count, start.max(since), end.min(until), shift];
        database.execute("INSERT INTO erased VALUES (?, ?, ?, ?, ?, ?)", erased)?;
        for rest in [Span { end: since, ..span }, Span { start: until, ..span }] {
            if rest.start < rest.end {
                add(database, pool, &rest)?;
            }
        }
    }
    Ok(())
}

/// The pools whose hours were erased within a time.
pub fn erased_within(database: &Connection, [start, end]: [i64; 2]) -> rusqlite::Result<Vec<String>> {
    let sql = "SELECT DISTINCT pool FROM erased WHERE end_ms > ? AND start_ms < ? ORDER BY pool";
    database.prepare_cached(sql)?.query_map([start, end], |row| row.get(0))?.collect()
}

/// In the order of their starts.
pub fn booked_times(database: &Connection) -> rusqlite::Result<Vec<(String, BookedTime)>> {
    let columns = "pool, shard, shards, start_ms - shift_ms AS start, end_ms - shift_ms, shift_ms";
    let sql = format!("SELECT {columns}, 0 FROM spans UNION ALL SELECT {columns}, 1 FROM erased ORDER BY start");
    let booked = |row: &Row<'_>| {
        let start = row.get(3)?;
        let end = row.get(4)?;
        let shift = row.get(5)?;
        let is_erased = row.get(6)?;
        Ok((row.get(0)?, BookedTime { shard: shard_in(row)?, start, end, shift, is_erased }))
    };
    database.prepare(&sql)?.query_map([], booked)?.collect()
}

pub fn doubts_within(database: &Connection, [start, end]: [i64; 2]) -> rusqlite::Result<Vec<(String, Doubt)>> {
    let sql = "SELECT pool, start_ms, end_ms, by_ms FROM doubts WHERE end_ms > ? AND start_ms < ?";
    let doubt = |row: &Row<'_>| Ok((row.get(0)?, Doubt { start: row.get(1)?, end: row.get(2)?, by: row.get(3)? }));
    database.prepare_cached(sql)?.query_map([start, end], doubt)?.collect()
}

/// One with a `source` is open: that journal may yet lift it.
pub fn add_doubt(database: &Connection, pool: &str, doubt: &Doubt, source: Option<u64>) -> rusqlite::Result<()> {
    let mut insert = database.prepare_cached("INSERT INTO doubts VALUES (?, ?, ?, ?, ?)")?;
    insert.execute(params![pool, doubt.start, doubt.end, doubt.by, source.map(|origin| origin as i64)]).map(drop)
}

pub fn replace_open_doubt(
    database: &Connection,
    pool: &str,
    source: u64,
    doubt: Option<&Doubt>,
) -> rusqlite::Result<()> {
    database
        .prepare_cached("DELETE FROM doubts WHERE pool = ? AND witness = ?")?
        .execute(params![pool, source as i64])?;
    doubt.map_or(Ok(()), |doubt| add_doubt(database, pool, doubt, Some(source)))
}
