//! What was delivered in a month, and to whom.

use jiff::ToSpan;
use maud::{Markup, html};

use crate::base::units::{NO_FIGURE, count, hours, or_unknown, percent};
use crate::model::summary::Resource;
use crate::present::answers::report;
use crate::present::web::page::link::Link;
use crate::present::web::page::parts::form::{Field, form};
use crate::present::web::page::parts::notices;
use crate::present::web::page::parts::table::{Column, Table};
use crate::present::web::page::parts::tiles::tile;
use crate::present::web::page::parts::time::{MINUTE, local, now, stretch};
use crate::present::web::page::{Shown, Visit};
use crate::query::caveats::as_notes;
use crate::query::{Question, ReportQuestion, UsageReport};

const ANCHOR: &str = "report";
const KEYS: [(&str, &str); 7] = [
    ("pool", "Pool"),
    ("group", "Group"),
    ("user", "User"),
    ("schedd", "Schedd"),
    ("pool,group", "Pool and group"),
    ("group,user", "Group and user"),
    ("home,pool", "Home and pool"),
];

pub async fn show(visit: &Visit) -> Shown {
    let this_month = local(now(), &visit.zone).strftime("%Y-%m").to_string();
    let (month, by) = (
        visit.link.get("month").unwrap_or(&this_month),
        visit.link.get("by").filter(|by| by.contains(char::is_alphabetic)).unwrap_or(KEYS[0].0),
    );
    let link = &visit.link.with("month", month).with("by", by);
    let report =
        link.only(&["month", "by", "pool", "time_zone"]).question::<ReportQuestion>()?.ask(&visit.site.desk).await;
    let fields = [
        Field::typed("month", "month", "Month", month),
        Field::select(link, "by", "By", KEYS),
        Field::text(link, "find", "Find a name", ""),
    ];
    Ok(html! { section id=(ANCHOR) {
        div.heading { h2 { "Report" } (report.as_ref().map(|report| ways_on(link, report)).unwrap_or_default()) }
        (form(&link.without(&["sort"]), "", &fields, "Show"))
        (report.map_or_else(|error| notices::trouble(&error), |report| figures(link, report)))
    } })
}

fn ways_on(link: &Link, report: &UsageReport) -> Markup {
    // The period may have been widened into the month before.
    let middle = local(report.since, &report.zone).date().saturating_add(3.days());
    let month = |step: i8| {
        link.without(&["page"]).with("month", &middle.saturating_add(step.months()).strftime("%Y-%m").to_string())
    };
    html! { nav aria-label="Months" {
        a href=(month(-1)) rel="prev" { "← Month before" }
        @if report.until < now() - 60 { a href=(month(1)) rel="next" { "Month after →" } }
        a #csv href={ "api/v1/report?" (link.only(&["month", "by", "pool", "time_zone"]).with("format", "csv").query()) } { "Download CSV" }
    } }
}

fn figures(link: &Link, report: UsageReport) -> Markup {
    let UsageReport { since, until, ref zone, complete, total, ref notes, .. } = report;
    let table = Table::new(report::shown(&report).into_iter().map(Column::from)).with_total(report::total_row(&report));
    let shown = |value: Option<f64>, show: fn(f64) -> String| value.map_or(NO_FIGURE.into(), show);
    let peak_time = total.peak_time.map(|at| format!("cores, at {}", local(at, zone).strftime(MINUTE)));
    html! {
        (notices::notice("This report is", complete, as_notes(notes)))
        p #period { (stretch(since, until, zone)) ", " (zone.iana_name().unwrap_or("UTC")) "." }
        dl.tiles {
            (tile("Core hours", &shown(total.hours_of(Resource::Cpus), hours), &format!("{} of all that there were", shown(total.utilisation(), percent))))
            (tile("GPU hours", &shown(total.hours_of(Resource::Gpus), hours), ""))
            (tile("Peak", &or_unknown(total.peak_cpus, count), &peak_time.unwrap_or_default()))
            (tile("Data", &percent(total.coverage), "of the time"))
        }
        (table.browsed_by_place(link, ANCHOR, "-core_hours", report.rows.len(), |place| report.rows.at(place)))
        p.quiet { "“Used” is the share of all core hours that there were, and “Data” the share of the time that has data." }
    }
}
