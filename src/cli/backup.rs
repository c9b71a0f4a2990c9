use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use bytesize::ByteSize;
use indicatif::ProgressBar;
use tokio::task::block_in_place;

use super::options::ClientOptions;
use crate::base::{files, os};
use crate::top::history::{self, HistoryError};

/// Copy a running supercollector's history into a file on this host
#[derive(clap::Args)]
pub struct Args {
    /// Where to write it. An earlier backup of that name is replaced once the new one is whole
    #[arg(value_name = "FILE")]
    file: PathBuf,

    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(Args { file, client }: Args) -> anyhow::Result<()> {
    let cannot_write = || format!("cannot write {}", file.display());
    check_may_be_replaced(&file).with_context(cannot_write)?;
    let mut partial = os::private_file_in(files::directory_of(&file)).with_context(cannot_write)?;
    let (client, progress) = (client.connect().await?, ProgressBar::no_length());
    let take = |part: &[u8], length| {
        progress.set_length(length);
        progress.inc(part.len() as u64);
        block_in_place(|| partial.write_all(part)).with_context(cannot_write)
    };
    client.backup(take).await?;
    progress.finish_and_clear();
    partial.as_file().sync_all().with_context(cannot_write)?;
    let partial = partial.into_temp_path();
    match history::check_file(&partial, true) {
        // Only that version can judge it.
        Ok(()) | Err(HistoryError::Newer(_)) => {}
        Err(error) => return Err(error).context("the supercollector's history is not fit to keep as a backup"),
    }
    partial.persist(&file).with_context(cannot_write)?;
    Ok(writeln!(io::stdout(), "Wrote {} to {}.", ByteSize(progress.position()), file.display())?)
}

fn check_may_be_replaced(path: &Path) -> anyhow::Result<()> {
    ensure!(!path.is_dir(), "it is a directory; give the name of a file in it");
    let is_free = !path.exists() || history::is_backup(path)?;
    ensure!(is_free, "it is there already, and is no backup; remove it, or give another name");
    Ok(())
}
