//! Reads the leaves' finished jobs into a supercollector's history.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{FutureExt, StreamExt, stream};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use super::shared_history::SharedHistory;
use crate::federation::JobSource;
use crate::federation::children::Children;
use crate::model::finished::{JobsPage, JobsRequest};
use crate::query::inquiry::{Body, Inquiry};

const SHORTEST_PAUSE: Duration = Duration::from_secs(5);
const PAUSE_FOR_A_LEAF: Duration = Duration::from_millis(12);
const PAGE_DEADLINE: Duration = Duration::from_secs(20);
const CATCH_UP_TIME: Duration = Duration::from_secs(3);
const LEAVES_AT_ONCE: usize = 16;
const PAGES_IN_A_ROUND: usize = 16;
/// A replica is read this late, so that its sums have either only known jobs or none.
const LAG_OF_A_REPLICA: Duration = Duration::from_secs(300);
/// Even a leaf that reads no jobs is asked this often, for the addresses of its collectors.
const LONGEST_QUIET: Duration = Duration::from_hours(6);

/// How far one run of a leaf has been read. All of it is read again after a restart, and counts once all the same.
#[derive(Clone, Copy)]
struct Cursor {
    saved: u64,
    asked: Instant,
}

pub struct JobFetcher {
    children: Arc<Children>,
    shared: Arc<SharedHistory>,
    /// By pool and instance. A round holds it.
    cursors: Mutex<HashMap<(String, u64), Cursor>>,
}

fn is_due(source: &JobSource, cursor: Option<&Cursor>) -> bool {
    let has_news = source.last_batch > cursor.map_or(0, |own| own.saved);
    let has_rested = |time| cursor.is_none_or(|own| own.asked.elapsed() >= time);
    (has_news && (!source.is_replica || has_rested(LAG_OF_A_REPLICA / 5)))
        || (source.is_live && has_rested(LONGEST_QUIET))
}

impl JobFetcher {
    pub fn new(children: Arc<Children>, shared: Arc<SharedHistory>) -> Arc<Self> {
        Arc::new(Self { children, shared, cursors: Mutex::default() })
    }

    pub async fn run(self: Arc<Self>) {
        loop {
            let leaves = self.round().await;
            sleep(SHORTEST_PAUSE.max(PAUSE_FOR_A_LEAF * leaves as u32)).await;
        }
    }

    pub async fn catch_up(&self) {
        let _ = timeout(CATCH_UP_TIME, self.round()).await;
    }

    /// Returns how many leaves there are.
    async fn round(&self) -> usize {
        let mut cursors = self.cursors.lock().await;
        let sources = self.children.with_table(|table| table.job_sources(Instant::now()));
        let key = |source: &JobSource| (source.pool.clone(), source.instance);
        let mut before = std::mem::take(&mut *cursors);
        cursors.extend(sources.iter().filter_map(|source| before.remove_entry(&key(source))));
        let due = sources.iter().filter(|source| is_due(source, cursors.get(&key(source))));
        let reads = due.map(|source| {
            let saved = cursors.get(&key(source)).map_or(0, |own| own.saved);
            self.read(source, saved).map(move |saved| (key(source), saved)).boxed()
        });
        let mut reads = stream::iter(reads.collect::<Vec<_>>()).buffer_unordered(LEAVES_AT_ONCE);
        while let Some((key, saved)) = reads.next().await {
            cursors.insert(key, Cursor { saved, asked: Instant::now() });
        }
        sources.len()
    }

    /// Returns the number of the last batch that is saved. What does not come is asked for again in the next round.
    async fn read(&self, source: &JobSource, mut saved: u64) -> u64 {
        for _ in 0..PAGES_IN_A_ROUND {
            match self.read_page(source, saved).await {
                Some(last) if last > saved && last < source.last_batch => saved = last,
                last => return last.unwrap_or(saved),
            }
        }
        saved
    }

    async fn read_page(&self, source: &JobSource, after: u64) -> Option<u64> {
        let reader = self.shared.with(|writer, now| Some(writer.books_to_fill(now)?.reader))?;
        let least_age = if source.is_replica { LAG_OF_A_REPLICA.as_secs() } else { 0 };
        let inquiry = Inquiry::Jobs(JobsRequest { reader, after, least_age });
        let Body::Jobs(page) = self.children.fetch(&source.pool, source.instance, inquiry, PAGE_DEADLINE).await? else {
            return None;
        };
        let last = page.last;
        self.book(&source.pool, page).map(|()| last)
    }

    fn book(&self, pool: &str, page: JobsPage) -> Option<()> {
        let has_batches = !page.batches.is_empty();
        if !has_batches && page.collectors.is_empty() {
            return Some(());
        }
        self.shared.with(|writer, now| {
            let second = writer.time(now).div_euclid(1000);
            let added = writer.write(now, |history| history.book_page_of_jobs(pool, page, second))?;
            if let Some(books) = writer.books_to_fill(now).filter(|_| has_batches) {
                // Old jobs that are read at once would look like a burst.
                let start = second - books.uptime(now.clocks) / 1000;
                let counters = Arc::make_mut(books.counters.entry(pool.to_owned()).or_default());
                counters.add_jobs(added.iter().filter(|group| group.end >= start));
            }
            Some(())
        })
    }
}
