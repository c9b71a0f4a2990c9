use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::Exit;
use super::asking::Asking;
use crate::query::matching::Job;
use crate::query::{FitQuestion, Question};

#[derive(clap::Args)]
pub struct Args {
    /// The job's ad from condor_q -long or condor_submit -dry-run, in the place of the flags that describe it; - is stdin
    #[arg(long, value_name = "FILE", conflicts_with = "JobRequest")]
    job_ad: Option<PathBuf>,

    #[command(flatten)]
    asking: Asking<FitQuestion>,
}

fn read_job(path: &Path) -> Result<Job, String> {
    let job = match path == Path::new("-") {
        true => Job::read(io::stdin()),
        false => File::open(path).map_err(|error| error.to_string()).and_then(Job::read),
    };
    job.map_err(|cause| format!("{}: {cause}", path.display()))
}

pub async fn run(Args { job_ad, mut asking }: Args) -> anyhow::Result<()> {
    asking.question.ad = job_ad.as_deref().map(read_job).transpose().map_err(Exit::Usage)?.map(Into::into);
    // A mistake is pointed at even if there is no server.
    asking.question.clone().tidied().inquiry().map_err(|error| Exit::Usage(error.to_string()))?;
    asking.run().await
}
