//! Addresses, listeners and the connection budget. Knows nothing of what is said.

mod address;
mod budget;
mod connection;
mod listener;

pub use address::{ServerAddress, listen_address};
pub use budget::{Budget, Door};
pub use connection::{Caller, Connection, Hold};
pub use listener::Listener;
