//! Answers as people and programs read them: tables, CSV, JSON, metrics and the page.

pub mod answers;
mod folding;
mod headlines;
mod html;
pub mod printable;
mod stacks;
pub mod web;
mod words;
