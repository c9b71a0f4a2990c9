use std::io::{self, Write};

/// Print a script that completes commands and flags in a shell
#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args, mut definition: clap::Command) -> anyhow::Result<()> {
    let (name, mut script) = (definition.get_name().to_owned(), Vec::new());
    clap_complete::generate(args.shell, &mut definition, name, &mut script);
    Ok(io::stdout().write_all(&script)?)
}
