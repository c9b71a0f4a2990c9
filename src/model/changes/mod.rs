//! What happens to machines and daemons. A leaf notices it and keeps it in a log, which supercollectors read.
//! It is handed the time, in milliseconds on the leaf's own clock, and knows nothing of ads or of the network.

mod daemons;
mod log;
mod machines;
mod memory;
#[cfg(test)]
mod tests;

pub use self::daemons::{Daemon, Daemons, KnownDaemon, LostDaemon};
pub use self::log::{Log, MAX_PAGE, PILOTS};
pub use self::machines::{Certainty, Condition, KnownMachine, Machine, Machines, Size};
pub use self::memory::WatchMemory;
use crate::model::journal::Resumption;

/// A later version may have more.
pub mod kind {
    pub const MACHINE_NEW: &str = "machine_new";
    pub const MACHINE_GONE: &str = "machine_gone";
    pub const MACHINE_UNAVAILABLE: &str = "machine_unavailable";
    pub const MACHINE_DRAINED: &str = "machine_drained";
    pub const MACHINE_BACK: &str = "machine_back";
    pub const CAPACITY_CHANGED: &str = "capacity_changed";
    pub const DAEMON_RESTARTED: &str = "daemon_restarted";
    pub const DAEMON_GONE: &str = "daemon_gone";
    pub const DAEMON_BACK: &str = "daemon_back";
    pub const POOL_STATE: &str = "pool_state";
    pub const CHANGES_LOST: &str = "changes_lost";
    pub const AMENDED: &str = "amended";

    pub const ALL: [&str; 12] = [
        MACHINE_NEW,
        MACHINE_GONE,
        MACHINE_UNAVAILABLE,
        MACHINE_DRAINED,
        MACHINE_BACK,
        CAPACITY_CHANGED,
        DAEMON_RESTARTED,
        DAEMON_GONE,
        DAEMON_BACK,
        POOL_STATE,
        CHANGES_LOST,
        AMENDED,
    ];
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Change {
    /// In milliseconds: at a leaf on its own clock, and above it since 1970.
    pub time: i64,
    pub kind: String,
    /// The machine, daemon or pool or, in brackets, what a count is of.
    pub name: String,
    pub detail: String,
    /// How many machines it stands for, if it is a count and names none.
    pub count: Option<u64>,
    /// Of a schedd's restart. It is the same in every pool that the schedd flocks to.
    pub identity: Option<u64>,
}

impl Change {
    pub fn new(time: i64, kind: &str, name: String, detail: String) -> Self {
        Self { time, kind: kind.into(), name, detail, ..Self::default() }
    }
}

/// How much it means when something happens to it. Each has an allowance of its own, so that none drowns out another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Pilot,
    /// It has come within the last day.
    Newcomer,
    Resident,
    Daemon,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChangesPage {
    pub now: i64,
    /// The number of the change before the first here.
    pub after: u64,
    pub changes: Vec<Change>,
}

/// Goes up in every report, so that the log of a pool at rest need not be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LogMark {
    /// The number of the last change.
    pub last: u64,
    /// From when on the leaf has known all of its pool, and so misses nothing.
    pub watching_since: Option<i64>,
}

/// The run of a leaf whose log is read for a pool, or for a shard of it.
#[derive(Clone, Debug)]
pub struct ChangeSource {
    pub pool: String,
    pub shard: u32,
    pub instance: u64,
    pub resumption: Option<Resumption>,
    pub mark: LogMark,
}

impl ChangeSource {
    /// The name of its log.
    pub fn origin(&self) -> u64 {
        self.resumption.map_or(self.instance, |resumption| resumption.origin)
    }
}

/// What is remembered of something that has gone tells its return from a newcomer.
const REMEMBRANCE_MS: i64 = 7 * DAY_MS;
const DAY_MS: i64 = 24 * 3_600_000;
