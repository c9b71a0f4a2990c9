use super::asking::Asking;
use crate::query::waiting::{JobName, WhyQuestion};

#[derive(clap::Args)]
#[command(mut_arg("job", |flag| flag.hide(true)))]
pub struct Args {
    /// Only this job, like submit.example.org#3.1, or 3.1 where that is unambiguous
    #[arg(value_name = "JOB", conflicts_with_all = ["job", "user", "group"])]
    named: Option<JobName>,

    #[command(flatten)]
    asking: Asking<WhyQuestion>,
}

pub async fn run(Args { named, mut asking }: Args) -> anyhow::Result<()> {
    asking.question.job = named.or(asking.question.job);
    asking.run().await
}
