//! The waiting jobs of a pool's own HTCondor schedds, by kind. They stay at the leaf.

mod autoclusters;
mod explaining;
mod hold_reason;
mod kind;
mod pace;
mod queue;
mod queues;
mod schedd;

pub use self::explaining::{Findings, explain};
pub use self::kind::schedd_of;
pub use self::pace::Pace;
pub use self::queue::{JobListing, Queue, Sighting, status_in_words};
pub use self::queues::{JobQueues, Source};
pub use self::schedd::Schedd;
