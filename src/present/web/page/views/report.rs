//! What was delivered in a period and to whom, or what became of the jobs that ended in it.

use jiff::ToSpan;
use maud::{Markup, html};

use crate::present::answers::report;
use crate::present::answers::report_columns::legend;
use crate::present::web::page::link::Link;
use crate::present::web::page::parts::form::{Field, choice, form};
use crate::present::web::page::parts::notices;
use crate::present::web::page::parts::table::{Column, Table};
use crate::present::web::page::parts::tiles::tile;
use crate::present::web::page::parts::time::{local, now, stretch};
use crate::present::web::page::{Shown, Visit};
use crate::present::{headlines, stacks};
use crate::query::caveats::as_notes;
use crate::query::{Question, ReportQuestion, UsageReport};

const ANCHOR: &str = "report";
const PARAMETERS: [&str; 9] = ["month", "since", "until", "step", "by", "pool", "time_zone", "jobs", "rate"];
const KINDS: [(&str, &str); 2] = [("", "Hours"), ("true", "Finished jobs")];
const KEYS: [(&str, &str); 8] = [
    ("pool", "Pool"),
    ("group", "Group"),
    ("user", "User"),
    ("schedd", "Schedd"),
    ("gpu_model", "Model of GPU"),
    ("pool,group", "Pool and group"),
    ("group,user", "Group and user"),
    ("home,pool", "Home and pool"),
];
const SIZE: (&str, &str) = ("size", "Size of job");
const STEPS: [(&str, &str); 5] =
    [("", "Whole period"), ("day", "Day"), ("week", "Week"), ("month", "Month"), ("year", "Year")];

/// With the period and the key that it is taken to mean. A start or an end takes the place of the month.
fn completed(visit: &Visit) -> Link {
    let (link, this_month) = (&visit.link, local(now(), &visit.zone).strftime("%Y-%m").to_string());
    let month = if link.has("since") || link.has("until") { "" } else { link.get("month").unwrap_or(&this_month) };
    link.with("month", month)
        .with("by", link.get("by").filter(|by| by.contains(char::is_alphabetic)).unwrap_or(KEYS[0].0))
}

pub async fn show(visit: &Visit) -> Shown {
    let link = &completed(visit);
    let question = link.only(&PARAMETERS).question::<ReportQuestion>()?;
    let report = question.ask(&visit.site.desk).await;
    let fields = [
        Field::typed("month", "month", "Month", link.get("month").unwrap_or_default()),
        Field::text(link, "since", "Or from", "2026-01"),
        Field::text(link, "until", "To", "now"),
        Field::select(link, "step", "A row for each", STEPS),
        Field::select(link, "by", "By", KEYS.into_iter().chain(question.jobs.then_some(SIZE))),
        Field::text(link, "find", "Find a name", ""),
    ];
    let ways_on = report.as_ref().map(|report| ways_on(link, report)).unwrap_or_default();
    let body = match report {
        Ok(report) => figures(link, &report, charts(visit, &question, &report).await),
        Err(error) => notices::trouble(&error),
    };
    let other_kind =
        if link.get("by") == Some(SIZE.0) { link.without(&["sort", "by"]) } else { link.without(&["sort"]) };
    Ok(html! { section id=(ANCHOR) {
        div.heading { h2 { "Report" } (choice(&other_kind, "", "jobs", if question.jobs { "true" } else { "" }, &KINDS)) (ways_on) }
        (form(&link.without(&["sort"]), "", &fields, "Show"))
        (body)
    } })
}

async fn charts(visit: &Visit, question: &ReportQuestion, report: &UsageReport) -> Markup {
    let [alone, split] = stacks::questions(question, report);
    match [alone.ask(&visit.site.desk).await, split.ask(&visit.site.desk).await] {
        [Ok(alone), Ok(split)] => stacks::charts(&[alone, split]),
        [Err(error), _] | [_, Err(error)] => html! { p.note { "There are no charts: " (error) "." } },
    }
}

fn ways_on(link: &Link, report: &UsageReport) -> Markup {
    // The period may have been widened into the month before.
    let middle = local(report.since, &report.zone).date().saturating_add(3.days());
    let month = |step: i8| {
        link.without(&["page"]).with("month", &middle.saturating_add(step.months()).strftime("%Y-%m").to_string())
    };
    let file = |format| format!("api/v1/report?{}", link.only(&PARAMETERS).with("format", format).query());
    html! { nav aria-label="Months" {
        @if link.has("month") {
            a href=(month(-1)) rel="prev" { "← Month before" }
            @if report.until < now() - 60 { a href=(month(1)) rel="next" { "Month after →" } }
        }
        a #csv href=(file("csv")) { "Download CSV" }
        a #printable href=(file("html")) { "For printing" }
    } }
}

fn figures(link: &Link, report: &UsageReport, charts: Markup) -> Markup {
    let UsageReport { since, until, ref zone, complete, ref notes, .. } = *report;
    let columns = report::shown(report);
    let legend = legend(&columns, |title| format!("“{title}”"));
    let usual_sort = match report.is_of_jobs {
        _ if report.has_steps || link.get("by") == Some(SIZE.0) => "",
        true => "-job_core_hours",
        false => "-core_hours",
    };
    let table = Table::new(columns.into_iter().map(Column::from)).with_total(report::total_row(report));
    html! {
        (notices::notice("This report is", complete, as_notes(notes)))
        p #period { (stretch(since, until, zone)) ", " (zone.iana_name().unwrap_or("UTC")) "." }
        dl.tiles { @for (name, figure, more) in headlines::of_report(report) { (tile(name, &figure, &more)) } }
        (table.browsed_by_place(link, ANCHOR, usual_sort, report.rows.len(), |place| report.rows.at(place)))
        p.quiet { (legend) }
        (charts)
    }
}
