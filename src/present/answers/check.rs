//! The answer of `check`.

use std::io::{self, Write};

use jiff::Timestamp;

use super::ads::expr;
use super::columns::{Cell, Column, Grid, footnotes, json_rows, write_csv};
use super::document::Document;
use super::{Presented, pools};
use crate::base::units::things;
use crate::present::folding::for_people;
use crate::query::caveats::problems;
use crate::query::inquiry::Finding;
use crate::query::{CheckQuestion, CheckReport};

/// When it happened by this host's clock, in RFC 3339.
pub fn time_of(finding: &Finding, now: Timestamp) -> Option<String> {
    Some(format!("{:.0}", now.checked_sub(finding.age?).ok()?))
}

fn values(finding: &Finding) -> String {
    let shown = finding.values.iter().map(|(name, text)| format!("{name} = {}", String::from_utf8_lossy(text)));
    shown.collect::<Vec<_>>().join(", ")
}

fn columns() -> [Column<'static, Finding>; 7] {
    let now = Timestamp::now();
    let with_evidence = move |finding: &Finding| match time_of(finding, now) {
        Some(time) => format!("{} at {time}", finding.detail),
        // The details of the other kinds hold their values already.
        None if finding.is_of_expression() && !finding.values.is_empty() => {
            format!("{}: {}", finding.detail, values(finding))
        }
        None => finding.detail.clone(),
    };
    let by_name =
        |finding: &Finding| finding.values.iter().map(|(name, text)| (name.as_str(), expr(text).to_json())).collect();
    [
        Column::text("pool", "Pool", |finding: &Finding| Cell::text(&finding.pool)),
        Column::text("machine", "Machine", |finding: &Finding| Cell::text(&finding.machine)),
        Column::text("kind", "Finding", |finding: &Finding| Cell::Kind(finding.kind.clone())),
        Column::text("detail", "", |finding: &Finding| Cell::text(&finding.detail)),
        Column::text("", "Detail", move |finding| Cell::Text(with_evidence(finding))),
        Column::text("values", "", move |finding| Cell::Nested(by_name(finding), values(finding))),
        Column::text("time", "", move |finding| time_of(finding, now).map(Cell::Text)),
    ]
}

impl Presented for CheckQuestion {
    const NAME: &str = "check";

    fn json<'a>(&'a self, report: &'a CheckReport) -> Document<'a> {
        Document::default()
            .with("complete", Self::is_complete(report))
            .with_list("findings", json_rows(columns(), &report.findings))
            .with_list("undefined", json_rows(columns(), &report.undefined))
            .with("omitted", report.omitted)
            .with_list("pools", pools::statuses(&report.pools))
    }

    fn csv(&self, report: &CheckReport, out: impl Write) -> io::Result<()> {
        write_csv(columns(), report.findings.iter().chain(&report.undefined), out)
    }

    fn table(&self, report: &CheckReport) -> String {
        let listed = |findings: &[Finding]| Grid::new(columns(), &for_people(findings.to_vec())).print();
        let mut text = if report.findings.is_empty() { "No findings.\n".into() } else { listed(&report.findings) };
        if !report.undefined.is_empty() {
            text += &format!("\nNeither passed nor failed:\n{}", listed(&report.undefined));
        }
        text + &footnotes(Self::warnings(report))
    }

    fn warnings(report: &CheckReport) -> Vec<String> {
        let omitted =
            format!("Warning: {} did not fit; narrow the check with --pool.", things(report.omitted, "more finding"));
        (report.omitted > 0).then_some(omitted).into_iter().chain(problems(&report.pools)).collect()
    }

    fn is_complete(report: &CheckReport) -> bool {
        report.is_complete()
    }
}
