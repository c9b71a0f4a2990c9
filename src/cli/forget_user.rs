use anyhow::Context;

use super::options::ClientOptions;
use super::terminal;
use crate::query::caveats::named;

/// Remove a user's name from a supercollector's history; the hours stay, under the name "removed"
#[derive(clap::Args)]
pub struct Args {
    /// As `report --by user` writes it
    #[arg(value_name = "USER")]
    user: String,

    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(Args { user, client }: Args) -> anyhow::Result<()> {
    let pools = client.connect().await?.forget_user(&user).await?;
    let pools = pools
        .with_context(|| format!("no hours are kept under the name {user:?}; `report --by user` lists the names"))?;
    terminal::note(format_args!("Forgot {user}. Do the same at every other supercollector and relay."));
    if !pools.is_empty() {
        let pools = named(&pools.iter().map(String::as_str).collect::<Vec<_>>());
        terminal::note(format_args!(
            "Warning: the name may come back from {pools}, where the user has jobs or news is lacking."
        ));
    }
    Ok(())
}
