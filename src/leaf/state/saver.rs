//! Keeps one log written, and tries again after a failure.

use std::io;
use std::time::{Duration, Instant};

use super::{Disk, Moment};

/// A kill loses at most about this much.
pub const SAVING_INTERVAL: Duration = Duration::from_secs(1);
const RETRY_AFTER: Duration = Duration::from_secs(10);

pub trait LogWriter: Send + 'static {
    fn save(&mut self, disk: &dyn Disk, is_last: bool, clock: &dyn Fn() -> Moment) -> io::Result<()>;
    /// After a failure. The next save starts anew.
    fn give_up(&mut self, disk: &dyn Disk);
}

pub struct Saver<W> {
    writer: W,
    /// The last failure, unless a save has worked since, and when to try again.
    trouble: Option<(String, Instant)>,
}

impl<W: LogWriter> Saver<W> {
    pub fn new(writer: W) -> Self {
        Self { writer, trouble: None }
    }

    pub fn trouble(&self) -> Option<&str> {
        self.trouble.as_ref().map(|(cause, _)| cause.as_str())
    }

    /// Is called at least once in a [`SAVING_INTERVAL`].
    pub fn save(&mut self, disk: &dyn Disk, is_last: bool, clock: &dyn Fn() -> Moment) {
        if is_last || self.trouble.as_ref().is_none_or(|(_, retry)| clock().instant >= *retry) {
            let failure = self.writer.save(disk, is_last, clock).inspect_err(|_| self.writer.give_up(disk)).err();
            self.trouble = failure.map(|error| (error.to_string(), clock().instant + RETRY_AFTER));
        }
    }
}
