//! The rows of hours, in tiers. Times are in seconds.

use itertools::Itertools;
use rusqlite::{Connection, OptionalExtension, params};

use super::{HistoryError, cells, finished};
use crate::model::calendar::HOUR;
use crate::model::journal::Book;
use crate::model::summary::table::summed;
use crate::top::books::{Cell, Tiers};

/// About what a row costs besides its cells.
const ROW_BYTES: usize = 256;

/// The index starts with the book, so a search of all books must name them.
const IN_ANY_BOOK: &str = "book IN (0, 1, 2, 3, 4, 5, 6, 7)";
const _: () = assert!(Book::ALL.len() == 8, "add the new book to IN_ANY_BOOK");

/// A book, a step, a time and a pool.
pub type Place<'a> = (Book, i64, i64, &'a str);

/// Empty if there is no such row.
pub fn read(database: &Connection, (book, step, time, pool): Place<'_>) -> rusqlite::Result<Vec<u8>> {
    let mut select =
        database.prepare_cached("SELECT cells FROM sheets WHERE book = ? AND step = ? AND time = ? AND pool = ?")?;
    Ok(select.query_row(params![book as i64, step, time, pool], |row| row.get(0)).optional()?.unwrap_or_default())
}

pub fn write(database: &Connection, (book, step, time, pool): Place<'_>, bytes: &[u8]) -> rusqlite::Result<()> {
    let sql = "INSERT INTO sheets VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET cells = excluded.cells";
    database.prepare_cached(sql)?.execute(params![book as i64, step, time, pool, bytes]).map(drop)
}

/// Returns the size of the row.
pub fn add_cells(database: &Connection, place: Place<'_>, mut added: Vec<(i64, Cell)>) -> Result<usize, HistoryError> {
    let (_, _, time, _) = place;
    added.extend(cells::decode(&read(database, place)?, time)?);
    let bytes = cells::encode(summed(added), time);
    write(database, place, &bytes)?;
    Ok(ROW_BYTES + bytes.len())
}

/// Adds rows of the same book, each with its time.
fn add_rows(database: &Connection, place: Place<'_>, rows: &[(i64, Vec<u8>)]) -> Result<(), HistoryError> {
    match place {
        _ if rows.is_empty() => Ok(()),
        (Book::Finished, ..) => {
            let (mut sums, held) = (finished::cells::Cells::new(), read(database, place)?);
            let mut all = rows.iter().map(|(_, bytes)| bytes).chain([&held]);
            all.try_for_each(|bytes| finished::cells::add_stored(&mut sums, bytes))?;
            Ok(write(database, place, &finished::cells::encode(&sums))?)
        }
        _ => {
            let added = rows.iter().map(|(time, bytes)| cells::decode(bytes, *time)).flatten_ok();
            add_cells(database, place, added.collect::<Result<_, _>>()?).map(drop)
        }
    }
}

/// All from `place` up to `until`, each with its time.
fn rows_from(database: &Connection, place: Place<'_>, until: i64) -> rusqlite::Result<Vec<(i64, Vec<u8>)>> {
    let (book, step, since, pool) = place;
    let sql = "SELECT time, cells FROM sheets WHERE book = ? AND step = ? AND time >= ? AND time < ? AND pool = ?";
    database
        .prepare_cached(sql)?
        .query_map(params![book as i64, step, since, until, pool], |row| row.try_into())?
        .collect()
}

/// Both ends must be those of rows that are kept. A longer row that has one within it is added up anew from the shorter.
pub fn erase(database: &Connection, tiers: &Tiers, pool: &str, [since, until]: [i64; 2]) -> Result<(), HistoryError> {
    let mut shorter = None;
    for (step, _) in tiers.steps {
        let delete =
            format!("DELETE FROM sheets WHERE {IN_ANY_BOOK} AND step = ? AND time >= ? AND time < ? AND pool = ?");
        database.execute(&delete, params![step, tiers.row(step, since)[0], until, pool])?;
        let mut cut: Vec<_> = [since, until]
            .into_iter()
            .map(|end| (end, tiers.row(step, end)))
            .filter(|(end, [start, _])| end != start)
            .map(|(_, row)| row)
            .collect();
        cut.dedup();
        for ([time, end], shorter) in cut.into_iter().filter_map(|row| Some((row, shorter?))) {
            for book in Book::ALL {
                add_rows(database, (book, step, time, pool), &rows_from(database, (book, shorter, time, pool), end)?)?;
            }
        }
        shorter = Some(step);
    }
    Ok(())
}

pub fn rename(database: &Connection, old: &str, new: &str) -> Result<(), HistoryError> {
    database.execute("UPDATE OR IGNORE sheets SET pool = ? WHERE pool = ?", [new, old])?;
    let mut select = database.prepare("DELETE FROM sheets WHERE pool = ? RETURNING book, step, time, cells")?;
    let shared: Vec<(i64, i64, i64, Vec<u8>)> =
        select.query_map([old], |row| row.try_into())?.collect::<Result<_, _>>()?;
    for (book, step, time, bytes) in shared {
        let book =
            Book::numbered(book as usize).ok_or_else(|| HistoryError::Damaged("a row of no known book".into()))?;
        add_rows(database, (book, step, time, new), &[(time, bytes)])?;
    }
    Ok(())
}

/// Drops at most four hours or one row of each tier, so a clock that is years wrong for a while costs little.
pub fn thin(database: &Connection, tiers: &Tiers, now: i64) -> rusqlite::Result<()> {
    database.execute("UPDATE thinned SET until = ?1 WHERE until > ?1", [now])?;
    let first_of = |book: Book| {
        format!("(SELECT coalesce(min(time), ?3) FROM sheets WHERE book = {} AND step = ?1 AND time > ?2)", book as i64)
    };
    let mut select = database.prepare_cached(&format!("SELECT min({})", Book::ALL.map(first_of).join(", ")))?;
    for (step, horizon) in tiers.horizons(now) {
        let mut after = i64::MIN;
        let mut left = (4 * HOUR / step).max(1);
        while left > 0 {
            after = select.query_row([step, after, horizon], |row| row.get(0))?;
            if after >= horizon {
                break;
            } else if !tiers.kept_at(after, now).any(|kept| kept == step) {
                database.execute(
                    &format!("DELETE FROM sheets WHERE {IN_ANY_BOOK} AND step = ? AND time = ?"),
                    [step, after],
                )?;
                let note =
                    "INSERT INTO thinned VALUES (?, ?) ON CONFLICT DO UPDATE SET until = max(until, excluded.until)";
                database.execute(note, [step, tiers.row(step, after)[1]])?;
                left -= 1;
            }
        }
    }
    Ok(())
}

/// Whether any of these rows has been dropped before its time, by a clock that was ahead. Each range is a step, a start
/// and an end.
pub fn lacks_any(database: &Connection, tiers: &Tiers, ranges: &[[i64; 3]], now: i64) -> rusqlite::Result<bool> {
    let mut select = database.prepare_cached("SELECT step, until FROM thinned")?;
    let thinned: Vec<(i64, i64)> = select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
    let is_lacking = |&[step, start, end]: &[i64; 3]| {
        let dropped_until = thinned.iter().find(|(own, _)| *own == step).map_or(i64::MIN, |(_, until)| *until);
        let is_due = |time: &i64| tiers.kept_at(*time, now).any(|kept| kept == step);
        let mut dropped = (start..end.min(dropped_until)).step_by(step as usize).filter(is_due);
        dropped.any(|time| !tiers.is_spared(step, time))
    };
    Ok(ranges.iter().any(is_lacking))
}
