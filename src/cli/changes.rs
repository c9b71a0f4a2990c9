use std::io::{self, Write};

use super::Exit;
use super::options::ClientOptions;
use super::output::{self, Format, FormatOption};
use super::period_options::PeriodOptions;
use crate::document;
use crate::query::ChangesQuestion;

/// List the machines that came, went or were drained, the daemons that restarted, and the pools that changed state
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    period: PeriodOptions,

    /// Only this pool; repeatable
    #[arg(long, value_name = "NAME")]
    pool: Vec<String>,

    /// Only these, like machine_gone or daemon_restarted
    #[arg(long, value_name = "KIND,...", value_delimiter = ',')]
    kind: Vec<String>,

    /// Only the machines and daemons that have this in their names
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,

    /// Only the newest so many [default: 10000]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,

    /// Exit with 3 unless every pool is live and was watched throughout
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(Args { period, pool, kind, name, limit, strict, format, client }: Args) -> anyhow::Result<()> {
    let question = ChangesQuestion { period: period.question(None, None), pools: pool, kinds: kind, name, limit };
    let list = client.connect().await?.changes(question).await?;
    match format.format {
        Format::Table => write!(io::stdout(), "{}", output::changes::table(&list))?,
        Format::Json => output::json(&document::changes(&list))?,
        Format::Csv => output::changes::csv(&list).map(|()| output::changes::caveats(&list).for_each(output::note))?,
    }
    if strict && !list.complete { Err(Exit::Incomplete.into()) } else { Ok(()) }
}
