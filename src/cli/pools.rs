use std::io::{self, Write};

use super::options::ClientOptions;
use super::output::{self, Format, FormatOption};
use crate::query::document;

/// Show each pool's state, age, source, version and last error
#[derive(clap::Args)]
pub struct Args {
    /// First remove a retired pool, whose leaf has been stopped; repeatable
    #[arg(long, value_name = "NAME")]
    forget: Vec<String>,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let client = args.client.connect().await?;
    for pool in &args.forget {
        let expected = client.forget(pool).await?;
        let reminder = if expected { " Remove it from --expect-pool too, or a restart lists it again." } else { "" };
        output::note(format_args!("Forgot pool {pool}.{reminder}"));
    }
    let pools = client.pools().await?;
    match args.format.format {
        Format::Table => write!(io::stdout(), "{}", output::pools::table(&pools))?,
        Format::Json => output::json(&document::pools(&pools))?,
        Format::Csv => output::pools::csv(&pools)?,
    }
    Ok(())
}
