//! Answers a supercollector's questions about the past, and makes its amendments.

use std::sync::Arc;
use std::time::Instant;

use futures_util::future::BoxFuture;
use jiff::tz::TimeZone;

use super::bookkeeper::Bookkeeper;
use super::change_keeper::ChangeKeeper;
use super::recorder::Recorder;
use crate::children::Children;
use crate::history::{History, Present};
use crate::ledger::{Books, Counters};
use crate::query::{
    Amendment, Archive, Backup, ChangeList, ChangesQuestion, Correction, CorrectionRequest, HistoryQuestion,
    PeriodQuestion, QueryError, Series, Statement, StatementQuestion, summaries,
};
use crate::summary::Homes;

pub struct Archivist {
    pub children: Arc<Children>,
    pub recorder: Arc<Recorder>,
    pub bookkeeper: Arc<Bookkeeper>,
    pub change_keeper: Arc<ChangeKeeper>,
}

impl Archivist {
    /// Also returns the notes that go with any answer.
    fn ask<T>(
        &self,
        needs_hours: bool,
        work: impl FnOnce(&History, &Present<'_>) -> Result<T, QueryError>,
    ) -> Result<(T, Vec<String>), QueryError> {
        self.recorder.with(|keeper, now| {
            if needs_hours {
                keeper.save_books(now);
            }
            Ok((keeper.with_history(now, |history, _, present| work(history, present))?, keeper.notes()))
        })
    }

    /// All that is booked is saved first.
    fn change<T>(
        &self,
        work: impl FnOnce(&mut History, &mut Books, &Present<'_>) -> Result<T, QueryError>,
    ) -> Result<T, QueryError> {
        self.recorder.with(|keeper, now| {
            keeper.save_books(now);
            keeper.with_history(now, |history, books, present| {
                history.save(books, present.now)?;
                work(history, books, present)
            })
        })
    }
}

impl Archive for Archivist {
    fn catch_up(&self, period: &PeriodQuestion) -> BoxFuture<'_, ()> {
        self.bookkeeper.catch_up(period)
    }

    fn history(&self, question: &HistoryQuestion) -> Result<Series, QueryError> {
        let (mut series, notes) =
            self.ask(!question.by.is_empty(), |history, present| history.series(question, present))?;
        series.notes.extend(notes);
        series.failure = self.recorder.with(|keeper, _| keeper.failure_note());
        Ok(series)
    }

    fn statement(&self, question: &StatementQuestion) -> Result<Statement, QueryError> {
        let (mut statement, notes) = self.ask(true, |history, present| history.statement(question, present))?;
        statement.notes.extend(notes);
        Ok(statement)
    }

    fn changes<'a>(&'a self, question: &'a ChangesQuestion) -> BoxFuture<'a, Result<ChangeList, QueryError>> {
        Box::pin(self.change_keeper.answer(question))
    }

    fn counters(&self) -> Counters {
        self.bookkeeper.counters.lock().clone()
    }

    fn time_zone(&self) -> TimeZone {
        self.recorder.time_zone()
    }

    fn amend(&self, amendment: Amendment) -> Result<u64, QueryError> {
        self.change(|history, books, present| match amendment {
            Amendment::ForgetUser(user) => {
                let count = history.forget_user(&user)?;
                for counters in books.counters.values_mut() {
                    Arc::make_mut(counters).users.remove(&user);
                }
                self.bookkeeper.counters.lock().clone_from(&books.counters);
                Ok(count)
            }
            Amendment::Import { pool, past } => {
                Ok(history.import(books, &pool, past, &Homes::new(summaries(present.pools)), present.now)?)
            }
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
        self.recorder.with(|keeper, now| {
            keeper.save_books(now);
            keeper.with_history(now, |history, _, _| history.begin_backup())
        })
    }
}
