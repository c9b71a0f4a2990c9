use super::Exit;
use super::asking::Asking;
use crate::base::spelling::suggestion;
use crate::present::answers::Presented;
use crate::query::CheckQuestion;
use crate::query::inquiry::Finding;

const ANY: &str = "any";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    asking: Asking<CheckQuestion>,

    /// Exit with 4 if there is a finding of these kinds, like drained, or of any
    #[arg(long, value_name = "KIND,...", value_delimiter = ',', value_parser = kind)]
    fail_on: Vec<String>,
}

/// A misspelt kind would never fail.
fn kind(text: &str) -> Result<String, String> {
    let (kind, known) =
        (text.trim().to_lowercase().replace([' ', '-'], "_"), || Finding::KINDS.into_iter().chain([ANY]));
    match known().any(|own| own == kind) {
        true => Ok(kind),
        false => Err(format!("the kinds are {}{}", known().collect::<Vec<_>>().join(", "), suggestion(&kind, known()))),
    }
}

pub async fn run(Args { asking, fail_on }: Args) -> anyhow::Result<()> {
    for kind in fail_on.iter().filter(|kind| *kind != ANY) {
        if let Some(cause) = asking.question.bar_to(kind) {
            return Err(Exit::Usage(format!("--fail-on {kind} would never fail, since {cause}")).into());
        }
    }
    let report = asking.show().await?;
    let is_named = |finding: &Finding| fail_on.contains(&finding.kind);
    let has_any = fail_on.iter().any(|kind| kind == ANY) && !report.findings.is_empty();
    if has_any || report.findings.iter().chain(&report.undefined).any(is_named) {
        return Err(Exit::Found.into());
    }
    asking.judge(CheckQuestion::is_complete(&report))
}
