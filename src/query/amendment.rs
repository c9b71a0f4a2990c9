//! What an operator may change in a supercollector's history.

use super::{FigureValues, PeriodQuestion, QueryError};
use crate::model::journal::Levels;

pub enum Amendment {
    /// The user's hours stay, under another name.
    ForgetUser(String),
    /// In the order of their times, and each day in one piece.
    Import { pool: String, past: Vec<Past> },
}

/// What became of some finished jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Imported {
    pub added: u64,
    /// They had been counted already.
    pub known: u64,
    /// They ended in the future, or longer ago than the history reaches.
    pub out_of_reach: u64,
}

/// What `amend` does.
#[derive(Clone, Debug)]
pub enum Correction {
    /// It merges the two, if the new name has hours of other times.
    RenamePool {
        old: String,
        new: String,
    },
    Erase {
        pool: String,
        period: PeriodQuestion,
    },
}

pub struct CorrectionRequest {
    pub correction: Correction,
    /// Who asks, as `changes` will name them.
    pub source: String,
    /// Until it is, nothing is changed.
    pub is_confirmed: bool,
}

/// The history's file as it was at one moment.
pub struct Backup {
    pub length: u64,
    /// Reading them blocks. The file's log grows until they are dropped.
    pub parts: Box<dyn Iterator<Item = Result<Vec<u8>, QueryError>> + Send>,
}

/// A pool as it was for some time. Times are in seconds since 1970.
#[derive(Clone, Debug, PartialEq)]
pub struct Past {
    pub since: i64,
    pub until: i64,
    pub measures: FigureValues,
    pub levels: Levels,
}
