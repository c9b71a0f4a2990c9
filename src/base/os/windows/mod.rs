//! Job objects, access lists and the service manager.

mod access;
mod accounts;
mod hosting;
mod processes;
mod service;
mod service_files;

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

pub use self::access::{make_private, private_file_in, public_file_in};
pub use self::accounts::{Accounts, HOW_TO_BE_TRUSTED, outsider_at, prove_account};
pub use self::hosting::{
    StopSignals, log_file, reload_signals, report_health, report_stopping, run_as_service, usual_state_directory,
};
pub use self::processes::{ProcessTree, shell};
pub use self::service::Service;
pub use self::service_files::ServiceFiles;

/// A larger file stays open while its rest is read.
const MOST_READ_AHEAD: u64 = 256 << 20;

/// Reads `file` so that it can be replaced meanwhile. Most programs cannot replace a file that is open, however it is
/// shared, so it is read into memory and closed at once.
pub fn without_holding(mut file: impl Read + 'static) -> io::Result<impl Read> {
    let mut start = Vec::new();
    let is_whole = (file.by_ref().take(MOST_READ_AHEAD).read_to_end(&mut start)? as u64) < MOST_READ_AHEAD;
    let rest: Box<dyn Read> = if is_whole { Box::new(io::empty()) } else { Box::new(file) };
    Ok(Cursor::new(start).chain(rest))
}

/// Fails if it is there already.
pub fn create_private(path: &Path) -> io::Result<File> {
    let file = File::create_new(path)?;
    make_private(path).map(|()| file)
}

/// Makes it, and any of its parents that are lacking.
pub fn make_private_directory(path: &Path) -> io::Result<()> {
    if path.is_dir() { Ok(()) } else { std::fs::create_dir_all(path).and_then(|()| make_private(path)) }
}

/// A folder with other uses keeps the access list that its owner has given it.
pub fn is_writable_by_all(_path: &Path) -> io::Result<bool> {
    Ok(false)
}

/// No folder is marked as such.
pub fn is_for_all_accounts(_directory: &Path) -> io::Result<bool> {
    Ok(false)
}

/// Only whether there is one. SQLite's open files cannot be replaced, but a leaf's logs could be, unseen.
pub fn is_same_file(_file: &File, path: &Path) -> io::Result<bool> {
    path.try_exists()
}

/// A file that SQLite has open cannot be removed.
pub fn has_a_name(_file: &File) -> io::Result<bool> {
    Ok(true)
}

/// NTFS logs the names of new files by itself.
pub fn sync_directory(_path: &Path) -> io::Result<()> {
    Ok(())
}

pub fn descriptor_limit() -> Option<u64> {
    None
}

pub fn outlive_file_size_limit() -> io::Result<()> {
    Ok(())
}
