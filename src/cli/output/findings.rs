//! The findings of `check`, as tables and as CSV.

use std::io;

use super::{csv_text, footnotes, grid};
use crate::document::time_of;
use crate::query::CheckReport;
use crate::query::inquiry::Finding;
use crate::words::caveats::problems;
use crate::words::units::things;

fn values(finding: &Finding) -> String {
    let shown = finding.values.iter().map(|(name, text)| format!("{name} = {}", String::from_utf8_lossy(text)));
    shown.collect::<Vec<_>>().join(", ")
}

pub fn caveats(report: &CheckReport) -> impl Iterator<Item = String> {
    let omitted = (report.omitted > 0).then(|| {
        format!("Warning: {} did not fit; narrow the check with --pool.", things(report.omitted, "more finding"))
    });
    omitted.into_iter().chain(problems(&report.pools))
}

pub fn table(report: &CheckReport) -> String {
    let line = |finding: &Finding| {
        let more = match time_of(finding, jiff::Timestamp::now()) {
            Some(time) => format!(" at {time}"),
            // The details of the other kinds hold their values already.
            None if (finding.kind.starts_with("rule_") || finding.kind == Finding::REFUSING)
                && !finding.values.is_empty() =>
            {
                format!(": {}", values(finding))
            }
            None => String::new(),
        };
        vec![
            finding.pool.clone(),
            finding.machine.clone(),
            finding.kind.replace('_', " "),
            finding.detail.clone() + &more,
        ]
    };
    let listed = |findings: &[Finding]| {
        let header = ["POOL", "MACHINE", "FINDING", "DETAIL"].map(String::from).into();
        grid([header].into_iter().chain(findings.iter().map(line)), |_| true)
    };
    let mut text = if report.findings.is_empty() { "No findings.\n".into() } else { listed(&report.findings) };
    if !report.undefined.is_empty() {
        text += &format!("\nNeither passed nor failed:\n{}", listed(&report.undefined));
    }
    text + &footnotes(caveats(report))
}

pub fn csv(report: &CheckReport) -> io::Result<()> {
    let header = ["pool", "machine", "kind", "detail", "values", "time"].map(String::from).into();
    let line = |finding: &Finding| {
        let time = time_of(finding, jiff::Timestamp::now()).unwrap_or_default();
        [&finding.pool, &finding.machine, &finding.kind, &finding.detail, &values(finding), &time]
            .map(|cell| csv_text(cell))
            .into()
    };
    super::csv([header].into_iter().chain(report.findings.iter().chain(&report.undefined).map(line)))
}
