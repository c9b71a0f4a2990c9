//! The built binary, driven as a user would drive it.

#![allow(clippy::disallowed_methods, reason = "only the product's core must do without a clock")]

mod batch;
mod cases;
mod changes;
mod condor;
mod counting;
mod defaults;
mod definitions;
mod failures;
mod finished;
mod fit;
mod flocking;
mod grpc;
mod history;
mod large;
mod limits;
mod manual;
mod mending;
mod mistakes;
mod notices;
mod output;
mod overlaps;
mod pushing;
mod queries;
mod report;
mod restarts;
mod settings;
mod shards;
mod silence;
mod sources;
mod sums;
#[path = "../support/mod.rs"]
mod support;
mod systems;
mod tiers;
mod troubles;
mod trust;
mod usage;
mod waiting;
