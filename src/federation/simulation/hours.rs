//! The journals of simulated leaves, and the books of the tops. Their clocks are true, so that hours can be exact.

use std::cell::RefCell;
use std::collections::HashMap;

use super::world::TOPS;
use crate::leaf::JournalWriter;
use crate::leaf::source::Pace;
use crate::model::counters::TICK_MS;
use crate::model::journal::{Book, Journal, JournalSource, Mark};
use crate::model::summary::{Homes, SlotCounts, Summary};
use crate::query::{SourceState, SourceStatus};
use crate::top::books::{BookedTime, Bookmark, Books, ClockReading, SavedBooks, SentRequest, Span};

/// So long that a leaf notices a single step in which it was frozen.
const STEP_MS: u64 = 4000;
pub const TICKS_IN_A_STEP: u64 = STEP_MS / TICK_MS as u64;
const START_MS: i64 = 1_800_000_000_000;

pub struct SimulatedJournal {
    writer: RefCell<JournalWriter>,
    started: u32,
}

impl SimulatedJournal {
    /// Of a run that starts after the step `time`.
    pub fn new(time: u32) -> Self {
        Self { writer: JournalWriter::new(Journal::new(TOPS)).into(), started: time }
    }

    /// What its clock reads at the end of a step.
    fn clock(&self, time: u32) -> u64 {
        STEP_MS * u64::from(time - self.started)
    }

    pub fn mark(&self) -> Mark {
        self.writer.borrow().journal.mark()
    }

    /// Writes that step. A leaf sees less while it fills, and far too much if its figures only stand in.
    pub fn write(&self, sources: &[SourceStatus], true_cpus: u64, time: u32) {
        let mut figures = SlotCounts::default();
        figures.claimed.cpus = match sources[0].state {
            SourceState::Fresh => true_cpus,
            SourceState::Filling => 1,
            _ => 1_000_000,
        };
        let summary = Summary { groups: [(Vec::new(), figures)].into(), ..Summary::default() };
        for before_end in [STEP_MS, STEP_MS / 2, 0] {
            let now = self.clock(time) - before_end;
            self.writer.borrow_mut().write(sources, (figures.claimed.cpus, &summary), Pace::default(), now);
        }
    }
}

/// A top's books, and what it has saved of them.
#[derive(Default)]
pub struct SimulatedBooks {
    reader: u64,
    books: Books,
    bookmarks: HashMap<(String, u64), Bookmark>,
    spans: Vec<(String, Span)>,
    pub core_ticks: HashMap<String, u64>,
}

impl SimulatedBooks {
    pub fn new(top: usize) -> Self {
        let mut books = Self { reader: top as u64, ..Self::default() };
        books.restart();
        books
    }

    /// `journal` is None if no question gets through to the leaf.
    pub fn read(&mut self, journal_source: &JournalSource, journal: Option<&SimulatedJournal>, time: u32) {
        let (homes, now) = (Homes::default(), START_MS + STEP_MS as i64 * i64::from(time));
        let now = ClockReading { steady: now - START_MS, wall: now };
        let homes = homes.seen_from(&journal_source.pool);
        while let Some((request, journal)) = self.books.plan(journal_source, 0, &homes, now).zip(journal) {
            let page = journal.writer.borrow_mut().journal.read(request, journal.clock(time));
            if !self.books.receive(journal_source, SentRequest { request, time: now }, page, &homes, now) {
                break;
            }
        }
    }

    pub fn save(&mut self) {
        self.bookmarks
            .extend(self.books.moved_bookmarks().map(|(pool, origin, bookmark)| ((pool.to_owned(), origin), bookmark)));
        for (pool, spans) in &self.books.unsaved.spans {
            self.spans.extend(spans.iter().map(|&span| (pool.clone(), span)));
        }
        for ((pool, _), sheet) in &self.books.unsaved.sheets {
            let of_machines = sheet.iter().filter(|(heading, _)| heading.book == Book::Machines);
            *self.core_ticks.entry(pool.clone()).or_default() +=
                of_machines.map(|(_, cell)| cell.claimed.cpus).sum::<u64>();
        }
        self.books.note_saved(START_MS);
    }

    /// What was not saved is lost.
    pub fn restart(&mut self) {
        self.spans.sort_by_key(|(_, span)| span.start);
        let bookmarks =
            self.bookmarks.iter().map(|((pool, origin), bookmark)| (pool.clone(), *origin, *bookmark)).collect();
        let booked =
            |&Span { shard, start, end, shift, .. }: &Span| BookedTime { shard, start, end, shift, is_erased: false };
        let booked = self.spans.iter().map(|(pool, span)| (pool.clone(), booked(span))).collect();
        self.books = Books::new(SavedBooks { reader: self.reader, bookmarks, booked, ..SavedBooks::default() });
    }

    /// Whether it has booked no time from a leaf that was filling.
    pub fn is_whole(&self, pool: &str) -> bool {
        self.spans.iter().all(|(own, span)| own != pool || span.quality.is_whole)
    }
}
