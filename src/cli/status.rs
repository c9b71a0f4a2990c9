use std::io::{self, Write};

use super::asking::Asking;
use super::terminal;
use crate::present::answers::ads::ListingWriter;
use crate::query::caveats::problems;
use crate::query::{AdsQuestion, ListingPart, is_complete};

#[derive(clap::Args)]
pub struct Args {
    /// Print whole ads, as condor_status -long does
    #[arg(long, conflicts_with_all = ["attr", "format"])]
    long: bool,

    #[command(flatten)]
    asking: Asking<AdsQuestion>,
}

pub async fn run(Args { long, asking }: Args) -> anyhow::Result<()> {
    let (mut inquiry, reach) = (asking.question.inquiry(), asking.question.reach.clone());
    let mut writer = ListingWriter::new((!long).then_some(asking.format.format), &mut inquiry);
    let mut pools = Vec::new();
    let print = |part| {
        io::stdout().write_all(&writer.write(&part))?;
        if let ListingPart::Pools(all) = part {
            pools = all;
        }
        Ok(())
    };
    asking.connect(reach.deadline).await?.ads(inquiry, reach, print).await?;
    // On stderr in every format, so that the listing can go through a pipe.
    problems(&pools).for_each(terminal::note);
    asking.judge(is_complete(&pools))
}
