//! Whose jobs run where.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};

use crate::base::units::{count, or_unknown};
use crate::model::summary::{Figure, UNKNOWN};
use crate::present::web::page::link::Link;
use crate::present::web::page::parts::notices;
use crate::present::web::page::parts::table::{Column, Table};
use crate::present::web::page::{Shown, Visit};
use crate::query::{Row, TotalsQuestion};

const ANCHOR: &str = "flocking";
/// With more pools or homes, only the pairs that flock are listed.
const MAX_SIDE: usize = 20;

pub async fn show(visit: &Visit) -> Shown {
    let by = ["home", "pool"].map(String::from).into();
    let mut totals = visit.site.desk.totals(&TotalsQuestion { by, ..TotalsQuestion::default() }).await?;
    let (link, own) = (&visit.link, visit.pools().map(|_| visit.link.get("pool"))?);
    totals.rows.retain(|row| {
        row.measures.get(Figure::CPUS_CLAIMED) != Some(0) && own.is_none_or(|own| row.by.iter().any(|name| name == own))
    });
    let [homes, pools] =
        [0, 1].map(|side| totals.rows.iter().map(|row| row.by[side].as_str()).collect::<BTreeSet<_>>());
    let content = html! {
        (notices::of_figures("These figures are", &totals.pools))
        section id=(ANCHOR) {
            h2 { "Whose jobs run where" }
            p.quiet { "Cores in use now. A job's home is the pool of its schedd, or “outside” if that is none of these. A dash is unknown, and in no total." }
            @if totals.rows.is_empty() { p { "No core is known to be in use." } }
            // A matrix would lack what the other pools run for each other.
            @else if own.is_some() || link.has("find") || link.has("sort") { (pairs(link, totals.rows.clone())) }
            @else if homes.len().max(pools.len()) <= MAX_SIDE { (matrix(&totals.rows, homes, pools)) }
            @else { (away_from_home(link, &totals.rows)) }
        }
    };
    Ok(notices::live(visit, content))
}

fn matrix(rows: &[Row], homes: BTreeSet<&str>, pools: BTreeSet<&str>) -> Markup {
    let cells: BTreeMap<_, _> =
        rows.iter().map(|row| ([&*row.by[0], &*row.by[1]], row.measures.get(Figure::CPUS_CLAIMED))).collect();
    // None stands for all of them.
    let sum = |home: Option<&str>, pool: Option<&str>| {
        let own = cells
            .iter()
            .filter(|(key, _)| home.is_none_or(|home| home == key[0]) && pool.is_none_or(|pool| pool == key[1]));
        // As in every total, it is unknown only if all its parts are.
        own.map(|(_, cpus)| *cpus).reduce(|a, b| a.zip(b).map(|(a, b)| a + b).or(a).or(b)).unwrap_or(Some(0))
    };
    let [mut homes, mut pools] = [homes, pools].map(Vec::from_iter);
    [&mut homes, &mut pools].into_iter().for_each(|names| alphanumeric_sort::sort_str_slice(names));
    let in_pool = |pool| {
        Column::count(pool, move |home: &Option<&str>| sum(*home, Some(pool))).shown(move |&home| {
            match sum(home, Some(pool)) {
                Some(0) => html! { span.quiet { "·" } },
                cpus if home.is_some_and(|home| home != pool && home != UNKNOWN) => {
                    html! { strong { (or_unknown(cpus, count)) } }
                }
                cpus => html! { (or_unknown(cpus, count)) },
            }
        })
    };
    let name = Column::text("Jobs from ↓ run in →", |home: &Option<&str>| home.unwrap_or_default());
    let columns = [name]
        .into_iter()
        .chain(pools.into_iter().map(in_pool))
        .chain([Column::count("Total", |home: &Option<&str>| sum(*home, None))]);
    Table::new(columns).with_total(None).plain(&homes.into_iter().map(Some).collect::<Vec<_>>())
}

fn pairs(link: &Link, rows: Vec<Row>) -> Markup {
    let table = Table::new([
        Column::text("Home", |row: &Row| &row.by[0]),
        Column::text("Runs in", |row: &Row| &row.by[1]),
        Column::figure("Cores", Figure::CPUS_CLAIMED, |row: &Row| &row.measures),
    ]);
    table.browsed(link, ANCHOR, "-cpus_claimed", rows)
}

fn away_from_home(link: &Link, rows: &[Row]) -> Markup {
    let away: Vec<_> = rows.iter().filter(|row| row.by[0] != row.by[1] && row.by[0] != UNKNOWN).cloned().collect();
    html! {
        p { "There are too many pools for a matrix, so only jobs away from home are listed." @if away.is_empty() { " There are none." } }
        (pairs(link, away))
    }
}
