use super::options::QuestionOptions;
use super::output::ads::{AdPrinter, Style, default_columns};
use super::output::{self, Format, FormatOption};
use crate::query::inquiry::{AdsInquiry, ad_types};
use crate::query::{ListingPart, split_attributes};
use crate::words::caveats::problems;

/// List ads across pools
#[derive(clap::Args)]
pub struct Args {
    /// The ads' MyType, like Machine, Scheduler or Submitter, or any [default: Machine]
    #[arg(long = "type", value_name = "TYPE,...", value_delimiter = ',')]
    types: Vec<String>,

    /// List only the ads where this ClassAd expression is true
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    constraint: Option<String>,

    /// Show the values of these attributes or expressions; repeatable [default: a few columns, or in JSON whole ads]
    #[arg(long, value_name = "EXPR,...", allow_hyphen_values = true)]
    attr: Vec<String>,

    /// Print whole ads, as condor_status -long does
    #[arg(long, conflicts_with_all = ["attr", "format"])]
    long: bool,

    /// Sort by this, ascending; -Memory or -Name turns the order round; repeatable [default: by pool and name]
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    sort: Vec<String>,

    /// Stop after this many ads
    #[arg(long, value_name = "N")]
    limit: Option<u64>,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    question: QuestionOptions,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let types = ad_types(args.types);
    let style = if args.long { Style::Long } else { Style::Format(args.format.format) };
    let needs_columns = args.attr.is_empty() && matches!(style, Style::Format(Format::Table | Format::Csv));
    let attributes =
        if needs_columns { default_columns(&types, args.format.format) } else { split_attributes(&args.attr) };
    let mut printer = AdPrinter::new(style, attributes.clone());
    let inquiry = AdsInquiry {
        types,
        constraint: args.constraint,
        attributes,
        sort: args.sort,
        limit: args.limit,
        projection: Vec::new(),
    };
    let mut pools = Vec::new();
    let take = |part| match part {
        ListingPart::Ads(ads) => printer.ads(&ads),
        ListingPart::Pools(all) => {
            pools = all;
            printer.end(&pools)
        }
    };
    args.question.connect().await?.ads(inquiry, args.question.reach(), take).await?;
    // On stderr in every format, so that the listing can go through a pipe.
    problems(&pools).for_each(output::note);
    args.question.judge(&pools)
}
