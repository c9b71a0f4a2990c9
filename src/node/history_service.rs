//! Answers a supercollector's questions about the past, and makes its amendments.

use std::sync::Arc;
use std::time::Instant;

use futures_util::future::BoxFuture;
use jiff::tz::TimeZone;

use super::change_fetcher::ChangeFetcher;
use super::job_fetcher::JobFetcher;
use super::journal_fetcher::JournalFetcher;
use super::shared_history::{Hours, SharedHistory};
use crate::federation::children::Children;
use crate::model::counters::Counters;
use crate::model::finished::Batch;
use crate::model::summary::Homes;
use crate::query::{
    Amendment, Archive, Backup, ChangeList, ChangesQuestion, Correction, CorrectionRequest, HistoryQuestion, Imported,
    PeriodQuestion, QueryError, ReportQuestion, Series, UsageReport, summaries,
};
use crate::top::books::Books;
use crate::top::history::{History, Present};

pub struct HistoryService {
    pub children: Arc<Children>,
    pub shared: Arc<SharedHistory>,
    pub journal_fetcher: Arc<JournalFetcher>,
    pub change_fetcher: Arc<ChangeFetcher>,
    pub job_fetcher: Arc<JobFetcher>,
}

impl HistoryService {
    /// All that is booked is saved first.
    fn change<T>(
        &self,
        work: impl FnOnce(&mut History, &mut Books, &Present<'_>) -> Result<T, QueryError>,
    ) -> Result<T, QueryError> {
        self.shared.with(|writer, now| {
            writer.save_books(now);
            writer.with_history(now, |history, books, present| {
                history.save(books, present.now)?;
                work(history, books, present)
            })
        })
    }
}

impl Archive for HistoryService {
    fn catch_up(&self, period: &PeriodQuestion) -> BoxFuture<'_, ()> {
        self.journal_fetcher.catch_up(period)
    }

    fn catch_up_on_jobs(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.job_fetcher.catch_up())
    }

    fn history(&self, question: &HistoryQuestion) -> Result<Series, QueryError> {
        let hours = if question.is_of_samples() { Hours::Unneeded } else { Hours::Needed };
        let (mut series, notice) = self.shared.read(hours, |history, present| history.series(question, present))?;
        series.notes.extend(notice.notes);
        series.failure = notice.failure;
        Ok(series)
    }

    fn report(&self, question: &ReportQuestion) -> Result<UsageReport, QueryError> {
        let (mut report, notice) =
            self.shared.read(if question.jobs { Hours::Unneeded } else { Hours::Needed }, |history, present| {
                history.report(question, present)
            })?;
        report.notes.extend(notice.notes);
        Ok(report)
    }

    fn changes<'a>(&'a self, question: &'a ChangesQuestion) -> BoxFuture<'a, Result<ChangeList, QueryError>> {
        Box::pin(self.change_fetcher.answer(question))
    }

    fn counters(&self) -> Counters {
        self.journal_fetcher.counters.lock().clone()
    }

    fn time_zone(&self) -> TimeZone {
        self.shared.time_zone()
    }

    fn amend(&self, amendment: Amendment) -> Result<u64, QueryError> {
        self.change(|history, books, present| match amendment {
            Amendment::ForgetUser(user) => {
                let count = history.forget_user(&user)?;
                for counters in books.counters.values_mut() {
                    Arc::make_mut(counters).users.remove(&user);
                }
                self.journal_fetcher.counters.lock().clone_from(&books.counters);
                Ok(count)
            }
            Amendment::Import { pool, past } => {
                Ok(history.import(books, &pool, past, &Homes::new(summaries(present.pools)), present.now)?)
            }
        })
    }

    fn import_jobs(&self, pool: &str, batches: Vec<Batch>) -> Result<Imported, QueryError> {
        self.shared.with(|writer, now| {
            writer.with_history(now, |history, _, present| Ok(history.import_jobs(pool, batches, present.now)?))
        })
    }

    fn correct(&self, request: &CorrectionRequest) -> Result<String, QueryError> {
        let Correction::RenamePool { old, new } = &request.correction else {
            return self.change(|history, books, present| history.correct(books, request, present));
        };
        self.change(|history, books, present| {
            if self.children.with_table(|table| table.is_reporting(old, Instant::now())) {
                let advice = format!("pool {old:?} still reports; first start its leaf again with --pool {new:?}");
                return Err(QueryError::Refused(advice));
            }
            let description = history.correct(books, request, present)?;
            if request.is_confirmed {
                self.children.change(|table| table.rename(old, new, Instant::now()));
                books.counters.remove(old);
            }
            Ok(description)
        })
    }

    fn backup(&self) -> Result<Backup, QueryError> {
        self.shared.with(|writer, now| {
            writer.save_books(now);
            writer.with_history(now, |history, _, _| history.begin_backup())
        })
    }
}
