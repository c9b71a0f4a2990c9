use std::io::{self, Write};

use super::options::QuestionOptions;
use super::output::{self, Format, FormatOption};
use crate::document;

/// Explain puzzling totals, machine by machine
///
/// Finds cores and memory that are in no slot, stranded cores, capacities that changed between updates, and startds
/// that count in two pools.
#[derive(clap::Args)]
pub struct Args {
    /// Also report machines with a slot where this ClassAd expression is false; repeatable
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    rule: Vec<String>,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    question: QuestionOptions,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let report = args.question.connect().await?.check(args.rule, args.question.reach()).await?;
    match args.format.format {
        Format::Table => write!(io::stdout(), "{}", output::findings::table(&report))?,
        Format::Json => output::json(&document::check(&report))?,
        Format::Csv => {
            output::findings::csv(&report)?;
            output::findings::caveats(&report).for_each(output::note);
        }
    }
    args.question.judge(&report.pools)
}
