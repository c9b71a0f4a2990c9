//! Answers as people and programs read them: tables, CSV, JSON, metrics and the page.

pub mod answers;
mod folding;
mod headlines;
pub mod printable;
mod stacks;
pub mod web;
mod words;
