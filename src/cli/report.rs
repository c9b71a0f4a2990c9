use std::io::{self, Write};

use super::Exit;
use super::options::ClientOptions;
use super::output::{self, Format, FormatOption};
use super::period_options::{PeriodOptions, StepOption};
use crate::document;
use crate::query::{StatementQuestion, split_keys};

/// Show the hours that were delivered in a period, and to whom
#[derive(clap::Args)]
#[command(mut_arg("since", |flag| flag.help("From this long ago, or from a month, date or time [default: this month's start]")))]
#[command(mut_arg("step", |flag| flag.help("Rows for each day, week, month, year or length like 6h [default: the whole period]")))]
pub struct Args {
    /// A calendar month, like 2026-11, or last
    #[arg(long, value_name = "MONTH", conflicts_with_all = ["since", "until"])]
    month: Option<String>,

    #[command(flatten)]
    period: PeriodOptions,

    #[command(flatten)]
    step: StepOption,

    /// One row for each pool, user, group, account, schedd, home or label, or each combination
    #[arg(long, value_name = "KEY,...")]
    by: Vec<String>,

    /// Only this pool; repeatable
    #[arg(long, value_name = "NAME")]
    pool: Vec<String>,

    /// Exit with 3 unless there is data for exactly the whole period
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(Args { month, period, step, by, pool, strict, format, client }: Args) -> anyhow::Result<()> {
    let question = StatementQuestion { period: period.question(month, step.step), by: split_keys(&by), pools: pool };
    let statement = client.connect().await?.statement(question).await?;
    match format.format {
        Format::Table => write!(io::stdout(), "{}", output::report::table(&statement))?,
        Format::Json => output::json(&document::report(&statement))?,
        Format::Csv => {
            output::report::csv(&statement).map(|()| output::as_notes(&statement.notes).for_each(output::note))?
        }
    }
    if strict && !statement.complete { Err(Exit::Incomplete.into()) } else { Ok(()) }
}
