//! Keeps a pool's journals in step with the calendar, whatever the clocks do.
//!
//! A pool has a time of its own, in which its journals are joined and which never steps. When this host's clock has
//! stepped for good, only the shift from that time to the calendar changes. So a step moves hours, which is noted as a doubt,
//! and neither drops nor doubles them.

use std::collections::{BTreeMap, BTreeSet};

use super::booked::BookedTimes;
use super::clock::{ClockReading, Disagreement, SteadyClock};
use super::cursor::{Bookmark, Contact, Cursor, Turn};
use super::entries::Doubt;
use crate::model::calendar::start_of;
use crate::model::counters::TICK_MS;
use crate::model::journal::{JournalSource, Resumption};

/// A slower reply says too little of the leaf's clock to go by.
const SLOWEST_REPLY_MS: i64 = 3000;
/// So small a difference is left as it is.
const LEAST_SLIP_MS: i64 = 1000;
/// A difference is taken for drift up to this, and one part in so many of the time since the clocks last agreed.
const DRIFT_MS: i64 = 2000;
const DRIFT_PARTS: i64 = 2000;
/// A host that boots knows the time of day only to a few seconds.
const BOOT_ERROR_MS: i64 = 4000;
/// A clock that is found to have stepped is doubted back to the last time that hours were placed by it alone, if that was
/// within this time.
const SUSPICION_MS: i64 = 24 * 3_600_000;
/// Each is the run of a leaf that kept no state, or the runs of one that did. Past this, the oldest are forgotten.
const MAX_JOURNALS: usize = 4096;

/// When a leaf read its clock, and what it read.
#[derive(Clone, Copy)]
pub struct Sighting {
    pub asked: ClockReading,
    pub answered: ClockReading,
    pub theirs: u64,
}

/// What is saved of how a pool's time lies on the calendar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// What to add to the pool's time to get the calendar's.
    pub shift: i64,
    /// From when on its place rests on one clock's word, in the pool's time.
    pub unchecked_since: Option<i64>,
}

#[derive(Default)]
pub(super) struct PoolTime {
    /// It gives the time on the calendar. None until a leaf has answered this process.
    clock: Option<SteadyClock>,
    /// Some journal has been matched with that clock, which from then on only evidence of its own can move.
    is_in_use: bool,
    /// A leaf that has run since before this process has been matched with it.
    is_borne_out: bool,
    /// The journals that have once let a replica be matched first.
    gave_way: BTreeSet<u64>,
    pub shift: i64,
    pub unchecked_since: Option<i64>,
    pub saved: Placement,
    /// The journals for which an open doubt has been saved.
    pub witnesses: BTreeSet<u64>,
    pub booked: BookedTimes,
    /// By the names of the journals.
    pub cursors: BTreeMap<u64, Cursor>,
}

impl PoolTime {
    pub fn now(&self, reading: ClockReading) -> Option<i64> {
        Some(self.clock?.now(reading) - self.shift)
    }

    pub fn placement(&self) -> Placement {
        Placement { shift: self.shift, unchecked_since: self.unchecked_since }
    }

    /// Where a doubt starts that arose at `time`. Both are in the pool's time.
    fn doubted_from(&self, time: i64) -> i64 {
        self.unchecked_since.filter(|since| time - since < SUSPICION_MS).map_or(time, |since| since.min(time))
    }

    /// Whether a leaf's clock bears out the host's.
    pub fn vouches_for_host(&self) -> bool {
        self.is_borne_out && self.clock.is_some_and(|clock| clock.disagreement().is_none())
    }

    pub fn open_doubt(&self, reading: ClockReading) -> Option<Doubt> {
        let clock = self.clock?;
        let Disagreement { since, by } = clock.disagreement()?;
        Some(Doubt { start: self.doubted_from(since - self.shift) + self.shift, end: clock.now(reading), by })
    }

