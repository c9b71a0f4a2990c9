//! How far one journal has been read, and where its moments lie in its pool's time.
//!
//! Lengths of time always come from the leaf's own clock. Times are in milliseconds: on that clock if they are unsigned,
//! and else in the pool's time.

use crate::model::calendar::start_of;
use crate::model::counters::TICK_MS;
use crate::model::journal::{JournalSource, LONGEST_PAUSE_MS, Levels, Quality, Resumption};
use crate::model::summary::Shard;

/// What is saved of a [`Cursor`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bookmark {
    /// Where the journal's time 0 lies.
    pub started: i64,
    /// Nothing before this is needed again.
    pub read: u64,
    /// The run whose clock `started` was matched with.
    pub instance: u64,
}

/// From `at` on, the journal's time 0 lies elsewhere. What comes before is booked first.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub at: u64,
    pub started: i64,
    pub instance: u64,
}

#[derive(Default)]
pub(super) struct Cursor {
    pub started: i64,
    pub instance: u64,
    pub read: u64,
    /// As they are at `read`.
    pub levels: Option<(Option<Quality>, Levels)>,
    /// Time that is second best is booked only before this, since a replica may have seen it better.
    pub takes_second_best_until: u64,
    /// The start of such time that has been passed over.
    pub passed_over: Option<u64>,
    pub turn: Option<Turn>,
    /// How much time the leaf's clock has fallen short by, which the next page makes up.
    pub shortfall: i64,
    pub saved: Option<Bookmark>,
    /// None until the leaf has answered this process.
    pub contact: Option<Contact>,
}

#[derive(Clone, Copy)]
pub(super) struct Contact {
    pub shard: Shard,
    /// When its clock was last matched with ours.
    pub matched: i64,
}

impl Cursor {
    pub fn new(Bookmark { started, read, instance }: Bookmark) -> Self {
        Self { started, instance, read, ..Self::default() }
    }

    pub fn bookmark(&self) -> Bookmark {
        Bookmark { started: self.started, read: self.settled(), instance: self.instance }
    }

    /// Nothing before this is needed again.
    pub fn settled(&self) -> u64 {
        self.passed_over.unwrap_or(self.read)
    }

    /// The run that was last heard from.
    pub fn latest_instance(&self) -> u64 {
        self.turn.map_or(self.instance, |turn| turn.instance)
    }

    /// Where the leaf's present time 0 lies.
    pub fn latest_start(&self) -> i64 {
        self.turn.map_or(self.started, |turn| turn.started)
    }

    /// What comes before a turn never reaches past it, however long the leaf took its break to be.
    pub fn place(&self, time: u64) -> i64 {
        let limit = self.turn.map_or(i64::MAX, |turn| turn.started.saturating_add_unsigned(turn.at));
        start_of(self.started.saturating_add_unsigned(time).min(limit), TICK_MS)
    }

    /// The reverse of [`Self::place`].
    pub fn time_at(&self, place: i64) -> u64 {
        place.saturating_sub(self.started).max(0) as u64
    }

    pub fn move_to(&mut self, time: u64) {
        if time != self.read {
            self.read = time;
            self.levels = None;
            self.shortfall = 0;
        }
    }

    /// Goes back for what was passed over, if any of that may now be booked.
    pub fn take_second_best_until(&mut self, time: u64) {
        self.takes_second_best_until = time;
        if let Some(start) = self.passed_over.take_if(|start| *start < time) {
            self.move_to(start);
        }
    }

    /// For a leaf whose clock reads `theirs`, and that may have restarted since it was last heard from.
    pub fn go_back_if_ahead(&mut self, restart: Option<Resumption>, theirs: u64) {
        if let Some(restart) = restart {
            // The run before may have shown us more than it had saved.
            self.passed_over = self.passed_over.filter(|&start| start < restart.resumed);
            self.read = self.read.min(restart.resumed);
            self.levels = None;
        } else if self.read > theirs + LONGEST_PAUSE_MS {
            // Only a wrong clock can have put a bookmark in the future. What is booked is not booked again.
            self.move_to(0);
        }
    }

    /// For drift. Time that the leaf's clock has left out is made up, and time that it has added finds its place booked.
    pub fn absorb(&mut self, slip: i64) {
        self.started += slip;
        self.shortfall = (self.shortfall + slip).max(0);
        if let Some(turn) = &mut self.turn {
            turn.started += slip;
        }
    }

    pub fn note_contact(&mut self, source: &JournalSource, matched: i64) {
        self.contact = Some(Contact { shard: source.shard, matched });
        match &mut self.turn {
            Some(turn) => turn.instance = source.instance,
            None => self.instance = source.instance,
        }
    }

    pub fn take_turn_if_reached(&mut self) {
        if let Some(Turn { at, started, instance }) = self.turn.take_if(|turn| self.read >= turn.at) {
            self.started = started;
            self.instance = instance;
            self.move_to(at);
        }
    }
}
