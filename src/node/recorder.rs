//! Keeps a supercollector's history: it recalls pools at the start, and saves and samples them after.
//! Whatever goes wrong here is reported, and live totals go on.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus::IntGauge;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use crate::children::Children;
use crate::history::{History, HistoryError, Reading, SavedReports};
use crate::ledger::{Books, MINUTE};
use crate::query::{Answerer, Measures, PoolState, PoolView, QueryError, is_complete};
use crate::rpc::stored;

const FILE: &str = "history.sqlite";
const TICK: Duration = Duration::from_millis(250);
const REOPEN_AFTER: Duration = Duration::from_secs(10);
/// The pause after saving reports grows with their size, which bounds the writing.
const SAVED_BYTES_A_SECOND: usize = 16 << 10;
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(300)];
/// The same for hours. Until they are saved, the leaves keep them too.
const BOOKED_BYTES_A_SECOND: usize = 4 << 10;
const BOOK_PAUSES: [Duration; 2] = [Duration::from_secs(10), Duration::from_secs(300)];
const MAX_UNSAVED_CELLS: usize = 500_000;

pub enum Place {
    /// None if the system has no usual one.
    Directory(Option<PathBuf>),
    Memory,
}

pub struct Recorder {
    place: Place,
    children: Arc<Children>,
    pub up: IntGauge,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    history: Option<History>,
    /// They go with the file.
    books: Books,
    books_due: Option<Instant>,
    trouble: Option<String>,
    /// When next to open the file or, if it is open, to save.
    due: Option<Instant>,
    /// Of the table of pools, as last saved.
    revision: u64,
    saved: BTreeSet<String>,
    /// Those that were recalled or have had a sample. The saved reports of others may be from before they had any ads.
    established: BTreeSet<String>,
    /// The minute of the last sample, and the pools that have one in it.
    sampled: (i64, BTreeSet<String>),
}

impl Recorder {
    pub fn new(place: Place, children: Arc<Children>) -> prometheus::Result<Arc<Self>> {
        let up = IntGauge::new("supercollector_history_up", "1 while history is being written.")?;
        let recorder = Arc::new(Self { place, children, up, state: Mutex::default() });
        block_in_place(|| recorder.tick(false));
        Ok(recorder)
    }

    pub async fn run(self: Arc<Self>, stopping: CancellationToken) -> anyhow::Result<()> {
        while stopping.run_until_cancelled(tokio::time::sleep(TICK)).await.is_some() {
            block_in_place(|| self.tick(false));
        }
        block_in_place(|| {
            let now = Timestamp::now().as_millisecond();
            self.with_open_books(|books| books.find_peaks(now, now));
            self.tick(true);
        });
        // Closing folds the log into the file, which can then be copied alone.
        self.state.lock().history = None;
        Ok(())
    }

    pub fn with_history<T>(&self, work: impl FnOnce(&mut History, &mut Books) -> T) -> Result<T, QueryError> {
        let State { history, books, trouble, .. } = &mut *self.state.lock();
        let none = || QueryError::NoHistory(trouble.clone().unwrap_or_default());
        history.as_mut().map(|history| work(history, books)).ok_or_else(none)
    }

    /// None while what is booked could not be saved. The leaves keep their journals meanwhile.
    pub fn with_open_books<T>(&self, work: impl FnOnce(&mut Books) -> T) -> Option<T> {
        let state = &mut *self.state.lock();
        if state.trouble.is_none() && state.books.unsaved.size > MAX_UNSAVED_CELLS {
            let outcome = save_books(state);
            self.take_note(state, outcome);
        }
        state.trouble.is_none().then(|| work(&mut state.books))
    }

    /// None while the file cannot be written.
    pub fn write<T>(&self, work: impl FnOnce(&mut History) -> Result<T, HistoryError>) -> Option<T> {
        let state = &mut *self.state.lock();
        let history = state.history.as_mut().filter(|_| state.trouble.is_none())?;
        work(history).map_err(|error| self.take_note(state, Err(error))).ok()
    }

    pub fn save_books(&self) {
        let state = &mut *self.state.lock();
        if state.trouble.is_none() {
            let outcome = save_books(state);
            self.take_note(state, outcome);
        }
    }

    pub fn trouble(&self) -> Option<String> {
        self.state.lock().trouble.clone()
    }

    fn path(&self) -> Option<PathBuf> {
        if let Place::Directory(Some(directory)) = &self.place { Some(directory.join(FILE)) } else { None }
    }

    fn tick(&self, is_last: bool) {
        let state = &mut *self.state.lock();
        let is_due = state.due.is_none_or(|due| Instant::now() >= due);
        let outcome = match &state.history {
            _ if state.trouble.is_some() && !is_due => return,
            None => self.open(state),
            Some(_) if self.path().is_some_and(|path| !path.exists()) => Err(HistoryError::Removed),
            Some(_) => self.record(state, is_due || is_last).and_then(|()| {
                let are_books_due = state.books_due.is_none_or(|due| Instant::now() >= due) || state.trouble.is_some();
                if are_books_due || is_last { save_books(state) } else { Ok(()) }
            }),
        };
        self.take_note(state, outcome);
    }

    fn take_note(&self, state: &mut State, outcome: Result<(), HistoryError>) {
        let trouble =
            outcome.as_ref().err().map(|error| format!("{}: {error}", self.path().unwrap_or(FILE.into()).display()));
        match (&state.trouble, &trouble) {
            (Some(_), None) => tracing::info!("history is being written again"),
            (before, Some(cause)) if *before != trouble => {
                tracing::error!(cause, "cannot keep history; live totals go on")
            }
            _ => {}
        }
        if let Err(error) = outcome {
            state.due = Some(Instant::now() + REOPEN_AFTER);
            if let Some(damaged) =
                state.history.take_if(|_| matches!(error, HistoryError::Damaged(_) | HistoryError::Removed))
            {
                damaged.abandon();
            }
        }
        self.up.set(trouble.is_none().into());
        state.trouble = trouble;
    }