    /// An open doubt is saved with the journal that was matched last, and stands if that is never read again. Returns what
    /// is to be saved for each journal.
    pub fn review_open_doubts(&mut self, reading: ClockReading) -> Vec<(u64, Option<Doubt>)> {
        let matched = |origin: &u64| Some(self.cursors.get(origin)?.contact?.matched);
        let lifted = self.witnesses.extract_if(.., |origin| matched(origin).is_some());
        let mut changes: Vec<_> = lifted.map(|origin| (origin, None)).collect();
        let witness = self.cursors.keys().copied().max_by_key(matched);
        if let Some((doubt, witness)) = self.open_doubt(reading).zip(witness) {
            self.witnesses.insert(witness);
            changes.push((witness, Some(doubt)));
        }
        changes
    }

    /// Returns a doubt if the pool has now followed a step of the host's clock.
    pub fn watch_clock(&mut self, reading: ClockReading) -> Option<Doubt> {
        let doubt = self.open_doubt(reading);
        let by = self.clock.as_mut()?.watch(reading)?.by;
        self.shift = start_of(self.shift + by, TICK_MS);
        self.unchecked_since = self.now(reading);
        doubt.map(|doubt| Doubt { by, ..doubt })
    }

    /// Matches the leaf's clock with ours. Fails if that cannot be done with this reply.
    pub fn match_clock(
        &mut self,
        source: &JournalSource,
        seen: Sighting,
        host: SteadyClock,
    ) -> Result<Option<Doubt>, NotNow> {
        let is_sole = self.is_sole(source);
        let passed = self.booked.end().map_or(i64::MIN, |end| end + self.shift - LEAST_SLIP_MS);
        let clock = self.clock.get_or_insert_with(|| {
            if host.now(seen.answered) >= passed { host } else { SteadyClock::new(seen.answered, passed) }
        });
        let [asked, now] = [seen.asked, seen.answered].map(|reading| clock.now(reading) - self.shift);
        let [earliest, latest] = [asked, now].map(|time| time.saturating_sub_unsigned(seen.theirs));
        let started = earliest.midpoint(latest);
        let is_prompt = now - asked <= SLOWEST_REPLY_MS;
        let was_in_use = self.is_in_use;
        let knows_replica =
            source.seniors.iter().chain(&source.juniors).any(|origin| self.cursors.contains_key(origin));
        let is_rival = |contact: Contact| contact.shard.shares_machines_with(source.shard);
        let has_rival = self
            .cursors
            .iter()
            .any(|(&origin, other)| origin != source.origin() && other.contact.is_some_and(is_rival));
        // A replica from before our start can tell whether that was by a wrong clock, so it gets the first word.
        let mut gives_way = || !was_in_use && knows_replica && self.gave_way.insert(source.origin());
        let Some(cursor) = self.cursors.get_mut(&source.origin()) else {
            if !is_prompt || gives_way() {
                return Err(NotNow);
            }
            self.add_cursor(source, started, now);
            return Ok(None);
        };
        let expected = cursor.latest_start();
        let agrees = (earliest - LEAST_SLIP_MS..=latest + LEAST_SLIP_MS).contains(&expected);
        if !agrees && !is_prompt {
            return Err(NotNow);
        }

        let restart = source.resumption.filter(|_| source.instance != cursor.latest_instance());
        cursor.go_back_if_ahead(restart, seen.theirs);
        let agreed = cursor.contact.map_or(cursor.place(cursor.read), |contact| contact.matched);
        let slip = Slip {
            ms: if agrees { 0 } else { started - expected },
            grown_in: seen.theirs.saturating_sub(cursor.time_at(agreed)) as i64,
            restart,
            // Unless a leaf has measured a break by its wall clock, one that has no fellows is the best witness there is.
            may_be_our_start: !was_in_use && (!is_sole || restart.is_none()),
            wall_explains: cursor.contact.is_some()
                && (clock.now(seen.answered) - (started - expected) - seen.answered.wall).abs() <= LEAST_SLIP_MS,
            is_sole,
            has_replica: source.has_replica(),
        };
        if restart.is_some() && !matches!(slip.cause(), Cause::Drift) && gives_way() {
            return Err(NotNow);
        }
        self.is_in_use = true;
        self.is_borne_out |= !was_in_use && restart.is_none();

        let mut matched = now;
        let mut has_turned = false;
        let mut is_unchecked = false;
        if !matches!(slip.cause(), Cause::Drift) {
            let seconds = slip.ms / 1000;
            tracing::warn!(pool = source.pool, seconds, "our clock has gone further than a leaf's, or less far");
        }
        match slip.cause() {
            Cause::Drift => cursor.absorb(slip.ms),
            Cause::OurClock => {
                clock.correct(slip.ms, slip.grown_in, seen.answered);
                matched -= slip.ms;
                is_unchecked = clock.disagreement().is_some();
            }
            Cause::TheirClock => {
                // What a replica has booked must not come again in another place.
                let booked = self.booked.end_before(source.shard, cursor.place(seen.theirs));
                let unbooked = booked.map_or(0, |end| cursor.time_at(end)).min(seen.theirs).max(cursor.read);
                let at = restart.map_or(unbooked, |restart| restart.resumed);
                // Nor may what came before the break, unless we saw it lie where our clock now has it.
                let was_seen =
                    |restart: Resumption| cursor.contact.is_some() && restart.previous == cursor.latest_instance();
                if has_rival && restart.is_some_and(|restart| !was_seen(restart)) {
                    cursor.passed_over = None;
                    cursor.move_to(at);
                }
                cursor.turn = Some(Turn { at, started, instance: source.instance });
                has_turned = true;
                is_unchecked = true;
            }
        }
        cursor.note_contact(source, matched);
        let since = self.doubted_from(agreed.min(matched));
        if is_unchecked {
            self.unchecked_since = Some(since);
        }
        Ok(has_turned.then_some(Doubt { start: since + self.shift, end: now + self.shift, by: slip.ms }))
    }

