use std::io::{self, Write};

use super::options::QuestionOptions;
use super::output::{self, Format, FormatOption};
use crate::document;

/// Find machines and daemons that are in trouble, and explain puzzling totals
///
/// Finds machines long in Owner or Drained, slots that refuse every job, saturated schedds, stopped negotiators, idle
/// jobs beside free cores, cores that are stranded or in no slot, changed capacities, and what counts in two pools.
#[derive(clap::Args)]
pub struct Args {
    /// Also report machines with a slot where this ClassAd expression is false; repeatable
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    rule: Vec<String>,

    /// Check only the ads of this MyType, like Scheduler, or any, and apply the rules to them
    #[arg(long = "type", value_name = "TYPE,...", value_delimiter = ',')]
    types: Vec<String>,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    question: QuestionOptions,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let report = args.question.connect().await?.check(args.rule, args.types, args.question.reach()).await?;
    match args.format.format {
        Format::Table => write!(io::stdout(), "{}", output::findings::table(&report))?,
        Format::Json => output::json(&document::check(&report, jiff::Timestamp::now()))?,
        Format::Csv => {
            output::findings::csv(&report)?;
            output::findings::caveats(&report).for_each(output::note);
        }
    }
    args.question.judge(&report.pools)
}
