//! Finished jobs: their sums, which are a book of the sheets, and what it takes to count each job once.

mod booking;
pub mod cells;
mod coverage;
pub mod ids;
mod report;
pub mod sources;
mod tally;
#[cfg(test)]
mod tests;
