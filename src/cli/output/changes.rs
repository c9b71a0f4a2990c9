//! Changes as a table and as CSV.

use std::io;

use super::{as_notes, csv_text, footnotes, grid};
use crate::query::{ChangeList, time_in};
use crate::words::caveats::problems;

pub fn caveats(list: &ChangeList) -> impl Iterator<Item = String> {
    problems(&list.pools).chain(as_notes(&list.notes))
}

pub fn table(list: &ChangeList) -> String {
    let header = ["TIME", "POOL", "CHANGE", "NAME", "DETAIL"].map(String::from).into();
    let lines = list.changes.iter().map(|(pool, change)| {
        let time = time_in(change.time.div_euclid(1000), &list.zone);
        vec![time, pool.clone(), change.kind.replace('_', " "), change.name.clone(), change.detail.clone()]
    });
    let body = if list.changes.is_empty() {
        "No changes.\n".into()
    } else {
        grid([header].into_iter().chain(lines), |_| true)
    };
    body + &footnotes(caveats(list))
}

pub fn csv(list: &ChangeList) -> io::Result<()> {
    let header = ["time", "pool", "kind", "name", "detail", "count"].map(String::from).into();
    let lines = list.changes.iter().map(|(pool, change)| {
        let (time, count) = (time_in(change.time.div_euclid(1000), &list.zone), change.count.unwrap_or(1).to_string());
        [&time, pool, &change.kind, &change.name, &change.detail, &count].map(|cell| csv_text(cell)).into()
    });
    super::csv([header].into_iter().chain(lines))
}
