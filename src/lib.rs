//! True, current totals of machines, slots, cores and jobs across HTCondor and other batch pools.
//!
//! The product is the `supercollector` binary; its stable interface is the command line, the HTTP
//! routes and the protos. The modules here are public for its tests and benchmarks only.
//! `docs/architecture.md` is the map.

#[doc(hidden)]
pub mod batch;
#[doc(hidden)]
pub mod cedar;
#[doc(hidden)]
pub mod classad;
#[doc(hidden)]
pub mod cli;
mod duration;
mod federation;
mod files;
#[doc(hidden)]
pub mod history;
#[doc(hidden)]
pub mod net;
mod node;
mod os;
#[doc(hidden)]
pub mod query;
#[doc(hidden)]
pub mod refusals;
#[doc(hidden)]
pub mod rpc;
#[doc(hidden)]
pub mod simulation;
mod source;
#[doc(hidden)]
pub mod store;
#[doc(hidden)]
pub mod summary;
mod throttle;
#[doc(hidden)]
pub mod trust;
mod web;
mod words;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The place of the first item that equals an earlier one. For short lists.
fn first_repeat<T: PartialEq>(items: &[T]) -> Option<usize> {
    (1..items.len()).find(|&at| items[..at].contains(&items[at]))
}
