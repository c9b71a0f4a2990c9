//! Keeps a supercollector's history open and written. Whatever goes wrong here is reported, and live totals go on.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::tz::TimeZone;

use super::last_reports::LastReports;
use super::sampler::Sampler;
use super::{Now, Storage};
use crate::base::units::age;
use crate::federation::children::Children;
use crate::query::QueryError;
use crate::top::books::{Books, Disagreement, Doubt, PATIENCE_MS};
use crate::top::history::{Door, History, HistoryError, Present};

const RETRY_AFTER: Duration = Duration::from_secs(10);
/// The pause after saving hours grows with their size, which bounds the writing. Until then, the leaves keep them too.
const BOOKED_BYTES_A_SECOND: usize = 4 << 10;
const BOOK_PAUSES: [Duration; 2] = [Duration::from_secs(10), Duration::from_secs(300)];
/// To find how far peaks are settled takes a look at every pool.
const PEAK_PAUSE_FOR_A_POOL: Duration = Duration::from_millis(1);
const MAX_UNSAVED_CELLS: usize = 500_000;

pub struct HistoryWriter {
    storage: Box<dyn Storage>,
    /// None keeps the one that the history has.
    named_zone: Option<TimeZone>,
    children: Arc<Children>,
    history: Option<History>,
    /// These three are read again whenever the history is opened.
    books: Books,
    sampler: Sampler,
    reports: LastReports,
    books_due: Option<Instant>,
    peaks_due: Option<Instant>,
    /// Why the history cannot be written, and when to try again.
    trouble: Option<(String, Instant)>,
    is_clock_disputed: bool,
}

impl HistoryWriter {
    pub fn new(storage: Box<dyn Storage>, named_zone: Option<TimeZone>, children: Arc<Children>, now: Now) -> Self {
        let mut writer = Self {
            storage,
            named_zone,
            children,
            history: None,
            books: Books::default(),
            sampler: Sampler::default(),
            reports: LastReports::default(),
            books_due: None,
            peaks_due: None,
            trouble: None,
            is_clock_disputed: false,
        };
        let outcome = writer.open(now);
        writer.take_note(outcome, now);
        // The pools are judged as they were recalled, before any can report.
        writer.tick(now);
        writer
    }

    /// The time of day in milliseconds, which does not follow the host's clock through a brief step.
    pub fn time(&mut self, now: Now) -> i64 {
        self.books.now(now.clocks)
    }

    pub fn time_zone(&self) -> TimeZone {
        self.named_zone.clone().unwrap_or_else(|| self.books.tiers.days.zone())
    }

    pub fn trouble(&self) -> Option<&str> {
        self.trouble.as_ref().map(|(cause, _)| cause.as_str())
    }

    /// What any answer about the past should say.
    pub fn notes(&self) -> Vec<String> {
        let of_clock = self.books.disagreement_with_host().map(|Disagreement { by, .. }| {
            let size = age(Duration::from_millis(by.unsigned_abs() + 500));
            let way = if by > 0 { "ahead of" } else { "behind" };
            format!(
                "this host's clock is {size} {way} the history's, which follows it once that has lasted ten minutes"
            )
        });
        self.failure_note().into_iter().chain(of_clock).collect()
    }

    pub fn failure_note(&self) -> Option<String> {
        self.trouble().map(|cause| format!("history is not being written: {cause}"))
    }

    /// Is called several times a second.
    pub fn tick(&mut self, now: Now) {
        self.watch_clock(now);
        if self.trouble.as_ref().is_none_or(|(_, retry)| now.instant >= *retry) {
            let outcome = if self.history.is_some() { self.record(now, false) } else { self.open(now) };
            self.take_note(outcome, now);
        }
    }

    pub fn stop(&mut self, now: Now) {
        if self.history.is_some() {
            let outcome = self.record(now, true);
            self.take_note(outcome, now);
        }
        self.history.take().into_iter().for_each(History::close);
        self.trouble = Some(("the supercollector is stopping".into(), now.instant + RETRY_AFTER));
    }

    /// None while what is booked could not be saved. The leaves keep their journals meanwhile.
    pub fn books_to_fill(&mut self, now: Now) -> Option<&mut Books> {
        if self.books.unsaved.size > MAX_UNSAVED_CELLS {
            self.save_books(now);
        }
        self.trouble.is_none().then_some(&mut self.books)
    }

    /// When that is done makes no difference to what the history comes to hold.
    pub fn save_books(&mut self, now: Now) {
        if self.trouble.is_none() {
            let outcome = self.try_saving_books(now);
            self.take_note(outcome, now);
        }
    }

    /// None while the history cannot be written.
    pub fn write<T>(&mut self, now: Now, work: impl FnOnce(&mut History) -> Result<T, HistoryError>) -> Option<T> {
        let history = self.history.as_mut().filter(|_| self.trouble.is_none())?;
        history.guarded(work).map_err(|error| self.take_note(Err(error), now)).ok()
    }

    pub fn door(&self) -> Option<Door> {
        self.history.as_ref()?.door()
    }

    /// Those that are not settled yet, each with its pool.
    pub fn open_doubts(&self, now: Now) -> Vec<(String, Doubt)> {
        self.books.open_doubts(now.clocks)
    }

