//! Why jobs wait.

use maud::{Markup, html};

use crate::base::units::things;
use crate::model::cause::Cause;
use crate::present::answers::why::columns;
use crate::present::web::page::link::View;
use crate::present::web::page::parts::form::{Field, form};
use crate::present::web::page::parts::notices;
use crate::present::web::page::parts::table::{Column, Table};
use crate::present::web::page::{Shown, Visit};
use crate::query::Question;
use crate::query::caveats::{as_notes, problems};
use crate::query::waiting::{Explanation, WaitingJobs, WhyQuestion};

const ANCHOR: &str = "waiting";

pub async fn show(visit: &Visit) -> Shown {
    let link = &visit.link;
    let fields = [
        Field::text(link, "user", "User", "alice"),
        Field::text(link, "group", "Group", "group_chem"),
        Field::text(link, "job", "Or one job", "3.1"),
    ];
    let answer = match link.question::<WhyQuestion>() {
        Ok(question) => WhyQuestion { reach: visit.reach(), ..question }.ask(&visit.site.desk).await,
        Err(error) => Err(error),
    };
    Ok(html! { section id=(ANCHOR) {
        h2 { "Why jobs wait" }
        (form(link, "", &fields, "Explain"))
        (answer.map_or_else(|error| notices::trouble(&error), |answer| explained(visit, answer)))
        (notices::asked_at(visit))
    } })
}

fn explained(Visit { link, .. }: &Visit, answer: Explanation) -> Markup {
    let only = |name, value: &str| html! { a href=(link.to(View::Waiting).with(name, value)) { (value) } };
    let [cause, user, group, pool, _, example, jobs, cpus, _, _, oldest, detail, _] = columns().map(Column::from);
    let table = Table::new([
        cause,
        user.shown(move |row: &WaitingJobs| only("user", &row.user)),
        group.shown(move |row| only("group", &row.group)),
        pool.shown(|row| html! { a href=(link.to_pool(&row.pool)) { (row.pool) } }),
        example,
        jobs,
        cpus,
        oldest,
        detail.classed("prose"),
    ]);
    let jobs_of =
        |cause| answer.rows.iter().filter(|row| row.cause == cause).fold(0, |sum, row| row.jobs.saturating_add(sum));
    let by_cause = Cause::ALL.map(|cause| (cause, jobs_of(cause))).into_iter().filter(|(_, jobs)| *jobs > 0);
    let caveats = as_notes(&answer.notes).chain(problems(notices::worst_first(&answer.pools)));
    let shares = ["user", "group"].into_iter().filter_map(|name| Some((name, link.get(name)?)));
    html! {
        (notices::notice("This list is", answer.complete, caveats))
        @if answer.rows.is_empty() && answer.complete && answer.notes.is_empty() { p { "No job is waiting." } }
        ul { @for (cause, jobs) in by_cause {
            li { strong { (cause.as_str().replace('_', " ")) } ", " (things(jobs, "job")) ": " (cause.meaning()) "." }
        } }
        (table.browsed(link, ANCHOR, "-jobs", answer.rows.clone()))
        @for (name, value) in shares { p { a href=(link.to(View::Shares).with(name, value)) { "The share of " (value) } } }
    }
}
