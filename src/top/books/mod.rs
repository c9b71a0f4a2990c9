//! Hours and peaks. A supercollector reads its leaves' journals, and books each moment once.
//! It is handed the time, and knows nothing of the network or of files.

mod booked;
mod booking;
mod clock;
mod cursor;
mod entries;
mod meter;
mod peaks;
mod placing;
mod reading;
#[cfg(test)]
mod tests;
mod tiers;

pub use self::booked::BookedTime;
pub use self::booking::{Books, PEAK_DELAY_MS, SavedBooks, Stretch};
pub use self::clock::{ClockReading, Disagreement, PATIENCE_MS};
pub use self::cursor::Bookmark;
pub use self::entries::{ALL_POOLS, Cell, Doubt, Entries, Heading, Row, Sheet, Span};
pub use self::placing::Placement;
pub use self::reading::SentRequest;
pub use self::tiers::Tiers;
