//! Answers as people and programs read them: tables, CSV, JSON, metrics and the page.

pub mod answers;
pub mod web;
mod words;
