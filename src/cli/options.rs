//! Flags that several commands share.

use std::time::Duration;

use super::tls_options::{HttpOptions, TlsOptions};
use crate::base::duration::period;
use crate::net::ServerAddress;
use crate::rpc::client::Client;

pub const SUPERCOLLECTOR_GRPC: &str = "127.0.0.1:9630";
pub const SUPERCOLLECTOR_HTTP: &str = "127.0.0.1:9631";
pub const LEAF_GRPC: &str = "127.0.0.1:9632";
pub const LEAF_HTTP: &str = "127.0.0.1:9633";

#[derive(clap::Args)]
pub struct ClientOptions {
    /// The gRPC address to talk to
    #[arg(long, env = "SUPERCOLLECTOR_SERVER", value_name = "HOST:PORT", default_value = SUPERCOLLECTOR_GRPC)]
    pub server: ServerAddress,

    /// How long to wait for each reply
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = period)]
    pub timeout: Duration,

    #[command(flatten)]
    tls: TlsOptions,
}

impl ClientOptions {
    pub async fn connect(&self) -> anyhow::Result<Client> {
        self.connect_with_patience(self.timeout).await
    }

    pub async fn connect_with_patience(&self, patience: Duration) -> anyhow::Result<Client> {
        Ok(Client::connect(&self.server, &self.tls.load(&HttpOptions::default())?, patience).await?)
    }
}
