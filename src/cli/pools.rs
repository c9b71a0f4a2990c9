use std::io::{self, Write};

use super::options::ClientOptions;
use super::output::{self, Format, FormatOption};
use crate::document;
use crate::query::PoolsQuestion;
use crate::words::caveats::warnings;

/// Show each pool's state, age, source, version and last error
#[derive(clap::Args)]
pub struct Args {
    /// Best first, by an expression over each pool's figures; alone, by free cores less waiting jobs
    #[arg(long, value_name = "EXPR", num_args = 0..=1, default_missing_value = "")]
    rank: Option<String>,

    /// Rank for this accounting group: only its jobs count
    #[arg(long, value_name = "NAME")]
    group: Option<String>,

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
    let question = PoolsQuestion { rank: args.rank, group: args.group };
    let pools = client.pools(question.clone()).await?;
    match args.format.format {
        Format::Table if question.is_ranked() => write!(io::stdout(), "{}", output::pools::ranking(&pools))?,
        Format::Table => write!(io::stdout(), "{}", output::pools::table(&pools))?,
        Format::Json => output::json(&document::pools(&pools))?,
        Format::Csv => {
            output::pools::csv(&pools)?;
            warnings(pools.iter().map(|pool| &pool.status)).for_each(output::note);
        }
    }
    Ok(())
}
