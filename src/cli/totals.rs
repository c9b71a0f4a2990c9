use std::io::{self, Write};
use std::time::Duration;

use super::asking::Asking;
use super::terminal;
use crate::base::duration::period;
use crate::present::answers::{Format, Presented};
use crate::query::{Question, TotalsQuestion};
use crate::rpc::questions::Remote;

const CLEAR_SCREEN: &str = "\x1b[H\x1b[J";

#[derive(clap::Args)]
pub struct Args {
    /// Ask again and again, this often, until interrupted
    #[arg(long, value_name = "DURATION", num_args = 0..=1, default_missing_value = "2s", value_parser = period)]
    #[arg(conflicts_with = "strict", display_order = 5)]
    watch: Option<Duration>,

    #[command(flatten)]
    asking: Asking<TotalsQuestion>,
}

/// Watching outlasts a restart of the server. A terminal shows the latest table; anything else gets one after another.
pub async fn run(Args { watch, asking }: Args) -> anyhow::Result<()> {
    let Some(pause) = watch else { return asking.run().await };
    let (question, format) = (asking.question.clone().tidied(), asking.format.format);
    let client = asking.connect(question.deadline()).await?;
    let start = if crate::base::os::takes_escapes(io::stdout()) { CLEAR_SCREEN } else { "\n" };
    let mut answer = Ok(question.ask_server(&client).await?);
    loop {
        if format == Format::Table {
            writeln!(io::stdout(), "{start}{:.0}\n", jiff::Timestamp::now())?;
        }
        match answer {
            Ok(totals) if format == Format::Json => {
                writeln!(io::stdout(), "{}", serde_json::to_string(&question.json(&totals))?)?
            }
            Ok(totals) => terminal::answer(&question, &totals, format)?,
            Err(error) => terminal::note(format_args!("error: {error}")),
        }
        tokio::time::sleep(pause).await;
        answer = question.ask_server(&client).await;
    }
}
