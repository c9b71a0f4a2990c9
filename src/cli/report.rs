use std::io::{self, Write};
use std::path::PathBuf;

use super::options::ClientOptions;
use super::{Exit, terminal};
use crate::base::files;
use crate::present::answers::{Format, Presented};
use crate::present::printable::Printable;
use crate::query::recharge::{MAX_MAP_BYTES, NameMap, Rates};
use crate::query::{Question, ReportQuestion};
use crate::rpc::questions::Remote;

#[derive(Clone, Copy, clap::ValueEnum)]
enum ReportFormat {
    Table,
    Json,
    Csv,
    Html,
}

/// Show the hours that were delivered in a period and to whom, what they cost, or what became of the jobs
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    question: ReportQuestion,

    /// A table in CSV whose first column is headed user, group or account; each other column is one more key of --by
    #[arg(long = "map", value_name = "FILE")]
    map_file: Option<PathBuf>,

    /// Exit with 3 unless the answer is complete
    #[arg(long)]
    strict: bool,

    /// How to print the answer; html is one file with charts, to be mailed or printed
    #[arg(long, default_value = "table", ignore_case = true)]
    format: ReportFormat,

    #[command(flatten)]
    client: ClientOptions,
}

pub async fn run(Args { question, map_file, strict, format, client }: Args) -> anyhow::Result<()> {
    let mut question = question.tidied();
    Rates::new(&question.rates).map_err(Exit::Usage)?;
    if let Some(path) = map_file {
        // UTF-16 takes twice the room.
        let bytes = files::read_small(&path, 2 * MAX_MAP_BYTES as u64).map_err(|error| error.to_string());
        let map = bytes.and_then(|bytes| NameMap::read(&bytes));
        question.map = Some(map.map_err(|cause| Exit::Usage(format!("in {}, {cause}", path.display())))?.into());
    }
    let client = client.connect().await?;
    let plain = async |format| {
        let report = question.ask_server(&client).await?;
        terminal::answer(&question, &report, format)?;
        anyhow::Ok(report)
    };
    let report = match format {
        ReportFormat::Table => plain(Format::Table).await?,
        ReportFormat::Json => plain(Format::Json).await?,
        ReportFormat::Csv => plain(Format::Csv).await?,
        ReportFormat::Html => {
            let printable = Printable::new(question.clone());
            let whole = printable.whole.ask_server(&client).await?;
            let [alone, split] = printable.questions(&whole);
            let steps = [alone.ask_server(&client).await?, split.ask_server(&client).await?];
            io::stdout().write_all(printable.html(&whole, &steps).as_bytes())?;
            ReportQuestion::warnings(&whole).iter().for_each(terminal::note);
            whole
        }
    };
    if strict && !report.complete { Err(Exit::Incomplete.into()) } else { Ok(()) }
}
