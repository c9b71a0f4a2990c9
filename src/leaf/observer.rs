//! Looks at a leaf's sources and totals, and keeps the journal and the log of changes in step with them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::change_schedule::ChangeSchedule;
use super::journal_writer::JournalWriter;
use super::workload::Workload;
use crate::leaf::source::Sources;
use crate::model::changes::LogMark;
use crate::model::journal::{Journal, Mark, Page, PageRequest, Resumption};
use crate::model::summary::Summary;
use crate::query::SourceStatus;

/// A longer `--batch-window` is stated in reports, as the interval of polls is.
const NOTABLE_WINDOW: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub struct ObserverConfig {
    pub parents: usize,
    pub withholds_users: bool,
    pub batch_window: Duration,
}

/// The states of the sources, and a summary that is no older than they are.
#[derive(Clone)]
pub struct Observation {
    pub made: Instant,
    pub sources: Vec<SourceStatus>,
    pub summary: Arc<Summary>,
    /// The same, as parents may see it.
    pub shared: Arc<Summary>,
    pub summary_version: u64,
    pub log_mark: LogMark,
}

pub struct Observer {
    pub sources: Arc<Sources>,
    pub config: ObserverConfig,
    pub resumption: Option<Resumption>,
    /// None if no one will read it.
    pub(super) writer: Option<Mutex<JournalWriter>>,
    /// Whoever observes holds it.
    schedule: Mutex<ChangeSchedule>,
    latest: Mutex<Observation>,
}

impl Observer {
    /// `resumed` is how it goes on from an earlier run, with that one's journal if it had any.
    pub fn new(
        sources: Arc<Sources>,
        config: ObserverConfig,
        resumed: Option<(Resumption, Option<JournalWriter>)>,
        now: Instant,
    ) -> Self {
        let (statuses, summary) = (sources.statuses(now), Arc::new(sources.intake.store.summary()));
        let (resumption, writer) = resumed.unzip();
        let mut writer =
            writer.flatten().or_else(|| (config.parents > 0).then(|| JournalWriter::new(Journal::new(config.parents))));
        if let Some(JournalWriter { workload, .. }) = &mut writer {
            *workload = Workload::new(config.withholds_users);
            workload.follow_gpus(&summary, &sources.intake.store, false);
        }
        let schedule = Mutex::new(ChangeSchedule::new(&statuses, now));
        let (shared, log_mark) = (shared(&summary, config), sources.intake.store.log_mark());
        let first = Observation { made: now, sources: statuses, shared, summary, summary_version: 1, log_mark };
        Self { sources, config, resumption, writer: writer.map(Mutex::new), schedule, latest: Mutex::new(first) }
    }

    pub fn latest(&self) -> Observation {
        self.latest.lock().clone()
    }

    pub fn summary(&self) -> Arc<Summary> {
        self.latest.lock().summary.clone()
    }

    /// On the leaf's own clock.
    pub(super) fn time(&self, now: Instant) -> u64 {
        self.sources.intake.store.tick(now).max(0) as u64
    }

    #[cfg(test)]
    pub fn has_been_read(&self) -> bool {
        self.writer.iter().any(|writer| writer.lock().journal.readers().values().any(|reader| reader.saved > 0))
    }

    #[cfg(test)]
    pub fn limit_journal(&self, bytes: usize) {
        self.writer.iter().for_each(|writer| writer.lock().journal.max_weight = bytes);
    }

    pub fn mark(&self) -> Option<Mark> {
        Some(self.writer.as_ref()?.lock().journal.mark())
    }

    pub fn read_journal(&self, request: PageRequest, now: Instant) -> Option<Page> {
        Some(self.writer.as_ref()?.lock().journal.read(request, self.time(now)))
    }

    /// Reads every claimed slot. The next look puts what it has found in the journal.
    pub fn measure_work(&self) {
        let (Some(writer), store) = (&self.writer, &self.sources.intake.store) else { return };
        let (business, summary) = (store.business(), self.summary());
        let workload = &mut writer.lock().workload;
        workload.take_business(business);
        workload.follow_gpus(&summary, store, true);
    }

    /// For a leaf that is stopping.
    pub fn observe_last(&self, clock: impl Fn() -> Instant) {
        self.observe(true, &clock);
        self.sources.intake.store.close_counts(clock());
    }

    /// A source's new state has the pool counted in any case. Returns whether the states or the totals have changed.
    pub fn observe(&self, recount: bool, clock: impl Fn() -> Instant) -> bool {
        let outline = |sources: &[SourceStatus]| -> Vec<_> {
            sources.iter().map(|source| (source.state, source.error.clone(), source.skip_reason.is_some())).collect()
        };
        let (mut schedule, now, store) = (self.schedule.lock(), clock(), &self.sources.intake.store);
        let Observation { sources: before, mut summary, shared: mut for_parents, mut summary_version, .. } =
            self.latest();
        let sources = self.sources.statuses(now);
        schedule.look(&self.sources, &sources, clock);
        let mut is_news = outline(&sources) != outline(&before);
        if let Some(counted) = (recount || is_news).then(|| store.summary())
            && counted != *summary
        {
            (summary, summary_version, is_news) = (Arc::new(counted), summary_version + 1, true);
            for_parents = shared(&summary, self.config);
        }
        if let Some(writer) = &self.writer {
            let mut pace = self.sources.pace();
            if self.config.batch_window > NOTABLE_WINDOW {
                pace.sampled += self.config.batch_window;
            }
            let writer = &mut *writer.lock();
            if is_news {
                writer.workload.follow_gpus(&summary, store, false);
            }
            writer.write(&sources, (summary_version, &for_parents), pace, self.time(now));
        }
        let log_mark = store.log_mark();
        *self.latest.lock() =
            Observation { made: now, sources, summary, shared: for_parents, summary_version, log_mark };
        is_news
    }
}

fn shared(summary: &Arc<Summary>, config: ObserverConfig) -> Arc<Summary> {
    if config.withholds_users { summary.without_users().into() } else { summary.clone() }
}
