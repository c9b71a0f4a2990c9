//! Small files: settings, keys and tokens.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

pub fn read_small(path: &Path, most_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(most_bytes + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > most_bytes {
        return Err(io::Error::other(format!("it is over the limit of {} KiB", most_bytes >> 10)));
    }
    Ok(bytes)
}

pub fn read_text(path: &Path, most_bytes: u64) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read_small(path, most_bytes)?).0.into_owned())
}

/// Writes a file that only its owner can read, whole or not at all. Returns false, and leaves it
/// as it is, if there is one already.
pub fn create_private(path: &Path, content: &[u8]) -> io::Result<bool> {
    if path.exists() {
        return Ok(false);
    }
    let directory = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(lost_race) if lost_race.error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        outcome => Ok(outcome.map(|_| true)?),
    }
}
