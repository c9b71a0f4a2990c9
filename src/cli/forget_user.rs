use super::options::ClientOptions;
use super::output;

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
    let found = client.connect().await?.forget_user(&user).await?;
    anyhow::ensure!(
        found,
        "no hours are kept under the name {user:?}; `supercollector report --by user` lists the names"
    );
    output::note(format_args!("Forgot {user}. Do the same at every other supercollector and relay."));
    Ok(())
}
