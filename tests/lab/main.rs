//! Against real HTCondor, Slurm, Prometheus, Chromium and the tools of deployment. These need root and Debian, so they run only when
//! asked for: `cargo test --features lab --test lab`.

mod browser;
mod condor;
mod constraints;
mod deploy;
mod expressions;
mod joining;
mod page;
mod polling;
mod prometheus;
#[path = "../support/random_expr.rs"]
mod random_expr;
mod slurm;
#[path = "../support/mod.rs"]
mod support;
mod tools;
