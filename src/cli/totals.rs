use std::io::{self, Write};

use super::options::QuestionOptions;
use super::output::{self, Format, FormatOption};
use crate::query::{TotalsQuestion, document, split_keys};

/// Show how many machines, slots, cores and jobs there are, used and free
#[derive(clap::Args)]
pub struct Args {
    /// One row for each pool, arch, os, group, label or value of an attribute, or each combination
    #[arg(long, value_name = "KEY,...")]
    by: Vec<String>,

    /// Count only the slots where this ClassAd expression is true
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    constraint: Option<String>,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    question: QuestionOptions,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let question =
        TotalsQuestion { by: split_keys(&args.by), constraint: args.constraint, reach: args.question.reach() };
    let totals = args.question.connect().await?.totals(&question).await?;
    match args.format.format {
        Format::Table => write!(io::stdout(), "{}", output::totals::table(&totals))?,
        Format::Json => output::json(&document::totals(&totals))?,
        Format::Csv => {
            output::totals::csv(&totals)?;
            output::pools::warnings(&totals.pools).for_each(output::note);
        }
    }
    args.question.judge(&totals.pools)
}
