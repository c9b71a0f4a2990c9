//! What every command does that asks a question.

use std::time::Duration;

use super::Exit;
use super::options::ClientOptions;
use super::terminal::{self, FormatOption};
use crate::present::answers::Presented;
use crate::query::DEFAULT_DEADLINE;
use crate::rpc::client::Client;
use crate::rpc::questions::Remote;

#[derive(clap::Args)]
pub struct Asking<Q: clap::Args> {
    #[command(flatten)]
    pub question: Q,

    /// Exit with 3 unless the answer is complete
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    pub format: FormatOption,

    #[command(flatten)]
    client: ClientOptions,
}

impl<Q: clap::Args> Asking<Q> {
    /// The server must be given time to give up on a pool.
    pub async fn connect(&self, deadline: Option<Duration>) -> anyhow::Result<Client> {
        let beyond_default = deadline.unwrap_or_default().saturating_sub(DEFAULT_DEADLINE);
        self.client.connect_with_patience(self.client.timeout + beyond_default).await
    }

    pub fn judge(&self, is_complete: bool) -> anyhow::Result<()> {
        if self.strict && !is_complete { Err(Exit::Incomplete.into()) } else { Ok(()) }
    }
}

impl<Q: Presented + Remote> Asking<Q> {
    pub async fn show(&self) -> anyhow::Result<Q::Answer> {
        let question = self.question.clone().tidied();
        let answer = question.ask_server(&self.connect(question.deadline()).await?).await?;
        terminal::answer(&question, &answer, self.format.format)?;
        Ok(answer)
    }

    pub async fn run(&self) -> anyhow::Result<()> {
        self.judge(Q::is_complete(&self.show().await?))
    }
}
