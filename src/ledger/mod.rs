//! Use over time. A leaf writes a journal of its pool's levels, and a supercollector reads it and books each moment once.
//! It is handed the time, and knows nothing of the network or of files.

mod booked;
mod books;
mod clock;
mod coarsening;
mod counters;
mod cursor;
mod days;
mod entries;
mod journal;
mod levels;
mod meter;
mod packed;
mod pages;
mod peaks;
mod placing;
mod reading;
#[cfg(test)]
mod tests;
mod tiers;

pub use self::booked::BookedTime;
pub use self::books::{Books, Overlapping, PEAK_DELAY_MS, SavedBooks, Stretch};
pub use self::clock::{ClockReading, Disagreement, PATIENCE_MS};
pub use self::coarsening::withhold_users;
pub use self::counters::{Counters, PoolCounters};
pub use self::cursor::{Author, Bookmark};
pub use self::days::Days;
pub use self::entries::{ALL_POOLS, Cell, Doubt, Entries, Heading, Row, Sheet, Span, TICK_MS};
pub use self::journal::{Journal, LONGEST_PAUSE_MS, PackedFrame, Reader};
pub use self::levels::{Book, Level, Levels, Quality, Subject, levels_of};
pub use self::packed::PackedLevels;
pub use self::pages::{Frame, Mark, Page, PageRequest, Resumption};
pub use self::placing::Placement;
pub use self::reading::SentRequest;
pub use self::tiers::{DAY, HOUR, MINUTE, Tiers, start_of};
