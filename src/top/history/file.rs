//! Opens the file, but only if it is sound, of a version that we know, and no one else's. And notices if it is replaced.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::HistoryError;
use super::schema::{APPLICATION_ID, current_version, number, prepare};
use crate::base::{files, os};

/// Reading all of a larger file would hold up the start. Damage to it is found when that part is used.
const MAX_CHECKED_BYTES: u64 = 32 << 20;
/// Past this, the log is written into the file.
const LOG_BYTES: u64 = 4 << 20;
/// Readers that overlap keep it from starting anew. Past this, they are waited for.
const MAX_LOG_BYTES: u64 = 256 << 20;
const HEADER: Range<u64> = 0..100;
/// Where SQLite's header says whether the file goes with a log, and what it says if not.
pub const MODE_BYTES: [usize; 2] = [18, 19];
pub const WITHOUT_LOG: u8 = 1;
const APPLICATION_BYTES: Range<usize> = 68..72;

/// The file that a connection has open. It must outlive the connection, since closing any handle to a file ends all of this
/// process's locks on it.
pub struct OpenFile {
    pub identity: Arc<Identity>,
    /// Each reader holds it. It says whether they may come.
    pub welcome: Arc<RwLock<bool>>,
    log: File,
    _lock: File,
}

/// What tells the file from any that is put in its place.
pub struct Identity {
    pub path: PathBuf,
    /// A backup shares it.
    pub handle: Arc<Mutex<File>>,
    /// Where the page lies that counts the saves, and the file's stamp as our last write has left it.
    telltale: Range<u64>,
    stamp: Mutex<Vec<u8>>,
}

fn log_of(path: &Path) -> PathBuf {
    path.with_extension("sqlite-wal")
}

fn read_part(mut file: &File, part: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity((part.end - part.start) as usize);
    file.seek(SeekFrom::Start(part.start))?;
    file.take(part.end - part.start).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// It differs between any two states of a history.
fn stamp_of(file: &File, telltale: &Range<u64>) -> io::Result<Vec<u8>> {
    Ok([read_part(file, HEADER)?, read_part(file, telltale.clone())?].concat())
}

/// Whether a file with this header is one that no supercollector has opened.
fn stands_alone(header: &[u8]) -> bool {
    header.get(MODE_BYTES[0]) == Some(&WITHOUT_LOG)
}

pub fn open(path: &Path) -> Result<(Connection, OpenFile), HistoryError> {
    os::make_private_directory(files::directory_of(path))?;
    let lock = files::open_lock(&path.with_extension("lock"))?;
    lock.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => HistoryError::InUse,
        TryLockError::Error(error) => error.into(),
    })?;
    let size = |path: &Path| fs::metadata(path).ok().map(|metadata| metadata.len());
    let has_log = size(&log_of(path)) > Some(0);
    // SQLite would take it for new, and discard the log.
    if size(path) == Some(0) && has_log {
        return Err(HistoryError::Damaged("it is empty, but its log is not".into()));
    } else if path.exists() {
        // A backup has taken the place of the file that the log is of. SQLite would play the log over it.
        if has_log && stands_alone(&read_part(&File::open(path)?, HEADER)?) {
            fs::remove_file(log_of(path))?;
        }
        // SQLite gives its other files the rights of this one.
        os::make_private(path)?;
        check(path, size(path) <= Some(MAX_CHECKED_BYTES))?;
    } else {
        os::create_private(path)?;
    }
    let database = Connection::open(path)?;
    // What is committed then outlives the process. A loss of power may undo the last few commits, but damages nothing.
    database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
    // The file itself then changes only when we say, so any other change to it is someone else's.
    database.execute_batch(&format!("PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = {LOG_BYTES}"))?;
    let database = prepare(database)?;
    let handle = File::open(path)?;
    let page: i64 =
        database.query_row("SELECT rootpage FROM sqlite_schema WHERE name = 'reader'", [], |row| row.get(0))?;
    let [start, end] = [page - 1, page].map(|page| number(&database, "page_size").map(|size| (page * size) as u64));
    let telltale = start?..end?;
    let stamp = Mutex::new(stamp_of(&handle, &telltale)?);
    let file = OpenFile {
        identity: Arc::new(Identity { path: path.to_owned(), handle: Arc::new(Mutex::new(handle)), telltale, stamp }),
        welcome: Arc::new(RwLock::new(true)),
        log: File::options().write(true).open(log_of(path))?,
        _lock: lock,
    };
    Ok((database, file))
}

