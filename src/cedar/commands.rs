//! The commands of a collector, and the right that each needs.

use super::Rights;

pub const SHARED_PORT: i64 = 75;
pub const AUTHENTICATE: i64 = 60010;
pub const NOTHING: i64 = 60011;
/// What `condor_ping` sends, to ask whether another command would be allowed.
pub const PING: i64 = 60040;
pub const QUERY_ANY: i64 = 48;
pub const QUERY_COLLECTORS: i64 = 20;
/// These two are a schedd's.
pub const QUERY_JOB_HISTORY: i64 = 515;
pub const QUERY_JOBS: i64 = 516;

/// Room for the largest ad, and the private one that follows it.
pub const MAX_MESSAGE_BYTES: usize = 2 << 20;
/// For all that comes before a peer is let in.
pub const MAX_HANDSHAKE_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Update,
    /// From a machine that is about to sleep. It waits for a reply.
    UpdateOffline,
    Merge,
    Invalidate,
    Query,
    /// With a constraint, projection and limit for each of several types.
    QuerySeveral,
}

#[derive(Clone, Copy, Debug)]
pub struct Command {
    pub number: i64,
    pub action: Action,
    /// None if the ad says which.
    pub my_type: Option<&'static str>,
    pub needs: Rights,
}

/// Type, the right to change it, and its update, query and invalidation.
const TYPES: [(Option<&str>, Rights, [i64; 3]); 12] = [
    (Some("Machine"), Rights::STARTD, [0, 5, 13]),
    (Some("Scheduler"), Rights::SCHEDD, [1, 6, 14]),
    (Some("Submitter"), Rights::SCHEDD, [11, 12, 18]),
    (Some("DaemonMaster"), Rights::MASTER, [2, 7, 15]),
    (Some("Collector"), Rights::DAEMON, [19, QUERY_COLLECTORS, 21]),
    (Some("Negotiator"), Rights::NEGOTIATOR, [49, 50, 51]),
    (Some("Accounting"), Rights::NEGOTIATOR, [77, 78, 79]),
    (Some("Grid"), Rights::DAEMON, [70, 71, 72]),
    (Some("HAD"), Rights::DAEMON, [55, 56, 57]),
    (Some("License"), Rights::DAEMON, [42, 43, 44]),
    (Some("Storage"), Rights::DAEMON, [45, 46, 47]),
    (None, Rights::DAEMON, [58, 74, 59]),
];

/// The negotiator's queries for private ads, 10 and 54, are left out and so refused: it would take
/// an empty answer for the truth, but after a refusal it asks the real collector.
const OTHERS: [Command; 5] = [
    Command { number: 60, action: Action::UpdateOffline, my_type: Some("Machine"), needs: Rights::STARTD },
    Command { number: 73, action: Action::Merge, my_type: Some("Machine"), needs: Rights::STARTD },
    Command { number: 80, action: Action::Update, my_type: Some("Submitter"), needs: Rights::SCHEDD },
    Command { number: QUERY_ANY, action: Action::Query, my_type: Some("Any"), needs: Rights::READ },
    Command { number: 53, action: Action::QuerySeveral, my_type: None, needs: Rights::READ },
];

impl Command {
    pub fn all() -> impl Iterator<Item = Self> {
        let by_type = TYPES.into_iter().flat_map(|(my_type, right, [update, query, invalidate])| {
            [
                (update, Action::Update, right),
                (query, Action::Query, Rights::READ),
                (invalidate, Action::Invalidate, right),
            ]
            .map(|(number, action, needs)| Self { number, action, my_type, needs })
        });
        by_type.chain(OTHERS)
    }

    pub fn numbered(number: i64) -> Option<Self> {
        Self::all().find(|command| command.number == number)
    }

    /// `condor_ping READ` and the like ask about a command that does nothing. This gives one of ours of that level.
    pub fn of_same_level(number: i64) -> i64 {
        match number {
            NOTHING | 60020 => QUERY_ANY,
            60021 | 60026 => 58,
            60022 => 49,
            60027 => 0,
            60028 => 1,
            60029 => 2,
            other => other,
        }
    }

    pub fn is_query(self) -> bool {
        self.needs == Rights::READ
    }

    /// The type of ad that it is about, given the one that its payload names.
    pub fn ad_type(self, named: Option<&str>) -> Option<&str> {
        match (self.my_type, named) {
            (Some("Machine"), Some(named)) if named.eq_ignore_ascii_case("StartD") => Some(named),
            (fixed, named) => fixed.or(named),
        }
    }
}
