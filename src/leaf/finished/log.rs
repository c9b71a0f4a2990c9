//! A leaf's batches of finished jobs until its parents have them, and its bookmarks. A batch is bytes that mean nothing here.

use std::path::Path;

use anyhow::ensure;
use rusqlite::{Connection, OptionalExtension, params};

use crate::base::files;
use crate::model::finished::{JobsPage, JobsRequest};
use crate::model::journal::MAX_AGE_MS;

const FILE: &str = "jobs.sqlite";
const VERSION: i64 = 1;
const TABLES: &str = "BEGIN;
    CREATE TABLE batches (number INTEGER PRIMARY KEY, made INTEGER NOT NULL, bytes BLOB NOT NULL) STRICT;
    CREATE TABLE bookmarks (source TEXT PRIMARY KEY, mark TEXT NOT NULL, until INTEGER NOT NULL) STRICT;
    CREATE TABLE readers (id INTEGER PRIMARY KEY, saved INTEGER NOT NULL, seen INTEGER NOT NULL) STRICT;
    PRAGMA user_version = 1; COMMIT";

const MAX_BYTES: i64 = 200_000_000;
const MAX_AGE: i64 = MAX_AGE_MS as i64 / 1000;
/// For a parent that has not been seen yet, or that has lost its last saves.
const LEAST_AGE: i64 = 10 * 60;
const MAX_READERS: i64 = 64;
const MAX_BATCHES_IN_A_PAGE: i64 = 4096;

/// How far one source has been read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bookmark {
    /// Only the source's reader knows what it means.
    pub mark: String,
    pub until: i64,
}

pub struct JobLog {
    database: Connection,
    /// The number of the last batch.
    pub last: u64,
    /// Nothing is let go for having been read before so many readers have been seen.
    parents: usize,
}

impl JobLog {
    pub fn open(directory: &Path, parents: usize) -> anyhow::Result<Self> {
        let path = directory.join(FILE);
        files::create_private(&path, b"")?;
        Self::on(Connection::open(path)?, parents)
    }

    /// Its batches come after the one of this number.
    pub fn in_memory(parents: usize, last: u64) -> anyhow::Result<Self> {
        Ok(Self { last, ..Self::on(Connection::open_in_memory()?, parents)? })
    }

    fn on(database: Connection, parents: usize) -> anyhow::Result<Self> {
        let version: i64 = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
        ensure!(version <= VERSION, "it is from a newer version");
        // Batches have users' names.
        database.execute_batch("PRAGMA secure_delete = ON; PRAGMA auto_vacuum = FULL")?;
        if version == 0 {
            database.execute_batch(TABLES)?;
        }
        let last: i64 = database.query_row("SELECT coalesce(max(number), 0) FROM batches", [], |row| row.get(0))?;
        Ok(Self { database, last: last as u64, parents })
    }

    pub fn bookmark(&self, source: &str) -> rusqlite::Result<Option<Bookmark>> {
        let read = |row: &rusqlite::Row<'_>| Ok(Bookmark { mark: row.get(0)?, until: row.get(1)? });
        self.database.query_row("SELECT mark, until FROM bookmarks WHERE source = ?", [source], read).optional()
    }

    /// All of it is saved or none.
    pub fn add(&mut self, source: &str, bookmark: &Bookmark, batches: &[Vec<u8>], now: i64) -> rusqlite::Result<()> {
        let change = self.database.transaction()?;
        for (number, bytes) in (self.last as i64 + 1..).zip(batches) {
            change.execute("INSERT INTO batches VALUES (?, ?, ?)", params![number, now, bytes])?;
        }
        change.execute("REPLACE INTO bookmarks VALUES (?, ?, ?)", params![source, bookmark.mark, bookmark.until])?;
        let_go(&change, self.parents, now)?;
        change.commit()?;
        self.last += batches.len() as u64;
        Ok(())
    }

    /// The next batches, and the number of the last of them.
    pub fn read(&mut self, request: JobsRequest, now: i64) -> rusqlite::Result<(Vec<Vec<u8>>, u64)> {
        let (reader, after) = (request.reader as i64, request.after.min(self.last));
        self.database.execute(
            "REPLACE INTO readers SELECT ?1, ?2, ?3 WHERE (SELECT count(*) FROM readers WHERE id != ?1) < ?4",
            params![reader, after as i64, now, MAX_READERS],
        )?;
        let mut select =
            self.database.prepare("SELECT number, made, bytes FROM batches WHERE number > ? ORDER BY 1 LIMIT ?")?;
        let mut rows = select.query([after as i64, MAX_BATCHES_IN_A_PAGE])?;
        let (mut batches, mut size, mut last) = (Vec::new(), 0, after);
        while size < JobsPage::BYTES
            && let Some(row) = rows.next()?
        {
            let (number, made, bytes): (i64, i64, Vec<u8>) = row.try_into()?;
            if now.abs_diff(made) < request.least_age {
                break;
            }
            (size, last) = (size + bytes.len(), number as u64);
            batches.push(bytes);
        }
        Ok((batches, last))
    }
}

