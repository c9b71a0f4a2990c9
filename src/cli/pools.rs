use super::asking::Asking;
use super::terminal;
use crate::query::PoolsQuestion;

#[derive(clap::Args)]
pub struct Args {
    /// First remove a retired pool, whose leaf has been stopped; repeatable
    #[arg(long, value_name = "NAME")]
    forget: Vec<String>,

    #[command(flatten)]
    asking: Asking<PoolsQuestion>,
}

pub async fn run(Args { forget, asking }: Args) -> anyhow::Result<()> {
    for pool in &forget {
        let is_expected = asking.connect(None).await?.forget(pool).await?;
        let reminder = if is_expected { " Remove it from --expect-pool too, or a restart lists it again." } else { "" };
        terminal::note(format_args!("Forgot pool {pool}.{reminder}"));
    }
    asking.run().await
}
