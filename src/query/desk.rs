//! Admits questions, and has each answered.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::gathering::Gathering;
use super::inquiry::{AdsInquiry, CheckInquiry, FitInquiry, Inquiry};
use super::totals::Plan;
use super::{
    Answerer, Archive, ChangeList, ChangesQuestion, CheckReport, Fitting, HistoryQuestion, ListingPart, MAX_INQUIRIES,
    PoolEntry, PoolStatus, PoolView, PoolsQuestion, QUEUE_TIME, QueryError, Reach, Series, Statement,
    StatementQuestion, Totals, TotalsQuestion, listing,
};
use crate::refusals::{Reason, Refusals};

/// Where all of a process's listeners put their questions.
#[derive(Clone)]
pub struct Desk {
    answerer: Arc<dyn Answerer>,
    turns: Arc<Semaphore>,
    refusals: Refusals,
}

impl Desk {
    pub fn new(answerer: Arc<dyn Answerer>, refusals: Refusals) -> Self {
        Self { answerer, turns: Arc::new(Semaphore::new(MAX_INQUIRIES)), refusals }
    }

    pub fn views(&self) -> Vec<PoolView> {
        self.answerer.pools()
    }

    pub fn is_closed(&self) -> bool {
        self.answerer.is_closed()
    }

    /// No names mean all.
    pub fn views_of(&self, names: &[String]) -> Result<Vec<PoolView>, QueryError> {
        select(self.views(), names)
    }

    pub fn pools(&self, question: &PoolsQuestion) -> Result<Vec<PoolEntry>, QueryError> {
        question.answer(self.views())
    }

    pub fn archive(&self) -> Result<&dyn Archive, QueryError> {
        self.answerer.archive().ok_or_else(|| QueryError::NoHistory("a leaf keeps none; ask a supercollector".into()))
    }

    pub fn history(&self, question: &HistoryQuestion) -> Result<Series, QueryError> {
        let _turn = self.turns.try_acquire().map_err(|_| self.busy())?;
        self.archive()?.history(question)
    }

    pub async fn statement(&self, question: &StatementQuestion) -> Result<Statement, QueryError> {
        let _turn = self.turns.try_acquire().map_err(|_| self.busy())?;
        self.archive()?.catch_up(&question.period).await;
        self.archive()?.statement(question)
    }

    pub async fn changes(&self, question: &ChangesQuestion) -> Result<ChangeList, QueryError> {
        let _turn = self.turns.try_acquire().map_err(|_| self.busy())?;
        self.archive()?.changes(question).await
    }

    pub async fn totals(&self, question: &TotalsQuestion) -> Result<Totals, QueryError> {
        let all = self.views();
        let pools = select(all.clone(), &question.reach.pools)?;
        let plan = Plan::new(question, &pools, &all)?;
        let inquiries = plan.inquiries();
        let statuses = pools.iter().map(|pool| pool.status.clone());
        let Some(sample) = inquiries.iter().flatten().next() else {
            return Ok(plan.finish(statuses.collect()));
        };
        sample.check().map_err(QueryError::BadQuestion)?;
        let asked = statuses.zip(inquiries.iter().map(Option::as_ref)).collect();
        let (_turn, gathering) = self.gather(asked, &question.reach).await?;
        Ok(plan.add_answers(gathering).await)
    }

    /// Dropping the receiver stops the work.
    pub async fn ads(&self, inquiry: AdsInquiry, reach: &Reach) -> Result<mpsc::Receiver<ListingPart>, QueryError> {
        let limit = inquiry.limit;
        let (turn, gathering) = self.put(Inquiry::Ads(inquiry), self.views_of(&reach.pools)?, reach).await?;
        let (reader, parts) = mpsc::channel(1);
        tokio::spawn(async move {
            tokio::select! {
                () = reader.closed() => {}
                _ = listing::relay(gathering, limit, &reader) => {}
            }
            drop(turn);
        });
        Ok(parts)
    }

    pub async fn check(&self, inquiry: CheckInquiry, reach: &Reach) -> Result<CheckReport, QueryError> {
        let pools = self.views_of(&reach.pools)?;
        let report = CheckReport::of_summaries(&pools, &inquiry);
        let (_turn, gathering) = self.put(Inquiry::Check(inquiry), pools.clone(), reach).await?;
        Ok(report.gather(gathering, &pools).await)
    }

    pub async fn fit(&self, inquiry: FitInquiry, reach: &Reach) -> Result<Fitting, QueryError> {
        let (pools, by_machine) = (self.views_of(&reach.pools)?, inquiry.by_machine);
        let (_turn, gathering) = self.put(Inquiry::Fit(inquiry), pools.clone(), reach).await?;
        Ok(Fitting::gather(gathering, &pools, by_machine).await)
    }

    fn busy(&self) -> QueryError {
        self.refusals.note(Reason::Questions, None, QueryError::Busy);
        QueryError::Busy
    }

    async fn put(&self, inquiry: Inquiry, pools: Vec<PoolView>, reach: &Reach) -> Result<Admitted, QueryError> {
        inquiry.check().map_err(QueryError::BadQuestion)?;
        self.gather(pools.into_iter().map(|pool| (pool.status, Some(&inquiry))).collect(), reach).await
    }

    /// A question that one leaf has no time for is refused whole, so that the asker knows to try again.
    async fn gather(&self, asked: Vec<(PoolStatus, Option<&Inquiry>)>, reach: &Reach) -> Result<Admitted, QueryError> {
        let Ok(Ok(turn)) = tokio::time::timeout(QUEUE_TIME, self.turns.clone().acquire_owned()).await else {
            return Err(self.busy());
        };
        let gathering = Gathering::start(&*self.answerer, asked, reach.deadline()).await;
        if gathering.failures().any(QueryError::is_busy) { Err(self.busy()) } else { Ok((turn, gathering)) }
    }
}

type Admitted = (OwnedSemaphorePermit, Gathering);

/// No names mean all.
fn select(mut pools: Vec<PoolView>, names: &[String]) -> Result<Vec<PoolView>, QueryError> {
    if let Some(unknown) = names.iter().find(|name| !pools.iter().any(|pool| pool.status.name == **name)) {
        return Err(QueryError::UnknownPool(unknown.clone()));
    }
    pools.retain(|pool| names.is_empty() || names.contains(&pool.status.name));
    Ok(pools)
}
