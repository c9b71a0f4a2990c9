//! The built binary, driven as a user would drive it.

mod batch;
mod condor;
mod counting;
mod failures;
mod grpc;
mod history;
mod limits;
mod output;
mod pushing;
mod queries;
mod settings;
mod shards;
mod sources;
#[path = "../support/mod.rs"]
mod support;
mod tiers;
mod trust;
