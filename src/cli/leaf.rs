use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};

use super::Exit;
use super::batch_options::BatchOptions;
use super::condor_options::CondorOptions;
use super::options::{LEAF_GRPC, LEAF_HTTP};
use super::poll_options::PollOptions;
use super::serving::{LIMITS, ListenOptions, METRICS, ServingOptions};
use crate::base::duration::{duration, period};
use crate::classad::{Expr, compile};
use crate::leaf::Sharing;
use crate::leaf::definitions::DefinitionFiles;
use crate::leaf::source::{CommandLine, MAX_POLLED_SOURCES, Origin, Schedule, SourcesConfig};
use crate::leaf::store::StoreConfig;
use crate::model::summary::{BUILT_IN_LABELS, MAX_LABELS, Shard, check_label_name};
use crate::net::ServerAddress;
use crate::node::Place;
use crate::node::leaf::{self, Config};
use crate::query::check_pool_name;

const COMMANDS: &str = "Reading a file or a command";
const POLLING: &str = "When to poll";
const PUSHED: &str = "Ads that are sent to the leaf";
const SHARING: &str = "What supercollectors are told";
const SHARDS: &str = "Splitting a pool into shards";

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

    #[command(flatten)]
    poll: PollOptions,

    /// Read ads from a file, as condor_status or another batch system prints them; repeatable
    #[arg(long, value_name = "PATH", help_heading = COMMANDS)]
    file: Vec<PathBuf>,

    /// Read ads from a shell command, like 'condor_status -any -long'; repeatable
    #[arg(long, value_name = "COMMAND", value_parser = NonEmptyStringValueParser::new(), help_heading = COMMANDS)]
    exec: Vec<String>,

    #[command(flatten)]
    batch: BatchOptions,

    /// How often collectors, files and commands are read; the first time is at start
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = period, help_heading = POLLING)]
    interval: Duration,

    /// How long one reading may take [default: the interval, and at least 30s]
    #[arg(long, value_name = "DURATION", value_parser = period, help_heading = POLLING)]
    poll_timeout: Option<Duration>,

    #[command(flatten)]
    condor: CondorOptions,

    /// How long a pushed ad without ClassAdLifetime is kept, from its arrival
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = period, help_heading = PUSHED)]
    ad_lifetime: Duration,

    /// How long pushed ads take to fill a new leaf [default: 6m, or none if ads are only polled]
    #[arg(long, value_name = "DURATION", value_parser = duration, help_heading = PUSHED)]
    warmup: Option<Duration>,

    /// How long a feed of pushed ads may bring nothing [default: judged from the feed, as a rule 6m]
    #[arg(long, value_name = "DURATION", value_parser = period, help_heading = PUSHED)]
    silent_after: Option<Duration>,

    /// One more label on totals and metrics, like site=GLIDEIN_Site; repeatable
    #[arg(long, value_name = "NAME=EXPR", value_parser = label, help_heading = METRICS)]
    group_by: Vec<(String, Expr)>,

    /// Keep only the slots where this is true, and other ads unless it is false
    #[arg(long, value_name = "EXPR", value_parser = compile, help_heading = METRICS)]
    keep: Option<Expr>,

    /// Give the metrics that the files here define, as for condor_gangliad; a reload reads them again
    #[arg(long, value_name = "DIR", help_heading = METRICS)]
    metrics_dir: Option<PathBuf>,

    /// Leave out the definitions of a higher Verbosity
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = METRICS)]
    metrics_verbosity: u32,

    /// Share the totals, but no users, no ads and no answers drawn from them
    #[arg(long, value_parser = BoolishValueParser::new(), help_heading = SHARING)]
    totals_only: bool,

    /// Share groups but no users, and of ads only those attributes of slots that name no one
    #[arg(long, value_parser = BoolishValueParser::new(), help_heading = SHARING)]
    withhold_users: bool,

    /// Keep the other accounts of a server's host from reading; a token, a certificate or Slurm's PrivateData implies it
    #[arg(long, value_parser = BoolishValueParser::new(), help_heading = SHARING)]
    closed: bool,

    /// Changes within this time go up as one message. A pool with thousands of users waits up to 4 s
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = duration, help_heading = SHARING)]
    batch_window: Duration,

    /// This process's number, from 0, among the N that share the pool
    #[arg(long, value_name = "I/N", help_heading = SHARDS)]
    shard: Option<Shard>,

    /// The gRPC addresses of all N shards, in order, this one's too
    #[arg(long, value_name = "HOST:PORT,...", value_delimiter = ',', help_heading = SHARDS)]
    shard_peers: Vec<ServerAddress>,

    /// The most ads to keep
    #[arg(long, value_name = "N", default_value_t = StoreConfig::default().max_ads, help_heading = LIMITS)]
    max_ads: usize,

    /// The most memory that they may take, like 512MiB
    #[arg(long, value_name = "SIZE", default_value_t = StoreConfig::default().max_memory, help_heading = LIMITS)]
    max_ad_memory: ByteSize,

    #[command(flatten)]
    listen: ListenOptions,

    #[command(flatten)]
    serving: ServingOptions,
}

