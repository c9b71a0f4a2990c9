//! A leaf's files in memory, on a disk that can be full and that a kill can interrupt.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::leaf::state::{Appendix, Disk};

#[derive(Clone, Default)]
pub struct MemoryDisk(pub Arc<Mutex<Files>>);

#[derive(Default)]
pub struct Files {
    pub by_name: BTreeMap<String, Vec<u8>>,
    pub is_full: bool,
    /// After so many more changes the process is dead. The one that finds it so is cut short.
    pub fuse: Option<usize>,
    pub is_blown: bool,
}

impl Files {
    fn allow_change(&mut self) -> io::Result<()> {
        self.is_blown |= self.fuse == Some(0);
        self.fuse = self.fuse.map(|left| left.saturating_sub(1));
        if self.is_blown { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
    }
}

impl Disk for MemoryDisk {
    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.0.lock().by_name.keys().cloned().collect())
    }

    fn read(&self, name: &str) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(Cursor::new(self.0.lock().by_name[name].clone())))
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn Appendix>> {
        let mut files = self.0.lock();
        files.allow_change()?;
        assert_eq!(files.by_name.insert(name.into(), Vec::new()), None);
        Ok(Box::new(MemoryFile(self.clone(), name.into())))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        let mut files = self.0.lock();
        files.allow_change()?;
        files.by_name.remove(name).map(drop).ok_or(io::ErrorKind::NotFound.into())
    }
}

struct MemoryFile(MemoryDisk, String);

impl Appendix for MemoryFile {
    fn append(&mut self, parts: [&[u8]; 2]) -> io::Result<()> {
        let (files, bytes) = (&mut *self.0.0.lock(), parts.concat());
        let was_dead = files.is_blown;
        let outcome =
            files.allow_change().and(if files.is_full { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) });
        let length = if outcome.is_ok() { bytes.len() } else { usize::from(!was_dead) * bytes.len() * 2 / 3 };
        files.by_name.get_mut(&self.1).ok_or(io::ErrorKind::NotFound)?.extend(&bytes[..length]);
        outcome
    }

    fn check_is_there(&self) -> io::Result<()> {
        self.0.0.lock().by_name.get(&self.1).map(drop).ok_or(io::ErrorKind::NotFound.into())
    }

    fn sync(&mut self) -> io::Result<()> {
        self.0.0.lock().allow_change()
    }
}
