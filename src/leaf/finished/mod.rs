//! Finished jobs: reading them from HTCondor's and Slurm's records, and keeping their sums until parents have them.

mod condor;
mod listing;
mod log;
mod reach;
mod sacct;
mod schedd_history;

pub use self::listing::read_listing;
pub use self::log::{Bookmark, JobLog};
pub use self::reach::Reach;
pub use self::sacct::SacctCursor;
use crate::model::finished::{Batch, FinishedJob};

/// The jobs of the last seconds are left for the next reading, so that no second's jobs are cut in two.
const SETTLING_SECONDS: i64 = 2;

/// What one record has turned out to be.
pub enum Entry {
    Job(Box<FinishedJob>),
    Unfinished,
    /// A job that a router has copied, and whose copy counts.
    Routed,
    /// With the cause.
    Bad(String),
}

/// Returns an error to end the reading.
pub type Take<'a> = &'a mut dyn FnMut(Entry) -> Result<(), String>;

/// One look at a schedd's or a cluster's records.
pub struct Harvest {
    pub source: String,
    pub batches: Vec<Batch>,
    pub bookmark: Bookmark,
    /// Why some jobs are lacking, if any are.
    pub loss: Option<String>,
}
