//! The messages in a leaf's logs. No field ever changes its meaning. Times are in milliseconds on the leaf's own clock.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use prost::Message;

use crate::leaf::source::{self, Break, Patience, Sender};
use crate::leaf::store::Store;
use crate::model::changes::{Change, Condition, KnownDaemon, KnownMachine, Size};
use crate::model::journal::{PackedFrame, PackedLevels, Quality};
use crate::model::summary::Gaps;

/// Thousands of years, and so far below overflow that no sum of such times can reach it.
pub const MAX_TIME: u64 = 1 << 47;

/// Both clocks when a block was written, and what the leaf was set up for.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Stamp {
    #[prost(uint64, tag = "1")]
    pub time: u64,
    /// Since 1970.
    #[prost(int64, tag = "2")]
    pub wall: i64,
    /// A digest of the settings that decide which ads the leaf has.
    #[prost(fixed64, tag = "3")]
    pub settings: u64,
}

/// The first block in a segment of ads.
#[derive(Message)]
pub struct AdsOpening {
    /// The time of the last mark in the segment from which this one goes on.
    #[prost(uint64, optional, tag = "1")]
    pub follows: Option<u64>,
}

/// The ads are as the blocks before this one say.
#[derive(Message)]
pub struct AdsMark {
    #[prost(message, required, tag = "1")]
    pub stamp: Stamp,
    /// Each in the place of its number.
    #[prost(message, repeated, tag = "2")]
    pub feeds: Vec<Feed>,
    /// The warm-up has ended.
    #[prost(bool, tag = "3")]
    pub is_warm: bool,
    /// Since when ads have been kept.
    #[prost(uint64, tag = "4")]
    pub since: u64,
    /// All ads are in this segment, so no earlier one is needed.
    #[prost(bool, tag = "5")]
    pub is_whole: bool,
}

#[derive(Message)]
pub struct Feed {
    /// `grpc`, `peers`, `daemons`, or the address of a collector that forwards.
    #[prost(string, tag = "1")]
    sender: String,
    #[prost(int64, tag = "2")]
    first: i64,
    #[prost(int64, tag = "3")]
    last: i64,
    #[prost(bool, tag = "4")]
    has_slots: bool,
    #[prost(uint64, optional, tag = "5")]
    lifetime: Option<u64>,
    #[prost(uint64, tag = "6")]
    longest_pause: u64,
    #[prost(int64, tag = "7")]
    longest_pause_seen: i64,
    #[prost(uint64, tag = "8")]
    excused: u64,
    #[prost(int64, optional, tag = "9")]
    closed: Option<i64>,
    #[prost(int64, optional, tag = "10")]
    break_from: Option<i64>,
    #[prost(int64, optional, tag = "11")]
    break_until: Option<i64>,
    #[prost(int64, optional, tag = "12")]
    last_overflow: Option<i64>,
    #[prost(int64, optional, tag = "13")]
    lapsed: Option<i64>,
}

const SENDERS: [(Sender, &str); 3] = [(Sender::Grpc, "grpc"), (Sender::Peers, "peers"), (Sender::Daemons, "daemons")];

impl Feed {
    /// `store` has the leaf's own clock.
    pub fn new(feed: &source::Feed, store: &Store) -> Self {
        let (time, length) = (|time: Instant| store.tick(time), |length: Duration| length.as_millis() as u64);
        Self {
            sender: match feed.sender {
                Sender::Forwarder(address) => address.to_string(),
                sender => SENDERS.iter().filter(|(own, _)| *own == sender).map(|(_, name)| *name).collect(),
            },
            first: time(feed.first),
            last: time(feed.last),
            has_slots: feed.has_slots,
            lifetime: feed.lifetime.map(length),
            longest_pause: length(feed.longest_pause.0),
            longest_pause_seen: time(feed.longest_pause.1),
            excused: length(feed.excused),
            closed: feed.closed.map(time),
            break_from: feed.last_break.map(|gap| time(gap.from)),
            break_until: feed.last_break.map(|gap| time(gap.until)),
            last_overflow: feed.last_overflow.map(time),
            lapsed: feed.lapsed.map(time),
        }
    }

