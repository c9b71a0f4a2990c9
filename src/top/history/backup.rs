//! A copy of the file as it was at one moment, made while writing goes on.
//!
//! The log is folded into the file, and a reader then holds on to that state. Until it lets go, SQLite writes only to the
//! log, so the file's own bytes can be copied at any pace.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::{Connection, OpenFlags};

use super::file::{MODE_BYTES, WITHOUT_LOG};
use super::schema::number;
use super::{History, HistoryError};
use crate::query::{Backup, QueryError};

const PART_BYTES: u64 = 1 << 20;
const READER_IN_THE_WAY: &str = "another program is reading the history's file; end it, and try again";

struct Parts {
    _reader: Connection,
    file: Arc<Mutex<File>>,
    position: u64,
    length: u64,
}

impl History {
    pub fn begin_backup(&mut self) -> Result<Backup, QueryError> {
        let refused = |cause: &str| QueryError::Refused(cause.into());
        let file = self.file.as_mut().ok_or_else(|| refused("a demo keeps no file"))?;
        if file.is_being_copied() {
            return Err(refused("another backup is under way; try again when it has ended"));
        } else if !file.fold_log_in(&self.database)? {
            return Err(refused(READER_IN_THE_WAY));
        }
        let reader = Connection::open_with_flags(&file.identity.path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        reader.execute_batch("BEGIN")?;
        let length = (number(&reader, "page_count")? * number(&reader, "page_size")?) as u64;
        Ok(Backup {
            length,
            parts: Box::new(Parts { _reader: reader, file: file.identity.handle.clone(), position: 0, length }),
        })
    }

    /// For work that must leave no old copy in the file or its log. Fails if a backup or another reader is in the way.
    pub(super) fn empty_log(&mut self) -> Result<(), QueryError> {
        let Some(file) = &mut self.file else { return Ok(()) };
        if file.is_being_copied() {
            Err(QueryError::Refused("a backup is under way; try again when it has ended".into()))
        } else if file.fold_log_in(&self.database)? {
            Ok(())
        } else {
            Err(QueryError::Refused(READER_IN_THE_WAY.into()))
        }
    }
}

impl Parts {
    fn read(&mut self) -> io::Result<Vec<u8>> {
        let (mut file, mut part) = (self.file.lock(), vec![0; PART_BYTES.min(self.length - self.position) as usize]);
        file.seek(SeekFrom::Start(self.position))?;
        file.read_exact(&mut part)?;
        if self.position == 0 {
            // So it stands alone, and no log of another file is ever taken for its own.
            for at in MODE_BYTES {
                part[at] = WITHOUT_LOG;
            }
        }
        self.position += part.len() as u64;
        Ok(part)
    }
}

impl Iterator for Parts {
    type Item = Result<Vec<u8>, QueryError>;

    fn next(&mut self) -> Option<Self::Item> {
        (self.position < self.length).then(|| self.read().map_err(|error| HistoryError::from(error).into()))
    }
}
