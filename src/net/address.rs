//! Addresses as people write them.

use std::fmt;
use std::net::{SocketAddr, ToSocketAddrs};
use std::str::FromStr;

use axum::http::uri::Authority;

/// `HOST:PORT` of another process. The host is looked up anew for each connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServerAddress(Authority);

impl ServerAddress {
    /// An IPv6 address is without its brackets.
    pub fn host(&self) -> &str {
        self.0.host().trim_matches(['[', ']'])
    }
}

impl FromStr for ServerAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let authority = with_host(text).parse::<Authority>().ok();
        let usable = authority.filter(|authority| authority.port_u16().is_some() && !text.contains('@'));
        usable.map(Self).ok_or("write it as HOST:PORT, like top.example.org:9630")
    }
}

impl fmt::Display for ServerAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pub fn listen_address(text: &str) -> Result<SocketAddr, &'static str> {
    let addresses = with_host(text).to_socket_addrs().into_iter().flatten();
    addresses.min_by_key(SocketAddr::is_ipv6).ok_or("write it as ADDRESS:PORT, like 127.0.0.1:9630")
}

/// A port alone means loopback.
fn with_host(text: &str) -> String {
    if text.starts_with(':') { format!("127.0.0.1{text}") } else { text.to_owned() }
}
