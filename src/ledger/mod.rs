//! Use over time. A leaf writes a journal of its pool's levels, and a supercollector reads it and books each moment once.
//! It is handed the time, and knows nothing of the network or of files.

mod books;
mod counters;
mod entries;
mod journal;
mod levels;
mod meter;
mod packed;
mod peaks;
#[cfg(test)]
mod tests;
mod tiers;

pub use self::books::{Author, Bookmark, Books, Stretch};
pub use self::counters::{Counters, PoolCounters};
pub use self::entries::{ALL_POOLS, Cell, Entries, Heading, Sheet, Span, TICK_MS};
pub use self::journal::{Frame, Journal, Mark, Page, PageRequest};
pub use self::levels::{Book, Level, Levels, Quality, Subject, levels_of};
pub use self::tiers::{DAY, HOUR, HOUR_TIERS, MINUTE, Tiers, start_of};
