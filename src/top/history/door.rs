//! A way to read the file on a connection of one's own, which neither waits for the writer nor holds it up.

use std::sync::{Arc, Weak};

use parking_lot::RwLock;
use rusqlite::{Connection, OpenFlags};

use super::History;
use super::file::Identity;
use crate::model::calendar::Days;

#[derive(Clone)]
pub struct Door {
    /// A handle that outlived the writer's would, when it is closed, end the locks of the next.
    identity: Weak<Identity>,
    welcome: Arc<RwLock<bool>>,
    days: Days,
}

impl History {
    /// None in memory.
    pub fn door(&self) -> Option<Door> {
        let file = self.file.as_ref()?;
        Some(Door { identity: Arc::downgrade(&file.identity), welcome: file.welcome.clone(), days: self.days.clone() })
    }

    /// Folds the log into the file, which can then be copied alone.
    pub fn close(self) {
        self.file.iter().for_each(|file| file.turn_readers_away());
    }
}

impl Door {
    /// `work` sees the history of one moment, and must not wait for its writer. None if anything is amiss with the file,
    /// which only the writer can deal with.
    pub fn read<T>(&self, work: impl FnOnce(&History) -> T) -> Option<T> {
        let welcome = self.welcome.read();
        let identity = self.identity.upgrade().filter(|identity| *welcome && identity.check_is_ours().is_ok())?;
        let database = Connection::open_with_flags(&identity.path, OpenFlags::SQLITE_OPEN_READ_ONLY).ok()?;
        database.execute_batch("BEGIN").ok()?;
        Some(work(&History { database, file: None, days: self.days.clone() }))
    }
}
