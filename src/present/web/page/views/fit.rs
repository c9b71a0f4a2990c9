//! Where a job could run.

use maud::{Markup, html};

use crate::base::units::{count, memory, things};
use crate::present::answers;
use crate::present::web::page::parts::form::{Field, form};
use crate::present::web::page::parts::notices;
use crate::present::web::page::parts::table::{Column, Table};
use crate::present::web::page::{Shown, Visit};
use crate::present::words::nearest;
use crate::query::matching::{Blocked, Fit, Job, Obstacle, Side};
use crate::query::{FitQuestion, FitRow, Question};

const ANCHOR: &str = "answer";
const SHOWN_OBSTACLES: usize = 5;
const OF_THE_JOB: [&str; 10] =
    ["cpus", "memory", "disk", "gpus", "require", "require_gpus", "partition", "feature", "set", "by"];

pub async fn show(visit: &Visit) -> Shown {
    let link = &visit.link;
    let fields = [
        Field::text(link, "cpus", "Cores", "1"),
        Field::text(link, "memory", "Memory, like 64GiB", "128MiB"),
        Field::text(link, "disk", "Disk, like 20GiB", "1MiB"),
        Field::text(link, "gpus", "GPUs", "none"),
        Field::text(link, "partition", "Partition or queue", "any"),
        Field::text(link, "feature", "Features", "any"),
        Field::text(link, "require", "Requirements", "OpSys == \"LINUX\" && HasSingularity"),
        Field::text(link, "require_gpus", "What each GPU must meet", "Capability >= 8 && GlobalMemoryMb > 40000"),
        Field::lines(link, "set", "More attributes of the job, one on each line", "AcctGroup = \"group_ml\""),
        Field::select(link, "by", "A row for each", [("pool", "pool"), ("machine", "machine")]),
    ];
    let is_asked = OF_THE_JOB.iter().any(|name| link.has(name));
    let found =
        if is_asked { answer(visit).await.unwrap_or_else(|error| notices::trouble(&error)) } else { Markup::default() };
    Ok(html! {
        section #fit {
            h2 { "Where can my job run?" }
            p.quiet { "This is advice. Nothing is submitted, and the counts take no account of priorities or concurrency limits." }
            (form(&link.without(&["sort"]), ANCHOR, &fields, "Ask"))
        }
        section id=(ANCHOR) { (found) }
    })
}

async fn answer(visit: &Visit) -> Shown {
    let link = &visit.link;
    let mut question: FitQuestion = link.question()?;
    question.request.gpus.take_if(|gpus| gpus.trim() == "0");
    // The form has one field for all of these.
    question.request.set =
        link.get("set").unwrap_or_default().lines().filter(|line| !line.trim().is_empty()).map(String::from).collect();
    let fitting = question.ask(&visit.site.desk).await?;
    let key = |column: answers::columns::Column<'static, FitRow>| match column.key.as_str() {
        "pool" => Column::from(column).shown(|row| html! { a href=(link.to_pool(&row.pool)) { (row.pool) } }),
        _ => Column::from(column).shown(
            |row| html! { @if let Some(name) = &row.machine { a href=(link.to_machine(&row.pool, name)) { (name) } } },
        ),
    };
    let keys = answers::fit::keys(fitting.by_machine).into_iter().map(key);
    let figures = answers::fit::figures().into_iter().filter(|column| !column.is_text).map(Column::from);
    let reasons = Column::markup("What stands in the way", |row: &FitRow| {
        row.fit.as_ref().map_or(html! { "This pool cannot say." }, obstacles)
    });
    let table = Table::new(keys.chain(figures).chain([reasons.classed("prose")]));
    Ok(html! {
        (notices::of_pools("This answer is", &fitting.pools))
        p #request { "The job asks for " (as_understood(&question.inquiry()?.job)) "." }
        @if let Some(total) = &fitting.total { p #total {
            "Copies that could start: " strong { (count(total.now)) " now" } ", and " (count(total.when_empty)) " if nothing else ran"
            @if !total.nearest.is_empty() { "; " (nearest(Some(total))) } "."
        } }
        (table.browsed(link, ANCHOR, "", fitting.rows))
        (notices::asked_at(visit))
    })
}

fn as_understood(job: &Job) -> String {
    let of_disk = |kib: u64| if kib < 1024 { format!("{kib} KiB") } else { memory(kib.div_ceil(1024)) };
    let amount = |resource| job.amount_of(resource).map(|amount| amount.ceil() as u64).filter(|&amount| amount > 0);
    let parts = [
        amount("Cpus").map(|cpus| things(cpus, "core")),
        amount("Memory").map(|mib| format!("{} of memory", memory(mib))),
        amount("Disk").map(|kib| format!("{} of disk", of_disk(kib))),
        amount("GPUs").map(|gpus| things(gpus, "GPU")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn obstacles(fit: &Fit) -> Markup {
    let ranked = fit.ranked_obstacles();
    let (first, others) = ranked.split_at(ranked.len().min(SHOWN_OBSTACLES));
    html! {
        (reasons(first))
        @if !others.is_empty() { details { summary { (things(others.len() as u64, "more reason")) } (reasons(others)) } }
        @if !fit.nearest.is_empty() { "But " (nearest(Some(fit))) "." }
    }
}

fn reasons(obstacles: &[(&Obstacle, Blocked)]) -> Markup {
    html! { ul.reasons {
        @for (obstacle, blocked) in obstacles { li {
            (if obstacle.side == Side::Job { "The job's " } else { "The machine's " }) code { (obstacle.clause) }
            " fails on " (things(blocked.machines, "machine"))
            @match blocked.when_empty {
                0 => ", until jobs end.",
                lasting if lasting < blocked.machines => { ", and on " (count(lasting)) " of them even when empty." }
                _ => ".",
            }
        } }
    } }
}
