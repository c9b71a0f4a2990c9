//! Flags and kinds of value that several commands share.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

use crate::net::ServerAddress;
use crate::rpc::client::{Client, ClientError};

const LONGEST: Duration = Duration::from_secs(3650 * 24 * 60 * 60);
const SHORTEST_PERIOD: Duration = Duration::from_millis(10);

pub const SUPERCOLLECTOR_GRPC: &str = "127.0.0.1:9630";
pub const SUPERCOLLECTOR_HTTP: &str = "127.0.0.1:9631";
pub const LEAF_GRPC: &str = "127.0.0.1:9632";
pub const LEAF_HTTP: &str = "127.0.0.1:9633";

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let span: Span = text.parse().map_err(|_| "write a number with a unit, like 30s, 15m or 2h")?;
    let length = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok().and_then(|length| length.try_into().ok());
    length.filter(|length| *length <= LONGEST).ok_or("write from 0s to 3650d, in units of a day or less")
}

/// A duration that something repeats at or waits for, so not zero.
pub fn period(text: &str) -> Result<Duration, &'static str> {
    duration(text).and_then(|length| if length < SHORTEST_PERIOD { Err("write at least 10ms") } else { Ok(length) })
}

#[derive(clap::Args)]
pub struct ClientOptions {
    /// The gRPC address to talk to
    #[arg(long, env = "SUPERCOLLECTOR_SERVER", value_name = "HOST:PORT", default_value = SUPERCOLLECTOR_GRPC)]
    pub server: ServerAddress,

    /// How long to wait for each reply
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = period)]
    pub timeout: Duration,
}

impl ClientOptions {
    pub async fn connect(&self) -> Result<Client, ClientError> {
        Client::connect(&self.server, self.timeout).await
    }
}
