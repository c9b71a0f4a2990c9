use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;

use super::options::ClientOptions;
use crate::condor_view::ViewHistory;
use crate::query::{check_pool_name, time_text};
use crate::words::units::hours;

/// Add the history of a CondorView server to a supercollector's
#[derive(clap::Args)]
pub struct Args {
    /// Its POOL_HISTORY_DIR, or a copy of that
    #[arg(value_name = "DIR")]
    directory: PathBuf,

    /// The pool whose history it is
    #[arg(long, value_name = "NAME", value_parser = check_pool_name)]
    pool: String,

    /// The pool's GROUP_NAMES, by which submitters' names are cut [default: those that start with group_]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    groups: Option<Vec<String>>,

    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(Args { directory, pool, groups, client }: Args) -> anyhow::Result<()> {
    let history =
        ViewHistory::read(&directory, groups).with_context(|| format!("cannot import {}", directory.display()))?;
    let (client, mut new, mut all) = (client.connect().await?, 0, 0);
    for day in history.days() {
        new += client.import(&pool, &day).await?;
        all += day.iter().map(|past| past.until - past.since).sum::<i64>();
    }
    let ([since, until], [all, new]) =
        (history.reach().map(time_text), [all as f64, new as f64].map(|own| hours(own / 3600.0)));
    Ok(writeln!(io::stdout(), "It has {all} hours from {since} to {until}. Of those, {new} were new to pool {pool}.")?)
}
