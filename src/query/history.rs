//! Totals over time.

use super::question::not_taken;
use super::{Desk, FigureValues, PeriodQuestion, QueryError, Question, split_keys};
use jiff::tz::TimeZone;

pub const DEFAULT_SAMPLES: u32 = 360;

#[derive(clap::Args, Clone, Debug, Default)]
#[command(mut_arg("month", not_taken))]
pub struct HistoryQuestion {
    #[command(flatten)]
    pub period: PeriodQuestion,

    /// Without a step, about how many samples are wanted at most.
    #[arg(skip)]
    pub samples: Option<u32>,

    /// One series for each pool, user, group, account, schedd, home, cause or label
    #[arg(long, value_name = "KEY,...")]
    pub by: Vec<String>,

    /// Only this pool; repeatable
    #[arg(long = "pool", value_name = "NAME")]
    pub pools: Vec<String>,
}

impl Question for HistoryQuestion {
    type Answer = Series;

    async fn ask(&self, desk: &Desk) -> Result<Series, QueryError> {
        desk.history(self)
    }

    fn tidied(self) -> Self {
        Self { by: split_keys(&self.by), ..self }
    }
}

impl HistoryQuestion {
    /// Samples are kept only by pool. Any other key is answered from the hours.
    pub fn is_of_samples(&self) -> bool {
        self.by.len() <= 1 && self.by.iter().all(|key| key.eq_ignore_ascii_case("pool"))
    }
}

/// Times are in seconds since 1970.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    pub by: Vec<String>,
    pub since: i64,
    pub until: i64,
    /// As a rule. The first and the last may be shorter, and months differ.
    pub step: i64,
    pub zone: TimeZone,
    /// By time, then by their keys. A step without data has none.
    pub samples: Vec<Sample>,
    pub notes: Vec<String>,
    /// The one among the notes that says why the history is not being written.
    pub failure: Option<String>,
}

/// The mean over the part of a step for which there is data.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub time: i64,
    pub until: i64,
    /// One value for each key of the question.
    pub by: Vec<String>,
    /// All of the step has data, and every pool in it was live throughout.
    pub complete: bool,
    /// The share of the step that has data.
    pub coverage: f64,
    pub measures: FigureValues,
}

impl Series {
    /// The samples between gaps.
    pub fn runs(&self) -> impl Iterator<Item = &[Sample]> {
        self.samples.chunk_by(|a, b| a.until >= b.time)
    }
}
