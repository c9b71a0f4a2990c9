use std::io::{self, Write};

use super::Exit;
use super::options::ClientOptions;
use super::output::{self, Format, FormatOption};
use crate::query::{TotalsQuestion, document, is_complete};

/// Show how many machines, slots, cores and jobs there are, used and free
#[derive(clap::Args)]
pub struct Args {
    /// One row for each pool, arch, os or group, or each combination
    #[arg(long, value_name = "KEY,...", value_delimiter = ',')]
    by: Vec<String>,

    /// Count only this pool; repeatable
    #[arg(long, value_name = "NAME")]
    pool: Vec<String>,

    /// Exit with 3 unless every pool is live
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let question = TotalsQuestion { by: args.by, pools: args.pool };
    let totals = args.client.connect().await?.totals(&question).await?;
    match args.format.format {
        Format::Table => write!(io::stdout(), "{}", output::totals::table(&totals))?,
        Format::Json => output::json(&document::totals(&totals))?,
        Format::Csv => {
            output::totals::csv(&totals)?;
            output::pools::warnings(&totals.pools).for_each(output::note);
        }
    }
    if args.strict && !is_complete(&totals.pools) {
        return Err(Exit::Incomplete.into());
    }
    Ok(())
}
