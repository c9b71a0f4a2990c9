//! Ads from a file.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use super::load::{Attempt, Loaded};
use crate::base::{files, os};

pub async fn read(path: &Path, attempt: Attempt) -> Result<Loaded, String> {
    let path = path.to_owned();
    let loaded =
        attempt.read(move || Ok(files::unpacked(&path, os::without_holding(Unchanging::open(&path)?)?))).await?;
    // This is what `condor_status > file` leaves while it runs, and when it fails.
    if loaded.blank {
        return Err("it is empty; for a pool without ads, write []".into());
    }
    Ok(loaded)
}

/// Fails at its end if the file was written to meanwhile, since what was read may be a mixture.
struct Unchanging {
    file: File,
    at_start: Metadata,
}

impl Unchanging {
    fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        Ok(Self { at_start: file.metadata()?, file })
    }
}

impl Read for Unchanging {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        if length == 0 && self.at_start.is_file() {
            let stamp = |metadata: &Metadata| (metadata.len(), metadata.modified().ok());
            if stamp(&self.file.metadata()?) != stamp(&self.at_start) {
                return Err(io::Error::other(
                    "it changed while it was read; write a new file and rename it into place",
                ));
            }
        }
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_can_be_replaced_while_it_is_read() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("ads");
        files::replace(&path, b"old", false).unwrap();
        let reader = os::without_holding(Unchanging::open(&path).unwrap()).unwrap();
        files::replace(&path, b"newer", false).unwrap();
        assert_eq!(io::read_to_string(reader).unwrap(), "old");
    }
}
