//! Daemons and machines in trouble, and how all schedds and negotiators are doing.

use std::collections::BTreeMap;

use maud::{Markup, html};

use crate::base::units::{NO_FIGURE, count, percent};
use crate::model::summary::series_tag;
use crate::present::folding::for_people;
use crate::present::web::page::parts::form::{Field, form};
use crate::present::web::page::parts::table::{Column, Table, whole};
use crate::present::web::page::parts::time::{SECOND, time};
use crate::present::web::page::parts::{findings, notices};
use crate::present::web::page::{Shown, Visit};
use crate::query::PoolView;
use crate::query::inquiry::{CheckInquiry, Finding};

const ANCHOR: &str = "findings";
const DUTY_CYCLE: &str = "duty_cycle_ratio";

/// Its pool and its name, and its metrics without the name of its role.
type Daemon<'a> = ([&'a str; 2], BTreeMap<&'a str, f64>);

pub async fn show(visit: &Visit) -> Shown {
    let (link, pools) = (&visit.link, visit.pools()?);
    let report = visit.site.desk.check(CheckInquiry::default(), &visit.reach()).await?;
    let is_of_daemon = |own: &Finding| {
        [Finding::SCHEDD_SATURATED, Finding::NEGOTIATOR_STOPPED, Finding::DAEMON_GONE].contains(&&*own.kind)
    };
    let (of_daemons, others): (Vec<_>, Vec<_>) = report.findings.into_iter().partition(is_of_daemon);
    // Folding would hide the name that is looked for.
    let others = if link.has("find") { others } else { for_people(others) };
    let all_answered =
        !pools.is_empty() && report.omitted == 0 && report.pools.iter().all(|pool| pool.unanswered.is_none());
    let none = |has_any: bool, what: &str| {
        html! { p {
            @if !all_answered { "None was found, but not all could be looked at." }
            @else if has_any { "None was found." }
            @else { "No " (what) " has an ad here, so there is nothing to check." }
        } }
    };
    let has_daemons = ["schedd", "negotiator"].iter().any(|role| !daemons(&pools, role).is_empty());
    let has_machines = pools.iter().filter_map(|pool| pool.summary.as_ref()).any(|summary| !summary.groups.is_empty());
    Ok(html! {
        (notices::of_pools("These findings are", &report.pools))
        section #daemons {
            h2 { "Daemons in trouble" }
            @if of_daemons.is_empty() { (none(has_daemons, "schedd or negotiator")) } @else { (findings::table(link, true).plain(&of_daemons)) }
        }
        section id=(ANCHOR) {
            div.heading { h2 { "Machines and pools in trouble" } (form(link, ANCHOR, &[Field::text(link, "find", "Find a name or a word", "")], "Find")) }
            @if others.is_empty() { (none(has_machines, "machine")) } @else { (findings::table(link, true).browsed(link, ANCHOR, "", others)) }
            @if report.omitted > 0 { p.note { (count(report.omitted)) " more findings are over the limit. Choose one pool." } }
        }
        (schedds(visit, &pools))
        (negotiators(visit, &pools))
        (notices::asked_at(visit))
    })
}

/// The busiest first. A schedd that flocks is listed only in its home.
fn daemons<'a>(pools: &'a [PoolView], role: &str) -> Vec<Daemon<'a>> {
    let mut found = BTreeMap::<_, BTreeMap<_, _>>::new();
    for pool in pools {
        let metrics = pool.metrics.iter().flat_map(|metrics| &metrics.by_name);
        for (name, metric) in
            metrics.filter_map(|(name, metric)| Some((name.strip_prefix(role)?.strip_prefix('_')?, metric)))
        {
            for (tags, own) in metric.series.iter().filter(|(tags, _)| !pool.has_visitor(tags.value(series_tag::FROM)))
            {
                found.entry([&*pool.status.name, tags.value(series_tag::NAME)]).or_default().insert(name, own.value);
            }
        }
    }
    let (mut found, busy) =
        (Vec::from_iter(found), |(_, metrics): &Daemon<'_>| metrics.get(DUTY_CYCLE).copied().unwrap_or_default());
    found.sort_by(|a, b| busy(b).total_cmp(&busy(a)));
    found
}

fn metric<'a>(title: &str, name: &'static str, show: fn(f64) -> String) -> Column<'a, Daemon<'a>> {
    Column::number(title, show, move |(_, metrics): &Daemon<'_>| metrics.get(name).copied())
}

fn section<'a>(visit: &'a Visit, title: &str, daemons: &[Daemon<'a>], own: Vec<Column<'a, Daemon<'a>>>) -> Markup {
    let name = |&([pool, name], _): &Daemon<'_>| html! { a href=(visit.link.to_machine(pool, name)) { (name) } };
    let first = [
        Column::text("Pool", |([pool, _], _): &Daemon<'_>| pool),
        Column::markup("Name", name),
        metric("Busy", DUTY_CYCLE, percent),
    ];
    html! { @if !daemons.is_empty() { section id=(title.to_lowercase()) {
        h2 { (title) }
        (Table::new(first.into_iter().chain(own)).plain(daemons))
    } } }
}

fn schedds(visit: &Visit, pools: &[PoolView]) -> Markup {
    let counts = [
        ("Running jobs", "running_jobs"),
        ("Limit", "running_jobs_limit"),
        ("Idle", "idle_jobs"),
        ("Held", "held_jobs"),
        ("Waiting transfers", "waiting_transfers"),
    ];
    section(visit, "Schedds", &daemons(pools, "schedd"), counts.map(|(title, name)| metric(title, name, whole)).into())
}

fn negotiators(visit: &Visit, pools: &[PoolView]) -> Markup {
    let ended = |(_, metrics): &Daemon<'_>| {
        metrics
            .get("last_cycle_timestamp_seconds")
            .map_or(html! { (NO_FIGURE) }, |&end| time(end as i64, &visit.zone, SECOND))
    };
    let columns = vec![
        Column::markup("Last cycle ended", ended).classed("number"),
        metric("Its seconds", "last_cycle_duration_seconds", whole),
        metric("Its matches", "last_cycle_matches", whole),
    ];
    section(visit, "Negotiators", &daemons(pools, "negotiator"), columns)
}
