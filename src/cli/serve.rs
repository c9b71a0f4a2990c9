use std::time::Duration;

use jiff::tz::TimeZone;

use super::Exit;
use super::condor_options::CondorOptions;
use super::serving::{LIMITS, ListenOptions, ServingOptions};
use crate::base::duration::{duration, period};
use crate::federation::{DEFAULT_MAX_POOLS, Timing};
use crate::net::ServerAddress;
use crate::node::supercollector::{self, Config};
use crate::node::{Place, notifier};
use crate::query::{check_pool_name, zone_named};

/// Run a supercollector, which keeps totals across pools
#[derive(clap::Args)]
pub struct Args {
    /// A supercollector to pass all pools on to; repeatable
    #[arg(long, value_name = "HOST:PORT", value_delimiter = ',')]
    upstream: Vec<ServerAddress>,

    /// A pool with no news for this long is stale: counted as last known
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = period)]
    stale_after: Duration,

    /// A pool that has been stale for this long is missing: not counted
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = duration)]
    drop_after: Duration,

    /// List this pool as missing until it reports; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = check_pool_name)]
    expect_pool: Vec<String>,

    /// Keep history by the days of this zone, like Europe/Berlin, and answer in it [default: the last one named, or UTC]
    #[arg(long, value_name = "NAME", value_parser = zone_named)]
    time_zone: Option<TimeZone>,

    /// Run this with one line of JSON on stdin when trouble has lasted, and again when it is over
    #[arg(long, value_name = "COMMAND", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    notify: Option<String>,

    /// For how long trouble must last, or be over, before that
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    notify_after: Duration,

    /// The most pools to keep
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_POOLS, help_heading = LIMITS)]
    max_pools: usize,

    #[command(flatten)]
    listen: ListenOptions,

    #[command(flatten)]
    condor: CondorOptions,

    #[command(flatten)]
    serving: ServingOptions,
}

pub async fn run(args: Args, settings: toml::Table) -> anyhow::Result<()> {
    // Each report is unpacked into memory that the next can use. Giving it back in between costs more than the report.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 50);
    let credentials = args.serving.credentials()?;
    if args.upstream.is_empty() && credentials.in_force().grpc.as_ref().is_some_and(|own| !own.identity.can_serve) {
        let advice = "the certificate in --tls-cert or SUPERCOLLECTOR_TLS_CERT names no host, so no client could check \
                      it; issue one with `cert server HOST`";
        return Err(Exit::Usage(advice.into()).into());
    }
    let access = args.listen.access(args.condor.condor_listen);
    let config = Config {
        addresses: args.listen.addresses(&credentials)?,
        upstreams: args.upstream,
        max_pools: args.max_pools,
        history: Place::Directory(args.serving.state_dir()),
        time_zone: args.time_zone,
        condor: args.condor.config(access.insecure, args.serving.state_dir())?,
        timing: Timing { stale_after: args.stale_after, drop_after: args.drop_after },
        expected_pools: args.expect_pool,
        notify: args.notify.map(|command| notifier::Config { command, after: args.notify_after }),
    };
    args.serving
        .run(settings, credentials, access, async |process| supercollector::start(config, process).await.map(drop))
        .await
}
