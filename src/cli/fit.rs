use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Exit;
use super::options::QuestionOptions;
use super::output::{self, Format, FormatOption};
use crate::document;
use crate::matching::{Job, JobRequest};
use crate::query::inquiry::FitInquiry;
use crate::query::{is_by_machine, split_keys};
use crate::words::caveats::problems;

/// Show where a job could run, how many copies at once, and what stands in the way
///
/// It is advice: nothing is submitted or claimed, and quotas and priorities are not known.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    request: RequestOptions,

    /// In the place of those, a job's ad from condor_q -long or condor_submit -dry-run; - is stdin
    #[arg(long, value_name = "FILE", conflicts_with = "RequestOptions")]
    job_ad: Option<PathBuf>,

    /// One row for each pool, or for each machine [default: pool]
    #[arg(long, value_name = "KEY")]
    by: Vec<String>,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    question: QuestionOptions,
}

#[derive(clap::Args)]
struct RequestOptions {
    /// The job's cores [default: 1]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    cpus: Option<String>,

    /// Its memory, like 64GiB, or a number of MiB [default: 128]
    #[arg(long, value_name = "SIZE", allow_hyphen_values = true)]
    memory: Option<String>,

    /// Its disk, like 20GiB, or a number of KiB [default: 1024]
    #[arg(long, value_name = "SIZE", allow_hyphen_values = true)]
    disk: Option<String>,

    /// Its GPUs
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    gpus: Option<String>,

    /// What a slot must meet, like 'OpSys == "LINUX"'; repeatable
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    require: Vec<String>,

    /// What each GPU must meet, like 'Capability >= 8'; repeatable
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    require_gpus: Vec<String>,

    /// A node must be in one of these partitions or queues
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    partition: Vec<String>,

    /// A node must have all these features or properties
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    feature: Vec<String>,

    /// One more attribute of the job, like 'AcctGroup="group_ml"' or RequestLicenses=1; repeatable
    #[arg(long, value_name = "NAME=EXPR")]
    set: Vec<String>,
}

fn read_job(path: &Path) -> Result<Job, String> {
    let job = match path == Path::new("-") {
        true => Job::read(io::stdin()),
        false => File::open(path).map_err(|error| error.to_string()).and_then(Job::read),
    };
    job.map_err(|cause| format!("{}: {cause}", path.display()))
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let RequestOptions { cpus, memory, disk, gpus, require, require_gpus, partition, feature, set } = args.request;
    let request =
        JobRequest { cpus, memory, disk, gpus, require, require_gpus, partitions: partition, features: feature, set };
    let job = args.job_ad.as_deref().map_or_else(|| request.job(), read_job).map_err(Exit::Usage)?;
    let by_machine = is_by_machine(&split_keys(&args.by)).map_err(|error| Exit::Usage(error.to_string()))?;
    let inquiry = FitInquiry { job: job.into(), by_machine };
    let fitting = args.question.connect().await?.fit(inquiry, args.question.reach()).await?;
    match args.format.format {
        Format::Table => write!(io::stdout(), "{}", output::fit::table(&fitting))?,
        Format::Json => output::json(&document::fit(&fitting))?,
        Format::Csv => output::fit::csv(&fitting).map(|()| problems(&fitting.pools).for_each(output::note))?,
    }
    args.question.judge(&fitting.pools)
}
