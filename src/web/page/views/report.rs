//! What was delivered in a month, and to whom.

use jiff::ToSpan;
use maud::{Markup, html};

use crate::answers::report;
use crate::query::{Question, Statement, StatementQuestion};
use crate::summary::Resource;
use crate::web::page::link::Link;
use crate::web::page::parts::form::{Field, form};
use crate::web::page::parts::notices;
use crate::web::page::parts::table::{Column, Table};
use crate::web::page::parts::tiles::tile;
use crate::web::page::parts::time::{MINUTE, local, now, stretch};
use crate::web::page::{Shown, Visit};
use crate::words::caveats::as_notes;
use crate::words::units::{NO_FIGURE, count, hours, or_unknown, percent};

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
    let statement =
        link.only(&["month", "by", "pool", "time_zone"]).question::<StatementQuestion>()?.ask(&visit.site.desk).await;
    let fields = [
        Field::typed("month", "month", "Month", month),
        Field::select(link, "by", "By", KEYS),
        Field::text(link, "find", "Find a name", ""),
    ];
    Ok(html! { section id=(ANCHOR) {
        div.heading { h2 { "Report" } (statement.as_ref().map(|statement| ways_on(link, statement)).unwrap_or_default()) }
        (form(&link.without(&["sort"]), "", &fields, "Show"))
        (statement.map_or_else(|error| notices::trouble(&error), |statement| figures(link, statement)))
    } })
}

fn ways_on(link: &Link, statement: &Statement) -> Markup {
    // The period may have been widened into the month before.
    let middle = local(statement.since, &statement.zone).date().saturating_add(3.days());
    let month = |step: i8| {
        link.without(&["page"]).with("month", &middle.saturating_add(step.months()).strftime("%Y-%m").to_string())
    };
    html! { nav aria-label="Months" {
        a href=(month(-1)) rel="prev" { "← Month before" }
        @if statement.until < now() - 60 { a href=(month(1)) rel="next" { "Month after →" } }
        a #csv href={ "api/v1/report?" (link.only(&["month", "by", "pool", "time_zone"]).with("format", "csv").query()) } { "Download CSV" }
    } }
}

fn figures(link: &Link, statement: Statement) -> Markup {
    let Statement { since, until, ref zone, complete, total, ref notes, .. } = statement;
    let table =
        Table::new(report::shown(&statement).into_iter().map(Column::from)).with_total(report::total_row(&statement));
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
        (table.browsed(link, ANCHOR, "-core_hours", statement.rows.clone()))
        p.quiet { "“Used” is the share of all core hours that there were, and “Data” the share of the time that has data." }
    }
}
