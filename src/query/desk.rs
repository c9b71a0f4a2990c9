//! Admits questions, and has each answered.

use std::borrow::Cow;
use std::sync::Arc;

use jiff::tz::TimeZone;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit, mpsc};

use super::gathering::Gathering;
use super::inquiry::{AdsInquiry, CheckInquiry, FitInquiry, Inquiry, LeftOut};
use super::totals::Plan;
use super::{
    Answerer, Archive, CheckReport, FigureValues, Fitting, HARDWARE, HistoryQuestion, Listing, MAX_INQUIRIES,
    PoolStatus, PoolView, QUEUE_TIME, QueryError, Reach, Series, Settlement, Totals, TotalsQuestion,
    count_hardware_once, have_overlaps, listing, may_match_in,
};
use crate::base::refusals::{Reason, Refusals};
use crate::model::summary::Relation;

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

    pub fn archive(&self) -> Result<&dyn Archive, QueryError> {
        self.answerer.archive().ok_or_else(|| QueryError::NoHistory("a leaf keeps none; ask a supercollector".into()))
    }

    /// That of questions which name none.
    pub fn time_zone(&self) -> TimeZone {
        self.answerer.archive().map_or(TimeZone::UTC, Archive::time_zone)
    }

    /// For a question about the past, which does not wait for one.
    pub(super) fn turn(&self) -> Result<SemaphorePermit<'_>, QueryError> {
        self.turns.try_acquire().map_err(|_| self.busy())
    }

    pub fn history(&self, question: &HistoryQuestion) -> Result<Series, QueryError> {
        let _turn = self.turn()?;
        self.archive()?.history(question)
    }

    /// All pools, once it is known which of those in `reach` share machines.
    async fn settled_views(&self, reach: &Reach) -> Vec<PoolView> {
        let all = self.views();
        let is_pending = |pool: &PoolView| pool.settlement != Settlement::Settled && reach.has(&pool.status.name);
        if reach.pools.len() == 1 || !all.iter().any(is_pending) {
            return all;
        }
        self.answerer.settle().await;
        self.views()
    }

    pub async fn totals(&self, question: &TotalsQuestion) -> Result<Totals, QueryError> {
        let all = self.settled_views(&question.reach).await;
        let in_rows = if have_overlaps(&all) {
            Plan::new(question, &some_of(&all, &question.reach.pools)?, &all)?.relations_in_rows()
        } else {
            HARDWARE
        };
        if in_rows == HARDWARE {
            return self.totals_of(question, all, HARDWARE).await;
        }
        let mut totals = self.totals_of(question, all.clone(), in_rows).await?;
        let once = self.totals_of(&TotalsQuestion { by: Vec::new(), ..question.clone() }, all, HARDWARE).await?;
        // Keys that need the ads leave the jobs unknown.
        let knows_jobs = totals.total.jobs.is_some() && once.total.jobs.is_some();
        totals.total =
            if knows_jobs { once.total } else { FigureValues::new(once.total.figures, None, once.total.unknown) };
        totals.sums = once.sums;
        add_caveats(&mut totals.pools, once.pools);
        Ok(totals)
    }

    async fn totals_of(
        &self,
        question: &TotalsQuestion,
        mut all: Vec<PoolView>,
        relations: &[Relation],
    ) -> Result<Totals, QueryError> {
        let is_chosen = |pool: &str| question.reach.has(pool) && may_match_in(question.constraint.as_deref(), pool);
        count_hardware_once(&mut all, is_chosen, relations);
        let pools = some_of(&all, &question.reach.pools)?;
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

    /// Each pool lists all that it has.
    pub async fn ads(&self, inquiry: AdsInquiry, reach: &Reach) -> Result<Listing, QueryError> {
        self.ads_of(inquiry, self.views_of(&reach.pools)?, reach).await
    }

    /// The same for those who add ads up. What several pools have is listed once.
    pub async fn distinct_ads(&self, inquiry: AdsInquiry, reach: &Reach) -> Result<Listing, QueryError> {
        let mut all = self.settled_views(reach).await;
        count_hardware_once(&mut all, |pool| reach.has(pool), &[Relation::Twin]);
        self.ads_of(inquiry, select(all, &reach.pools)?, reach).await
    }

    async fn ads_of(&self, inquiry: AdsInquiry, pools: Vec<PoolView>, reach: &Reach) -> Result<Listing, QueryError> {
        let limit = inquiry.limit;
        let (turn, gathering) = self.put(Inquiry::Ads(inquiry), pools, reach).await?;
        let is_complete_so_far = gathering.is_complete_so_far();
        let (reader, parts) = mpsc::channel(1);
        tokio::spawn(async move {
            tokio::select! {
                () = reader.closed() => {}
                _ = listing::relay(gathering, limit, &reader) => {}
            }
            drop(turn);
        });
        Ok(Listing { parts, is_complete_so_far })
    }

    pub async fn check(&self, inquiry: CheckInquiry, reach: &Reach) -> Result<CheckReport, QueryError> {
        let pools = self.views_of(&reach.pools)?;
        let report = CheckReport::of_summaries(&pools, &inquiry);
        let (_turn, gathering) = self.put(Inquiry::Check(inquiry), pools.clone(), reach).await?;
        Ok(report.gather(gathering, &pools).await)
    }

    pub async fn fit(&self, inquiry: FitInquiry, reach: &Reach) -> Result<Fitting, QueryError> {
        let mut all = self.settled_views(reach).await;
        let own = select(all.clone(), &reach.pools)?;
        count_hardware_once(&mut all, |pool| reach.has(pool), HARDWARE);
        let once = select(all, &reach.pools)?;
        if once.iter().all(|pool| pool.left_out == LeftOut::default()) {
            return self.fit_in(&inquiry, once, reach).await;
        }
        // The summaries are only for the rows, and one of which nothing is left would pass for unknown.
        let once =
            once.into_iter().zip(&own).map(|(pool, own)| PoolView { summary: own.summary.clone(), ..pool }).collect();
        let mut fitting = self.fit_in(&inquiry, own, reach).await?;
        let once = self.fit_in(&FitInquiry { by_machine: false, ..inquiry.clone() }, once, reach).await?;
        fitting.set_total(once.total, inquiry.job.nodes());
        add_caveats(&mut fitting.pools, once.pools);
        Ok(fitting)
    }

    async fn fit_in(&self, inquiry: &FitInquiry, pools: Vec<PoolView>, reach: &Reach) -> Result<Fitting, QueryError> {
        let (_turn, gathering) = self.put(Inquiry::Fit(inquiry.clone()), pools.clone(), reach).await?;
        Ok(Fitting::gather(gathering, &pools, inquiry).await)
    }

    fn busy(&self) -> QueryError {
        self.refusals.note(Reason::Questions, None, QueryError::Busy);
        QueryError::Busy
    }

    async fn put(&self, inquiry: Inquiry, pools: Vec<PoolView>, reach: &Reach) -> Result<Admitted, QueryError> {
        inquiry.check().map_err(QueryError::BadQuestion)?;
        let narrowed =
            |pool: &PoolView| (pool.left_out != LeftOut::default()).then(|| pool.left_out.of(inquiry.clone()));
        let narrowed: Vec<_> = pools.iter().map(narrowed).collect();
        let asked = pools.into_iter().zip(&narrowed).map(|(pool, own)| (pool.status, own.as_ref().or(Some(&inquiry))));
        self.gather(asked.collect(), reach).await
    }

    /// A question that one leaf has no time for is refused whole, so that the asker knows to try again.
    pub(super) async fn gather(
        &self,
        asked: Vec<(PoolStatus, Option<&Inquiry>)>,
        reach: &Reach,
    ) -> Result<Admitted, QueryError> {
        let Ok(Ok(turn)) = tokio::time::timeout(QUEUE_TIME, self.turns.clone().acquire_owned()).await else {
            return Err(self.busy());
        };
        let gathering = Gathering::start(&*self.answerer, asked, reach.deadline()).await;
        if gathering.has_met_busy_leaf() { Err(self.busy()) } else { Ok((turn, gathering)) }
    }
}

