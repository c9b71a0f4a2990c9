//! What `check` finds.

use maud::{Markup, html};

use super::notices::{asked_at, trouble};
use super::table::{Column, Table};
use crate::base::units::{age, count};
use crate::present::folding::for_people;
use crate::present::web::page::Visit;
use crate::present::web::page::link::{Link, View};
use crate::query::inquiry::{CheckInquiry, Finding};
use crate::query::{CheckReport, PoolView, Reach};

/// A machine that counts twice is found only by asking all pools, which is too much to do for one of very many.
const MAX_COMPARED_POOLS: usize = 50;

pub fn table(link: &Link, with_pools: bool) -> Table<'_, Finding> {
    let pool = Column::text("Pool", |own: &Finding| &own.pool)
        .shown(|own| html! { a href=(link.to_pool(&own.pool)) { (own.pool) } });
    let name = Column::text("Name", |own: &Finding| &own.machine)
        .shown(|own| html! { @if !own.machine.is_empty() { a href=(link.to_machine(&own.pool, &own.machine)) { (own.machine) } } });
    let kind = Column::text("Finding", |own: &Finding| &own.kind).shown(|own| html! { (own.kind.replace('_', " ")) });
    let detail = Column::text("Detail", |own: &Finding| &own.detail)
        .shown(|own| html! { (own.detail) @if let Some(ago) = own.age { " (" (age(ago)) " ago)" } });
    Table::new(with_pools.then_some(pool).into_iter().chain([name, kind, detail.classed("prose")]))
}

/// That a machine counts twice is said of one of its pools, and names the other.
fn concerns(finding: &Finding, pool: &str) -> bool {
    finding.pool == pool || finding.other_pool.as_deref() == Some(pool)
}

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Pool,
    /// Or a daemon.
    Machine {
        name: &'a str,
        has_slots: bool,
    },
}

pub async fn section(visit: &Visit, pool: &PoolView, subject: Subject<'_>) -> Markup {
    let asks_all = visit.site.desk.views().len() <= MAX_COMPARED_POOLS;
    let reach = if asks_all { Reach { pools: Vec::new(), ..visit.reach() } } else { visit.reach() };
    let report = visit.site.desk.check(CheckInquiry::default(), &reach).await;
    html! { section #findings {
        h2 { "Findings" }
        (report.map_or_else(|error| trouble(&error), |report| list(&visit.link, report, pool, subject)))
        @if !asks_all { p.quiet {
            "Machines that count in two pools are looked for only among "
            a href=(visit.link.to(View::Troubles).without(&["pool"])) { "the troubles of all pools" } "."
        } }
        (asked_at(visit))
    } }
}

fn list(
    link: &Link,
    mut report: CheckReport,
    PoolView { status, summary, .. }: &PoolView,
    subject: Subject<'_>,
) -> Markup {
    let (machine, has_slots) = match subject {
        Subject::Pool => (None, summary.as_ref().is_some_and(|summary| !summary.groups.is_empty())),
        Subject::Machine { name, has_slots } => (Some(name), has_slots),
    };
    report
        .findings
        .retain(|own| concerns(own, &status.name) && machine.is_none_or(|name| own.machine.eq_ignore_ascii_case(name)));
    let unanswered =
        report.pools.iter().find(|pool| pool.name == status.name).and_then(|pool| pool.unanswered.as_ref());
    html! {
        @if let Some(cause) = unanswered { p.alert.until-live[!status.state.is_up()] { "⚠ " (status.name) " did not answer, so nothing is known: " (cause) "." } }
        @if status.leaves_disagree { p.alert { "⚠ Its leaves disagree. Most likely two pools have been given this name." } }
        @if !report.findings.is_empty() {
            (table(link, report.findings.iter().any(|own| own.pool != status.name)).plain(&for_people(report.findings.clone())))
        } @else if unanswered.is_none() && !has_slots {
            p { "There are no slots here to check." }
        } @else if unanswered.is_none() && report.omitted == 0 && !status.leaves_disagree {
            p.quiet { "None." }
        }
        @if report.omitted > 0 { p.note { (count(report.omitted)) " findings are over the limit, and some of them may belong here." } }
    }
}
