//! One pool's ads and jobs: where they come from, how they are kept and counted, and what is withheld.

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
