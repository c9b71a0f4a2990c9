//! What a leaf makes of its ads: when it counts them, what it writes in its journal, and what it keeps for its next run.
//! It is handed its clock and its disk.

mod cadence;
mod journal_writer;
mod lookout;
mod observer;
pub mod state;

pub use self::cadence::Cadence;
#[cfg(test)]
pub use self::journal_writer::JournalWriter;
pub use self::observer::{Observation, Observer, ObserverConfig};
