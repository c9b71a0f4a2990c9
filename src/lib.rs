//! True, current totals of machines, slots, cores and jobs across HTCondor and other batch pools.
//!
//! The product is the `supercollector` binary; its stable interface is the command line, the HTTP
//! routes and the protos. The modules here are public for its tests and benchmarks only.
//! `docs/architecture.md` is the map.
//!
//! Only the modules that expect `disallowed_methods` may read a clock. The rest are handed the time.

#![cfg_attr(test, allow(clippy::disallowed_methods, reason = "an Instant to start from can be had in no other way"))]

pub mod base;
#[expect(clippy::disallowed_methods)]
pub mod cedar;
pub mod classad;
#[expect(clippy::disallowed_methods)]
pub mod cli;
mod federation;
pub mod leaf;
pub mod model;
#[expect(clippy::disallowed_methods)]
pub mod net;
#[expect(clippy::disallowed_methods)]
mod node;
#[expect(clippy::disallowed_methods)]
mod present;
pub mod query;
#[expect(clippy::disallowed_methods)]
pub mod rpc;
pub mod top;

const VERSION: &str = env!("CARGO_PKG_VERSION");
