//! Why jobs wait. Their leaves know them by kind, and each kind is judged in every pool that its schedd reaches.

mod judging;
mod kinds;
mod prospect;
mod review;
mod verdict;
mod why;

pub use self::kinds::{Candidate, JobName, JobText, QueueNews, QueueState, WaitingInquiry, WaitingJobs};
pub use self::prospect::{ENOUGH_COPIES, MAX_UNREAD_NAMES, MAX_WANTED_NAMES, Prospect, READ_NAMES};
pub use self::review::{Review, Verdicts};
pub use self::verdict::{Verdict, verdict};
pub use self::why::{Explanation, WhyQuestion};
