//! Finished jobs, as sums. Times are in seconds since 1970, by the clock of the schedd or cluster that they are from.

mod batch;
mod job;
mod sums;
mod waits;

pub use self::batch::{Batch, Gatherer, Group, JobsPage, JobsRequest, MAX_COLLECTORS};
pub use self::job::{FinishedJob, JobId, Outcome, Run, size_class};
pub use self::sums::{JobSums, Sum};
pub use self::waits::Waits;
