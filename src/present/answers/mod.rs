//! Each answer as JSON, as CSV and as a table. The commands, the HTTP routes and the page all take them from here.

pub mod ads;
pub mod changes;
mod check;
pub mod columns;
mod document;
pub mod figures;
pub mod fit;
mod history;
mod pools;
pub mod report;
pub mod report_columns;
pub mod shares;
mod sums;
pub mod totals;
pub mod why;

use std::io::{self, Write};

use self::document::Document;
use crate::query::waiting::WhyQuestion;
use crate::query::{
    ChangesQuestion, CheckQuestion, HistoryQuestion, PoolsQuestion, Question, SharesQuestion, TotalsQuestion,
};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
}

pub trait Presented: Question {
    /// Of its route, and of a file of CSV.
    const NAME: &str;

    fn json<'a>(&'a self, answer: &'a Self::Answer) -> Document<'a>;
    fn csv(&self, answer: &Self::Answer, out: impl Write) -> io::Result<()>;
    /// With its warnings under it.
    fn table(&self, answer: &Self::Answer) -> String;
    fn warnings(answer: &Self::Answer) -> Vec<String>;
    fn is_complete(answer: &Self::Answer) -> bool;
}

pub trait Routes: Sized {
    fn with<Q: Presented>(self) -> Self;
}

/// The questions that need no route of their own.
pub fn add_routes<R: Routes>(routes: R) -> R {
    routes
        .with::<TotalsQuestion>()
        .with::<PoolsQuestion>()
        .with::<CheckQuestion>()
        .with::<WhyQuestion>()
        .with::<SharesQuestion>()
        .with::<ChangesQuestion>()
        .with::<HistoryQuestion>()
}
