//! Where a node keeps what outlives it, and keeping other accounts out of there.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::base::os;

/// Directories that may stand in one of ours. Any other shows that it has further uses, as a home or `/var/lib` has.
const USUAL_DIRECTORIES: [&str; 4] = ["leaves", "certs", "old", "lost+found"];
/// How the names of all that we keep there start.
const OWN_NAMES: [&str; 4] = ["history.", "notices.", "condor-sessions.", "leaves"];
/// From `leaves` down to a leaf's files.
const DEPTH: usize = 2;

pub enum Place {
    /// None if the system has no usual one.
    Directory(Option<PathBuf>),
    Memory,
}

impl Place {
    /// Makes the directory, or closes what an earlier version or a copy has left open in it. Whoever writes there reports
    /// a directory that cannot be used.
    pub fn make_private(&self) {
        let Self::Directory(Some(directory)) = self else { return };
        let Ok(entries) = os::make_private_directory(directory).and_then(|()| entries_of(directory)) else { return };
        let name_of = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let is_foreign = |path: &PathBuf| path.is_dir() && !USUAL_DIRECTORIES.contains(&&*name_of(path));
        // Whoever may write to it could move our files away, whatever else it is for.
        let is_to_close = !entries.iter().any(is_foreign) || matches!(os::is_writable_by_all(directory), Ok(true));
        if is_to_close && matches!(os::is_for_all_accounts(directory), Ok(false)) {
            // A volume may belong to root. What is in it is private all the same.
            let _ = os::make_private(directory);
        }
        // The manual has a history put there before a backup takes its place.
        let put_aside = entries_of(&directory.join("old")).unwrap_or_default();
        for path in entries
            .iter()
            .chain(&put_aside)
            .filter(|path| OWN_NAMES.iter().any(|start| name_of(path).starts_with(start)))
        {
            if let Err(error) = make_all_private(path, DEPTH) {
                tracing::warn!(path = %path.display(), %error, "cannot close this to other accounts");
            }
        }
    }
}

fn entries_of(directory: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect()
}

/// A link may lead to what is not ours, and another leaf may remove a file meanwhile.
fn make_all_private(path: &Path, depth: usize) -> io::Result<()> {
    let Some(metadata) = path.symlink_metadata().ok().filter(|metadata| !metadata.is_symlink()) else { return Ok(()) };
    os::make_private(path)?;
    if metadata.is_dir() && depth > 0 {
        for entry in entries_of(path)? {
            make_all_private(&entry, depth - 1)?;
        }
    }
    Ok(())
}
