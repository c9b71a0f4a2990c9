use std::path::PathBuf;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;

use super::Exit;
use super::options::{LEAF_GRPC, LEAF_HTTP, duration, period};
use super::service::{ListenOptions, ServiceOptions};
use crate::net::ServerAddress;
use crate::node::leaf::{self, Config};
use crate::query::check_pool_name;
use crate::source::{Origin, Schedule};
use crate::store::StoreConfig;

const MAX_SOURCES: usize = 32;
const SHORTEST_DEFAULT_POLL_TIMEOUT: Duration = Duration::from_secs(30);

/// Run a pool's leaf, which keeps and counts its ads
#[derive(clap::Args)]
#[command(mut_arg("listen", |flag| flag.default_value(LEAF_GRPC)), mut_arg("http", |flag| flag.default_value(LEAF_HTTP)))]
pub struct Args {
    /// The pool's name in every answer
    #[arg(long, value_name = "NAME", value_parser = check_pool_name)]
    pool: String,

    /// A supercollector to report to; repeatable
    #[arg(long, value_name = "HOST:PORT", value_delimiter = ',')]
    upstream: Vec<ServerAddress>,

    /// Read ads from a file, in any form that condor_status prints; repeatable
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,

    /// Read ads from a shell command, like 'condor_status -any -long'; repeatable
    #[arg(long, value_name = "COMMAND", value_parser = NonEmptyStringValueParser::new())]
    exec: Vec<String>,

    /// How often those are read; the first time is at start
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = period)]
    interval: Duration,

    /// How long one reading may take [default: the interval, and at least 30s]
    #[arg(long, value_name = "DURATION", value_parser = period)]
    poll_timeout: Option<Duration>,

    /// How long a pushed ad without ClassAdLifetime is kept, from its arrival
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = period)]
    ad_lifetime: Duration,

    /// How long pushed ads take to fill a new leaf
    #[arg(long, value_name = "DURATION", default_value = "6m", value_parser = duration)]
    warmup: Duration,

    /// Changes within this time go up as one message
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = duration)]
    batch_window: Duration,

    /// The most ads to keep
    #[arg(long, value_name = "N", default_value_t = StoreConfig::default().max_ads)]
    max_ads: usize,

    #[command(flatten)]
    listen: ListenOptions,

    #[command(flatten)]
    service: ServiceOptions,
}

pub async fn run(args: Args, settings: toml::Table) -> anyhow::Result<()> {
    let origins: Vec<_> =
        args.file.into_iter().map(Origin::File).chain(args.exec.into_iter().map(Origin::Exec)).collect();
    if origins.len() > MAX_SOURCES {
        return Err(Exit::Usage(format!(
            "a leaf reads at most {MAX_SOURCES} sources; join some with --exec 'cat ...'"
        ))
        .into());
    }
    let time_limit = args.poll_timeout.unwrap_or(args.interval.max(SHORTEST_DEFAULT_POLL_TIMEOUT));
    let config = Config {
        pool: args.pool,
        addresses: args.listen.addresses()?,
        upstreams: args.upstream,
        origins,
        schedule: Schedule { interval: args.interval, time_limit },
        store: StoreConfig { ad_lifetime: args.ad_lifetime, max_ads: args.max_ads },
        warmup: args.warmup,
        batch_window: args.batch_window,
    };
    args.service.run(settings, async |process| leaf::start(config, process).await.map(drop)).await
}