    fn open(&self, state: &mut State) -> Result<(), HistoryError> {
        let history = match (&self.place, self.path()) {
            (Place::Memory, _) => History::in_memory()?,
            (_, Some(path)) => History::open(&path)?,
            (_, None) => return Err(HistoryError::Failed("this user has no home for it; give --state-dir".into())),
        };
        let mut saved = BTreeSet::new();
        for SavedReports { pool, saved: time, reports } in history.recall()? {
            let downtime =
                u64::try_from(Timestamp::now().as_millisecond().saturating_sub(time)).ok().map(Duration::from_millis);
            match stored::decode(&reports) {
                Ok(reports) => self.children.change(|table| table.recall(&pool, reports, downtime, Instant::now())),
                Err(cause) => {
                    tracing::warn!(pool, cause, "cannot read a pool's last report; it is missing until it reports");
                    // Only a lower --max-pools refuses it, and then the pool has no place here.
                    let _ = self.children.change(|table| table.expect(&pool));
                }
            }
            saved.insert(pool);
        }
        *state = State {
            books: history.books()?,
            history: Some(history),
            established: saved.clone(),
            saved,
            trouble: state.trouble.take(),
            ..State::default()
        };
        Ok(())
    }

    /// A pool's first sample saves its reports too, so that neither waits.
    fn record(&self, state: &mut State, is_due: bool) -> Result<(), HistoryError> {
        let State { history: Some(history), sampled, saved, established, .. } = state else { return Ok(()) };
        let (now, views) = (Timestamp::now(), self.children.pools());
        if now.as_second() / MINUTE != sampled.0 {
            history.tidy(now.as_second())?;
            *sampled = (now.as_second() / MINUTE, BTreeSet::new());
        }
        let readings = readings(&views, &sampled.1, now);
        if is_due || readings.iter().any(|(pool, _)| !established.contains(*pool)) {
            let (revision, mut changed) =
                self.children.with_table(|table| table.last_reports(state.revision, Instant::now()));
            changed.retain(|(pool, _)| is_due || !established.contains(pool));
            let encoded =
                |(pool, reports)| SavedReports { pool, saved: now.as_millisecond(), reports: stored::encode(reports) };
            let changed: Vec<_> = changed.into_iter().map(encoded).collect();
            let is_listed = |name: &&String| views.binary_search_by(|pool| pool.status.name.cmp(name)).is_ok();
            let forgotten: Vec<_> = saved.iter().filter(|name| !is_listed(name)).cloned().collect();
            history.remember(&changed, &forgotten)?;
            forgotten.iter().for_each(|name| _ = (saved.remove(name), established.remove(name)));
            established.extend(readings.iter().map(|(pool, _)| pool.to_string()));
            if is_due {
                let seconds = changed.iter().map(|pool| pool.reports.len()).sum::<usize>() / SAVED_BYTES_A_SECOND;
                state.due = Some(Instant::now() + Duration::from_secs(seconds as u64).clamp(PAUSES[0], PAUSES[1]));
                state.revision = revision;
            }
            saved.extend(changed.into_iter().map(|reports| reports.pool));
        }
        if !readings.is_empty() {
            history.sample(now.as_second(), &readings, total(&views))?;
            sampled.1.extend(readings.into_iter().map(|(name, _)| name.to_owned()));
        }
        Ok(())
    }
}

fn save_books(state: &mut State) -> Result<(), HistoryError> {
    let Some(history) = &mut state.history else { return Ok(()) };
    let seconds = history.save(&mut state.books, Timestamp::now().as_second())? / BOOKED_BYTES_A_SECOND;
    state.books_due = Some(Instant::now() + Duration::from_secs(seconds as u64).clamp(BOOK_PAUSES[0], BOOK_PAUSES[1]));
    Ok(())
}

/// Of the pools that have no sample in this minute yet and, if there are any, of those that share jobs with others.
fn readings<'a>(views: &'a [PoolView], sampled: &BTreeSet<String>, now: Timestamp) -> Vec<(&'a str, Reading)> {
    let named = |pool: &'a PoolView| Some((pool.status.name.as_str(), reading(pool, now)?));
    let (done, due): (Vec<_>, Vec<_>) = views.iter().partition(|pool| sampled.contains(&pool.status.name));
    let mut readings: Vec<_> = due.into_iter().filter_map(named).collect();
    if !readings.is_empty() {
        readings.extend(done.into_iter().filter(|pool| pool.shares_queues).filter_map(named));
    }
    readings
}

/// Old figures are not sampled, and neither is a zero unless the pool is live.
fn reading(pool: &PoolView, now: Timestamp) -> Option<Reading> {
    let (summary, is_live) = (pool.summary.as_deref()?, pool.status.state == PoolState::Live);
    let is_worth_keeping = if summary.groups.is_empty() {
        // An empty pool may be about to get its first ads, so it has most of the minute to do so.
        is_live && now.as_second() % MINUTE >= 50
    } else {
        pool.status.state.is_up() || pool.status.has_fresh_slots
    };
    is_worth_keeping.then(|| Reading {
        measures: Measures::of(summary),
        complete: is_live,
        replaces: pool.shares_queues,
    })
}

fn total(views: &[PoolView]) -> Reading {
    let mut measures = Measures::default();
    views.iter().filter_map(|pool| pool.summary.as_deref()).for_each(|summary| measures += Measures::of(summary));
    let complete = is_complete(views.iter().map(|pool| &pool.status));
    Reading { measures: measures.across_pools(views.len()), complete, replaces: true }
}
