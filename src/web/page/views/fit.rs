//! Where a job could run.

use maud::{Markup, html};

use crate::matching::{Fit, JobRequest, Side};
use crate::query::inquiry::FitInquiry;
use crate::query::{FitRow, QueryError, split_keys};
use crate::web::page::link::Link;
use crate::web::page::parts::form::{Field, form};
use crate::web::page::parts::notices;
use crate::web::page::parts::table::{Column, Table};
use crate::web::page::{Shown, Visit};
use crate::words::nearest::nearest;
use crate::words::units::{count, things};

const ANCHOR: &str = "answer";
const SHOWN_OBSTACLES: usize = 5;
const OF_THE_JOB: [&str; 9] = ["cpus", "memory", "disk", "gpus", "require", "require_gpus", "partition", "set", "by"];

pub async fn show(visit: &Visit) -> Shown {
    let link = &visit.link;
    let fields = [
        Field::text(link, "cpus", "Cores", "1"),
        Field::text(link, "memory", "Memory, like 64GiB", "128MiB"),
        Field::text(link, "disk", "Disk, like 20GiB", "1MiB"),
        Field::text(link, "gpus", "GPUs", "none"),
        Field::text(link, "partition", "Partition or queue", "any"),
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
            p.quiet { "This is advice. Nothing is submitted, and quotas, priorities and concurrency limits are not known here." }
            (form(&link.without(&["sort"]), ANCHOR, &fields, "Ask"))
        }
        section id=(ANCHOR) { (found) }
    })
}

fn request(link: &Link) -> JobRequest {
    let all = |name| Vec::from_iter(link.owned(name));
    JobRequest {
        cpus: link.owned("cpus"),
        memory: link.owned("memory"),
        disk: link.owned("disk"),
        gpus: link.owned("gpus").filter(|gpus| gpus.trim() != "0"),
        require: all("require"),
        require_gpus: all("require_gpus"),
        partitions: split_keys(&all("partition")),
        features: Vec::new(),
        set: link
            .get("set")
            .unwrap_or_default()
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(String::from)
            .collect(),
    }
}

async fn answer(visit: &Visit) -> Shown {
    let (link, by_machine) = (&visit.link, visit.link.get("by") == Some("machine"));
    let job = request(link).job().map_err(QueryError::BadQuestion)?.into();
    let fitting = visit.site.desk.fit(FitInquiry { job, by_machine }, &visit.reach()).await?;
    let pool = Column::text("Pool", |row: &FitRow| &row.pool)
        .shown(|row| html! { a href=(link.to_pool(&row.pool)) { (row.pool) } });
    let machine = Column::text("Machine", |row: &FitRow| row.machine.as_deref().unwrap_or_default()).shown(
        |row| html! { @if let Some(name) = &row.machine { a href=(link.to_machine(&row.pool, name)) { (name) } } },
    );
    let rest = [
        Column::count("Now", |row: &FitRow| Some(row.fit.as_ref()?.now)),
        Column::count("When empty", |row: &FitRow| Some(row.fit.as_ref()?.when_empty)),
        Column::count("Jobs waiting", |row: &FitRow| row.waiting),
        Column::markup("What stands in the way", |row: &FitRow| {
            row.fit.as_ref().map_or(html! { "This pool cannot say." }, obstacles)
        })
        .classed("prose"),
    ];
    let table = Table::new([pool].into_iter().chain(by_machine.then_some(machine)).chain(rest));
    Ok(html! {
        (notices::of_pools("This answer is", &fitting.pools))
        @if let Some(total) = &fitting.total { p #total {
            "Copies that could start: " strong { (count(total.now)) " now" } ", and " (count(total.when_empty)) " if nothing else ran"
            @if !total.nearest.is_empty() { "; " (nearest(Some(total))) } "."
        } }
        (table.browsed(link, ANCHOR, "", fitting.rows))
        (notices::asked_at(visit))
    })
}

fn obstacles(fit: &Fit) -> Markup {
    html! { ul.reasons {
        @for (obstacle, blocked) in fit.ranked_obstacles().into_iter().take(SHOWN_OBSTACLES) { li {
            (if obstacle.side == Side::Job { "The job's " } else { "The machine's " }) code { (obstacle.clause) }
            " fails on " (things(blocked.machines, "machine"))
            @match blocked.when_empty {
                0 => ", until jobs end.",
                lasting if lasting < blocked.machines => { ", and on " (count(lasting)) " of them even when empty." }
                _ => ".",
            }
        } }
        @if !fit.nearest.is_empty() { li { "But " (nearest(Some(fit))) "." } }
    } }
}
