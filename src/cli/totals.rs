use std::io::{self, Write};
use std::time::Duration;

use super::options::QuestionOptions;
use super::output::{self, Format, FormatOption};
use crate::document;
use crate::duration::period;
use crate::query::{Totals, TotalsQuestion, split_keys};
use crate::rpc::client::Client;
use crate::words::caveats::warnings;

const CLEAR_SCREEN: &str = "\x1b[H\x1b[J";

/// Show how many machines, slots, cores and jobs there are, used and free
#[derive(clap::Args)]
pub struct Args {
    /// One row for each pool, user, group, account, schedd, home, pending_reason, label or value of an attribute
    #[arg(long, value_name = "KEY,...")]
    by: Vec<String>,

    /// Add up this ClassAd expression over the ads, like Disk; repeatable
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    sum: Vec<String>,

    /// Find the largest value of this expression; repeatable
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    max: Vec<String>,

    /// Count the ads of this MyType, like Scheduler, or any [default: Machine]
    #[arg(long = "type", value_name = "TYPE,...", value_delimiter = ',')]
    types: Vec<String>,

    /// Count only the ads where this ClassAd expression is true
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    constraint: Option<String>,

    /// Ask again and again, this often, until interrupted
    #[arg(long, value_name = "DURATION", num_args = 0..=1, default_missing_value = "2s", value_parser = period)]
    #[arg(conflicts_with = "strict")]
    watch: Option<Duration>,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    question: QuestionOptions,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let question = TotalsQuestion {
        by: split_keys(&args.by),
        constraint: args.constraint,
        sums: args.sum,
        maxima: args.max,
        types: args.types,
        reach: args.question.reach(),
    };
    let (client, format) = (args.question.connect().await?, args.format.format);
    let totals = client.totals(&question).await?;
    if let Some(pause) = args.watch {
        return watch(&client, &question, totals, format, pause).await;
    }
    show(&totals, &question, format)?;
    args.question.judge(&totals.pools)
}

fn show(totals: &Totals, question: &TotalsQuestion, format: Format) -> io::Result<()> {
    match format {
        Format::Table => write!(io::stdout(), "{}", output::totals::table(totals, question)),
        Format::Json => output::json(&document::totals(totals, question)),
        Format::Csv => output::totals::csv(totals, question).map(|()| warnings(&totals.pools).for_each(output::note)),
    }
}

/// Outlasts a restart of the server. A terminal shows the latest table; anything else gets one answer after another.
async fn watch(
    client: &Client,
    question: &TotalsQuestion,
    first: Totals,
    format: Format,
    pause: Duration,
) -> anyhow::Result<()> {
    let (mut answer, start) = (Ok(first), if crate::os::takes_escapes(io::stdout()) { CLEAR_SCREEN } else { "\n" });
    loop {
        if format == Format::Table {
            writeln!(io::stdout(), "{start}{:.0}\n", jiff::Timestamp::now())?;
        }
        match answer {
            Ok(totals) if format == Format::Json => writeln!(io::stdout(), "{}", document::totals(&totals, question))?,
            Ok(totals) => show(&totals, question, format)?,
            Err(error) => output::note(format_args!("error: {error}")),
        }
        tokio::time::sleep(pause).await;
        answer = client.totals(question).await;
    }
}
