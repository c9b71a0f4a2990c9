//! What has changed.

use maud::html;

use crate::base::units::count;
use crate::model::changes::{Change, kind};
use crate::present::answers::changes::{Row, columns};
use crate::present::web::page::link::Link;
use crate::present::web::page::parts::form::{Field, choice, form};
use crate::present::web::page::parts::notices;
use crate::present::web::page::parts::table::{Column, Table, download, whole};
use crate::present::web::page::parts::time::{SECOND, now, stretch, time};
use crate::present::web::page::{Shown, Visit};
use crate::query::caveats::{as_notes, problems};
use crate::query::{ChangesQuestion, QueryError, Question, UsualStart};

const ANCHOR: &str = "changes";
const USUAL_SORT: &str = "-time";
const RANGES: [(&str, &str); 4] = [("1h", "Hour"), ("24h", "Day"), ("7d", "Week"), ("30d", "Month")];

pub fn table(Visit { link, zone, .. }: &Visit) -> Table<'_, Row> {
    let names_an_ad =
        |change: &Change| change.count.is_none() && ![kind::POOL_STATE, kind::CHANGES_LOST].contains(&&*change.kind);
    let [_, pool, kind, name, detail, _] = columns(zone).map(Column::from);
    Table::new([
        Column::number("Time", whole, |(_, change): &Row| Some(change.time as f64))
            .classed("time")
            .shown(|(_, change)| time(change.time.div_euclid(1000), zone, SECOND)),
        pool.shown(|(pool, _)| html! { a href=(link.to_pool(pool)) { (pool) } }),
        kind,
        name.shown(move |(pool, change)| {
            html! { @if names_an_ad(change) { a href=(link.to_machine(pool, &change.name)) { (change.name) } } @else { (change.name) } }
        }),
        detail.classed("prose"),
    ])
}

fn since(link: &Link) -> &str {
    link.get("since").unwrap_or(RANGES[1].0)
}

fn question(link: &Link) -> Result<ChangesQuestion, QueryError> {
    Ok(ChangesQuestion {
        find: link.get("find").map(|text| text.trim().into()),
        ..link.with("since", since(link)).question()?
    })
}

pub async fn csv(visit: &Visit) -> Result<Vec<u8>, QueryError> {
    let list = question(&visit.link)?.ask(&visit.site.desk).await?;
    table(visit)
        .csv((&visit.link, USUAL_SORT), columns(&visit.zone).into(), list.changes.len(), |place| &list.changes[place])
}

pub async fn show(visit: &Visit) -> Shown {
    let (link, question) = (&visit.link, question(&visit.link)?);
    let shown = question.period.resolve(UsualStart::DayAgo, now(), visit.zone.clone())?;
    let list = question.ask(&visit.site.desk).await?;
    let words = kind::ALL.map(|kind| kind.replace('_', " "));
    let kinds = [("", "any")].into_iter().chain(kind::ALL.into_iter().zip(words.iter().map(String::as_str)));
    let fields = [Field::text(link, "find", "Find a name or a reason", ""), Field::select(link, "kind", "Kind", kinds)];
    let caveats = problems(notices::worst_first(&list.pools)).chain(as_notes(&list.notes));
    Ok(html! { section id=(ANCHOR) {
        div.heading { h2 { "What has changed" } (choice(&link.without(&["until"]), "", "since", since(link), &RANGES)) nav { (download(link)) } }
        (form(link, "", &fields, "Find"))
        (notices::notice("This list is", list.complete, caveats))
        p #period { (stretch(shown.since, shown.until.unwrap_or_else(now), &visit.zone)) "." }
        @if list.changes.is_empty() { p { "No " @if link.has("find") || link.has("kind") { "such " } "change was seen in that time." } }
        (table(visit).browsed(link, ANCHOR, USUAL_SORT, list.changes))
        @if list.omitted > 0 { p.note { (count(list.omitted)) " older changes are left out. Choose a pool, a kind or a shorter time." } }
        (notices::asked_at(visit))
    } })
}