type Admitted = (OwnedSemaphorePermit, Gathering);

/// For an answer whose rows and whose total were asked for apart.
fn add_caveats(of_rows: &mut [PoolStatus], of_total: Vec<PoolStatus>) {
    for (pool, other) in of_rows.iter_mut().zip(of_total) {
        pool.state = pool.state.max(other.state);
        pool.unanswered = pool.unanswered.take().or(other.unanswered);
        for (own, mut further) in [(&mut pool.notes, other.notes), (&mut pool.doubts, other.doubts)] {
            further.retain(|note| !own.contains(note));
            own.extend(further);
        }
    }
}

fn some_of<'a>(all: &'a [PoolView], names: &[String]) -> Result<Cow<'a, [PoolView]>, QueryError> {
    let named = || all.iter().filter(|pool| names.contains(&pool.status.name)).cloned().collect();
    if names.is_empty() { Ok(all.into()) } else { select(named(), names).map(Cow::Owned) }
}

/// No names mean all.
fn select(mut pools: Vec<PoolView>, names: &[String]) -> Result<Vec<PoolView>, QueryError> {
    if let Some(unknown) = names.iter().find(|name| !pools.iter().any(|pool| pool.status.name == **name)) {
        return Err(QueryError::UnknownPool(unknown.clone()));
    }
    pools.retain(|pool| names.is_empty() || names.contains(&pool.status.name));
    Ok(pools)
}
