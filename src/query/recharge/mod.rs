//! What turns a report into a bill: a map of who pays, and the prices of hours.

mod cents;
mod map;
mod rates;

pub use self::cents::in_cents;
pub use self::map::{MAX_MAP_BYTES, NameMap};
pub use self::rates::{ModelHours, Rates};
