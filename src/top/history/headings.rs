//! The labels and holders that have hours, each with a number. Users' names are nowhere else in the file.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use rusqlite::{Connection, OptionalExtension, params};

use super::History;
use crate::model::journal::Book;
use crate::model::summary::{OTHER, REMOVED, Relation, Tags, facet};
use crate::query::QueryError;
use crate::top::books::Heading;

/// Past this, the hours of new ones go to `other`, and their peaks are not kept.
const MAX_HEADINGS: i64 = 2_000_000;

/// Finds or makes the numbers of headings, within one transaction.
#[derive(Default)]
pub struct Numbering<'a>(HashMap<&'a Heading, Option<i64>, RandomState>);

impl<'a> Numbering<'a> {
    pub fn id(&mut self, database: &Connection, heading: &'a Heading) -> rusqlite::Result<Option<i64>> {
        if let Some(&known) = self.0.get(heading) {
            return Ok(known);
        }
        let id = match find_or_add(database, heading, MAX_HEADINGS)? {
            None if !heading.is_peak => {
                let names = if matches!(heading.book, Book::Machines | Book::Gpus) {
                    &["arch", "os"]
                } else {
                    &facet::OF_CLAIMS[..]
                };
                let tags = Tags::new(names.iter().map(|&name| (name, OTHER)));
                find_or_add(database, &Heading { tags, ..*heading }, i64::MAX)?
            }
            id => id,
        };
        self.0.insert(heading, id);
        Ok(id)
    }
}

fn find_or_add(database: &Connection, heading: &Heading, most: i64) -> rusqlite::Result<Option<i64>> {
    let tags = heading.tags.as_str().as_bytes();
    let book = heading.book as i64;
    let mut find = database.prepare_cached("SELECT id FROM headings WHERE tags = ? AND book = ? AND is_peak = ?")?;
    if let Some(id) = find.query_row(params![tags, book, heading.is_peak], |row| row.get(0)).optional()? {
        return Ok(Some(id));
    }
    let add = "INSERT INTO headings (tags, book, is_peak)
        SELECT ?, ?, ? WHERE coalesce((SELECT max(id) FROM headings), 0) < ? RETURNING id";
    database.prepare_cached(add)?.query_row(params![tags, book, heading.is_peak, most], |row| row.get(0)).optional()
}

pub fn visit(database: &Connection, book: Book, mut visit: impl FnMut(i64, Heading)) -> rusqlite::Result<()> {
    let mut select = database.prepare_cached("SELECT id, is_peak, tags FROM headings NOT INDEXED WHERE book = ?")?;
    let mut rows = select.query([book as i64])?;
    while let Some(row) = rows.next()? {
        let tags = Tags::from_stored(&String::from_utf8_lossy(row.get_ref(2)?.as_blob()?));
        visit(row.get(0)?, Heading { book, is_peak: row.get(1)?, tags });
    }
    Ok(())
}

/// Puts `item` at the place of a heading's id. Ids are given out in order, so a very large one is from a damaged file.
pub fn file<T: Clone>(by_id: &mut Vec<Option<T>>, id: i64, item: T) {
    if let Some(id) = usize::try_from(id).ok().filter(|&id| id < 1 << 22) {
        by_id.resize(by_id.len().max(id + 1), None);
        by_id[id] = Some(item);
    }
}

/// Wherever it is a home, a twin or a host.
pub fn rename_pool(database: &Connection, old: &str, new: &str) -> rusqlite::Result<()> {
    let mut found = Vec::new();
    for book in Book::ALL {
        let is_meant = |(name, value): (&str, &str)| {
            value == old && (Relation::of_tag(name).is_some() || (book.is_by_holder() && name == facet::HOME))
        };
        visit(database, book, |id, Heading { tags, .. }| {
            let renamed = || Tags::new(tags.iter().map(|tag| (tag.0, if is_meant(tag) { new } else { tag.1 })));
            found.extend(tags.iter().any(is_meant).then(|| (id, renamed())));
        })?;
    }
    retag(database, found)
}

/// The headings of holders whose tag `name` is `old`, with `new` in its place.
fn retagged(database: &Connection, name: &str, old: &str, new: &str) -> rusqlite::Result<Vec<(i64, Tags)>> {
    let mut found = Vec::new();
    for book in Book::ALL.into_iter().filter(|book| book.is_by_holder()) {
        visit(database, book, |id, Heading { tags, .. }| {
            found.extend((tags.get(name) == Some(old)).then(|| (id, tags.with(name, new))));
        })?;
    }
    Ok(found)
}

fn retag(database: &Connection, headings: Vec<(i64, Tags)>) -> rusqlite::Result<()> {
    let mut update = database.prepare_cached("UPDATE headings SET tags = ? WHERE id = ?")?;
    headings.iter().try_for_each(|(id, tags)| update.execute(params![tags.as_str().as_bytes(), id]).map(drop))
}

impl History {
    /// Returns how many headings had the name. No copy of it stays in the file or its log.
    pub fn forget_user(&mut self, user: &str) -> Result<u64, QueryError> {
        // This also finishes an earlier try that a reader has held up.
        self.empty_log()?;
        let renamed = retagged(&self.database, facet::USER, user, REMOVED)?;
        let count = renamed.len() as u64;
        if renamed.is_empty() {
            return Ok(0);
        }
        self.database.execute_batch("PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON")?;
        let change = self.database.transaction()?;
        retag(&change, renamed)?;
        // The unused parts of the table's pages may hold old copies, so it is written anew.
        change.execute_batch(
            "CREATE TEMP TABLE kept AS SELECT * FROM headings; DELETE FROM headings;
            INSERT INTO headings SELECT * FROM kept; DROP TABLE kept",
        )?;
        change.commit()?;
        self.database.execute_batch("PRAGMA secure_delete = OFF")?;
        self.empty_log()?;
        Ok(count)
    }
}
