//! Who uses the pools now.

use maud::html;

use super::own_use;
use crate::base::units::percent;
use crate::model::summary::{Figure, Portion, Resource};
use crate::present::answers::{self, columns};
use crate::present::web::page::link::{Link, View};
use crate::present::web::page::parts::form::{Field, choice, form};
use crate::present::web::page::parts::notices;
use crate::present::web::page::parts::table::{Column, Table, download};
use crate::present::web::page::{Shown, Visit};
use crate::query::{QueryError, Row, Totals, TotalsQuestion, split_keys};

const ANCHOR: &str = "usage";
const KEYS: [(&str, &str); 6] = [
    ("user", "Users"),
    ("group", "Groups"),
    ("schedd", "Schedds"),
    ("home", "Homes"),
    ("user,pool", "Users by pool"),
    ("group,pool", "Groups by pool"),
];

const USUAL_SORT: &str = "-cpus_claimed";

fn key_of(link: &Link) -> &str {
    link.get("by").unwrap_or(KEYS[0].0)
}

async fn ask(visit: &Visit) -> Result<(TotalsQuestion, Totals), QueryError> {
    let by = key_of(&visit.link);
    // Any other key could make the leaves work at each refresh.
    if KEYS.iter().all(|(key, _)| *key != by) {
        let known = KEYS.map(|(key, _)| format!("“{key}”")).join(", ");
        return Err(QueryError::BadQuestion(format!("this view goes by {known}, and not by “{by}”")));
    }
    let question =
        TotalsQuestion { by: split_keys(&[by.to_owned()]), reach: visit.reach(), ..TotalsQuestion::default() };
    visit.site.desk.totals(&question).await.map(|totals| (question, totals))
}

fn table<'a>(visit: &'a Visit, totals: &Totals) -> Table<'a, Row> {
    let past = visit.link.to(View::Report).with("since", "30d");
    let linked = |(place, column): (usize, Column<'a, Row>)| match column.key.clone() {
        key if visit.site.keeps_history && own_use::KEYS.contains(&&*key) => {
            let past = past.clone();
            column
                .shown(move |row| html! { a href=(own_use::link_to(&past, &key, &row.by[place])) { (row.by[place]) } })
        }
        _ => column,
    };
    let keys = columns::Column::of_keys(&totals.by, |row: &Row| &row.by).map(Column::from).enumerate().map(linked);
    let figure = |title, figure| Column::figure(title, figure, |row: &Row| &row.measures);
    let all = totals.total.get(Figure::CPUS_CLAIMED).filter(|&cpus| cpus > 0);
    let numbers = [
        figure("Cores", Figure::CPUS_CLAIMED),
        Column::number("Share", percent, move |row: &Row| {
            Some(row.measures.get(Figure::CPUS_CLAIMED)? as f64 / all? as f64)
        }),
        figure("Memory", Figure::Part(Resource::Memory, Portion::Claimed)),
        figure("GPUs", Figure::Part(Resource::Gpus, Portion::Claimed)),
        figure("Running jobs", Figure::JOBS_RUNNING),
        figure("Idle", Figure::JOBS_IDLE),
        figure("Held", Figure::JOBS_HELD),
    ];
    Table::new(keys.chain(numbers)).with_total(Row { measures: totals.total, ..Row::default() })
}

pub async fn csv(visit: &Visit) -> Result<Vec<u8>, QueryError> {
    let (question, totals) = ask(visit).await?;
    let columns = answers::totals::csv_columns(&question, &totals);
    table(visit, &totals).csv((&visit.link, USUAL_SORT), columns, totals.rows.len(), |place| &totals.rows[place])
}

pub async fn show(visit: &Visit) -> Shown {
    let (link, (_, totals)) = (&visit.link, ask(visit).await?);
    let table = table(visit, &totals);
    let content = html! {
        (notices::of_figures("These figures are", &totals.pools))
        section id=(ANCHOR) {
            div.heading { h2 { "Who uses what" } (choice(&link.without(&["sort"]), "", "by", key_of(link), &KEYS)) nav { (download(link)) } }
            (form(link, "", &[Field::text(link, "find", "Find a name", "")], "Find"))
            (table.browsed(link, ANCHOR, USUAL_SORT, totals.rows))
            p.quiet { "Cores, memory and GPUs are those in use now. The share is of all cores in use. A dash is a figure that is unknown." }
        }
    };
    Ok(notices::live(visit, content))
}
