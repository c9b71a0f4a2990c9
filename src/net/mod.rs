//! Addresses, listeners, TLS and the connection budget. Knows nothing of what is said.

mod address;
mod budget;
mod connection;
mod listener;
mod secured;
mod sockets;

pub use self::sockets::bind_udp;
pub use address::{ServerAddress, listen_address};
pub use budget::{Budget, Door};
pub use connection::{Caller, Connection, Hold, MAX_CALLS};
pub use listener::Listener;
pub use secured::{Secured, accept, dial};
