//! Who uses the pools now.

use maud::html;

use crate::base::units::percent;
use crate::model::summary::{Figure, Portion, Resource};
use crate::present::answers::columns;
use crate::present::web::page::parts::form::{Field, choice, form};
use crate::present::web::page::parts::notices;
use crate::present::web::page::parts::table::{Column, Table};
use crate::present::web::page::{Shown, Visit};
use crate::query::{Row, TotalsQuestion, split_keys};

const ANCHOR: &str = "usage";
const KEYS: [(&str, &str); 6] = [
    ("user", "Users"),
    ("group", "Groups"),
    ("schedd", "Schedds"),
    ("home", "Homes"),
    ("user,pool", "Users by pool"),
    ("group,pool", "Groups by pool"),
];

pub async fn show(visit: &Visit) -> Shown {
    let link = &visit.link;
    // Any other key could make the leaves work at each refresh.
    let by = link.get("by").filter(|given| KEYS.iter().any(|(key, _)| key == given)).unwrap_or(KEYS[0].0);
    let question =
        TotalsQuestion { by: split_keys(&[by.to_owned()]), reach: visit.reach(), ..TotalsQuestion::default() };
    let totals = visit.site.desk.totals(&question).await?;

    let keys = columns::Column::of_keys(&question.by, |row: &Row| &row.by).map(Column::from);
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
    let table = Table::new(keys.chain(numbers)).with_total(Row { measures: totals.total, ..Row::default() });
    let content = html! {
        (notices::of_pools("These figures are", &totals.pools))
        section id=(ANCHOR) {
            div.heading { h2 { "Who uses what" } (choice(&link.without(&["sort"]), "", "by", by, &KEYS)) }
            (form(link, "", &[Field::text(link, "find", "Find a name", "")], "Find"))
            (table.browsed(link, ANCHOR, "-cpus_claimed", totals.rows))
            p.quiet { "Cores, memory and GPUs are those in use now. The share is of all cores in use. A dash is a figure that is unknown." }
        }
    };
    Ok(notices::live(visit, content))
}
