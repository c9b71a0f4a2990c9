//! Fetches the pages of leaves' journals for a supercollector's books.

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
use crate::ledger::{Author, Books, Counters, Page, PageRequest};
use crate::query::inquiry::{Body, Inquiry};
use crate::query::{Answerer, PeriodQuestion, UsualStart, summaries};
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
    /// A copy, so that a scrape never waits for the file.
    pub counters: Mutex<Counters>,
}

fn now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}

impl Bookkeeper {
    pub fn new(children: Arc<Children>, recorder: Arc<Recorder>) -> Arc<Self> {
        Arc::new(Self { children, recorder, counters: Mutex::default() })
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
        let body = self.children.fetch(&author.pool, author.instance, Inquiry::Journal(request), PAGE_DEADLINE).await?;
        if let Body::Page(page) = body { Some(*page) } else { None }
    }

    /// Reads up to the end of `period`, as far as that is quick.
    pub fn catch_up(&self, period: &PeriodQuestion) -> BoxFuture<'_, ()> {
        let now = now_ms();
        let until = period.resolve(UsualStart::ThisMonth, now / 1000).map_or(Some(0), |period| period.until);
        let wanted = until.map_or(now, |until| now.min(until.saturating_mul(1000)));
        Box::pin(async move {
            let _ = timeout(CATCH_UP_TIME, self.round(wanted)).await;
            block_in_place(|| self.recorder.with_open_books(|books| books.find_peaks(wanted, now)));
        })
    }
}
