//! Questions and answers, and the merging of partial answers. Knows nothing of who answers.

mod check;
mod flocking;
mod gathering;
mod history;
pub mod inquiry;
mod listing;
mod measures;
mod merge;
mod pool;
mod rank;
mod source;
mod totals;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

pub use self::check::CheckReport;
pub use self::flocking::settle_jobs;
use self::gathering::Gathering;
pub use self::history::{DEFAULT_SAMPLES, HistoryQuestion, MAX_SAMPLES, Sample, Series, time_text};
use self::inquiry::{AdsInquiry, Answer, Inquiry};
pub use self::listing::{ListedAd, ListingPart};
pub use self::measures::Measures;
pub use self::merge::merge_shards;
pub use self::pool::{PoolEntry, PoolState, PoolStatus, PoolView, Replica, check_pool_name, is_complete};
pub use self::rank::PoolsQuestion;
pub use self::source::{LeafInfo, SourceState, SourceStatus};
use self::totals::Plan;
pub use self::totals::{Row, Totals, TotalsQuestion, split_keys};
use crate::refusals::{Reason, Refusals};

/// How many questions that need ads one process works on at a time.
pub const MAX_INQUIRIES: usize = 32;
pub const DEFAULT_DEADLINE: Duration = Duration::from_secs(5);
const LONGEST_DEADLINE: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QueryError {
    #[error("{0}")]
    BadQuestion(String),
    #[error("there is no pool named {0:?}; `supercollector pools` lists them")]
    UnknownPool(String),
    #[error("the server is at its limit of {MAX_INQUIRIES} questions at a time; try again")]
    Busy,
    #[error("there is no history here: {0}")]
    NoHistory(String),
}

/// A leaf or a supercollector: every tier answers the same questions.
pub trait Answerer: Send + Sync + 'static {
    /// Sorted by name. Reads what is known already; it never waits for a source or a child.
    fn pools(&self) -> Vec<PoolView>;
    /// Has the inquiry answered where the pool's ads are.
    fn ask(&self, pool: &str, inquiry: &Inquiry) -> Answer;

    fn history(&self, _question: &HistoryQuestion) -> Result<Series, QueryError> {
        Err(QueryError::NoHistory("a leaf keeps none; ask a supercollector".into()))
    }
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

    pub fn pools(&self, question: &PoolsQuestion) -> Result<Vec<PoolEntry>, QueryError> {
        question.answer(self.views())
    }

    pub fn history(&self, question: &HistoryQuestion) -> Result<Series, QueryError> {
        let _turn = self.take_turn()?;
        self.answerer.history(question)
    }

    pub async fn totals(&self, question: &TotalsQuestion) -> Result<Totals, QueryError> {
        let pools = self.select(&question.reach)?;
        let plan = Plan::new(question, &pools)?;
        let inquiries = plan.inquiries();
        let Some(sample) = inquiries.iter().flatten().next() else {
            return Ok(plan.finish(pools.into_iter().map(|pool| pool.status).collect()));
        };
        sample.check().map_err(QueryError::BadQuestion)?;
        let _turn = self.take_turn()?;
        let asked = pools.into_iter().map(|pool| pool.status).zip(inquiries.iter().map(Option::as_ref)).collect();
        Ok(plan.add_answers(Gathering::start(&*self.answerer, asked, question.reach.deadline()).await).await)
    }

    /// Dropping the receiver stops the work.
    pub fn ads(&self, inquiry: AdsInquiry, reach: &Reach) -> Result<mpsc::Receiver<ListingPart>, QueryError> {
        let limit = inquiry.limit;
        let (turn, gathering) = self.put(Inquiry::Ads(inquiry), self.select(reach)?, reach)?;
        let (reader, parts) = mpsc::channel(1);
        tokio::spawn(async move {
            tokio::select! {
                () = reader.closed() => {}
                _ = async { listing::relay(gathering.await, limit, &reader).await } => {}
            }
            drop(turn);
        });
        Ok(parts)
    }

    pub async fn check(&self, rules: Vec<String>, reach: &Reach) -> Result<CheckReport, QueryError> {
        let pools = self.select(reach)?;
        let report = CheckReport::of_summaries(&pools);
        let (_turn, gathering) = self.put(Inquiry::Check { rules }, pools, reach)?;
        Ok(report.gather(gathering.await).await)
    }

    fn select(&self, Reach { pools: names, .. }: &Reach) -> Result<Vec<PoolView>, QueryError> {
        let mut pools = self.views();
        if let Some(unknown) = names.iter().find(|name| !pools.iter().any(|pool| pool.status.name == **name)) {
            return Err(QueryError::UnknownPool(unknown.clone()));
        }
        pools.retain(|pool| names.is_empty() || names.contains(&pool.status.name));
        Ok(pools)
    }

    fn take_turn(&self) -> Result<OwnedSemaphorePermit, QueryError> {
        let turn = self.turns.clone().try_acquire_owned().map_err(|_| QueryError::Busy);
        turn.inspect_err(|busy| self.refusals.note(Reason::Questions, None, busy))
    }

    fn put(
        &self,
        inquiry: Inquiry,
        pools: Vec<PoolView>,
        reach: &Reach,
    ) -> Result<(OwnedSemaphorePermit, impl Future<Output = Gathering> + use<>), QueryError> {
        inquiry.check().map_err(QueryError::BadQuestion)?;
        let turn = self.take_turn()?;
        let (answerer, deadline) = (self.answerer.clone(), reach.deadline());
        let gathering = async move {
            let asked: Vec<_> = pools.into_iter().map(|pool| (pool.status, Some(&inquiry))).collect();
            Gathering::start(&*answerer, asked, deadline).await
        };
        Ok((turn, gathering))
    }
}
