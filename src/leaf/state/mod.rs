//! What a leaf keeps for its next run, in two logs: its pushed ads, and its hours with its changes.
//!
//! Each log is a series of segments that are only ever appended to, so a kill can cost no more than the last block.

mod ads;
mod directory;
mod format;
mod hours;
mod resume;
mod saver;
mod segments;
#[cfg(test)]
mod tests;

use std::io::{self, Read};
use std::time::Instant;

pub use self::ads::AdsWriter;
pub use self::directory::{Directory, Owner};
pub use self::hours::HoursWriter;
pub use self::resume::{Resumed, Start, resume};
pub use self::saver::{LogWriter, SAVING_INTERVAL, Saver};

/// The files of one leaf.
pub trait Disk: Send + Sync {
    fn list(&self) -> io::Result<Vec<String>>;
    fn read(&self, name: &str) -> io::Result<Box<dyn Read + '_>>;
    /// Fails if it is there already.
    fn create(&self, name: &str) -> io::Result<Box<dyn Appendix>>;
    fn remove(&self, name: &str) -> io::Result<()>;
}

/// A file that is being written.
pub trait Appendix: Send {
    fn append(&mut self, parts: [&[u8]; 2]) -> io::Result<()>;
    /// Fails if it can no longer be found under its name.
    fn check_is_there(&self) -> io::Result<()>;
    fn sync(&mut self) -> io::Result<()>;
}

/// The host's two clocks, read together.
#[derive(Clone, Copy)]
pub struct Moment {
    pub instant: Instant,
    /// In milliseconds since 1970.
    pub wall: i64,
}
