use std::fs;
use std::path::PathBuf;

use anyhow::Context;

/// Write a manual page for each command into a directory
#[derive(clap::Args)]
pub struct Args {
    /// Like /usr/local/share/man/man1
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

pub fn run(Args { directory }: Args, definition: clap::Command) -> anyhow::Result<()> {
    fs::create_dir_all(&directory)
        .and_then(|()| clap_mangen::generate_to(definition, &directory))
        .with_context(|| directory.display().to_string())
}