    /// For amendments, and for questions where there is no door.
    pub fn with_history<T>(
        &mut self,
        now: Now,
        work: impl FnOnce(&mut History, &mut Books, &Present<'_>) -> Result<T, QueryError>,
    ) -> Result<T, QueryError> {
        let pools = self.children.with_table(|table| table.views(now.instant));
        let doubts = self.open_doubts(now);
        let present = Present { now: self.time(now).div_euclid(1000), pools: &pools, doubts: &doubts };
        let Some(history) = &mut self.history else {
            return Err(QueryError::NoHistory(self.trouble().unwrap_or_default().into()));
        };
        history.guarded(|history| work(history, &mut self.books, &present))
    }

    fn watch_clock(&mut self, now: Now) {
        let step = self.books.watch_clock(now.clocks);
        let disagreement = self.books.disagreement_with_host();
        match (step, disagreement, std::mem::replace(&mut self.is_clock_disputed, disagreement.is_some())) {
            (Some(step), ..) => {
                tracing::warn!(seconds = step.by / 1000, "the history has followed a step of the clock")
            }
            (_, Some(step), false) => {
                tracing::warn!(
                    seconds = step.by / 1000,
                    "the clock has stepped; the history goes on evenly unless that lasts"
                )
            }
            (_, None, true) => tracing::info!("the clock agrees with the history again"),
            _ => {}
        }
    }

    fn open(&mut self, now: Now) -> Result<(), HistoryError> {
        let mut history = self.storage.open()?;
        if let Some(zone) = &self.named_zone {
            history.set_time_zone(zone, now.clocks.wall / 1000)?;
        }
        let earlier = std::mem::replace(&mut self.books, history.books()?);
        self.books.carry_on_from(earlier);
        let time = self.time(now);
        self.reports = LastReports::recall(&history, &self.children, time, now.instant)?;
        self.sampler = Sampler::default();
        self.sampler.established = self.reports.saved.clone();
        self.history = Some(history);
        Ok(())
    }

    fn record(&mut self, now: Now, is_last: bool) -> Result<(), HistoryError> {
        let time = self.time(now);
        let is_retry = self.trouble.is_some();
        // Dropping old rows cannot be undone, so the clock must have proved itself.
        let is_clock_trusted = !self.is_clock_disputed && self.books.uptime(now.clocks) >= PATIENCE_MS;
        let Self { history: Some(history), sampler, reports, children, .. } = self else { return Ok(()) };
        let second = time.div_euclid(1000);
        history.guarded(|history| {
            reports.save_closed_pools(history, children)?;
            if sampler.enter_minute(second) && is_clock_trusted {
                history.tidy(second)?;
            }
            let ((revision, notable), timing) =
                children.with_table(|table| (table.notable_views(sampler.revision, now.instant), table.timing()));
            sampler.mark_lapses(history, &notable, timing, second)?;
            let is_wanted = sampler.wants_any(&notable, second);
            let mut views = if is_wanted { children.with_table(|table| table.views(now.instant)) } else { Vec::new() };
            let is_put_off = Sampler::puts_off(&views, second);
            if is_put_off {
                views.clear();
            } else if is_wanted {
                children.settle_jobs(&mut views);
            }
            let readings = sampler.readings(&views, second);
            // A pool's first sample saves its reports too, since those saved so far may be from before it had any ads.
            let newcomers: BTreeSet<_> =
                readings.iter().map(|(pool, _)| *pool).filter(|pool| !sampler.established.contains(*pool)).collect();
            let is_due = is_last || is_retry || reports.is_due(now.instant);
            if is_due || !newcomers.is_empty() {
                for pool in reports.save(history, children, (!is_due).then_some(&newcomers), (time, now.instant))? {
                    sampler.established.remove(&pool);
                }
            }
            sampler.write(history, &readings, &views, second)?;
            if !is_put_off {
                sampler.revision = revision;
            }
            Ok::<_, HistoryError>(())
        })?;
        if self.peaks_due.is_none_or(|due| now.instant >= due) {
            self.books.find_settled_peaks(now.clocks);
            let pools = self.children.with_table(|table| table.pool_count());
            self.peaks_due = Some(now.instant + PEAK_PAUSE_FOR_A_POOL * pools as u32);
        }
        let is_due = is_last || is_retry || self.books_due.is_none_or(|due| now.instant >= due);
        if is_due { self.try_saving_books(now) } else { Ok(()) }
    }

    fn try_saving_books(&mut self, now: Now) -> Result<(), HistoryError> {
        let time = self.time(now);
        let Some(history) = &mut self.history else { return Ok(()) };
        self.books.enter_peaks_so_far(time);
        self.books.enter_open_doubts(now.clocks);
        let bytes = history.guarded(|history| {
            self.reports.save_closed_pools(history, &self.children)?;
            history.save(&mut self.books, time.div_euclid(1000))
        })?;
        let pause = Duration::from_secs((bytes / BOOKED_BYTES_A_SECOND) as u64).clamp(BOOK_PAUSES[0], BOOK_PAUSES[1]);
        self.books_due = Some(now.instant + pause);
        Ok(())
    }

    fn take_note(&mut self, outcome: Result<(), HistoryError>, now: Now) {
        let Err(error) = outcome else {
            if self.trouble.take().is_some() {
                tracing::info!("history is being written again");
            }
            return;
        };
        let cause = format!("{}: {error}", self.storage.name());
        if self.trouble() != Some(&cause) {
            tracing::error!(cause, "cannot keep history; live totals go on");
        }
        self.trouble = Some((cause, now.instant + RETRY_AFTER));
        match self.history.take_if(|_| error.is_fatal()).map(|history| history.abandon(&error, now.clocks.wall / 1000))
        {
            Some(Ok(Some(path))) => {
                tracing::warn!(file = %path.display(), "the history that was replaced has been kept")
            }
            Some(Err(error)) => tracing::error!(%error, "cannot keep the history that was replaced"),
            _ => {}
        }
    }
}
