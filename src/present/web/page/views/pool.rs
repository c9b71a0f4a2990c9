//! One pool: its figures, history, groups of machines, jobs, leaves and findings.

use std::cmp::Reverse;

use maud::{Markup, html};

use crate::base::units::{age, things};
use crate::model::summary::{Figure, Summary, UNKNOWN};
use crate::present::web::page::parts::table::{Column, Table};
use crate::present::web::page::parts::{findings, history, notices, tiles};
use crate::present::web::page::{Shown, Visit};
use crate::query::{FigureValues, PoolStatus, Replica, TotalsQuestion, caveats, is_complete};

/// Its names, and its figures.
type Row<'a> = (&'a [String], FigureValues);

pub async fn show(visit: &Visit) -> Shown {
    let totals = visit.site.desk.totals(&TotalsQuestion { reach: visit.reach(), ..TotalsQuestion::default() }).await?;
    let (pool, link) = (visit.pools()?.remove(0), &visit.link);
    let findings = if visit.is_refresh {
        Markup::default()
    } else {
        findings::section(visit, &pool, findings::Subject::Pool).await
    };
    let content = html! {
        (notices::notice("These totals are", is_complete(&totals.pools), caveats::warnings(&totals.pools)))
        @if pool.summary.is_some() { (tiles::of_totals(link, &totals)) }
        section #now { (super::overview::table(link).plain(&[pool.clone().into()])) }
        (history::section(visit))
        @if let Some(summary) = &pool.summary { (groups(summary)) (jobs(summary)) }
        (leaves(&pool.status))
    };
    Ok(html! { (notices::live(visit, content)) (findings) (super::slots::way_in(link)) })
}

fn figures<'a, const N: usize>(figures: [(&'a str, Figure); N]) -> [Column<'a, Row<'a>>; N] {
    figures.map(|(title, figure)| Column::figure(title, figure, |(_, measures): &Row<'_>| measures))
}

/// Machines that are all down make no row. The tiles count them.
fn groups(summary: &Summary) -> Markup {
    let available = summary.groups.iter().filter(|(_, own)| own.whole() != Default::default());
    let mut rows: Vec<Row<'_>> =
        available.map(|(labels, own)| (&**labels, FigureValues::new(Some(*own), None, summary.unknown))).collect();
    rows.sort_by_key(|(_, measures)| Reverse(measures.get(Figure::CPUS)));
    let label = |(at, name): (usize, &String)| {
        Column::text(name, move |(labels, _): &Row<'_>| labels.get(at).map_or("", String::as_str))
    };
    let numbers = figures([
        ("Machines", Figure::Machines),
        ("Slots", Figure::SLOTS),
        ("Cores", Figure::CPUS),
        ("In use", Figure::CPUS_CLAIMED),
        ("Free", Figure::CPUS_FREE),
        ("GPUs", Figure::GPUS),
        ("Memory", Figure::MEMORY),
    ]);
    let table = Table::new(summary.label_names.iter().enumerate().map(label).chain(numbers));
    html! { @if !rows.is_empty() { section #groups { h2 { "Kinds of machine" } (table.plain(&rows)) } } }
}

fn jobs(summary: &Summary) -> Markup {
    let Some(all) = summary.jobs.filter(|all| all.queued() > 0) else { return Markup::default() };
    let (of_jobs, mut rest) = (|jobs| FigureValues::new(None, Some(jobs), summary.unknown), all);
    let mut rows: Vec<Row<'_>> = Vec::new();
    for (name, &jobs) in summary.jobs_by_group.iter().filter(|(name, jobs)| *name != UNKNOWN && jobs.queued() > 0) {
        rows.push((std::slice::from_ref(name), of_jobs(jobs)));
        rest -= jobs;
    }
    rows.sort_by_key(|(_, measures)| Reverse(measures.get(Figure::JOBS_RUNNING)));
    rows.extend((rest.queued() > 0).then(|| (&[][..], of_jobs(rest))));
    let name = Column::text("Accounting group", |(name, _): &Row<'_>| {
        name.first().map_or("The rest, of no known group", String::as_str)
    });
    let numbers =
        figures([("Running", Figure::JOBS_RUNNING), ("Idle", Figure::JOBS_IDLE), ("Held", Figure::JOBS_HELD)]);
    let table = Table::new([name].into_iter().chain(numbers)).with_total((&[], of_jobs(all)));
    html! { section #jobs { h2 { "Jobs" } (table.plain(&rows)) } }
}

fn leaves(status: &PoolStatus) -> Markup {
    let table = Table::new([
        Column::text("Host", |leaf: &Replica| &leaf.host),
        Column::text("Version", |leaf: &Replica| &leaf.version),
        Column::text("State", |leaf: &Replica| leaf.state.as_str()),
        Column::text("Counted", |leaf: &Replica| if leaf.counted { "yes" } else { "no" }),
        Column::count("Shard", |leaf: &Replica| Some(leaf.shard.into())),
        Column::markup("Age", |leaf: &Replica| html! { (age(leaf.age)) }).classed("number"),
        Column::count("Cores", |leaf: &Replica| leaf.known_cpus(status)),
    ]);
    html! { @if let Some(leaf) = &status.leaf { section #leaves {
        h2 { "Leaves" }
        @if !status.leaves.is_empty() { (table.plain(&status.leaves)) }
        @for source in &leaf.sources { p.quiet { "From " (source.name) ": " (things(source.ads, "ad")) ", " (source.state.as_str()) "." } }
    } } }
}
