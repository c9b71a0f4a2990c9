//! The answer of `why`.

use std::io::{self, Write};

use super::columns::{Cell, Column, Grid, footnotes, json_rows, write_csv};
use super::document::Document;
use super::{Presented, pools};
use crate::query::caveats::{as_notes, problems};
use crate::query::waiting::{Explanation, WaitingJobs, WhyQuestion};

pub fn columns() -> [Column<'static, WaitingJobs>; 13] {
    [
        Column::text("cause", "Cause", |row: &WaitingJobs| Cell::Kind(row.cause.as_str().into())),
        Column::text("user", "User", |row: &WaitingJobs| Cell::text(&row.user)),
        Column::text("group", "Group", |row: &WaitingJobs| Cell::text(&row.group)),
        Column::text("pool", "Pool", |row: &WaitingJobs| Cell::text(&row.pool)),
        Column::text("schedd", "", |row: &WaitingJobs| row.schedd.as_deref().map(Cell::text)),
        Column::text("example", "Example", |row: &WaitingJobs| row.example.as_deref().map(Cell::text)),
        Column::new("jobs", "Jobs", |row: &WaitingJobs| Cell::Count(row.jobs)),
        Column::new("cpus", "Cores", |row: &WaitingJobs| row.cpus.map(Cell::Count)),
        Column::new("memory_mib", "", |row: &WaitingJobs| row.memory_mib.map(Cell::Mebibytes)),
        Column::new("gpus", "", |row: &WaitingJobs| row.gpus.map(Cell::Count)),
        Column::new("oldest_seconds", "Oldest", |row: &WaitingJobs| row.oldest.map(Cell::Age)),
        Column::text("detail", "Detail", |row: &WaitingJobs| Cell::text(&row.detail)),
        Column::new("certain", "", |row: &WaitingJobs| Cell::Flag(!row.is_unsure)),
    ]
}

impl Presented for WhyQuestion {
    const NAME: &str = "why";

    fn json<'a>(&'a self, answer: &'a Explanation) -> Document<'a> {
        Document::default()
            .with("complete", answer.complete)
            .with_list("rows", json_rows(columns(), &answer.rows))
            .with("notes", &answer.notes[..])
            .with_list("pools", pools::statuses(&answer.pools))
    }

    fn csv(&self, answer: &Explanation, out: impl Write) -> io::Result<()> {
        let of_all = [Column::complete(answer.complete), Column::notes(Self::warnings(answer))];
        write_csv(columns().into_iter().chain(of_all), &answer.rows, out)
    }

    fn table(&self, answer: &Explanation) -> String {
        let notes = footnotes(Self::warnings(answer));
        match &answer.rows[..] {
            _ if answer.pools.is_empty() => pools::NONE_YET.into(),
            [] if self.job.is_some() || self.user.is_some() || self.group.is_some() => notes.trim_start().into(),
            [] if answer.complete => format!("No job is waiting.\n{notes}"),
            [] => format!("No waiting job was found, but not all could be seen.\n{notes}"),
            rows => with_details_below(rows) + &notes,
        }
    }

    fn warnings(answer: &Explanation) -> Vec<String> {
        as_notes(&answer.notes).chain(problems(&answer.pools)).collect()
    }

    fn is_complete(answer: &Explanation) -> bool {
        answer.complete
    }
}

/// A detail is a long sentence, which would push the table off any terminal.
fn with_details_below(rows: &[WaitingJobs]) -> String {
    let table = Grid::new(columns().into_iter().filter(|column| column.key != "detail"), rows).print();
    let details = rows.iter().map(|row| format!("    {}\n", footnotes([row.detail.clone()]).trim()));
    let mut lines = table.split_inclusive('\n');
    lines.next().unwrap_or_default().to_owned()
        + &lines.zip(details).map(|(line, own)| [line, &own].concat()).collect::<String>()
}