/// Fails unless the file is a history that this version can open. It is not changed.
pub fn check(path: &Path, all_pages: bool) -> Result<(), HistoryError> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let application = number(&database, "application_id")?;
    let version = number(&database, "user_version")?;
    let is_blank = (application, version, number(&database, "schema_version")?) == (0, 0, 0);
    if version > current_version() && application == APPLICATION_ID {
        return Err(HistoryError::Newer(version));
    } else if (application != APPLICATION_ID || version < 1) && !is_blank {
        return Err(HistoryError::Damaged("it is not a supercollector's".into()));
    } else if !all_pages {
        return Ok(());
    }
    let verdict: String = database.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" { Ok(()) } else { Err(HistoryError::Damaged(verdict.replace('\n', " "))) }
}

/// Whether it is as `backup` has written it.
pub fn is_backup(path: &Path) -> io::Result<bool> {
    let header = read_part(&File::open(path)?, HEADER)?;
    Ok(stands_alone(&header) && header.get(APPLICATION_BYTES) == Some(&(APPLICATION_ID as i32).to_be_bytes()))
}

/// Writes the log into the file. Returns false if a reader is in the way.
fn checkpoint(database: &Connection, mode: &str) -> rusqlite::Result<bool> {
    database.query_row(&format!("PRAGMA wal_checkpoint({mode})"), [], |row| row.get(0)).map(|is_busy: bool| !is_busy)
}

impl Identity {
    /// Fails if the file at our path is no longer the one that we have written.
    pub fn check_is_ours(&self) -> Result<(), HistoryError> {
        let (written, handle) = (self.stamp.lock(), self.handle.lock());
        if !self.path.exists() {
            return Err(HistoryError::Removed);
        } else if !os::is_same_file(&handle, &self.path)? {
            return Err(HistoryError::Replaced);
        }
        let stamp = stamp_of(&handle, &self.telltale)?;
        if stamp == *written && !stands_alone(&stamp) { Ok(()) } else { Err(HistoryError::Overwritten) }
    }

    fn write_from_log(&self, database: &Connection, mode: &str) -> Result<bool, HistoryError> {
        self.check_is_ours()?;
        let mut stamp = self.stamp.lock();
        let outcome = checkpoint(database, mode);
        *stamp = stamp_of(&self.handle.lock(), &self.telltale)?;
        Ok(outcome?)
    }
}

impl OpenFile {
    /// Waits for our own readers, writes all of the log into the file, and empties it. Returns false if another reader is
    /// in the way.
    pub fn fold_log_in(&mut self, database: &Connection) -> Result<bool, HistoryError> {
        let _alone = self.welcome.write();
        self.identity.write_from_log(database, "TRUNCATE")
    }

    pub fn keep_log_short(&mut self, database: &Connection) -> Result<(), HistoryError> {
        match self.log.metadata()?.len() {
            ..=LOG_BYTES => Ok(()),
            MAX_LOG_BYTES.. if self.welcome.is_locked() && !self.is_being_copied() => {
                self.fold_log_in(database).map(drop)
            }
            _ => self.identity.write_from_log(database, "PASSIVE").map(drop),
        }
    }

    pub fn is_being_copied(&self) -> bool {
        Arc::strong_count(&self.identity.handle) > 1
    }

    /// Comes before the connection is closed, and waits for those that are there.
    pub fn turn_readers_away(&self) {
        *self.welcome.write() = false;
    }

    /// Closes it so that neither it nor a file that has taken its place comes to harm. Returns where it has been put, if it
    /// would otherwise be lost.
    pub fn abandon(self, database: Connection, cause: &HistoryError, now: i64) -> io::Result<Option<PathBuf>> {
        self.turn_readers_away();
        let Identity { path, handle, .. } = &*self.identity;
        let _ = database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        if matches!(cause, HistoryError::Removed | HistoryError::Replaced) {
            // Wherever it is now, its log has not gone with it.
            let _ = checkpoint(&database, "TRUNCATE");
        }
        drop(database);
        if matches!(cause, HistoryError::Damaged(_)) {
            return Ok(None);
        }
        self.log.set_len(0)?;
        let mut handle = handle.lock();
        if !matches!(cause, HistoryError::Replaced) || os::has_a_name(&handle)? {
            return Ok(None);
        }
        let rescued = path.with_extension(format!("replaced-{now}.sqlite"));
        let mut copy = os::private_file_in(files::directory_of(path))?;
        handle.seek(SeekFrom::Start(0))?;
        io::copy(&mut *handle, copy.as_file_mut())?;
        copy.as_file().sync_all()?;
        copy.persist(&rescued)?;
        Ok(Some(rescued))
    }
}
