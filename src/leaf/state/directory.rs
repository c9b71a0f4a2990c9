//! A leaf's own directory within `--state-dir`, which it finds by its pool and holds by a lock.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader, IoSlice, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::SystemTime;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::{Appendix, Disk};
use crate::base::{files, os};
use crate::model::summary::Shard;

/// Of one pool or shard on one host.
const MAX_LEAVES: usize = 32;
const LOCK_FILE: &str = "lock";
const OWNER_FILE: &str = "owner";

/// What tells a leaf from the others on its host.
pub struct Owner {
    pub pool: String,
    pub shard: Shard,
    /// The settings in which two leaves of one pool may differ.
    pub sources: String,
    pub upstreams: String,
    pub ports: String,
}

pub struct Directory {
    /// None if the system has no usual one.
    state_dir: Option<PathBuf>,
    owner: Owner,
    /// With its lock. None until one could be had.
    claimed: Mutex<Option<(PathBuf, File)>>,
    /// A state that is there has not been read, and so must not be replaced.
    pub is_unread: AtomicBool,
}

pub(super) fn digest(text: &str) -> u64 {
    Sha256::digest(text).first_chunk().map_or(0, |first| u64::from_le_bytes(*first))
}

impl Owner {
    /// A line for each of its settings.
    fn mark(&self) -> String {
        [&self.sources, &self.upstreams, &self.ports].map(|setting| format!("{:016x}\n", digest(setting))).concat()
    }

    /// Like `chem-1f3a9c07`. The digest tells apart the names that a file system would not.
    fn stem(&self) -> String {
        let Shard { index, count } = self.shard;
        let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { '_' };
        let name: String = self.pool.chars().take(40).map(plain).collect();
        let shard = if count > 1 { format!("-shard{index}of{count}") } else { String::new() };
        format!("{name}{shard}-{:08x}", digest(&self.pool) as u32)
    }
}

impl Directory {
    pub fn new(state_dir: Option<PathBuf>, owner: Owner) -> Self {
        Self { state_dir, owner, claimed: Mutex::default(), is_unread: AtomicBool::new(false) }
    }

    /// As far as it is known.
    pub fn place(&self) -> PathBuf {
        self.claimed.lock().as_ref().map(|(path, _)| path.clone()).or(self.state_dir.clone()).unwrap_or_default()
    }

    pub fn path(&self) -> io::Result<PathBuf> {
        let mut claimed = self.claimed.lock();
        // If it has been removed, the lock holds nothing.
        claimed.take_if(|(path, lock)| !os::is_same_file(lock, &path.join(LOCK_FILE)).unwrap_or(false));
        let (path, _) = match &mut *claimed {
            Some(claimed) => claimed,
            none => none.insert(self.claim()?),
        };
        if self.is_unread.load(Relaxed) && last_written(path).is_some() {
            return Err(io::Error::other(
                "it could not be read at the start, and is left as it is; mend that, and restart",
            ));
        }
        self.is_unread.store(false, Relaxed);
        Ok(path.clone())
    }

    /// Of those that no one holds, it takes the state that is most like its own, or else a new directory.
    fn claim(&self) -> io::Result<(PathBuf, File)> {
        let state_dir =
            self.state_dir.as_ref().ok_or(io::Error::other("this user has no home for it; give --state-dir"))?;
        let (stem, mark) = (self.owner.stem(), self.owner.mark());
        let candidate = |number| {
            let path = state_dir.join("leaves").join(format!("{stem}.{number}"));
            let Some(written) = last_written(&path) else { return Some((None, path)) };
            let likeness =
                files::read_text(&path.join(OWNER_FILE), 1 << 10).map_or(Some(0), |other| likeness(&mark, &other))?;
            Some((Some((likeness, written)), path))
        };
        let mut candidates: Vec<_> = (1..=MAX_LEAVES).filter_map(candidate).collect();
        candidates.sort_by_key(|(state, _)| std::cmp::Reverse(*state));
        for (_, path) in candidates {
            os::make_private_directory(&path)?;
            let lock = files::open_lock(&path.join(LOCK_FILE))?;
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => continue,
                Err(TryLockError::Error(error)) => return Err(error),
                // The mark is only a hint, and the logs will meet any trouble with writing.
                Ok(()) => drop(files::replace(&path.join(OWNER_FILE), mark.as_bytes(), true)),
            }
            return Ok((path, lock));
        }
        Err(io::Error::other(format!(
            "it is at its limit of {MAX_LEAVES} leaves of one pool; remove those that have gone"
        )))
    }
}

/// How many settings two marks share. None if both the sources and the upstreams differ, since that is another leaf's.
fn likeness(ours: &str, theirs: &str) -> Option<usize> {
    let same: Vec<_> = ours.lines().zip(theirs.lines()).map(|(ours, theirs)| ours == theirs).collect();
    (!same.starts_with(&[false, false])).then(|| same.into_iter().filter(|&is_same| is_same).count())
}

fn last_written(directory: &Path) -> Option<SystemTime> {
    let logs = files::in_directory(directory)
        .ok()?
        .into_iter()
        .filter(|path| path.extension().is_some_and(|own| own == "log"));
    logs.filter_map(|path| path.metadata().ok()?.modified().ok()).max()
}

impl Disk for Directory {
    fn list(&self) -> io::Result<Vec<String>> {
        let paths = files::in_directory(&self.path()?)?;
        Ok(paths.iter().filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect())
    }

    fn read(&self, name: &str) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(BufReader::new(File::open(self.path()?.join(name))?)))
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn Appendix>> {
        let path = self.path()?.join(name);
        Ok(Box::new(GrowingFile { file: os::create_private(&path)?, path }))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.path()?.join(name))
    }
}

struct GrowingFile {
    file: File,
    path: PathBuf,
}

impl Appendix for GrowingFile {
    fn append(&mut self, parts: [&[u8]; 2]) -> io::Result<()> {
        let mut written = self.file.write_vectored(&parts.map(IoSlice::new))?;
        for part in parts {
            self.file.write_all(&part[written.min(part.len())..])?;
            written = written.saturating_sub(part.len());
        }
        Ok(())
    }

    fn check_is_there(&self) -> io::Result<()> {
        let is_there = os::is_same_file(&self.file, &self.path).unwrap_or(false);
        if is_there { Ok(()) } else { Err(io::Error::other("its files have been moved or removed")) }
    }

    fn sync(&mut self) -> io::Result<()> {
        self.file.sync_data()?;
        os::sync_directory(files::directory_of(&self.path))
    }
}
