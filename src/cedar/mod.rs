//! HTCondor's wire protocol, as a collector and as a client of collectors and schedds. Knows nothing of the store.

mod accept;
mod access;
mod cipher;
pub mod client;
pub mod codec;
pub mod commands;
mod connection;
pub mod datagram;
pub mod login;
mod one_pool;
mod proof;
pub mod query;
mod rights;
mod schedds;
mod server;
mod session;
pub mod ssl;
pub mod stream;
mod submitters;
pub mod token;

pub use self::access::{Peer, Policy};
pub use self::rights::Rights;
pub use self::server::{Collector, Server};
pub use self::session::SessionSeal;

/// Peers choose what to send by this, and abort if it has no date.
const VERSION: &str = "$CondorVersion: 25.0.0 2025-09-01 BuildID: 0 $";

/// Why a connection or a datagram is given up. Never quotes an ad of a machine or a job.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Fault {
    #[error(transparent)]
    #[strum(serialize = "broken")]
    Io(#[from] std::io::Error),
    #[error("a message ends too soon")]
    #[strum(serialize = "malformed")]
    Short,
    #[error("{0}")]
    Malformed(&'static str),
    #[error("a message is over the limit on size")]
    TooLarge,
    #[error("the peer took too long")]
    Timeout,
    #[error("{0}")]
    Denied(String),
    #[error("{0}")]
    UnknownSession(&'static str),
    #[error("{0}")]
    Unanswered(String),
}

impl Fault {
    fn denied(cause: &str) -> Self {
        Self::Denied(cause.into())
    }

    pub fn reason(&self) -> &'static str {
        self.into()
    }
}

impl From<tokio::time::error::Elapsed> for Fault {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::Timeout
    }
}

pub fn random<const N: usize>() -> std::io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| std::io::Error::other(error.to_string()))?;
    Ok(bytes)
}

fn unix_time() -> i64 {
    jiff::Timestamp::now().as_second()
}

#[cfg(test)]
fn unhex(text: &str) -> Vec<u8> {
    let digits: Vec<_> = text.chars().filter_map(|digit| digit.to_digit(16)).collect();
    digits.chunks(2).map(|pair| (pair[0] * 16 + pair[1]) as u8).collect()
}
