//! Fetches the pages of leaves' journals for a supercollector's books, and answers from the history.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, stream};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::task::block_in_place;
use tokio::time::{sleep, timeout};

use super::change_keeper::ChangeKeeper;
use super::recorder::Recorder;
use crate::children::Children;
use crate::history::{History, Present};
use crate::ledger::{Author, Books, Counters, Page, PageRequest};
use crate::query::inquiry::{Body, Inquiry};
use crate::query::{
    Amendment, Answerer, Archive, ChangeList, ChangesQuestion, HistoryQuestion, NOT_WRITTEN, PeriodQuestion,
    QueryError, Series, Statement, StatementQuestion, UsualStart, summaries,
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
/// How long peaks across pools wait for each pool's part. A heartbeat comes sooner, so a pool at rest is not asked.
const PEAK_DELAY_MS: i64 = 20_000;

pub struct Bookkeeper {
    children: Arc<Children>,
    recorder: Arc<Recorder>,
    pub changes: Arc<ChangeKeeper>,
    /// A copy, so that a scrape never waits for the file.
    counters: Mutex<Counters>,
}

fn now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}

impl Bookkeeper {
    pub fn new(children: Arc<Children>, recorder: Arc<Recorder>) -> Arc<Self> {
        let changes = Arc::new(ChangeKeeper { children: children.clone(), recorder: recorder.clone() });
        Arc::new(Self { children, recorder, changes, counters: Mutex::default() })
    }

    pub async fn run(self: Arc<Self>) {
        let started = now_ms();
        loop {
            sleep(ROUND).await;
            let settled = now_ms() - PEAK_DELAY_MS;
            self.round(settled).await;
            // After a start, the pools take some time to come back.
            if settled > started {
                block_in_place(|| self.recorder.with_open_books(|books| books.find_peaks(settled, now_ms())));
            }
        }
    }

    /// Reads what the leaves have marked as new, and in any case all up to `wanted`.
    async fn round(&self, wanted: i64) {
        let (views, authors) = (self.children.pools(), self.children.with_table(|table| table.authors(Instant::now())));
        let homes = Homes::new(summaries(&views));
        stream::iter(&authors)
            .for_each_concurrent(PAGES_AT_ONCE, |author| self.read(author, wanted, &homes).map(drop))
            .await;
        if let Some(counters) = block_in_place(|| self.recorder.with_open_books(|books| books.counters.clone())) {
            *self.counters.lock() = counters;
        }
    }

    async fn read(&self, author: &Author, wanted: i64, homes: &Homes<'_>) -> Option<()> {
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
                self.recorder.save_books();
            }
            let (pools, now) = (self.children.pools(), Timestamp::now().as_second());
            let answer = self.recorder.with_history(|history, _| work(history, &Present { now, pools: &pools }))??;
            Ok((answer, self.recorder.trouble().map(|cause| format!("{NOT_WRITTEN}: {cause}"))))
        })
    }
}

impl Archive for Bookkeeper {
    fn catch_up(&self, period: &PeriodQuestion) -> BoxFuture<'_, ()> {
        let now = now_ms();
        let until = period.resolve(UsualStart::ThisMonth, now / 1000).map_or(Some(0), |period| period.until);
        let wanted = until.map_or(now, |until| now.min(until.saturating_mul(1000)));
        Box::pin(async move {
            let _ = timeout(CATCH_UP_TIME, self.round(wanted)).await;
            block_in_place(|| self.recorder.with_open_books(|books| books.find_peaks(wanted, now)));
        })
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

    fn changes<'a>(&'a self, question: &'a ChangesQuestion) -> BoxFuture<'a, Result<ChangeList, QueryError>> {
        Box::pin(self.changes.answer(question))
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
