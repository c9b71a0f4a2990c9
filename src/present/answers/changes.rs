//! The answer of `changes`.

use std::io::{self, Write};

use jiff::tz::TimeZone;

use super::columns::{Cell, Column, Grid, footnotes, json_rows, write_csv};
use super::document::Document;
use super::{Presented, pools};
use crate::model::changes::Change;
use crate::query::caveats::{as_notes, problems};
use crate::query::{ChangeList, ChangesQuestion};

/// With its pool.
pub type Row = (String, Change);

pub fn columns(zone: &TimeZone) -> [Column<'_, Row>; 6] {
    [
        Column::text("time", "Time", |(_, change): &Row| Cell::Time(change.time.div_euclid(1000), zone.clone())),
        Column::text("pool", "Pool", |(pool, _): &Row| Cell::text(pool)),
        Column::text("kind", "Change", |(_, change): &Row| Cell::Kind(change.kind.clone())),
        Column::text("name", "Name", |(_, change): &Row| Cell::text(&change.name)),
        Column::text("detail", "Detail", |(_, change): &Row| Cell::text(&change.detail)),
        Column::new("count", "", |(_, change): &Row| Cell::Count(change.count.unwrap_or(1))),
    ]
}

impl Presented for ChangesQuestion {
    const NAME: &str = "changes";

    fn json<'a>(&'a self, list: &'a ChangeList) -> Document<'a> {
        Document::default()
            .with("complete", list.complete)
            .with_list("changes", json_rows(columns(&list.zone), &list.changes))
            .with("omitted", list.omitted)
            .with("notes", &list.notes[..])
            .with_list("pools", pools::statuses(&list.pools))
    }

    fn csv(&self, list: &ChangeList, out: impl Write) -> io::Result<()> {
        write_csv(columns(&list.zone), &list.changes, out)
    }

    fn table(&self, list: &ChangeList) -> String {
        let body = if list.changes.is_empty() {
            "No changes.\n".into()
        } else {
            Grid::new(columns(&list.zone), &list.changes).print()
        };
        body + &footnotes(Self::warnings(list))
    }

    fn warnings(list: &ChangeList) -> Vec<String> {
        problems(&list.pools).chain(as_notes(&list.notes)).collect()
    }

    fn is_complete(list: &ChangeList) -> bool {
        list.complete
    }
}
