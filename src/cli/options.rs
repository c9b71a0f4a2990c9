//! Flags that several commands share.

use std::time::Duration;

use super::Exit;
use super::tls_options::{HttpOptions, TlsOptions};
use crate::duration::period;
use crate::net::ServerAddress;
use crate::query::{DEFAULT_DEADLINE, PoolStatus, Reach, is_complete};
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

    async fn connect_with_patience(&self, patience: Duration) -> anyhow::Result<Client> {
        Ok(Client::connect(&self.server, &self.tls.load(&HttpOptions::default())?, patience).await?)
    }
}

/// For questions that may go down to the leaves.
#[derive(clap::Args)]
pub struct QuestionOptions {
    /// Ask only this pool; repeatable
    #[arg(long, value_name = "NAME")]
    pool: Vec<String>,

    /// How long each pool may keep the answer waiting [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = period)]
    deadline: Option<Duration>,

    /// Exit with 3 unless every pool is live and answers
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    client: ClientOptions,
}

impl QuestionOptions {
    pub fn reach(&self) -> Reach {
        Reach { pools: self.pool.clone(), deadline: self.deadline }
    }

    /// The server must be given time to give up on a pool.
    pub async fn connect(&self) -> anyhow::Result<Client> {
        let beyond_default = self.deadline.unwrap_or_default().saturating_sub(DEFAULT_DEADLINE);
        self.client.connect_with_patience(self.client.timeout + beyond_default).await
    }

    pub fn judge(&self, pools: &[PoolStatus]) -> anyhow::Result<()> {
        if self.strict && !is_complete(pools) { Err(Exit::Incomplete.into()) } else { Ok(()) }
    }
}
