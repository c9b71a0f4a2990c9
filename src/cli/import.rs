use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::import_jobs::JobFiles;
use super::options::ClientOptions;
use crate::base::spelling::nearest;
use crate::base::units::hours;
use crate::cli::condor_view::ViewHistory;
use crate::query::{PoolsQuestion, check_pool_name, time_text};
use crate::rpc::client::Client;
use crate::rpc::questions::Remote;

/// Add finished jobs, or the history of a CondorView server, to a supercollector's
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true).args(["directory", "jobs"]))]
pub struct Args {
    /// A CondorView server's POOL_HISTORY_DIR, or a copy of that
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,

    #[command(flatten)]
    finished: JobFiles,

    /// The pool whose history it is
    #[arg(long, value_name = "NAME", value_parser = check_pool_name)]
    pool: String,

    /// Import under that name though no such pool is listed, as for a retired one
    #[arg(long)]
    without_leaf: bool,

    /// The pool's GROUP_NAMES, by which submitters' names are cut [default: as jobs say, or those that start with group_]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    groups: Option<Vec<String>>,

    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(Args { directory, finished, pool, without_leaf, groups, client }: Args) -> anyhow::Result<()> {
    let read = |directory: PathBuf| {
        ViewHistory::read(&directory, groups.clone()).with_context(|| format!("cannot import {}", directory.display()))
    };
    let history = directory.map(read).transpose()?;
    let client = client.connect().await?;
    // Under a misspelt name the hours would count twice.
    let listed: Vec<_> =
        PoolsQuestion::default().ask_server(&client).await?.into_iter().map(|own| own.status.name).collect();
    ensure!(
        without_leaf || listed.contains(&pool),
        "there is no pool named {pool:?}{}. Under a misspelt name all would count twice, so start the pool's leaf first, or add --without-leaf",
        nearest(&pool, &listed).map(|meant| format!(", but there is {meant:?}")).unwrap_or_default()
    );
    match history {
        Some(history) => import_view(&history, &pool, &client).await,
        None => finished.import(&pool, groups, &client).await,
    }
}

async fn import_view(history: &ViewHistory, pool: &str, client: &Client) -> anyhow::Result<()> {
    let (mut new, mut all) = (0, 0);
    for day in history.days() {
        new += client.import(pool, &day).await?;
        all += day.iter().map(|past| past.until - past.since).sum::<i64>();
    }
    let ([since, until], [all, new]) =
        (history.reach().map(time_text), [all as f64, new as f64].map(|own| hours(own / 3600.0)));
    Ok(writeln!(
        io::stdout(),
        "The files cover {all} hours from {since} to {until}. Of those, {new} were new to pool {pool}."
    )?)
}
