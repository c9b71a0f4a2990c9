//! What groups and users may have, have and want.

use maud::html;

use crate::present::answers::shares::{columns, legend};
use crate::present::web::page::link::View;
use crate::present::web::page::parts::form::{Field, choice, form};
use crate::present::web::page::parts::notices;
use crate::present::web::page::parts::table::{Column, Table};
use crate::present::web::page::{Shown, Visit};
use crate::query::caveats::{as_notes, problems};
use crate::query::{Question, Share, SharesQuestion};

const ANCHOR: &str = "shares";
const KEYS: [(&str, &str); 2] = [("group", "Groups"), ("user", "Users")];

pub async fn show(visit: &Visit) -> Shown {
    let link = &visit.link;
    let question = SharesQuestion { reach: visit.reach(), ..link.question()? };
    let (shares, is_by_user) = (question.ask(&visit.site.desk).await?, question.is_by_user());
    let waiting = |name, value: &str| html! { a href=(link.to(View::Waiting).with(name, value)) { (value) } };
    let titled = columns(is_by_user).into_iter().filter(|column| !column.title.is_empty()).map(Column::from);
    let table = Table::new(titled.map(|column| match column.key.as_str() {
        "group" => column.shown(move |row: &Share| waiting("group", &row.group)),
        "user" => column.shown(move |row| waiting("user", row.user.as_deref().unwrap_or_default())),
        _ => column,
    }));
    let fields = [Field::text(link, "group", "Group", "group_chem"), Field::text(link, "user", "User", "alice")];
    let caveats = as_notes(&shares.notes).chain(problems(notices::worst_first(&shares.pools)));
    Ok(html! { section id=(ANCHOR) {
        div.heading {
            h2 { "Who gets their share" }
            (choice(&link.without(&["sort", "user"]), "", "by", KEYS[usize::from(is_by_user)].0, &KEYS))
        }
        (form(link, "", &fields, "Show"))
        (notices::notice("These shares are", shares.complete, caveats))
        (table.browsed(link, ANCHOR, "", shares.rows))
        p.quiet { (legend(is_by_user)) " A name leads to its waiting jobs. A dash is a figure that is unknown." }
        (notices::asked_at(visit))
    } })
}
