//! The pieces that views are made of.

mod axis;
pub mod chart;
pub mod cores;
pub mod findings;
pub mod form;
pub mod history;
pub mod listing;
pub mod notices;
pub mod table;
pub mod tiles;
pub mod time;
