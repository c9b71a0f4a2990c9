//! All pools: what is wrong, the overall figures, a row for each pool, and history.

use maud::{Markup, html};

use crate::base::units::{NO_FIGURE, age, percent};
use crate::model::summary::{Figure, Resource};
use crate::present::web::page::link::Link;
use crate::present::web::page::parts::form::{Field, form};
use crate::present::web::page::parts::table::{Column, Table};
use crate::present::web::page::parts::{cores, history, notices, tiles};
use crate::present::web::page::{Shown, Visit};
use crate::present::words::share_in_use;
use crate::query::{FigureValues, PoolEntry, TotalsQuestion};

const POOLS_ABOVE_CHARTS: usize = 12;
const ANCHOR: &str = "pools";
/// A phone shows no headers to click on.
const SORTS: [(&str, &str); 6] = [
    ("", "Trouble first"),
    ("name", "Name"),
    ("-cpus", "Most cores"),
    ("-cpus_free", "Most free cores"),
    ("-share", "Busiest"),
    ("-jobs_idle", "Most idle jobs"),
];

pub async fn show(visit: &Visit) -> Shown {
    let totals = visit.site.desk.totals(&TotalsQuestion::default()).await?;
    let pools: Vec<_> = visit.pools()?.into_iter().map(PoolEntry::from).collect();
    let (are_few, charts) = (pools.len() <= POOLS_ABOVE_CHARTS, history::section(visit));
    let content = html! {
        (notices::of_pools("These totals are", &totals.pools))
        @if !pools.is_empty() {
            (tiles::of_totals(&visit.link, &totals))
            @let rows = section(&visit.link, pools, are_few);
            @if are_few { (rows) (charts) } @else { (charts) (rows) }
        }
    };
    Ok(html! { (notices::live(visit, content)) (super::slots::way_in(&visit.link)) })
}

fn section(link: &Link, mut pools: Vec<PoolEntry>, are_few: bool) -> Markup {
    let is_in_trouble = |pool: &PoolEntry| !link.has("sort") && !pool.status.state.is_up();
    pools.sort_by(|a, b| {
        is_in_trouble(b)
            .cmp(&is_in_trouble(a))
            .then_with(|| alphanumeric_sort::compare_str(&a.status.name, &b.status.name))
    });
    let fields = [Field::text(link, "find", "Find a pool", ""), Field::select(link, "sort", "Order", SORTS)];
    html! { section id=(ANCHOR) {
        div.heading.few[are_few && !link.has("find")] { h2 { "Pools" } @if pools.len() > 1 { (form(link, ANCHOR, &fields, "Find")) } }
        (table(link).browsed(link, ANCHOR, "", pools))
    } }
}

fn state(PoolEntry { status, .. }: &PoolEntry) -> Markup {
    let sign = ["●", "◐", "⚠", "✕"][status.state as usize];
    html! { span { (sign) " " (status.state.as_str()) } " " (status.age.map(age).unwrap_or_default()) }
}

pub fn table(link: &Link) -> Table<'_, PoolEntry> {
    let figure = |title, figure| Column::figure(title, figure, |pool: &PoolEntry| &pool.measures);
    let share = |measures: &FigureValues| {
        measures.use_of(Resource::Cpus).filter(|[_, all]| *all > 0).map(|[used, all]| used as f64 / all as f64)
    };
    let columns = [
        Column::text("Pool", |pool: &PoolEntry| &pool.status.name)
            .keyed("name")
            .classed("name")
            .shown(|pool| html! { a href=(link.to_pool(&pool.status.name)) { (pool.status.name) } }),
        Column::count("State, age", |pool: &PoolEntry| Some(pool.status.state as u64))
            .keyed("state")
            .classed("state")
            .shown(state),
        Column::markup("Where its cores are", |pool: &PoolEntry| cores::bar(&pool.measures)).classed("cores"),
        figure("Machines", Figure::Machines),
        figure("Cores", Figure::CPUS),
        figure("In use", Figure::CPUS_CLAIMED),
        Column::number("Share", percent, move |pool: &PoolEntry| share(&pool.measures))
            .shown(|pool| html! { (share_in_use(&pool.measures, Resource::Cpus).unwrap_or(NO_FIGURE.into())) }),
        figure("Free", Figure::CPUS_FREE),
        figure("Idle jobs", Figure::JOBS_IDLE),
    ];
    Table::new(columns).classed("pools", |pool| pool.status.state.as_str())
}
