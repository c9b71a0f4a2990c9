//! Answers a supercollector's questions about the past.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use jiff::Timestamp;
use tokio::task::block_in_place;

use super::bookkeeper::Bookkeeper;
use super::change_keeper::ChangeKeeper;
use super::recorder::Recorder;
use crate::children::Children;
use crate::history::{History, Present};
use crate::ledger::{Books, Counters};
use crate::query::{
    Amendment, Answerer, Archive, ChangeList, ChangesQuestion, HistoryQuestion, NOT_WRITTEN, PeriodQuestion,
    QueryError, Series, Statement, StatementQuestion, summaries,
};
use crate::summary::Homes;

pub struct Archivist {
    pub children: Arc<Children>,
    pub recorder: Arc<Recorder>,
    pub bookkeeper: Arc<Bookkeeper>,
    pub change_keeper: Arc<ChangeKeeper>,
}

impl Archivist {
    /// Also returns a note if the history is not being written.
    fn ask<T>(
        &self,
        needs_hours: bool,
        work: impl FnOnce(&History, &Present<'_>) -> Result<T, QueryError>,
    ) -> Result<(T, Option<String>), QueryError> {
        block_in_place(|| {
            if needs_hours {
                self.recorder.save_books();
            }
            let (pools, now) = (self.children.pools(), Timestamp::now().as_second());
            let answer = self.recorder.with_history(|history, _| work(history, &Present { now, pools: &pools }))??;
            Ok((answer, self.recorder.trouble().map(|cause| format!("{NOT_WRITTEN}: {cause}"))))
        })
    }
}

impl Archive for Archivist {
    fn catch_up(&self, period: &PeriodQuestion) -> BoxFuture<'_, ()> {
        self.bookkeeper.catch_up(period)
    }

    fn history(&self, question: &HistoryQuestion) -> Result<Series, QueryError> {
        let (mut series, trouble) =
            self.ask(!question.by.is_empty(), |history, present| history.series(question, present))?;
        series.notes.extend(trouble);
        Ok(series)
    }

    fn statement(&self, question: &StatementQuestion) -> Result<Statement, QueryError> {
        let (mut statement, trouble) = self.ask(true, |history, present| history.statement(question, present))?;
        statement.notes.extend(trouble);
        Ok(statement)
    }

    fn changes<'a>(&'a self, question: &'a ChangesQuestion) -> BoxFuture<'a, Result<ChangeList, QueryError>> {
        Box::pin(self.change_keeper.answer(question))
    }

    fn counters(&self) -> Counters {
        self.bookkeeper.counters.lock().clone()
    }

    fn amend(&self, amendment: Amendment) -> Result<u64, QueryError> {
        let (views, now) = (self.children.pools(), Timestamp::now().as_second());
        let amend = |history: &mut History, books: &mut Books| match amendment {
            Amendment::ForgetUser(user) => {
                history.save(books, now)?;
                books.counters.values_mut().for_each(|counters| _ = Arc::make_mut(counters).users.remove(&user));
                self.bookkeeper.counters.lock().clone_from(&books.counters);
                history.forget_user(&user)
            }
            Amendment::Import { pool, past } => history.import(books, &pool, past, &Homes::new(summaries(&views)), now),
        };
        Ok(block_in_place(|| self.recorder.with_history(amend))??)
    }
}
