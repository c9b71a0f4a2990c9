use std::io::{self, Write};

use super::options::ClientOptions;
use crate::query::{Correction, PeriodQuestion, check_pool_name};

/// Rename or merge a pool in a supercollector's history, or erase some of its hours
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    what: What,
}

#[derive(clap::Subcommand)]
enum What {
    /// Give a pool's hours, samples and changes another name, or merge them into a pool that has hours of other times
    RenamePool {
        /// The name that the history has. No leaf may still report under it
        #[arg(value_name = "OLD", value_parser = check_pool_name)]
        old: String,

        /// The name that it is to have
        #[arg(value_name = "NEW", value_parser = check_pool_name)]
        new: String,

        #[command(flatten)]
        options: Options,
    },
    /// Erase a pool's hours for a period
    Erase {
        /// Whose hours
        #[arg(long, value_name = "NAME", value_parser = check_pool_name)]
        pool: String,

        /// From this long ago, or from a month, date or time
        #[arg(long, value_name = "TIME")]
        since: String,

        /// Up to just before then [default: now]
        #[arg(long, value_name = "TIME")]
        until: Option<String>,

        /// In which dates and months are taken, like Europe/Berlin [default: the supercollector's, as a rule UTC]
        #[arg(long, value_name = "NAME")]
        time_zone: Option<String>,

        #[command(flatten)]
        options: Options,
    },
}

#[derive(clap::Args)]
struct Options {
    /// Make the change, which cannot be undone [default: only show it]
    #[arg(long)]
    yes: bool,

    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(Args { what }: Args) -> anyhow::Result<()> {
    let (correction, Options { yes, client }) = match what {
        What::RenamePool { old, new, options } => (Correction::RenamePool { old, new }, options),
        What::Erase { pool, since, until, time_zone, options } => {
            let period = PeriodQuestion { since: Some(since), until, time_zone, ..PeriodQuestion::default() };
            (Correction::Erase { pool, period }, options)
        }
    };
    let description = client.connect().await?.amend(correction, yes).await?;
    Ok(match yes {
        true => writeln!(io::stdout(), "Done: {description}.\nDo the same at every other supercollector and relay."),
        false => writeln!(io::stdout(), "With --yes, {description}.\nNothing has been changed."),
    }?)
}
