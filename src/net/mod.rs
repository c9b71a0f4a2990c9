//! Addresses, listeners, TLS and the connection budget. Knows nothing of what is said.

mod address;
mod allowance;
mod batching;
mod budget;
mod caller;
mod connection;
mod listener;
mod secured;
mod sockets;
pub mod trust;

pub use self::sockets::bind_udp;
pub use address::{ServerAddress, listen_address};
pub use allowance::MAX_PER_CERTIFICATE;
pub use budget::{Budget, Door};
pub use caller::{Caller, Hold, MAX_CALLS};
pub use connection::Connection;
pub use listener::{Insecure, Listener};
pub use secured::{PlainRoute, Secured, accept, dial};
