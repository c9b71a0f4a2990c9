//! What passes between a journal and its readers. Times are in milliseconds on the leaf's own clock, which starts with its
//! first run and goes on through restarts.

use super::levels::{Level, Quality, Subject};

/// From `time` on, these levels hold, and all others as before.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    pub time: u64,
    /// None while nothing is known.
    pub quality: Option<Quality>,
    pub changes: Vec<(Subject, Level)>,
}

/// Goes up in every report, so that the journal of a pool at rest need not be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mark {
    pub last_change: u64,
    /// The journal is final up to this.
    pub horizon: u64,
}

/// How a run of a leaf goes on from the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resumption {
    /// The instance of the first run. It names the journal and the log of changes.
    pub origin: u64,
    /// The instance of the run before.
    pub previous: u64,
    /// When the run before was last saved, and when this one began. Only the leaf's wall clock has measured the time
    /// between them.
    pub stopped: u64,
    pub resumed: u64,
    /// The number of the last change that was saved.
    pub last_change: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PageRequest {
    pub reader: u64,
    /// The reader will never need anything before this.
    pub saved: u64,
    /// None asks only for the time.
    pub from: Option<u64>,
    /// The reader knows the levels at `from`.
    pub has_levels: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Page {
    pub now: u64,
    /// The journal has more after `until`.
    pub has_more: bool,
    /// All the levels at its start. None if it goes on from where the reader was.
    pub opening: Option<Frame>,
    /// In order, after its start and up to `until`.
    pub frames: Vec<Frame>,
    pub until: u64,
}
