//! Fetches the pages of leaves' journals for a supercollector's books, watches peaks, and answers from the history.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, stream};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::task::block_in_place;
use tokio::time::{sleep, timeout};

use super::recorder::Recorder;
use crate::children::Children;
use crate::history::{History, Present};
use crate::ledger::{Author, Books, Counters, Observed, Page, PageRequest, levels_of, observe_peaks};
use crate::query::inquiry::{Body, Inquiry};
use crate::query::{
    Amendment, Answerer, Archive, HistoryQuestion, PeriodQuestion, QueryError, Series, Statement, StatementQuestion,
    UsualStart, summaries,
};
use crate::summary::Homes;

/// A leaf that is lost takes at most this much of its journal with it, besides what it had not marked in a heartbeat.
const ROUND: Duration = Duration::from_secs(5);
const PAGE_DEADLINE: Duration = Duration::from_secs(20);
/// How long a report waits for the latest moments.
const CATCH_UP_TIME: Duration = Duration::from_secs(2);
const PAGES_AT_ONCE: usize = 32;
/// A long journal is read over several rounds, so that it holds up no other.
const PAGES_IN_A_ROUND: usize = 16;
/// Peaks are watched this often or, in a large federation, with a fiftieth of a core.
const SHORTEST_WATCH: Duration = Duration::from_millis(250);
const REST_FOR_WORK: u32 = 50;

pub struct Bookkeeper {
    children: Arc<Children>,
    recorder: Arc<Recorder>,
    /// A copy, so that a scrape never waits for the file.
    counters: Mutex<Counters>,
}

fn now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}

impl Bookkeeper {
    pub fn new(children: Arc<Children>, recorder: Arc<Recorder>) -> Arc<Self> {
        Arc::new(Self { children, recorder, counters: Mutex::default() })
    }

    pub async fn read_journals(self: Arc<Self>) {
        loop {
            sleep(ROUND).await;
            self.round(None).await;
        }
    }

    pub async fn watch_peaks(self: Arc<Self>) {
        loop {
            let start = Instant::now();
            block_in_place(|| self.observe());
            sleep((REST_FOR_WORK * start.elapsed()).clamp(SHORTEST_WATCH, ROUND)).await;
        }
    }

    fn observe(&self) {
        let views = self.children.pools();
        let current = views.iter().filter(|pool| pool.status.has_fresh_slots).filter_map(|pool| {
            let is_sharded = pool.status.leaves.iter().any(|leaf| leaf.shard > 0);
            Some(Observed { pool: &pool.status.name, levels: levels_of(pool.summary.as_deref()?), is_sharded })
        });
        let (pools, homes, now): (Vec<_>, _, _) = (current.collect(), Homes::new(summaries(&views)), now_ms());
        self.recorder.with_open_books(|books| observe_peaks(&pools, &homes, now, now, &mut books.unsaved));
    }

    async fn round(&self, wanted: Option<i64>) {
        let (views, authors) = (self.children.pools(), self.children.with_table(|table| table.authors(Instant::now())));
        let homes = Homes::new(summaries(&views));
        stream::iter(&authors)
            .for_each_concurrent(PAGES_AT_ONCE, |author| self.read(author, wanted, &homes).map(drop))
            .await;
        if let Some(counters) = block_in_place(|| self.recorder.with_open_books(|books| books.counters.clone())) {
            *self.counters.lock() = counters;
        }
    }

    async fn read(&self, author: &Author, wanted: Option<i64>, homes: &Homes<'_>) -> Option<()> {
        let homes = homes.seen_from(&author.pool);
        for _ in 0..PAGES_IN_A_ROUND {
            let request = block_in_place(|| {
                self.recorder.with_open_books(|books| books.plan(author, wanted, &homes, now_ms()))
            })??;
            let asked = now_ms();
            let (page, now) = (self.fetch(author, request).await?, now_ms());
            let receive = |books: &mut Books| books.receive(author, (request, asked), page, &homes, now);
            block_in_place(|| self.recorder.with_open_books(receive))?.then_some(())?;
        }
        Some(())
    }

    /// What does not come is asked for again in the next round, and meanwhile lowers the coverage.
    async fn fetch(&self, author: &Author, request: PageRequest) -> Option<Page> {
        let mut answer = self.children.ask_run(&author.pool, author.instance, Inquiry::Journal(request));
        let first = timeout(PAGE_DEADLINE, answer.next()).await.ok()??.ok()?.pop()?;
        // Reading to the end closes the call in the usual way.
        let _ = timeout(CATCH_UP_TIME, answer.next()).await;
        if let Body::Page(page) = first.body { Some(*page) } else { None }
    }

    /// Also returns a note if the history is not being written.
    fn ask<T>(
        &self,
        needs_hours: bool,
        work: impl FnOnce(&History, &Present<'_>) -> Result<T, QueryError>,
    ) -> Result<(T, Option<String>), QueryError> {
        block_in_place(|| {
            if needs_hours {
                self.observe();
                self.recorder.save_books();
            }
            let (pools, now) = (self.children.pools(), Timestamp::now().as_second());
            let answer = self.recorder.with_history(|history, _| work(history, &Present { now, pools: &pools }))??;
            Ok((answer, self.recorder.trouble().map(|cause| format!("history is not being written: {cause}"))))
        })
    }
}

impl Archive for Bookkeeper {
    fn catch_up(&self, period: &PeriodQuestion) -> BoxFuture<'_, ()> {
        let now = now_ms();
        let until = period.resolve(UsualStart::ThisMonth, now / 1000).map(|period| period.until);
        let wanted = until.ok().map(|until| until.map_or(now, |until| now.min(until.saturating_mul(1000))));
        timeout(CATCH_UP_TIME, self.round(wanted)).map(drop).boxed()
    }

    fn history(&self, question: &HistoryQuestion) -> Result<Series, QueryError> {
        let (mut series, trouble) =
            self.ask(!question.by.is_empty(), |history, present| history.series(question, present))?;
        series.notes.extend(trouble);
        Ok(series)
    }

    fn statement(&self, question: &StatementQuestion) -> Result<Statement, QueryError> {
        let (mut statement, trouble) = self.ask(true, |history, present| history.statement(question, present))?;
        statement.notes.extend(trouble);
        Ok(statement)
    }

    fn counters(&self) -> Counters {
        self.counters.lock().clone()
    }

    fn amend(&self, amendment: Amendment) -> Result<u64, QueryError> {
        let (views, now) = (self.children.pools(), Timestamp::now().as_second());
        let amend = |history: &mut History, books: &mut Books| match amendment {
            Amendment::ForgetUser(user) => {
                history.save(books, now)?;
                books.counters.values_mut().for_each(|counters| _ = Arc::make_mut(counters).users.remove(&user));
                self.counters.lock().clone_from(&books.counters);
                history.forget_user(&user)
            }
            Amendment::Import { pool, past } => history.import(books, &pool, past, &Homes::new(summaries(&views)), now),
        };
        Ok(block_in_place(|| self.recorder.with_history(amend))??)
    }
}
