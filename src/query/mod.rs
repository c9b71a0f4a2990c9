//! Questions and answers, and the merging of partial answers. Knows nothing of who answers.

mod amendment;
mod changes;
mod check;
mod finding;
mod fit;
mod flocking;
mod gathering;
mod history;
mod holders;
pub mod inquiry;
mod listing;
mod lists;
mod measures;
mod merge;
mod period;
mod pool;
mod rank;
mod source;
mod statement;
mod totals;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

pub use self::amendment::{Amendment, Past};
pub use self::changes::{ChangeList, ChangesQuestion, DEFAULT_CHANGES, MAX_CHANGES};
pub use self::check::CheckReport;
pub use self::fit::{FitRow, Fitting, is_by_machine};
pub use self::flocking::settle_jobs;
use self::gathering::Gathering;
pub use self::history::{DEFAULT_SAMPLES, HistoryQuestion, NOT_WRITTEN, Sample, Series};
pub use self::holders::summaries;
use self::inquiry::{AdsInquiry, Answer, CheckInquiry, FitInquiry, Inquiry};
pub use self::listing::{ListedAd, ListingPart};
pub use self::lists::{split_attributes, split_keys};
pub use self::measures::Measures;
pub use self::merge::merge_shards;
pub use self::period::{MAX_STEPS, Period, PeriodQuestion, Step, UsualStart, time_in, time_text, zone_named};
pub use self::pool::{PoolEntry, PoolState, PoolStatus, PoolView, Replica, check_pool_name, is_complete};
pub use self::rank::PoolsQuestion;
pub use self::source::{LeafInfo, SourceState, SourceStatus};
pub use self::statement::{Delivery, Statement, StatementQuestion, StatementRow};
use self::totals::Plan;
pub use self::totals::{MAX_KEYS, Row, Totals, TotalsQuestion};
use crate::ledger::Counters;
use crate::refusals::{Reason, Refusals};

/// How many questions that need ads one process works on at a time.
pub const MAX_INQUIRIES: usize = 32;
/// How long a question may wait for its turn before it is refused.
pub const QUEUE_TIME: Duration = Duration::from_secs(1);
pub const DEFAULT_DEADLINE: Duration = Duration::from_secs(5);
const LONGEST_DEADLINE: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QueryError {
    #[error("{0}")]
    BadQuestion(String),
    #[error("there is no pool named {0:?}; `supercollector pools` lists them")]
    UnknownPool(String),
    #[error(
        "the server is at its limit of {MAX_INQUIRIES} questions at a time, or of what it can work through; try again"
    )]
    Busy,
    #[error("there is no history here: {0}")]
    NoHistory(String),
}

impl QueryError {
    /// Whether this is why a leaf, of any version, has not answered.
    fn is_busy(cause: &str) -> bool {
        cause.starts_with("the server is at its limit of") && cause.ends_with("try again")
    }
}

/// A leaf or a supercollector: every tier answers the same questions.
pub trait Answerer: Send + Sync + 'static {
    /// Sorted by name. Reads what is known already; it never waits for a source or a child.
    fn pools(&self) -> Vec<PoolView>;
    /// Has the inquiry answered where the pool's ads are.
    fn ask(&self, pool: &str, inquiry: &Inquiry) -> Answer;

    fn archive(&self) -> Option<&dyn Archive> {
        None
    }
}

/// What a supercollector keeps of the past.
pub trait Archive: Send + Sync {
    /// Reads the leaves' journals up to now, as far as that is quick, if the period reaches that far.
    fn catch_up(&self, period: &PeriodQuestion) -> BoxFuture<'_, ()>;
    fn history(&self, question: &HistoryQuestion) -> Result<Series, QueryError>;
    fn statement(&self, question: &StatementQuestion) -> Result<Statement, QueryError>;
    /// Reads the leaves' latest changes first, as far as that is quick.
    fn changes<'a>(&'a self, question: &'a ChangesQuestion) -> BoxFuture<'a, Result<ChangeList, QueryError>>;
    fn counters(&self) -> Counters;
    /// Returns how many rows of a user, or how many seconds of a pool, it has changed.
    fn amend(&self, amendment: Amendment) -> Result<u64, QueryError>;
}

/// Whom a question is put to.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    /// Empty means all.
    pub pools: Vec<String>,
    /// How long each pool may keep us waiting.
    pub deadline: Option<Duration>,
}

impl Reach {
    fn deadline(&self) -> Duration {
        self.deadline.unwrap_or(DEFAULT_DEADLINE).min(LONGEST_DEADLINE)
    }
}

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
