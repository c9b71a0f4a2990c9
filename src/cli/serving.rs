//! What the commands that serve have in common: flags, logs, and running until told to stop.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;

use clap::builder::{BoolishValueParser, RangedU64ValueParser};
use futures_util::{Stream, StreamExt};
use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::Exit;
use super::options::{SUPERCOLLECTOR_GRPC, SUPERCOLLECTOR_HTTP};
use super::tls_options::{HttpOptions, TlsOptions};
use crate::base::os::{self, StopSignals, reload_signals};
use crate::net::trust::Credentials;
use crate::net::{Insecure, listen_address};
use crate::node::{Access, Addresses, Process, Reloading};

/// Headings in the help, for flags from several places.
pub const LIMITS: &str = "Limits";
pub const METRICS: &str = "Labels and metrics";

/// More are dropped.
const MAX_WAITING_LINES: usize = 4096;

#[derive(clap::Args)]
#[command(next_help_heading = "Where to listen")]
pub struct ListenOptions {
    /// Where to serve gRPC
    #[arg(long, value_name = "ADDR", default_value = SUPERCOLLECTOR_GRPC, value_parser = listen_address)]
    listen: SocketAddr,

    /// Where to serve the page, JSON, metrics and health
    #[arg(long, value_name = "ADDR", default_value = SUPERCOLLECTOR_HTTP, value_parser = listen_address)]
    http: SocketAddr,

    /// More names under which HTTP answers without a token, such as an alias or a proxy's
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = host_name)]
    http_host: Vec<String>,

    /// Listen off loopback without credentials: anyone who can connect can read and write
    #[arg(long, value_parser = BoolishValueParser::new())]
    insecure: bool,
}

fn host_name(text: &str) -> Result<String, &'static str> {
    let name = text.trim();
    let is_name =
        !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter));
    is_name.then(|| name.to_owned()).ok_or("write a name alone, like top.example.org")
}

impl ListenOptions {
    /// `condor` is where HTCondor's port listens.
    pub fn access(&self, condor: Option<SocketAddr>) -> Access {
        let mut ports = [self.listen, self.http].into_iter().chain(condor);
        let insecure = match self.insecure {
            false => Insecure::None,
            true if ports.all(|port| port.ip().to_canonical().is_loopback()) => Insecure::All,
            true => Insecure::OffLoopback,
        };
        Access { insecure, http_hosts: self.http_host.clone() }
    }

    pub fn addresses(&self, credentials: &Credentials) -> Result<Addresses, Exit> {
        let in_force = credentials.in_force();
        for (flag, address, is_guarded, guard) in [
            (
                "--listen",
                self.listen,
                in_force.grpc_server().is_some(),
                "--tls-cert with a certificate that names this host",
            ),
            ("--http", self.http, in_force.wants_token(), "--http-token"),
        ] {
            if !(address.ip().to_canonical().is_loopback() || is_guarded || self.insecure) {
                return Err(Exit::Usage(format!(
                    "{flag} {address} would be open to anyone who can reach it; use a loopback address, or {guard}, or add --insecure"
                )));
            }
        }
        Ok(Addresses { grpc: self.listen, http: self.http })
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Settings, state and logs")]
pub struct ServingOptions {
    /// A TOML file whose keys are these flags
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Check the settings, print them as resolved, and exit
    #[arg(long)]
    check_config: bool,

    /// Where to keep what outlives a restart [default: the system's usual place]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,

    /// The most inbound connections at one time [default: from the limit on open files]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(4..=10_000_000))]
    #[arg(help_heading = LIMITS)]
    max_connections: Option<usize>,

    /// Give each user's cores, memory and GPUs in /metrics too, under their names
    #[arg(long, value_parser = BoolishValueParser::new(), help_heading = METRICS)]
    user_metrics: bool,

    /// error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,

    /// How logs look
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,

    #[command(flatten)]
    tls: TlsOptions,

    #[command(flatten)]
    http: HttpOptions,
}

impl ServingOptions {
    pub fn state_dir(&self) -> Option<PathBuf> {
        self.state_dir.clone().or_else(os::usual_state_directory)
    }

    pub fn credentials(&self) -> Result<Credentials, Exit> {
        self.tls.load(&self.http)
    }

    pub async fn run(
        &self,
        settings: toml::Table,
        credentials: Credentials,
        access: Access,
        start: impl AsyncFnOnce(&mut Process) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        if self.check_config {
            return Ok(write!(io::stdout(), "{settings}")?);
        }
        let _logs = start_logs(self.log_level, self.log_format)?;
        let mut process = Process::new(self.max_connections, credentials, access)?;
        process.user_metrics = self.user_metrics;
        run_until_stopped(process, start).await
    }
}

/// Lines are written by a thread of their own, until the guard is dropped. So a stderr that no one reads hangs nothing.
pub fn start_logs(level: LevelFilter, format: LogFormat) -> io::Result<WorkerGuard> {
    let queue = NonBlockingBuilder::default().buffered_lines_limit(MAX_WAITING_LINES);
    let (writer, guard) = match os::log_file()? {
        Some(file) => queue.finish(file),
        None => queue.finish(io::stderr()),
    };
    // Libraries may log what passes through them, which includes ads.
    let filter = Targets::new().with_target("supercollector", level).with_default(level.min(LevelFilter::WARN));
    let lines = tracing_subscriber::fmt::layer().with_writer(writer).with_target(false).log_internal_errors(false);
    let lines = match format {
        LogFormat::Text => lines.with_ansi(os::takes_escapes(io::stderr())).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(filter).init();
    Ok(guard)
}

pub async fn run_until_stopped(
    mut process: Process,
    start: impl AsyncFnOnce(&mut Process) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut signals = StopSignals::new()?;
    os::outlive_file_size_limit()?;
    process.spawn(reload_on_request(reload_signals()?, process.reloading.clone()));
    let serving = async {
        match start(&mut process).await {
            Ok(()) => {
                let pulse = process.pulse.clone();
                tokio::select! {
                    error = process.failure() => error,
                    never = os::report_health(async || pulse.feel().await) => match never {},
                }
            }
            Err(error) => error,
        }
    };
    let outcome = tokio::select! {
        error = serving => Err(error),
        () = signals.next() => Ok(()),
    };
    if outcome.is_ok() {
        tracing::info!("stopping");
        os::report_stopping();
    }
    tokio::select! {
        () = process.stop() => {}
        () = signals.next() => {}
    }
    outcome
}

async fn reload_on_request(mut requests: impl Stream<Item = ()> + Unpin, reloading: Reloading) -> anyhow::Result<()> {
    while requests.next().await.is_some() {
        tokio::task::block_in_place(|| reloading.reload());
    }
    Ok(())
}
