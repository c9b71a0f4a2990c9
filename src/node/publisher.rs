//! The one loop that has a leaf look at its pool, and that tells the streams to its parents of news.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::leaf::{Cadence, Observation, Observer};

/// Time alone changes states and expires ads, so we look at least this often.
const LONGEST_REST: Duration = Duration::from_millis(500);
/// Ads that belong together, such as a schedd's and its submitters', come within this time. So we look at most this often.
const SHORTEST_REST: Duration = Duration::from_millis(50);

pub struct Publisher {
    pub observer: Arc<Observer>,
    /// The number of reports that have been made.
    reports: Mutex<u64>,
    /// Rung for what should not wait for a heartbeat.
    news: watch::Sender<()>,
}

impl Publisher {
    pub fn new(observer: Arc<Observer>) -> Self {
        Self { observer, reports: Mutex::default(), news: watch::Sender::new(()) }
    }

    /// What to report now, and that report's sequence number.
    pub fn next(&self) -> (u64, Observation) {
        let mut reports = self.reports.lock();
        *reports += 1;
        (*reports, self.observer.latest())
    }

    /// Has a report made now.
    pub fn ring(&self) {
        self.news.send_replace(());
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.news.subscribe()
    }

    /// New totals go up at most once in a batch window. A new state goes up at once, with the totals of its moment.
    /// It blocks its thread while it counts.
    pub async fn run(self: Arc<Self>) {
        let Observer { sources, config, .. } = &*self.observer;
        let (mut has_changed, mut cadence) = (false, Cadence::new(config.batch_window, Instant::now()));
        let mut log_mark = self.observer.latest().log_mark;
        loop {
            if has_changed {
                sleep(cadence.due.saturating_duration_since(Instant::now()).min(LONGEST_REST)).await;
            } else if timeout(LONGEST_REST, sources.intake.changed.notified()).await.is_ok() {
                has_changed = true;
                sleep(SHORTEST_REST.min(config.batch_window)).await;
            }
            let now = Instant::now();
            has_changed |= sources.expire(now);
            let is_due = has_changed && now >= cadence.due;
            let (is_news, latest) = (self.observer.observe(is_due, Instant::now), self.observer.latest());
            if std::mem::replace(&mut log_mark, latest.log_mark) != latest.log_mark || is_news {
                self.ring();
            }
            if is_news {
                cadence.note_count(now, now.elapsed(), latest.summary.usage_rows().count());
            }
            has_changed &= !is_due;
        }
    }
}