    pub fn read(&self, store: &Store) -> Option<source::Feed> {
        let (time, length) = (|time: i64| store.instant(time), |ms: u64| Duration::from_millis(ms.min(MAX_TIME)));
        let named = SENDERS.iter().find(|(_, name)| *name == self.sender).map(|(sender, _)| *sender);
        let last_break = self.break_from.zip(self.break_until);
        Some(source::Feed {
            patience: Patience::default(),
            connections: 0,
            sender: named.or_else(|| self.sender.parse::<IpAddr>().ok().map(Sender::Forwarder))?,
            first: time(self.first),
            last: time(self.last),
            has_slots: self.has_slots,
            lifetime: self.lifetime.map(length),
            longest_pause: (length(self.longest_pause), time(self.longest_pause_seen)),
            excused: length(self.excused),
            closed: self.closed.map(time),
            last_break: last_break.map(|(from, until)| Break { from: time(from), until: time(until) }),
            last_overflow: self.last_overflow.map(time),
            lapsed: self.lapsed.map(time),
        })
    }
}

/// What has been added to the journal and to the watch over the pool. The first blocks of a segment have all of both.
#[derive(Message)]
pub struct Hours {
    #[prost(message, required, tag = "1")]
    pub stamp: Stamp,
    /// The instance of the leaf's first run.
    #[prost(fixed64, tag = "2")]
    pub origin: u64,
    /// From this block on, no earlier segment is needed.
    #[prost(bool, tag = "3")]
    pub is_whole: bool,
    #[prost(message, repeated, tag = "4")]
    pub frames: Vec<Frame>,
    /// The journal holds up to this. Unset if there is none.
    #[prost(uint64, optional, tag = "5")]
    pub horizon: Option<u64>,
    #[prost(message, repeated, tag = "6")]
    pub readers: Vec<Reader>,
    /// The longest break that is covered.
    #[prost(uint64, tag = "7")]
    pub delay: u64,
    #[prost(bool, tag = "8")]
    pub withholds_users: bool,
    #[prost(message, repeated, tag = "9")]
    pub changes: Vec<LoggedChange>,
    /// The number of the last change so far.
    #[prost(uint64, tag = "10")]
    pub last_change: u64,
    #[prost(int64, optional, tag = "11")]
    pub watching_since: Option<i64>,
    #[prost(message, repeated, tag = "12")]
    pub machines: Vec<Machine>,
    #[prost(message, repeated, tag = "13")]
    pub daemons: Vec<Daemon>,
    /// Of the run that writes it.
    #[prost(fixed64, tag = "14")]
    pub instance: u64,
}

#[derive(Message)]
pub struct Reader {
    #[prost(fixed64, tag = "1")]
    pub id: u64,
    #[prost(uint64, tag = "2")]
    pub saved: u64,
    #[prost(uint64, tag = "3")]
    pub seen: u64,
}

#[derive(Message)]
pub struct Frame {
    #[prost(uint64, tag = "1")]
    time: u64,
    /// Unset while nothing is known.
    #[prost(bool, optional, tag = "2")]
    is_whole: Option<bool>,
    #[prost(string, repeated, tag = "3")]
    unknown: Vec<String>,
    #[prost(string, repeated, tag = "4")]
    unattributed: Vec<String>,
    #[prost(uint32, tag = "5")]
    sampled: u32,
    #[prost(bool, tag = "6")]
    is_bridged: bool,
    #[prost(bytes = "vec", tag = "7")]
    changes: Vec<u8>,
    #[prost(bool, tag = "8")]
    is_unconfirmed: bool,
}

impl From<&PackedFrame> for Frame {
    fn from(frame: &PackedFrame) -> Self {
        let Quality { unknown, unattributed, sampled_ms, is_bridged, is_unconfirmed, .. } =
            frame.quality.unwrap_or_default();
        let [unknown, unattributed] = [unknown, unattributed].map(|gaps| gaps.names().map(String::from).collect());
        let (is_whole, changes) = (frame.quality.map(|quality| quality.is_whole), frame.changes.as_bytes().into());
        Self {
            time: frame.time,
            is_whole,
            unknown,
            unattributed,
            sampled: sampled_ms,
            is_bridged,
            is_unconfirmed,
            changes,
        }
    }
}

impl Frame {
    pub fn read(self) -> Option<PackedFrame> {
        let [unknown, unattributed] = [self.unknown, self.unattributed].map(Gaps::named);
        let quality = |is_whole| Quality {
            is_whole,
            unknown,
            unattributed,
            sampled_ms: self.sampled,
            is_bridged: self.is_bridged,
            is_unconfirmed: self.is_unconfirmed,
        };
        let changes = PackedLevels::from_bytes(&self.changes)?;
        (self.time <= MAX_TIME).then(|| PackedFrame { time: self.time, quality: self.is_whole.map(quality), changes })
    }
}