/// Batches go by whole readings, since the last of a reading says that all its jobs have been told. The newest
/// reading stays, since the next batch takes its number from it.
fn let_go(database: &Connection, parents: usize, now: i64) -> rusqlite::Result<()> {
    database.execute("DELETE FROM readers WHERE seen < ?", [now - MAX_AGE])?;
    let all_read = "DELETE FROM batches WHERE made < ? AND number < (SELECT min(number) FROM batches
            WHERE made = (SELECT made FROM batches WHERE number = (SELECT min(saved) FROM readers)))
        AND (SELECT count(*) FROM readers) >= ?";
    database.execute(all_read, [now - LEAST_AGE, parents as i64])?;
    let oldest = "DELETE FROM batches WHERE number < (SELECT number FROM batches
        WHERE made != (SELECT made FROM batches ORDER BY number LIMIT 1) ORDER BY number LIMIT 1)";
    // Only two go for their age, so that a clock which is far ahead for a while costs little.
    for _ in 0..2 {
        database.execute(&format!("{oldest} AND made < ?"), [now - MAX_AGE])?;
    }
    let size = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    while database.query_row(size, [], |row| row.get::<_, i64>(0))? > MAX_BYTES {
        if database.execute(oldest, [])? == 0 {
            break;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_of_version_1_opens_whole() {
        let directory = tempfile::tempdir().unwrap();
        let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/leaf-state/jobs-version-1.sqlite");
        std::fs::copy(fixture, directory.path().join(FILE)).unwrap();
        let mut log = JobLog::open(directory.path(), 1).unwrap();
        let until = log.bookmark("submit-phys.lab.example").unwrap().unwrap().until;
        let (stored, _) = log.read(JobsRequest { reader: 1, after: 0, least_age: 0 }, until).unwrap();
        let groups = stored.iter().flat_map(|bytes| crate::rpc::stored::decode_batch(bytes).unwrap().groups);
        assert_eq!(groups.map(|group| group.ids.len()).sum::<usize>(), 24);
    }

    #[test]
    fn a_reading_that_no_one_has_fetched_goes_whole() {
        let (mut log, bookmark) = (JobLog::in_memory(1, 0).unwrap(), Bookmark { mark: "m".into(), until: 5 });
        log.add("s", &bookmark, &[vec![1], vec![2], vec![3]], 0).unwrap();
        log.add("s", &bookmark, &[vec![4]], MAX_AGE + 1).unwrap();
        let (batches, _) = log.read(JobsRequest { reader: 1, after: 0, least_age: 0 }, MAX_AGE + 1).unwrap();
        assert_eq!(batches.concat(), [4]);
    }

    #[test]
    fn batches_outlive_a_restart_and_stay_until_every_parent_has_saved_them() {
        let directory = tempfile::tempdir().unwrap();
        let bookmark = Bookmark { mark: "m".into(), until: 5 };
        JobLog::open(directory.path(), 2).unwrap().add("s", &bookmark, &[vec![1], vec![2]], 0).unwrap();
        let mut log = JobLog::open(directory.path(), 2).unwrap();
        assert_eq!(log.bookmark("s").unwrap().as_ref(), Some(&bookmark));
        let read = |log: &mut JobLog, reader, after, least_age| {
            log.read(JobsRequest { reader, after, least_age }, 1000).unwrap().0.concat()
        };
        read(&mut log, 1, 2, 0);
        log.add("s", &bookmark, &[vec![3]], 1000).unwrap();
        assert_eq!([read(&mut log, 2, 0, 300), read(&mut log, 2, 2, 0)], [vec![1, 2], vec![3]]);
        log.add("s", &bookmark, &[vec![4]], 1000).unwrap();
        assert_eq!(read(&mut log, 1, 0, 0), [1, 2, 3, 4]);
        assert_eq!([read(&mut log, 1, 3, 0), read(&mut log, 2, 3, 0)], [[4]; 2]);
        log.add("s", &bookmark, &[vec![5]], 1000).unwrap();
        assert_eq!(read(&mut log, 1, 0, 0), [3, 4, 5]);
    }
}
