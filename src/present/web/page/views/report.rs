//! What was delivered in a period and to whom, or what became of the jobs that ended in it.

use jiff::ToSpan;
use maud::{Markup, html};

use super::own_use;
use crate::present::answers::report;
use crate::present::answers::report_columns::legend;
use crate::present::web::page::link::Link;
use crate::present::web::page::parts::form::{Field, choice, form};
use crate::present::web::page::parts::notices;
use crate::present::web::page::parts::table::{Column, Table, download};
use crate::present::web::page::parts::tiles::tile;
use crate::present::web::page::parts::time::{local, now, stretch};
use crate::present::web::page::{Shown, Visit};
use crate::present::{headlines, stacks};
use crate::query::caveats::as_notes;
use crate::query::{
    PeriodQuestion, QueryError, Question, ReportQuestion, ReportRow, UsageReport, UsualStart, time_text,
};

const ANCHOR: &str = "report";
const PARAMETERS: [&str; 9] = ["month", "since", "until", "step", "by", "pool", "time_zone", "jobs", "rate"];
const KINDS: [(&str, &str); 2] = [("", "Hours"), ("true", "Finished jobs")];
const KEYS: [(&str, &str); 10] = [
    ("pool", "Pool"),
    ("group", "Group"),
    ("user", "User"),
    ("account", "Account"),
    ("schedd", "Schedd"),
    ("home", "Home"),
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

/// A period that has not ended is asked for up to now, which is all that there can be of it.
fn question(visit: &Visit, link: &Link) -> Result<ReportQuestion, QueryError> {
    let mut question = link.only(&PARAMETERS).question::<ReportQuestion>()?;
    let period = question.period.resolve(UsualStart::ThisMonth, now(), visit.zone.clone())?;
    if period.since <= now() && period.until.is_some_and(|until| until > now()) {
        question.period =
            PeriodQuestion { month: None, since: Some(time_text(period.since)), until: None, ..question.period };
    }
    Ok(question)
}

pub async fn csv(visit: &Visit) -> Result<Vec<u8>, QueryError> {
    let link = &completed(visit);
    let report = own_use::ask(visit, &question(visit, link)?).await?;
    let (order, columns) = ((link, usual_sort(link, &report)), report::csv_columns(&report));
    table(link, &report).csv(order, columns, report.rows.len(), |place| report.rows.at(place))
}

pub async fn show(visit: &Visit) -> Shown {
    let link = &completed(visit);
    let question = question(visit, link);
    let is_of_jobs = question.as_ref().is_ok_and(|question| question.jobs);
    let fields = [
        Field::typed("month", "month", "Month", link.get("month").unwrap_or_default()),
        Field::text(link, "since", "Or from", "2026-01"),
        Field::text(link, "until", "To", "now"),
        Field::text(link, "time_zone", "Days of the zone", visit.site.desk.time_zone().iana_name().unwrap_or_default()),
        Field::select(link, "step", "A row for each", STEPS),
        Field::select(link, "by", "By", KEYS.into_iter().chain(is_of_jobs.then_some(SIZE))),
        Field::text(link, "find", "Find a name", ""),
    ];
    let answer = async {
        let question = question?;
        let report = own_use::ask(visit, &question).await?;
        Ok((ways_on(link, &report), figures(link, &report, charts(visit, &question, &report).await)))
    };
    let (ways_on, body) = answer.await.unwrap_or_else(|error| (Markup::default(), notices::trouble(&error)));
    let other_kind =
        if link.get("by") == Some(SIZE.0) { link.without(&["sort", "by"]) } else { link.without(&["sort"]) };
    Ok(html! { section id=(ANCHOR) {
        div.heading { h2 { "Report" } (choice(&other_kind, "", "jobs", if is_of_jobs { "true" } else { "" }, &KINDS)) (ways_on) }
        @if let Some(only) = own_use::holder_of(link) { p #holder {
            "Only the " (only.key) " " strong { bdi { (only.name) } } ". Any notes are about the whole pools. " a href=(link.without(&own_use::KEYS).with("by", only.key)) { "Show all" }
        } }
        (form(link, "", &fields, "Show"))
        (body)
    } })
}

async fn charts(visit: &Visit, question: &ReportQuestion, report: &UsageReport) -> Markup {
    let [alone, split] = stacks::questions(question, report);
    match [alone.ask(&visit.site.desk).await, own_use::ask(visit, &split).await] {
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
    let printable = format!("api/v1/report?{}", link.only(&PARAMETERS).with("format", "html").query());
    html! { nav aria-label="Months" {
        @if link.has("month") {
            a href=(month(-1)) rel="prev" { "← Month before" }
            @if report.until < now() - 60 { a href=(month(1)) rel="next" { "Month after →" } }
        }
        (download(link))
        @if own_use::holder_of(link).is_none() { a #printable href=(printable) { "For printing" } }
    } }
}

/// With steps, the rows stay in the order of time.
fn usual_sort(link: &Link, report: &UsageReport) -> &'static str {
    match report.is_of_jobs {
        _ if report.has_steps || link.get("by") == Some(SIZE.0) => "",
        true => "-job_core_hours",
        false => "-core_hours",
    }
}

/// Each name leads to its own use.
fn table<'a>(link: &'a Link, report: &'a UsageReport) -> Table<'a, ReportRow> {
    let linked = |column: Column<'a, ReportRow>| {
        let key = column.key.to_lowercase();
        let Some(place) = report.by.iter().position(|own| own.eq_ignore_ascii_case(&key)) else { return column };
        let target = move |name: &str| match &*key {
            "pool" => Some(link.without(&["find", "page"]).with("pool", name).with("by", "group")),
            key => own_use::KEYS.contains(&key).then(|| own_use::link_to(link, key, name)),
        };
        column.shown(move |row| match (&row.by[place], target(&row.by[place])) {
            (name, Some(target)) => html! { a href=(target) { (name) } },
            (name, None) => html! { (name) },
        })
    };
    let table = Table::new(report::shown(report).into_iter().map(Column::from).map(linked));
    if report.by.is_empty() && !report.has_steps { table } else { table.with_total(report::total_row(report)) }
}

fn figures(link: &Link, report: &UsageReport, charts: Markup) -> Markup {
    let UsageReport { since, until, ref zone, complete, ref notes, .. } = *report;
    let legend = legend(&report::shown(report), |title| format!("“{title}”"));
    html! {
        (notices::notice("This report is", complete, as_notes(notes)))
        p #period { (stretch(since, until, zone)) ", " (zone.iana_name().unwrap_or("UTC")) "." @if until >= now() - 60 { " That is up to now." } }
        @if report.rows.is_empty() && own_use::holder_of(link).is_some() { p.note { "Nothing is kept under exactly that name for this period. A user's name may need its domain." } }
        dl.tiles { @for (name, figure, more) in headlines::of_report(report) { (tile(name, &figure, &more)) } }
        // With a row for each step, the table would push them off the screen.
        @if report.has_steps { (charts) }
        (table(link, report).browsed_by_place(link, ANCHOR, usual_sort(link, report), report.rows.len(), |place| report.rows.at(place)))
        p.quiet { (legend) }
        @if !report.has_steps { (charts) }
    }
}