fn label(text: &str) -> Result<(String, Expr), String> {
    let (name, source) = text.split_once('=').ok_or("write it as NAME=EXPR, like site=GLIDEIN_Site")?;
    check_label_name(name.trim())?;
    Ok((name.trim().to_owned(), compile(source)?))
}

pub async fn run(args: Args, settings: toml::Table) -> anyhow::Result<()> {
    let access = args.listen.access(args.condor.condor_listen);
    let condor = args.condor.config(access.insecure, args.serving.state_dir())?;
    let origins: Vec<_> = args
        .file
        .into_iter()
        .map(Origin::File)
        .chain(args.exec.into_iter().map(CommandLine::Shell).chain(args.batch.commands()).map(Origin::Exec))
        .chain(args.poll.polls().map(Origin::Condor))
        .collect();
    if origins.len() > MAX_POLLED_SOURCES {
        return Err(Exit::Usage(format!(
            "a leaf reads at most {MAX_POLLED_SOURCES} sources; join some with --exec 'cat ...'"
        ))
        .into());
    }
    let labels: Vec<_> =
        BUILT_IN_LABELS.into_iter().chain(args.group_by.iter().map(|(name, _)| name.as_str())).collect();
    if labels.len() > MAX_LABELS || crate::base::first_repeat(&labels).is_some() {
        let most = MAX_LABELS - BUILT_IN_LABELS.len();
        return Err(Exit::Usage(format!("--group-by takes at most {most} names, each once, and not arch or os")).into());
    }
    if args.shard_peers.len() != args.shard.map_or(0, |shard| shard.count as usize) {
        return Err(
            Exit::Usage("--shard I/N goes with --shard-peers, which must list exactly N addresses".into()).into()
        );
    }
    let credentials = args.serving.credentials()?;
    if args.shard.is_some() && credentials.in_force().grpc.as_ref().is_some_and(|own| !own.identity.can_serve) {
        let advice = "--tls-cert names no host, so no peer could check it; issue one with `cert pool NAME --host HOST`";
        return Err(Exit::Usage(advice.into()).into());
    }
    let definitions = DefinitionFiles { directory: args.metrics_dir, verbosity: args.metrics_verbosity };
    definitions.load().map_err(Exit::Usage)?;
    let time_limit = args.poll_timeout.unwrap_or(args.interval.max(SHORTEST_DEFAULT_POLL_TIMEOUT));
    let store = StoreConfig {
        ad_lifetime: args.ad_lifetime,
        max_ads: args.max_ads,
        max_memory: args.max_ad_memory,
        group_by: args.group_by,
        keep: args.keep,
        withholds_guessed_groups: args.withhold_users || args.totals_only,
        is_whole_pool: args.shard.is_none_or(|shard| shard.count == 1),
    };
    let config = Config {
        pool: args.pool,
        addresses: args.listen.addresses(&credentials)?,
        state: Place::Directory(args.serving.state_dir()),
        shard_peers: args.shard_peers,
        upstreams: args.upstream,
        sources: SourcesConfig {
            origins,
            listens_to_condor: condor.as_ref().is_some_and(|condor| condor.policy.takes_ads()),
            shard: args.shard.unwrap_or(Shard::WHOLE),
            store,
            warmup: args.warmup,
            silent_after: args.silent_after,
        },
        condor,
        definitions,
        schedd_login: args.poll.schedd_login(),
        asks_slurm: args.batch.slurm,
        schedule: Schedule { interval: args.interval, time_limit },
        batch_window: args.batch_window,
        is_closed: args.closed,
        sharing: match (args.totals_only, args.withhold_users) {
            (true, _) => Sharing::TotalsOnly,
            (false, true) => Sharing::NoUsers,
            (false, false) => Sharing::All,
        },
    };
    args.serving.run(settings, credentials, access, async |process| leaf::start(config, process).await.map(drop)).await
}
