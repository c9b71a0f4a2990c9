//! Against real HTCondor and a real Prometheus. These need root and Debian, so they run only when
//! asked for: `cargo test --features lab --test lab`.

mod condor;
mod constraints;
mod expressions;
mod joining;
mod polling;
mod prometheus;
#[path = "../support/random_expr.rs"]
mod random_expr;
#[path = "../support/mod.rs"]
mod support;
mod tools;
