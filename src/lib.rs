//! True, current totals of machines, slots, cores and jobs across HTCondor and other batch pools.
//!
//! The product is the `supercollector` binary; its stable interface is the command line, the HTTP
//! routes and the protos. The modules here are public for its tests and benchmarks only.
//! `docs/architecture.md` is the map.
//!
//! Only the modules that expect `disallowed_methods` may read a clock. The rest are handed the time.

#![cfg_attr(test, allow(clippy::disallowed_methods, reason = "an Instant to start from can be had in no other way"))]

#[expect(clippy::disallowed_methods)]
mod answers;
#[doc(hidden)]
pub mod batch;
#[doc(hidden)]
#[expect(clippy::disallowed_methods)]
pub mod cedar;
mod changes;
#[expect(clippy::disallowed_methods)]
mod children;
#[doc(hidden)]
pub mod classad;
#[doc(hidden)]
#[expect(clippy::disallowed_methods)]
pub mod cli;
mod condor_view;
mod definitions;
mod duration;
mod federation;
mod files;
#[doc(hidden)]
pub mod history;
mod leaf;
#[doc(hidden)]
pub mod ledger;
#[doc(hidden)]
pub mod matching;
#[doc(hidden)]
#[expect(clippy::disallowed_methods)]
pub mod net;
#[expect(clippy::disallowed_methods)]
mod node;
mod os;
mod personal;
#[doc(hidden)]
pub mod query;
#[doc(hidden)]
pub mod refusals;
#[doc(hidden)]
#[expect(clippy::disallowed_methods)]
pub mod rpc;
#[doc(hidden)]
pub mod simulation;
mod source;
mod spelling;
#[doc(hidden)]
pub mod store;
#[doc(hidden)]
pub mod summary;
#[expect(clippy::disallowed_methods)]
mod throttle;
mod top;
#[doc(hidden)]
#[expect(clippy::disallowed_methods)]
pub mod trust;
#[expect(clippy::disallowed_methods)]
mod web;
mod words;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The place of the first item that equals an earlier one. For short lists.
fn first_repeat<T: PartialEq>(items: &[T]) -> Option<usize> {
    (1..items.len()).find(|&at| items[..at].contains(&items[at]))
}
