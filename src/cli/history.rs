use std::io::{self, Write};

use super::options::ClientOptions;
use super::output::{self, Format, FormatOption};
use super::period_options::{PeriodOptions, StepOption};
use crate::document;
use crate::query::{HistoryQuestion, split_keys};

/// So that a table fits a screen or two, and its sparklines a line.
const TABLE_SAMPLES: u32 = 60;

/// Show totals over time
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    period: PeriodOptions,

    #[command(flatten)]
    step: StepOption,

    /// One series for each pool, user, group, account, schedd, home or label
    #[arg(long, value_name = "KEY,...")]
    by: Vec<String>,

    /// Only this pool; repeatable
    #[arg(long, value_name = "NAME")]
    pool: Vec<String>,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(Args { period, step, by, pool, format, client }: Args) -> anyhow::Result<()> {
    let samples = (format.format == Format::Table).then_some(TABLE_SAMPLES);
    let question =
        HistoryQuestion { period: period.question(None, step.step), samples, by: split_keys(&by), pools: pool };
    let series = client.connect().await?.history(question).await?;
    match format.format {
        Format::Table => write!(io::stdout(), "{}", output::history::table(&series))?,
        Format::Json => output::json(&document::history(&series))?,
        Format::Csv => {
            output::history::csv(&series).map(|()| output::as_notes(&series.notes).for_each(output::note))?
        }
    }
    Ok(())
}
