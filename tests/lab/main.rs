//! Against real HTCondor, Slurm, Prometheus, Chromium, systemd, Wine, the tools of deployment and our own released versions. These need
//! root and Debian, so they run only when asked for: `cargo test --test lab`.

#![allow(clippy::disallowed_methods, reason = "only the product's core must do without a clock")]

mod accounts;
mod browser;
mod changes;
mod clocks;
mod condor;
mod condor_view;
mod constraints;
mod container;
mod deploy;
mod expressions;
mod finished;
mod fit;
mod flocking;
mod joining;
mod kubernetes;
mod listings;
mod logins;
mod matching;
mod metricd;
mod notices;
mod packages;
mod page;
mod polling;
mod prometheus;
#[path = "../support/random_expr.rs"]
mod random_expr;
mod refusing;
mod released;
mod sacct;
mod setups;
mod silence;
mod slurm;
mod submitters;
mod sums;
#[path = "../support/mod.rs"]
mod support;
mod tools;
mod waiting;
mod windows;