    /// Whether no other journal is known to have had the same machines at the same time.
    fn is_sole(&self, source: &JournalSource) -> bool {
        let began = self.cursors.get(&source.origin()).map_or(i64::MAX, |cursor| cursor.place(0));
        let mut others = self.cursors.iter().filter(|(origin, _)| **origin != source.origin());
        // A bookmark does not say which shard it is of.
        let is_alone = source.shard.count > 1
            || others.all(|(_, other)| other.place(other.read) <= began.saturating_add(LEAST_SLIP_MS));
        is_alone && !source.has_replica()
    }

    fn add_cursor(&mut self, source: &JournalSource, started: i64, now: i64) {
        if self.cursors.len() >= MAX_JOURNALS {
            self.cursors.pop_first();
        }
        let mut cursor = Cursor::new(Bookmark { started, read: 0, instance: source.instance });
        cursor.note_contact(source, now);
        self.cursors.insert(source.origin(), cursor);
        if !std::mem::replace(&mut self.is_in_use, true) {
            self.unchecked_since = Some(self.doubted_from(self.booked.end().unwrap_or(started).min(now)));
        }
    }
}

pub(super) struct NotNow;

/// How much further our clock has gone than a leaf's since they last agreed, and what is known about that.
struct Slip {
    ms: i64,
    /// How long ago they agreed.
    grown_in: i64,
    /// If the leaf has restarted since then.
    restart: Option<Resumption>,
    /// This process may have started by a wrong clock.
    may_be_our_start: bool,
    /// Our wall clock has gone as far as the leaf's, so our steady one has stood still or was set wrongly.
    wall_explains: bool,
    is_sole: bool,
    has_replica: bool,
}

enum Cause {
    Drift,
    OurClock,
    TheirClock,
}

impl Slip {
    fn cause(&self) -> Cause {
        let drift = DRIFT_MS + self.grown_in / DRIFT_PARTS + if self.restart.is_some() { BOOT_ERROR_MS } else { 0 };
        let is_ours = match self.restart {
            // A break that the leaf measured wrongly explains any slip but one that would make it shorter than nothing.
            Some(restart) => {
                self.is_sole && self.ms < -(restart.resumed.saturating_sub(restart.stopped) as i64) - drift
            }
            // A leaf's steady clock may stand still, but it does not leap ahead.
            None => self.wall_explains || (self.ms < 0 && !self.has_replica),
        };
        if self.ms.abs() <= drift {
            Cause::Drift
        } else if is_ours || self.may_be_our_start {
            Cause::OurClock
        } else {
            Cause::TheirClock
        }
    }
}
