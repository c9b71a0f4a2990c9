//! Saves the books: sheets of hours in tiers, the spans that they cover, and how far each journal has been read.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension, Row, params};

use super::headings::Numbering;
use super::{History, HistoryError, cells};
use crate::ledger::{Book, Bookmark, Books, Cell, DAY, HOUR, HOUR_TIERS, Quality, Span, start_of};
use crate::summary::table::summed;
use crate::summary::{Gaps, Shard};

/// About what a row costs besides its cells.
const ROW_BYTES: usize = 256;
const SPAN_COLUMNS: &str = "pool, shard, shards, start_ms, end_ms, is_whole, is_late, unknown, unattributed";

fn span_in(row: &Row<'_>) -> rusqlite::Result<(String, Span)> {
    let gaps = |column| row.get::<_, String>(column).map(|names| Gaps::named(names.split(',')));
    let quality = Quality { is_whole: row.get(5)?, unknown: gaps(7)?, unattributed: gaps(8)? };
    let shard = Shard { index: row.get(1)?, count: row.get::<_, u32>(2)?.max(1) };
    Ok((row.get(0)?, Span { shard, start: row.get(3)?, end: row.get(4)?, quality, is_late: row.get(6)? }))
}

/// Those that overlap a time in milliseconds, in the order of their starts.
pub fn spans(database: &Connection, [start, end]: [i64; 2]) -> rusqlite::Result<Vec<(String, Span)>> {
    let sql = format!("SELECT {SPAN_COLUMNS} FROM spans WHERE end_ms > ? AND start_ms < ? ORDER BY start_ms");
    database.prepare_cached(&sql)?.query_map([start, end], span_in)?.collect()
}

fn add_span(database: &Connection, pool: &str, span: &Span) -> rusqlite::Result<()> {
    let Span { shard, start, end, quality, is_late } = *span;
    let sql = format!(
        "SELECT {SPAN_COLUMNS}, rowid FROM spans WHERE pool = ? AND shard = ? AND start_ms < ? ORDER BY start_ms DESC LIMIT 1"
    );
    let read = |row: &Row<'_>| Ok((span_in(row)?.1, row.get::<_, i64>("rowid")?));
    let last = database.prepare_cached(&sql)?.query_row(params![pool, shard.index, start], read).optional()?;
    if let Some((_, id)) = last.filter(|(last, _)| last.is_continued_by(span)) {
        return database.prepare_cached("UPDATE spans SET end_ms = ? WHERE rowid = ?")?.execute([end, id]).map(drop);
    }
    let [unknown, unattributed] =
        [quality.unknown, quality.unattributed].map(|gaps| gaps.names().collect::<Vec<_>>().join(","));
    let values = params![pool, shard.index, shard.count, start, end, quality.is_whole, is_late, unknown, unattributed];
    database.prepare_cached("INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?.execute(values).map(drop)
}

/// A book, a step, a time and a pool.
type Place<'a> = (Book, i64, i64, &'a str);

/// Returns the size of the row.
fn add_cells(database: &Connection, place: Place<'_>, mut added: Vec<(i64, Cell)>) -> Result<usize, HistoryError> {
    let (book, step, time, pool) = place;
    let mut select =
        database.prepare_cached("SELECT cells FROM sheets WHERE book = ? AND step = ? AND time = ? AND pool = ?")?;
    let held: Option<Vec<u8>> =
        select.query_row(params![book as i64, step, time, pool], |row| row.get(0)).optional()?;
    added.extend(cells::decode(&held.unwrap_or_default(), time)?);
    let bytes = cells::encode(summed(added), time);
    let write = "INSERT INTO sheets VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET cells = excluded.cells";
    database.prepare_cached(write)?.execute(params![book as i64, step, time, pool, bytes])?;
    Ok(ROW_BYTES + bytes.len())
}

impl History {
    pub fn books(&self) -> Result<Books, HistoryError> {
        let reader: i64 = self.database.query_row("SELECT id FROM reader", [], |row| row.get(0))?;
        let bookmark = |row: &Row<'_>| {
            let (pool, instance, started, read): (_, i64, _, i64) = row.try_into()?;
            Ok(((pool, instance as u64), Bookmark { started, read: read as u64 }))
        };
        let mut select = self.database.prepare("SELECT pool, instance, started_ms, read_ms FROM bookmarks")?;
        let bookmarks = select.query_map([], bookmark)?.collect::<Result<_, _>>()?;
        Ok(Books::new(reader as u64, bookmarks, spans(&self.database, [i64::MIN, i64::MAX])?))
    }

    /// All of it is saved or none, so that no journal is booked twice. Returns about how many bytes that took.
    pub fn save(&mut self, books: &mut Books, now: i64) -> Result<usize, HistoryError> {
        let (change, mut numbering, mut bytes) = (self.database.transaction()?, Numbering::default(), 0);
        let mut rows = BTreeMap::<Place, Vec<_>>::new();
        for ((pool, time), sheet) in &books.unsaved.sheets {
            let mut by_book = BTreeMap::<_, Vec<_>>::new();
            for (heading, &cell) in sheet {
                by_book.entry(heading.book).or_default().extend(numbering.id(&change, heading)?.map(|id| (id, cell)));
            }
            for (step, (&book, cells)) in
                HOUR_TIERS.kept_at(*time, now).flat_map(|step| by_book.iter().map(move |own| (step, own)))
            {
                rows.entry((book, step, start_of(*time, step), pool)).or_default().extend_from_slice(cells);
            }
        }
        for (place, cells) in rows {
            bytes += add_cells(&change, place, cells)?;
        }
        for (pool, spans) in &books.unsaved.spans {
            spans.iter().try_for_each(|span| add_span(&change, pool, span))?;
        }
        for ((pool, instance), Bookmark { started, read }) in books.moved_bookmarks() {
            let mut replace = change.prepare_cached("REPLACE INTO bookmarks VALUES (?, ?, ?, ?)")?;
            replace.execute(params![pool, *instance as i64, started, read as i64])?;
        }
        change.commit()?;
        books.note_saved(1000 * now);
        Ok(bytes)
    }

    /// Is called once an hour. It drops at most four hours or one row of each tier, so a clock that is years wrong for a
    /// moment costs little.
    pub(super) fn thin_hours(&mut self, now: i64) -> Result<(), HistoryError> {
        let change = self.database.transaction()?;
        for (step, horizon) in HOUR_TIERS.horizons(now) {
            let (mut after, mut left) = (i64::MIN, (4 * HOUR / step).max(1));
            let mut select = change.prepare_cached(
                "SELECT min((SELECT coalesce(min(time), ?3) FROM sheets WHERE book = 0 AND step = ?1 AND time > ?2),
                    (SELECT coalesce(min(time), ?3) FROM sheets WHERE book = 1 AND step = ?1 AND time > ?2))",
            )?;
            while left > 0 {
                after = select.query_row([step, after, horizon], |row| row.get(0))?;
                if after >= horizon {
                    break;
                } else if !HOUR_TIERS.kept_at(after, now).any(|kept| kept == step) {
                    change
                        .execute("DELETE FROM sheets WHERE book IN (0, 1) AND step = ? AND time = ?", [step, after])?;
                    left -= 1;
                }
            }
        }
        change.execute("DELETE FROM bookmarks WHERE started_ms + read_ms < ?", [1000 * (now - 30 * DAY)])?;
        Ok(change.commit()?)
    }
}
