use std::time::Duration;

use super::condor_options::CondorOptions;
use super::service::{ListenOptions, ServiceOptions};
use crate::duration::{duration, period};
use crate::federation::Timing;
use crate::node::supercollector::{self, Config};
use crate::query::check_pool_name;

/// Run a supercollector, which keeps totals across pools
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    listen: ListenOptions,

    /// A pool with no news for this long is stale: counted as last known
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = period)]
    stale_after: Duration,

    /// A pool that has been stale for this long is missing: not counted
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = duration)]
    drop_after: Duration,

    /// List this pool as missing until it reports; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = check_pool_name)]
    expect_pool: Vec<String>,

    #[command(flatten)]
    condor: CondorOptions,

    #[command(flatten)]
    service: ServiceOptions,
}

pub async fn run(args: Args, settings: toml::Table) -> anyhow::Result<()> {
    let config = Config {
        addresses: args.listen.addresses()?,
        condor: args.condor.config(args.listen.insecure)?,
        timing: Timing { stale_after: args.stale_after, drop_after: args.drop_after },
        expected_pools: args.expect_pool,
    };
    args.service.run(settings, async |process| supercollector::start(config, process).await.map(drop)).await
}
