//! Totals over time.

use jiff::tz::TimeZone;

use super::{Measures, PeriodQuestion};

pub const DEFAULT_SAMPLES: u32 = 360;
/// The start of a note, which goes on with the cause.
pub const NOT_WRITTEN: &str = "history is not being written";

#[derive(Clone, Debug, Default)]
pub struct HistoryQuestion {
    pub period: PeriodQuestion,
    /// Without a step, about how many samples are wanted at most.
    pub samples: Option<u32>,
    pub by: Vec<String>,
    /// Empty means all.
    pub pools: Vec<String>,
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
    /// The share of the step that has data. None from version 0.1.
    pub coverage: Option<f64>,
    pub measures: Measures,
}

impl Series {
    /// The samples between gaps.
    pub fn runs(&self) -> impl Iterator<Item = &[Sample]> {
        self.samples.chunk_by(|a, b| a.until >= b.time)
    }
}
