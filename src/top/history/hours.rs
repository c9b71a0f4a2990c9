//! Saves and loads the books: sheets of hours, the spans that they cover, and how far each journal has been read.

use std::collections::BTreeMap;

use rusqlite::{Connection, Row, params};

use super::headings::Numbering;
use super::sheets::{self, Place};
use super::{History, HistoryError, finished, spans};
use crate::model::calendar::DAY;
use crate::top::books::{Bookmark, Books, Entries, Placement, SavedBooks, Tiers};

impl History {
    pub fn books(&self) -> Result<Books, HistoryError> {
        let (reader, time): (i64, i64) =
            self.database.query_row("SELECT id, saved_ms FROM reader", [], |row| row.try_into())?;
        let bookmark = |row: &Row<'_>| {
            let (pool, origin, started, read, instance): (_, i64, _, i64, i64) = row.try_into()?;
            Ok((pool, origin as u64, Bookmark { started, read: read as u64, instance: instance as u64 }))
        };
        let mut bookmarks = self
            .database
            .prepare("SELECT pool, instance, started_ms, read_ms, coalesce(run, instance) FROM bookmarks")?;
        let placement =
            |row: &Row<'_>| Ok((row.get(0)?, Placement { shift: row.get(1)?, unchecked_since: row.get(2)? }));
        let mut placements = self.database.prepare("SELECT pool, shift_ms, unchecked_since_ms FROM placements")?;
        let witness = |row: &Row<'_>| Ok((row.get(0)?, row.get::<_, i64>(1)? as u64));
        let mut witnesses = self.database.prepare("SELECT pool, witness FROM doubts WHERE witness IS NOT NULL")?;
        Ok(Books::new(SavedBooks {
            witnesses: witnesses.query_map([], witness)?.collect::<Result<_, _>>()?,
            reader: reader as u64,
            time,
            days: self.days.clone(),
            placements: placements.query_map([], placement)?.collect::<Result<_, _>>()?,
            bookmarks: bookmarks.query_map([], bookmark)?.collect::<Result<_, _>>()?,
            booked: spans::booked_times(&self.database)?,
        }))
    }

    /// All of it is saved or none, so that no journal is booked twice. Returns about how many bytes that took.
    pub fn save(&mut self, books: &mut Books, now: i64) -> Result<usize, HistoryError> {
        let change = self.database.transaction()?;
        let bytes = add_sheets(&change, &books.unsaved, &books.tiers)?;
        for (pool, spans) in &books.unsaved.spans {
            spans.iter().try_for_each(|span| spans::add(&change, pool, span))?;
        }
        for (pool, doubt) in &books.unsaved.doubts {
            spans::add_doubt(&change, pool, doubt, None)?;
        }
        for ((pool, witness), doubt) in &books.unsaved.open_doubts {
            spans::replace_open_doubt(&change, pool, *witness, doubt.as_ref())?;
        }
        for (pool, Placement { shift, unchecked_since }) in books.moved_placements() {
            change.prepare_cached("REPLACE INTO placements VALUES (?, ?, ?)")?.execute(params![
                pool,
                shift,
                unchecked_since
            ])?;
        }
        for (pool, origin, Bookmark { started, read, instance }) in books.moved_bookmarks() {
            let mut replace = change.prepare_cached("REPLACE INTO bookmarks VALUES (?, ?, ?, ?, ?)")?;
            replace.execute(params![pool, origin as i64, started, read as i64, instance as i64])?;
        }
        change.execute("UPDATE reader SET saved_ms = ?, saves = saves + 1", [1000 * now])?;
        change.commit()?;
        books.note_saved(1000 * now);
        Ok(bytes)
    }

    /// Is called once an hour.
    pub(super) fn thin_hours(&mut self, now: i64) -> Result<(), HistoryError> {
        let tiers = self.hour_tiers();
        let change = self.database.transaction()?;
        sheets::thin(&change, &tiers, now)?;
        finished::ids::thin(&change, tiers.reach(now))?;
        let shift = "coalesce((SELECT shift_ms FROM placements WHERE placements.pool = bookmarks.pool), 0)";
        let forget = format!("DELETE FROM bookmarks WHERE started_ms + read_ms + {shift} < ?");
        change.execute(&forget, [1000 * (now - 30 * DAY)])?;
        Ok(change.commit()?)
    }
}

fn add_sheets(database: &Connection, entries: &Entries, tiers: &Tiers) -> Result<usize, HistoryError> {
    let mut numbering = Numbering::default();
    let mut rows = BTreeMap::<Place, Vec<_>>::new();
    for ((pool, shortest), sheet) in &entries.sheets {
        let mut by_book = BTreeMap::<_, Vec<_>>::new();
        for (heading, &cell) in sheet {
            by_book.entry(heading.book).or_default().extend(numbering.id(database, heading)?.map(|id| (id, cell)));
        }
        for (step, _) in tiers.steps.into_iter().filter(|(step, _)| *step >= shortest.step) {
            for (&book, cells) in &by_book {
                rows.entry((book, step, tiers.row(step, shortest.start)[0], pool))
                    .or_default()
                    .extend_from_slice(cells);
            }
        }
    }
    rows.into_iter().map(|(place, cells)| sheets::add_cells(database, place, cells)).sum()
}
