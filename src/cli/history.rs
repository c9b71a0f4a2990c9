use std::io::{self, Write};
use std::time::Duration;

use super::options::ClientOptions;
use super::output::{self, Format, FormatOption};
use crate::document;
use crate::duration::period;
use crate::query::HistoryQuestion;

/// So that a table fits a screen or two, and its sparklines a line.
const TABLE_SAMPLES: u32 = 60;

/// Show totals over time
#[derive(clap::Args)]
pub struct Args {
    /// From this long ago, or from a date or time, in UTC unless it says otherwise [default: 24h]
    #[arg(long, value_name = "TIME")]
    since: Option<String>,

    /// Up to just before then [default: now]
    #[arg(long, value_name = "TIME")]
    until: Option<String>,

    /// One mean for each such length of time, or the finest that is kept [default: to suit the format]
    #[arg(long, value_name = "DURATION", value_parser = period)]
    step: Option<Duration>,

    /// Only this pool; repeatable
    #[arg(long, value_name = "NAME")]
    pool: Vec<String>,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(Args { since, until, step, pool, format, client }: Args) -> anyhow::Result<()> {
    let samples = (format.format == Format::Table).then_some(TABLE_SAMPLES);
    let series = client.connect().await?.history(HistoryQuestion { since, until, step, samples, pools: pool }).await?;
    match format.format {
        Format::Table => write!(io::stdout(), "{}", output::history::table(&series))?,
        Format::Json => output::json(&document::history(&series))?,
        Format::Csv => output::history::csv(&series)?,
    }
    Ok(())
}
