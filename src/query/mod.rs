//! Questions and answers, and the merging of partial answers. Knows nothing of who answers.

mod amendment;
pub mod caveats;
mod changes;
mod check;
mod desk;
mod failure;
mod figure_values;
mod finding;
mod fit;
mod flocking;
mod gathering;
mod history;
mod holders;
pub mod inquiry;
mod job_figures;
mod listing;
mod lists;
pub mod matching;
mod merge;
mod once;
mod period;
mod pool;
mod question;
mod rank;
pub mod recharge;
mod report;
mod rows;
mod shares;
mod sheet;
mod sort_key;
mod source;
mod totals;
pub mod waiting;

use std::time::Duration;

use futures_util::future::BoxFuture;
use jiff::tz::TimeZone;

pub use self::amendment::{Amendment, Backup, Correction, CorrectionRequest, Imported, Past};
pub use self::changes::{ChangeList, ChangesQuestion, DEFAULT_CHANGES, MAX_CHANGES};
pub use self::check::{CheckQuestion, CheckReport};
pub use self::desk::Desk;
pub use self::failure::Failure;
pub use self::figure_values::FigureValues;
pub use self::fit::{FitQuestion, FitRow, Fitting};
pub use self::flocking::JobCounter;
pub use self::history::{DEFAULT_SAMPLES, HistoryQuestion, Sample, Series};
pub use self::holders::summaries;
use self::inquiry::{Answer, Inquiry};
pub use self::job_figures::JobFigures;
pub use self::listing::{AdsQuestion, ListedAd, Listing, ListingPart};
pub use self::lists::{split_attributes, split_keys};
pub use self::merge::merge_shards;
use self::once::{HARDWARE, count_hardware_once, have_overlaps};
pub use self::once::{may_match_in, overall};
pub use self::period::{MAX_STEPS, Period, PeriodQuestion, Step, UsualStart, date, time_in, time_text, zone_named};
pub use self::pool::{PoolEntry, PoolState, PoolStatus, PoolView, Replica, Settlement, check_pool_name, is_complete};
pub use self::question::{DEFAULT_DEADLINE, Question, Reach, from_parameters, parameters};
pub use self::rank::PoolsQuestion;
pub use self::report::{Delivery, Only, PoolCoverage, ReportQuestion, ReportRow, UsageReport};
pub use self::rows::Rows;
pub use self::shares::{Share, ShareKey, Shares, SharesQuestion};
pub use self::sheet::Row;
pub use self::source::{LeafInfo, SourceState, SourceStatus};
pub use self::totals::{MAX_KEYS, Totals, TotalsQuestion};
use crate::model::counters::Counters;
use crate::model::finished::Batch;

/// Why another account of this host may not read.
pub const CLOSED: &str = "a pool here is closed to other accounts";

/// How many questions that need ads one process works on at a time.
pub const MAX_INQUIRIES: usize = 32;
/// How long a question may wait for its turn before it is refused.
pub const QUEUE_TIME: Duration = Duration::from_secs(1);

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
    /// The question is sound, but things are not as it needs them to be.
    #[error("{0}")]
    Refused(String),
}

/// A leaf or a supercollector: every tier answers the same questions.
pub trait Answerer: Send + Sync + 'static {
    /// Sorted by name. Reads what is known already; it never waits for a source or a child.
    fn pools(&self) -> Vec<PoolView>;
    /// Has the inquiry answered where the pool's ads are.
    fn ask(&self, pool: &str, inquiry: &Inquiry) -> Answer;

    /// Whether it has anything of a pool that not every account may read.
    fn is_closed(&self) -> bool;

    /// Finds out which slots are in several pools, as far as that is quick.
    fn settle(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }

    fn archive(&self) -> Option<&dyn Archive> {
        None
    }
}

/// What a supercollector keeps of the past.
pub trait Archive: Send + Sync {
    /// Reads the leaves' journals up to now, as far as that is quick, if the period reaches that far.
    fn catch_up(&self, period: &PeriodQuestion) -> BoxFuture<'_, ()>;
    /// The same for the finished jobs that they have read.
    fn catch_up_on_jobs(&self) -> BoxFuture<'_, ()>;
    fn history(&self, question: &HistoryQuestion) -> Result<Series, QueryError>;
    fn report(&self, question: &ReportQuestion) -> Result<UsageReport, QueryError>;
    /// Reads the leaves' latest changes first, as far as that is quick.
    fn changes<'a>(&'a self, question: &'a ChangesQuestion) -> BoxFuture<'a, Result<ChangeList, QueryError>>;
    fn counters(&self) -> Counters;
    /// That of questions which name none.
    fn time_zone(&self) -> TimeZone;
    /// Returns how many rows of a user, or how many seconds of a pool, it has changed.
    fn amend(&self, amendment: Amendment) -> Result<u64, QueryError>;
    fn import_jobs(&self, pool: &str, batches: Vec<Batch>) -> Result<Imported, QueryError>;
    /// Returns a sentence that says what it does.
    fn correct(&self, request: &CorrectionRequest) -> Result<String, QueryError>;
    fn backup(&self) -> Result<Backup, QueryError>;
}