#[derive(Message)]
pub struct LoggedChange {
    #[prost(int64, tag = "1")]
    time: i64,
    #[prost(string, tag = "2")]
    kind: String,
    #[prost(string, tag = "3")]
    name: String,
    #[prost(string, tag = "4")]
    detail: String,
    #[prost(uint64, optional, tag = "5")]
    count: Option<u64>,
    #[prost(fixed64, optional, tag = "6")]
    identity: Option<u64>,
}

impl From<Change> for LoggedChange {
    fn from(Change { time, kind, name, detail, count, identity }: Change) -> Self {
        Self { time, kind, name, detail, count, identity }
    }
}

impl From<LoggedChange> for Change {
    fn from(LoggedChange { time, kind, name, detail, count, identity }: LoggedChange) -> Self {
        Self { time, kind, name, detail, count, identity }
    }
}

#[derive(Message)]
pub struct Machine {
    #[prost(bytes = "vec", tag = "1")]
    name: Vec<u8>,
    /// A place in `CONDITIONS`. Unset if the machine has been forgotten.
    #[prost(uint32, optional, tag = "2")]
    condition: Option<u32>,
    /// Cores, MiB and GPUs, or nothing.
    #[prost(uint64, repeated, tag = "3")]
    size: Vec<u64>,
    #[prost(uint32, tag = "4")]
    slots: u32,
    #[prost(fixed64, optional, tag = "5")]
    first_slot: Option<u64>,
    #[prost(int64, optional, tag = "6")]
    start: Option<i64>,
    #[prost(bool, tag = "7")]
    is_pilot: bool,
    #[prost(int64, tag = "8")]
    since: i64,
    #[prost(bool, tag = "9")]
    is_resident: bool,
}

const CONDITIONS: [Condition; 4] = [Condition::Working, Condition::Drained, Condition::Unavailable, Condition::Gone];

impl From<(Box<[u8]>, Option<KnownMachine>)> for Machine {
    fn from((name, known): (Box<[u8]>, Option<KnownMachine>)) -> Self {
        let Some(KnownMachine { condition, size, slots, start, is_pilot, since, is_resident }) = known else {
            return Self { name: name.into(), ..Self::default() };
        };
        let condition = CONDITIONS.iter().position(|own| *own == condition).map(|place| place as u32);
        let size = size.map(|Size { cpus, memory_mib, gpus }| vec![cpus, memory_mib, gpus]).unwrap_or_default();
        let (first_slot, start) = start.unzip();
        Self { name: name.into(), condition, size, slots, first_slot, start, is_pilot, since, is_resident }
    }
}

impl From<Machine> for (Box<[u8]>, Option<KnownMachine>) {
    fn from(
        Machine { name, condition, size, slots, first_slot, start, is_pilot, since, is_resident }: Machine,
    ) -> Self {
        let size = size.first_chunk().map(|&[cpus, memory_mib, gpus]| Size { cpus, memory_mib, gpus });
        let (start, since) = (first_slot.zip(start), since.clamp(0, MAX_TIME as i64));
        let known = |&condition| KnownMachine { condition, size, slots, start, is_pilot, since, is_resident };
        (name.into(), condition.and_then(|place| CONDITIONS.get(place as usize)).map(known))
    }
}

#[derive(Message)]
pub struct Daemon {
    #[prost(string, tag = "1")]
    role: String,
    #[prost(string, tag = "2")]
    name: String,
    /// In seconds since 1970. Unset if the daemon has been forgotten.
    #[prost(int64, optional, tag = "3")]
    start: Option<i64>,
    #[prost(int64, optional, tag = "4")]
    gone: Option<i64>,
    #[prost(bool, tag = "5")]
    is_visitor: bool,
    #[prost(fixed64, tag = "6")]
    place: u64,
}

impl From<([String; 2], Option<KnownDaemon>)> for Daemon {
    fn from(([role, name], known): ([String; 2], Option<KnownDaemon>)) -> Self {
        match known {
            Some(KnownDaemon { start, gone, is_visitor, place }) => {
                Self { role, name, start: Some(start), gone, is_visitor, place }
            }
            None => Self { role, name, ..Self::default() },
        }
    }
}

impl From<Daemon> for ([String; 2], Option<KnownDaemon>) {
    fn from(Daemon { role, name, start, gone, is_visitor, place }: Daemon) -> Self {
        let gone = gone.map(|gone| gone.clamp(0, MAX_TIME as i64));
        ([role, name], start.map(|start| KnownDaemon { start, gone, is_visitor, place }))
    }
}
