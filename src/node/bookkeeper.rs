//! Fetches the pages of leaves' journals for a supercollector's books.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, stream};
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use super::recorder::Recorder;
use super::settler::Settler;
use crate::children::Children;
use crate::ledger::{Author, Counters, PEAK_DELAY_MS, Page, PageRequest, SentRequest};
use crate::query::inquiry::{Body, Inquiry};
use crate::query::{PeriodQuestion, UsualStart, summaries};
use crate::summary::Homes;

/// A leaf that is lost for good takes at most this much of its journal with it, besides what it had not marked in a heartbeat.
const ROUND: Duration = Duration::from_secs(5);
const PAGE_DEADLINE: Duration = Duration::from_secs(20);
/// How long a report waits for the latest moments.
const CATCH_UP_TIME: Duration = Duration::from_secs(3);
const PAGES_AT_ONCE: usize = 32;
/// A long journal is read over several rounds, so that it holds up no other.
const PAGES_IN_A_ROUND: usize = 16;

pub struct Bookkeeper {
    children: Arc<Children>,
    recorder: Arc<Recorder>,
    settler: Arc<Settler>,
    /// A copy, so that a scrape never waits for the file.
    pub counters: Mutex<Counters>,
}

impl Bookkeeper {
    pub fn new(children: Arc<Children>, recorder: Arc<Recorder>, settler: Arc<Settler>) -> Arc<Self> {
        Arc::new(Self { children, recorder, settler, counters: Mutex::default() })
    }

    pub async fn run(self: Arc<Self>) {
        loop {
            sleep(ROUND).await;
            self.round(self.recorder.time() - PEAK_DELAY_MS).await;
        }
    }

    /// Reads what the leaves have marked as new, and in any case all up to `wanted`.
    async fn round(&self, wanted: i64) {
        // A pool that joins after this is read in the next round, when it is known what it shares.
        let mut authors = self.children.with_table(|table| table.authors(Instant::now()));
        let (views, overlapping) = self.settler.for_books(|| self.recorder.time()).await;
        self.recorder.with(|keeper, now| keeper.books_to_fill(now).map(|books| books.overlapping = overlapping));
        let homes = Homes::new(summaries(&views));
        // Replicas wait for each other, so they get a second turn.
        for _ in 0..2 {
            let read = |author| self.read(author, wanted, &homes).map(drop);
            stream::iter(&authors).for_each_concurrent(PAGES_AT_ONCE, read).await;
            authors.retain(Author::has_replica);
        }
        if let Some(counters) = self.recorder.with(|keeper, now| Some(keeper.books_to_fill(now)?.counters.clone())) {
            *self.counters.lock() = counters;
        }
    }

    async fn read(&self, author: &Author, wanted: i64, homes: &Homes<'_>) -> Option<()> {
        let homes = homes.seen_from(&author.pool);
        for _ in 0..PAGES_IN_A_ROUND {
            let request = self
                .recorder
                .with(|keeper, now| keeper.books_to_fill(now)?.plan(author, wanted, &homes, now.clocks))?;
            let sent = SentRequest { request, time: self.recorder.clocks() };
            let (page, answered) = (self.fetch(author, request).await?, self.recorder.clocks());
            let goes_on = self
                .recorder
                .with(|keeper, now| Some(keeper.books_to_fill(now)?.receive(author, sent, page, &homes, answered)));
            goes_on?.then_some(())?;
        }
        Some(())
    }

    /// What does not come is asked for again in the next round, and meanwhile lowers the coverage.
    async fn fetch(&self, author: &Author, request: PageRequest) -> Option<Page> {
        let body = self.children.fetch(&author.pool, author.instance, Inquiry::Journal(request), PAGE_DEADLINE).await?;
        if let Body::Page(page) = body { Some(*page) } else { None }
    }

    /// Reads up to the end of `period`, as far as that is quick. That only does sooner what the next round would.
    pub fn catch_up(&self, period: &PeriodQuestion) -> BoxFuture<'_, ()> {
        let now = self.recorder.time();
        let until = period
            .resolve(UsualStart::ThisMonth, now / 1000, self.recorder.time_zone())
            .map_or(Some(0), |period| period.until);
        let wanted = until.map_or(now, |until| now.min(until.saturating_mul(1000)));
        timeout(CATCH_UP_TIME, self.round(wanted)).map(drop).boxed()
    }
}
