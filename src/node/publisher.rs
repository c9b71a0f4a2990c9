//! The one loop that looks at a leaf's sources and totals, and decides what its parents are told.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::chronicle::Chronicle;
use super::lookout::Lookout;
use super::sharing::Sharing;
use crate::changes::LogMark;
use crate::query::SourceStatus;
use crate::source::Sources;
use crate::summary::Summary;

/// Time alone changes states and expires ads, so we look at least this often.
const LONGEST_REST: Duration = Duration::from_millis(500);
/// Ads that belong together, such as a schedd's and its submitters', come within this time. So we look at most this often.
const SHORTEST_REST: Duration = Duration::from_millis(50);

/// With a short `--batch-window`, counting thousands of users must still leave time for the ads.
const REST_FOR_WORK: u32 = 20;
/// Each summary counts and sends all of them again, so with thousands that would cost more than the ads do.
const REST_FOR_A_HOLDER: Duration = Duration::from_millis(1);

/// The states of the sources, and a summary that is no older than they are.
#[derive(Clone)]
pub struct Published {
    pub made: Instant,
    pub sources: Vec<SourceStatus>,
    pub summary: Arc<Summary>,
    /// The same, as parents may see it.
    pub shared: Arc<Summary>,
    pub summary_version: u64,
    pub log_mark: LogMark,
}

pub struct Publisher {
    sources: Arc<Sources>,
    sharing: Sharing,
    /// None without parents.
    pub chronicle: Option<Chronicle>,
    lookout: Mutex<Lookout>,
    /// With the number of reports that have been made of it.
    latest: Mutex<(u64, Published)>,
    /// Rung for what should not wait for a heartbeat.
    news: watch::Sender<()>,
}

impl Publisher {
    pub fn new(sources: Arc<Sources>, sharing: Sharing, parents: usize) -> Self {
        let made = Instant::now();
        let (statuses, summary) = (sources.statuses(made), Arc::new(sources.intake.store.summary()));
        let (lookout, shared) = (Mutex::new(Lookout::new(&statuses, made)), shared(&summary, sharing));
        let first =
            Published { made, sources: statuses, shared, summary, summary_version: 1, log_mark: LogMark::default() };
        let chronicle = (parents > 0).then(|| Chronicle::new(parents, made));
        Self { sources, sharing, chronicle, lookout, latest: Mutex::new((0, first)), news: watch::Sender::new(()) }
    }

    /// What to report now, and that report's sequence number.
    pub fn next(&self) -> (u64, Published) {
        let mut latest = self.latest.lock();
        latest.0 += 1;
        latest.clone()
    }

    pub fn summary(&self) -> Arc<Summary> {
        self.latest.lock().1.summary.clone()
    }

    /// Has a report made now.
    pub fn ring(&self) {
        self.news.send_replace(());
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.news.subscribe()
    }

    /// New totals go up at most once in a `batch_window`. A new state goes up at once, with the totals of its moment.
    /// It blocks its thread while it counts.
    pub async fn run(self: Arc<Self>, batch_window: Duration) {
        let (mut has_changed, mut window_ends) = (false, Instant::now());
        loop {
            if has_changed {
                sleep(window_ends.saturating_duration_since(Instant::now()).min(LONGEST_REST)).await;
            } else if timeout(LONGEST_REST, self.sources.intake.changed.notified()).await.is_ok() {
                has_changed = true;
                sleep(SHORTEST_REST.min(batch_window)).await;
            }
            let now = Instant::now();
            has_changed |= self.sources.expire(now);
            let is_due = has_changed && now >= window_ends;
            if self.publish(is_due, now) {
                let for_holders = REST_FOR_A_HOLDER * self.summary().usage_rows().count() as u32;
                window_ends = now + batch_window.max(for_holders).max(LONGEST_REST.min(REST_FOR_WORK * now.elapsed()));
                // The tables that a summary is made with are megabytes large, and are not needed for a while.
                mimalloc::collect(true);
            }
            has_changed &= !is_due;
        }
    }

    /// Returns whether there was news.
    fn publish(&self, recount: bool, now: Instant) -> bool {
        let outline = |sources: &[SourceStatus]| -> Vec<_> {
            sources.iter().map(|source| (source.state, source.error.clone(), source.skip_reason.is_some())).collect()
        };
        let Published { sources: before, mut summary, shared: mut for_parents, mut summary_version, .. } =
            self.latest.lock().1.clone();
        let sources = self.sources.statuses(now);
        self.lookout.lock().look(&self.sources, &sources, now);
        let mut is_news = outline(&sources) != outline(&before);
        if let Some(counted) = (recount || is_news).then(|| self.sources.intake.store.summary())
            && counted != *summary
        {
            (summary, summary_version, is_news) = (Arc::new(counted), summary_version + 1, true);
            for_parents = shared(&summary, self.sharing);
        }
        if let Some(chronicle) = &self.chronicle {
            chronicle.write(&sources, (summary_version, &for_parents), now);
        }
        let log_mark = self.sources.intake.store.log_mark();
        let published = Published { made: now, sources, summary, shared: for_parents, summary_version, log_mark };
        if std::mem::replace(&mut self.latest.lock().1, published).log_mark != log_mark || is_news {
            self.ring();
        }
        is_news
    }
}

fn shared(summary: &Arc<Summary>, sharing: Sharing) -> Arc<Summary> {
    if sharing == Sharing::All { summary.clone() } else { summary.without_users().into() }
}
