//! Files: settings, keys, tokens, and compressed listings.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use tempfile::{NamedTempFile, TempPath};

use crate::base::os;

/// A grid's directory of CAs has about a thousand.
const MAX_FILES_IN_DIRECTORY: usize = 10_000;

/// In the order of their names, and without hidden ones.
pub fn in_directory(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(directory)?.take(MAX_FILES_IN_DIRECTORY + 1).collect::<io::Result<Vec<_>>>()?;
    if entries.len() > MAX_FILES_IN_DIRECTORY {
        return Err(io::Error::other(format!("it is over the limit of {MAX_FILES_IN_DIRECTORY} files")));
    }
    let shown = entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = shown.map(fs::DirEntry::path).filter(|path| path.is_file()).collect();
    paths.sort();
    Ok(paths)
}

/// The content of a listing, which is compressed if its name ends in `.gz`.
pub fn unpacked<'a>(path: &Path, file: impl Read + 'a) -> Box<dyn Read + 'a> {
    match path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gz")) {
        true => Box::new(Gzip(MultiGzDecoder::new(file))),
        false => Box::new(file),
    }
}

struct Gzip<R>(MultiGzDecoder<R>);

impl<R: Read> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other("cut short: its gzip data ends too soon"),
            io::ErrorKind::InvalidInput => io::Error::other(format!("it is not gzip, or is damaged ({error})")),
            _ => error,
        })
    }
}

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
    match written_aside(path, content, os::private_file_in)?.persist_noclobber(path) {
        Err(lost_race) if lost_race.error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        outcome => Ok(outcome.map(|()| true)?),
    }
}

/// Whoever can open a file can lock it, so a new one is private. One that is read-only will do.
pub fn open_lock(path: &Path) -> io::Result<File> {
    match os::create_private(path) {
        Err(_) if path.exists() => File::open(path),
        outcome => outcome,
    }
}

/// Writes a file whole or not at all. Unless it is `private`, all may read it.
pub fn replace(path: &Path, content: &[u8], private: bool) -> io::Result<()> {
    let create = if private { os::private_file_in } else { os::public_file_in };
    Ok(written_aside(path, content, create)?.persist(path)?)
}

pub fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn written_aside(path: &Path, content: &[u8], create: fn(&Path) -> io::Result<NamedTempFile>) -> io::Result<TempPath> {
    let directory = directory_of(path);
    fs::create_dir_all(directory)?;
    let mut file = create(directory)?;
    file.write_all(content)?;
    file.as_file().sync_all().map(|()| file.into_temp_path())
}
