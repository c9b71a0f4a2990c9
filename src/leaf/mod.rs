//! What a leaf makes of its ads: when it counts them, what it writes in its journal, and what it keeps for its next run.
//! It is handed its clock and its disk.

pub mod batch;
mod cadence;
mod change_schedule;
pub(crate) mod definitions;
pub(crate) mod finished;
pub(crate) mod jobs;
mod journal_writer;
mod observer;
pub(crate) mod source;
pub mod state;
pub mod store;
mod withholding;
mod workload;

pub use self::cadence::Cadence;
#[cfg(test)]
pub use self::journal_writer::JournalWriter;
pub use self::observer::{Observation, Observer, ObserverConfig};
pub use self::withholding::Sharing;
