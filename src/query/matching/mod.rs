//! How many copies of a job a slot would take, and what stands in the way. It is advice; nothing is claimed.
//! It knows nothing of pools or of the network.

mod clause;
mod filling;
mod fit;
mod job;
mod lookups;
mod matcher;
mod overlay;
mod policies;
mod reads;
mod resource;
mod submit;
mod supply;
#[cfg(test)]
mod tests;
mod threshold;

pub use self::fit::{Blocked, Fit, MAX_OBSTACLES, Nearest, Obstacle, Side};
pub use self::job::{Job, MAX_JOB_BYTES};
pub use self::matcher::{ALWAYS_READ, Matcher, Slot};
pub use self::submit::JobRequest;
