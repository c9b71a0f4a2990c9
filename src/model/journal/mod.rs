//! A leaf's record of what is in use over time, and the pages in which a supercollector reads it.

mod books;
mod busy;
mod coarsening;
mod demand;
mod levels;
mod packed;
mod pages;
mod record;
mod source;

pub use self::books::PackedBooks;
pub use self::busy::{Business, Busy};
pub use self::coarsening::withhold_users;
pub use self::levels::{Book, Level, Levels, Quality, Subject, apply, level_rows_of, levels_of};
pub use self::packed::PackedLevels;
pub use self::pages::{Frame, Mark, Page, PageRequest, Resumption};
pub use self::record::{Journal, LONGEST_PAUSE_MS, MAX_AGE_MS, PackedFrame, Reader};
pub use self::source::{JournalSource, Overlapping};
