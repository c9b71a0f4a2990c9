//! Fetches the pages of leaves' journals for a supercollector's books.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, stream};
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use super::settler::Settler;
use super::shared_history::SharedHistory;
use crate::federation::children::Children;
use crate::model::counters::Counters;
use crate::model::journal::{JournalSource, Page, PageRequest};
use crate::model::summary::Homes;
use crate::query::inquiry::{Body, Inquiry};
use crate::query::{PeriodQuestion, UsualStart, summaries};
use crate::top::books::{PEAK_DELAY_MS, SentRequest};

/// Between two rounds. A leaf that is lost for good takes at most this much of its journal with it, besides what it had not
/// marked in a heartbeat.
const PAUSES: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(120)];
/// Booking costs the same for a short time as for a long one, so in a large federation it is done less often.
const PAUSE_FOR_A_POOL: Duration = Duration::from_millis(12);
const PAGE_DEADLINE: Duration = Duration::from_secs(20);
/// How long a report waits for the latest moments.
const CATCH_UP_TIME: Duration = Duration::from_secs(3);
/// The history is locked meanwhile.
const PLANS_AT_ONCE: usize = 500;
const PAGES_AT_ONCE: usize = 32;
/// A long journal is read over several rounds, so that it holds up no other.
const PAGES_IN_A_ROUND: usize = 16;

pub struct JournalFetcher {
    children: Arc<Children>,
    shared: Arc<SharedHistory>,
    settler: Arc<Settler>,
    /// A copy, so that a scrape never waits for the file.
    pub counters: Mutex<Counters>,
}

impl JournalFetcher {
    pub fn new(children: Arc<Children>, shared: Arc<SharedHistory>, settler: Arc<Settler>) -> Arc<Self> {
        Arc::new(Self { children, shared, settler, counters: Mutex::default() })
    }

    pub async fn run(self: Arc<Self>) {
        loop {
            let pools = self.children.with_table(|table| table.pool_count());
            sleep((PAUSE_FOR_A_POOL * pools as u32).clamp(PAUSES[0], PAUSES[1])).await;
            self.round(self.shared.time() - PEAK_DELAY_MS).await;
        }
    }

    /// Reads what the leaves have marked as new, and in any case all up to `wanted`.
    async fn round(&self, wanted: i64) {
        // A pool that joins after this is read in the next round, when it is known what it shares.
        let mut sources = self.children.with_table(|table| table.journal_sources(Instant::now()));
        let (views, overlapping) = self.settler.for_books(|| self.shared.time()).await;
        self.shared.with(|writer, now| writer.books_to_fill(now).map(|books| books.overlapping = overlapping));
        let homes = Homes::new(summaries(&views));
        sources = sources.chunks(PLANS_AT_ONCE).flat_map(|some| self.those_to_ask(some, wanted, &homes)).collect();
        // Replicas wait for each other, so they get a second turn.
        for _ in 0..2 {
            let read = |source| self.read(source, wanted, &homes).map(drop);
            stream::iter(&sources).for_each_concurrent(PAGES_AT_ONCE, read).await;
            sources.retain(JournalSource::has_replica);
        }
        if let Some(counters) = self.shared.with(|writer, now| Some(writer.books_to_fill(now)?.counters.clone())) {
            *self.counters.lock() = counters;
        }
    }

    /// The others are at rest, and their marks have been booked.
    fn those_to_ask(&self, sources: &[JournalSource], wanted: i64, homes: &Homes<'_>) -> Vec<JournalSource> {
        self.shared.with(|writer, now| {
            let mut plan = |source: &JournalSource| {
                writer.books_to_fill(now)?.plan(source, wanted, &homes.seen_from(&source.pool), now.clocks)
            };
            sources.iter().filter(|source| source.has_replica() || plan(source).is_some()).cloned().collect()
        })
    }

    async fn read(&self, source: &JournalSource, wanted: i64, homes: &Homes<'_>) -> Option<()> {
        let homes = homes.seen_from(&source.pool);
        for _ in 0..PAGES_IN_A_ROUND {
            let request =
                self.shared.with(|writer, now| writer.books_to_fill(now)?.plan(source, wanted, &homes, now.clocks))?;
            let sent = SentRequest { request, time: self.shared.clocks() };
            let (page, answered) = (self.fetch(source, request).await?, self.shared.clocks());
            let goes_on = self
                .shared
                .with(|writer, now| Some(writer.books_to_fill(now)?.receive(source, sent, page, &homes, answered)));
            goes_on?.then_some(())?;
        }
        Some(())
    }

    /// What does not come is asked for again in the next round, and meanwhile lowers the coverage.
    async fn fetch(&self, source: &JournalSource, request: PageRequest) -> Option<Page> {
        let body = self.children.fetch(&source.pool, source.instance, Inquiry::Journal(request), PAGE_DEADLINE).await?;
        if let Body::Page(page) = body { Some(*page) } else { None }
    }

    /// Reads up to the end of `period`, as far as that is quick. That only does sooner what the next round would.
    pub fn catch_up(&self, period: &PeriodQuestion) -> BoxFuture<'_, ()> {
        let now = self.shared.time();
        let until = period
            .resolve(UsualStart::ThisMonth, now / 1000, self.shared.time_zone())
            .map_or(Some(0), |period| period.until);
        let wanted = until.map_or(now, |until| now.min(until.saturating_mul(1000)));
        timeout(CATCH_UP_TIME, self.round(wanted)).map(drop).boxed()
    }
}
