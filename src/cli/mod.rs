//! The command line: one file for each command.

mod advertise;
mod amend;
mod asking;
mod backup;
mod batch_options;
mod cert;
mod check;
mod completions;
mod condor_options;
mod condor_view;
mod config_file;
mod demo;
mod examples;
mod fit;
mod forget_user;
mod history;
mod import;
mod import_jobs;
mod leaf;
mod manual;
mod options;
mod poll_options;
mod pools;
mod report;
mod serve;
#[cfg(windows)]
mod service;
mod serving;
mod simulate;
pub mod simulation;
mod status;
mod terminal;
mod tls_options;
mod token;
mod totals;
mod why;

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::asking::Asking;
use crate::node::threads;
use crate::query::{ChangesQuestion, HistoryQuestion, SharesQuestion};
use crate::rpc::client::ClientError;

/// True, current totals of machines, slots, cores and jobs across HTCondor and other batch pools
#[derive(Parser)]
#[command(name = "supercollector", version, max_term_width = 110)]
#[command(
    after_help = "Exit codes: 0 done, 1 failed, 2 bad usage or configuration, 3 incomplete under --strict, 4 a finding under --fail-on."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Serve(Box<serve::Args>),
    Leaf(Box<leaf::Args>),
    /// Show how many machines, slots, cores and jobs there are, used and free
    Totals(totals::Args),
    /// Show each pool's state, age, source, version and last error
    Pools(pools::Args),
    /// List ads across pools
    Status(status::Args),
    /// Show where a job could run, how many copies at once, and what stands in the way
    ///
    /// It is advice: nothing is submitted or claimed, and priorities are not looked at.
    Fit(Box<fit::Args>),
    /// Show why jobs wait, how many and since when, and what would help
    ///
    /// It is advice: no job is touched. For HTCondor, a pool's leaf needs --condor-jobs or a listing of condor_q.
    Why(why::Args),
    /// Show each group's quota, use and demand, or each user's use and priority
    Shares(Asking<SharesQuestion>),
    /// Find machines and daemons that are in trouble, and explain puzzling totals
    ///
    /// Finds machines that are drained, down or long in Owner, slots that refuse every job, saturated schedds, daemons that have gone, idle
    /// jobs beside free cores, jobs that can never run, users with many held jobs, GPUs that are claimed and idle,
    /// cores that are stranded or in no slot, changed capacities, and what is in two pools.
    Check(check::Args),
    /// List the machines that came, went or were drained, the daemons that restarted, and the pools that changed state
    Changes(Asking<ChangesQuestion>),
    /// Show totals over time
    History(Asking<HistoryQuestion>),
    Report(Box<report::Args>),
    Import(import::Args),
    Backup(backup::Args),
    Amend(amend::Args),
    ForgetUser(forget_user::Args),
    Advertise(advertise::Args),
    Simulate(simulate::Args),
    Cert(cert::Args),
    Token(token::Args),
    #[cfg(windows)]
    Service(service::Args),
    Completions(completions::Args),
    Manual(manual::Args),
}

/// The failures that have an exit code of their own.
#[derive(Debug, thiserror::Error)]
enum Exit {
    #[error("{0}")]
    Usage(String),
    #[error("the answer is incomplete, and --strict asks for a complete one")]
    Incomplete,
    #[error("there is a finding that --fail-on names")]
    Found,
}

pub fn main() -> ExitCode {
    match run(std::env::args_os().collect()) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all that it wanted, as with `| head`.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::note(format_args!("error: {error:#}"));
            exit_code(&error).into()
        }
    }
}

fn exit_code(error: &anyhow::Error) -> u8 {
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(Exit::Usage(_)), _) | (_, Some(ClientError::BadQuestion(_))) => 2,
        (Some(Exit::Incomplete), _) => 3,
        (Some(Exit::Found), _) => 4,
        _ => 1,
    }
}

fn run(arguments: Vec<OsString>) -> anyhow::Result<()> {
    let definition = config_file::layered(Cli::command().mut_subcommands(examples::with_examples), &arguments)?;
    let matches = definition.clone().try_get_matches_from(arguments).map_err(one_line)?;
    let command = Cli::from_arg_matches(&matches).map_err(one_line)?.command;
    let settings = || config_file::resolved(&definition, &matches);
    let runtime = threads::builder().build()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Demo(args) => demo::run(args).await,
            Command::Serve(args) => serve::run(*args, settings()).await,
            Command::Leaf(args) => leaf::run(*args, settings()).await,
            Command::Totals(args) => totals::run(args).await,
            Command::Pools(args) => pools::run(args).await,
            Command::Status(args) => status::run(args).await,
            Command::Fit(args) => fit::run(*args).await,
            Command::Why(args) => why::run(args).await,
            Command::Shares(asking) => asking.run().await,
            Command::Check(args) => check::run(args).await,
            Command::Changes(asking) => asking.run().await,
            Command::History(args) => history::run(args).await,
            Command::Report(args) => report::run(*args).await,
            Command::Import(args) => import::run(args).await,
            Command::Backup(args) => backup::run(args).await,
            Command::Amend(args) => amend::run(args).await,
            Command::ForgetUser(args) => forget_user::run(args).await,
            Command::Completions(args) => completions::run(args, Cli::command()),
            Command::Manual(args) => manual::run(args, definition.clone()),
            #[cfg(windows)]
            Command::Service(args) => service::run(args),
            Command::Advertise(args) => advertise::run(args).await,
            Command::Simulate(args) => simulate::run(args).await,
            Command::Cert(args) => cert::run(args),
            Command::Token(args) => token::run(args),
        }
    });
    // A read that hangs must not hold up the exit.
    runtime.shutdown_timeout(Duration::from_millis(500));
    outcome
}

/// Help is printed as it is; a mistake becomes one line.
fn one_line(error: clap::Error) -> Exit {
    if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        error.exit();
    }
    let text = error.to_string();
    let paragraphs = text.split("\n\n").filter(|part| !part.starts_with("Usage:") && !part.starts_with("For more"));
    let message = paragraphs.map(|part| part.split_whitespace().collect::<Vec<_>>().join(" ")).collect::<Vec<_>>();
    Exit::Usage(format!("{} (see --help)", message.join("; ").trim_start_matches("error: ")))
}
