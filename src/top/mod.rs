//! What a supercollector keeps, and when: samples, hours, peaks and last reports. It is handed its clock and its storage.

pub mod books;
pub mod history;
mod history_writer;
mod last_reports;
pub mod notices;
mod sampler;
#[cfg(test)]
mod simulation;

use std::time::Instant;

pub use self::history_writer::HistoryWriter;
use crate::top::books::ClockReading;
use crate::top::history::{History, HistoryError};

/// One moment, by all of the host's clocks.
#[derive(Clone, Copy)]
pub struct Now {
    pub instant: Instant,
    pub clocks: ClockReading,
}

/// Where the history is.
pub trait Storage: Send {
    fn open(&mut self) -> Result<History, HistoryError>;
    /// For messages.
    fn name(&self) -> String;
}
