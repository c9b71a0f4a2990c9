//! Saves each pool's last reports, and recalls them after a restart. Times are in milliseconds since 1970.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crate::federation::children::Children;
use crate::rpc::stored;
use crate::top::history::{History, HistoryError, SavedReports};

/// The pause after saving them grows with their size, which bounds the writing.
const BYTES_A_SECOND: usize = 16 << 10;
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(300)];

#[derive(Default)]
pub struct LastReports {
    /// Of the table of pools, as last saved.
    revision: u64,
    pub saved: BTreeSet<String>,
    due: Option<Instant>,
    /// As last saved.
    closed: BTreeSet<String>,
}

impl LastReports {
    pub fn recall(history: &History, children: &Children, now: i64, instant: Instant) -> Result<Self, HistoryError> {
        let mut saved = BTreeSet::new();
        for SavedReports { pool, saved: time, reports } in history.recall()? {
            let downtime = u64::try_from(now.saturating_sub(time)).ok().map(Duration::from_millis);
            match stored::decode(&reports) {
                Ok(reports) => children.change(|table| table.recall(&pool, reports, downtime, instant)),
                Err(cause) => {
                    tracing::warn!(pool, cause, "cannot read a pool's last report; it is missing until it reports");
                    // Only a lower --max-pools refuses it, and then the pool has no place here.
                    let _ = children.change(|table| table.expect(&pool));
                }
            }
            saved.insert(pool);
        }
        // These are saved at once, and so may be newer than the reports.
        let closed = history.closed_pools()?;
        children.change(|table| closed.iter().for_each(|pool| table.mark_as_closed(pool)));
        Ok(Self { saved, closed, ..Self::default() })
    }

    /// This comes before any other write, so that the file never has a pool's names without saying that it is closed.
    pub fn save_closed_pools(&mut self, history: &mut History, children: &Children) -> Result<(), HistoryError> {
        let changed =
            children.with_table(|table| Some(table.closed_pools()).filter(|own| **own != self.closed).cloned());
        if let Some(closed) = changed {
            history.set_closed_pools(&closed)?;
            self.closed = closed;
        }
        Ok(())
    }

    pub fn is_due(&self, instant: Instant) -> bool {
        self.due.is_none_or(|due| instant >= due)
    }

    /// Saves those that have changed: all, or `only` those of some pools. Returns the pools that are no longer listed.
    pub fn save(
        &mut self,
        history: &mut History,
        children: &Children,
        only: Option<&BTreeSet<&str>>,
        (now, instant): (i64, Instant),
    ) -> Result<Vec<String>, HistoryError> {
        let (revision, mut changed) = children.with_table(|table| table.last_reports(self.revision, instant));
        changed.retain(|(pool, _)| only.is_none_or(|only| only.contains(pool.as_str())));
        let encoded = |(pool, reports)| SavedReports { pool, saved: now, reports: stored::encode(reports) };
        let changed: Vec<_> = changed.into_iter().map(encoded).collect();
        let forgotten: Vec<_> =
            children.with_table(|table| self.saved.iter().filter(|name| !table.lists(name)).cloned().collect());
        history.remember(&changed, &forgotten)?;
        if only.is_none() {
            let seconds = changed.iter().map(|pool| pool.reports.len()).sum::<usize>() / BYTES_A_SECOND;
            self.due = Some(instant + Duration::from_secs(seconds as u64).clamp(PAUSES[0], PAUSES[1]));
            self.revision = revision;
        }
        self.saved.retain(|name| !forgotten.contains(name));
        self.saved.extend(changed.into_iter().map(|reports| reports.pool));
        Ok(forgotten)
    }
}
