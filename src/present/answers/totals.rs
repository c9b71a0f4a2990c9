//! The answer of `totals`.

use std::io::{self, Write};

use serde_json::Value;

use super::columns::{Column, Grid, footnotes, json_keys, write_csv};
use super::document::Document;
use super::{Presented, figures, pools, sums};
use crate::base::units::{count, or_unknown};
use crate::model::summary::{Figure, JobStatus, Resource};
use crate::present::words::usage;
use crate::query::caveats::{asides, warnings};
use crate::query::{PoolState, PoolStatus, Row, Totals, TotalsQuestion, is_complete};

impl Presented for TotalsQuestion {
    const NAME: &str = "totals";

    fn json<'a>(&'a self, totals: &'a Totals) -> Document<'a> {
        let sums = sums::json(self);
        let figures = move |row: &Row| figures::json(&row.measures).into_iter().chain(sums(row.sums.as_ref()));
        let total = Value::from_iter(figures(&total_row(totals)));
        let row = move |row: &Row| {
            Value::from_iter([("by".to_owned(), json_keys(&totals.by, &row.by))].into_iter().chain(figures(row)))
        };
        Document::default()
            .with("complete", Self::is_complete(totals))
            .with("total", total)
            .with_list("rows", totals.rows.iter().map(row))
            .with_list("pools", pools::statuses(&totals.pools))
    }

    /// One line for each row, or for the total if there are no keys, so that a column can be summed.
    fn csv(&self, totals: &Totals, out: impl Write) -> io::Result<()> {
        write_csv(
            csv_columns(self, totals),
            totals.by.is_empty().then(|| total_row(totals)).iter().chain(&totals.rows),
            out,
        )
    }

    fn table(&self, totals: &Totals) -> String {
        if totals.pools.is_empty() {
            return pools::NONE_YET.into();
        }
        let body = if totals.by.is_empty() && !self.has_sums() { overview(totals) } else { rows(totals, self) };
        let of_sums = totals.sums.iter().flat_map(|total| sums::notes(self, total));
        body + &footnotes(totals.total.figures.iter().flat_map(asides).chain(of_sums).chain(Self::warnings(totals)))
    }

    fn warnings(totals: &Totals) -> Vec<String> {
        warnings(&totals.pools).collect()
    }

    fn is_complete(totals: &Totals) -> bool {
        is_complete(&totals.pools)
    }
}

pub fn csv_columns(question: &TotalsQuestion, totals: &Totals) -> Vec<Column<'static, Row>> {
    Column::of_keys(&totals.by, |row: &Row| &row.by)
        .chain(figures::columns(Figure::LEADING, |row: &Row| &row.measures))
        .chain(figures::state_columns(|row: &Row| &row.measures))
        .chain([Column::complete(TotalsQuestion::is_complete(totals))])
        .chain(figures::columns(Figure::TRAILING, |row: &Row| &row.measures))
        .chain([Column::notes(TotalsQuestion::warnings(totals))])
        .chain(sum_columns(question))
        .chain(figures::columns(Figure::later(), |row: &Row| &row.measures))
        .collect()
}

fn total_row(totals: &Totals) -> Row {
    Row { by: Vec::new(), measures: totals.total, sums: totals.sums.clone() }
}

fn sum_columns(question: &TotalsQuestion) -> impl Iterator<Item = Column<'static, Row>> {
    sums::columns(question).into_iter().map(|column| column.within(|row: &Row| &row.sums))
}

fn is_counted(pool: &PoolStatus) -> bool {
    pool.state != PoolState::Missing && pool.age.is_some() && pool.unanswered.is_none()
}

fn overview(totals: &Totals) -> String {
    let figures = totals.total.figures.unwrap_or_default();
    let row = |name: &str, resource| [name.into()].into_iter().chain(usage(&totals.total, resource)).collect();
    let counted = totals.pools.iter().filter(|pool| is_counted(pool)).count();
    let mut lines = vec![
        ["", "TOTAL", "IN USE", "SHARE", "FREE"].map(String::from).into(),
        vec!["Pools".into(), count(counted as u64)],
        vec!["Machines".into(), or_unknown(totals.total.get(Figure::Machines), count)],
        row("Slots", Resource::Slots),
        row("Cores", Resource::Cpus),
        row("Memory", Resource::Memory),
    ];
    lines.extend((figures.whole().gpus > 0).then(|| row("GPUs", Resource::Gpus)));
    let listed = |parts: Vec<(&str, u64)>| {
        parts.into_iter().map(|(name, number)| format!("{} {name}", count(number))).collect::<Vec<_>>().join(", ")
    };
    let states: Vec<_> =
        figures.states().map(|(state, held)| (state.as_str(), held.cpus)).filter(|(_, cpus)| *cpus > 0).collect();
    let cores = (!states.is_empty()).then(|| format!("Cores: {}", listed(states)));
    let known = JobStatus::ALL.into_iter().filter_map(|status| {
        let number = totals.total.get(Figure::Jobs(status))?;
        let words =
            if status == JobStatus::IdleVisiting { "idle in other pools that may come here" } else { status.as_str() };
        (number > 0 || JobStatus::QUEUED.contains(&status)).then_some((words, number))
    });
    let jobs = totals.total.jobs.map(|_| format!("Jobs: {}", listed(known.collect())));
    Grid { lines, is_text: vec![true, false, false, false, false] }.print() + &footnotes(cores.into_iter().chain(jobs))
}

fn rows(totals: &Totals, question: &TotalsQuestion) -> String {
    // Sums need the room, and the usual figures are a question away.
    let figures =
        figures::shown(totals.rows.iter().map(|row| &row.measures)).into_iter().filter(|_| !question.has_sums());
    let figures = figures.map(|column| column.within(|row: &Row| &row.measures));
    let columns = Column::of_keys(&totals.by, |row: &Row| &row.by).chain(figures).chain(sum_columns(question));

    let pool_column = totals.by.iter().position(|key| key.eq_ignore_ascii_case("pool"));
    let missing = totals.pools.iter().filter(|pool| !is_counted(pool) && pool_column == Some(0));
    let missing: Vec<_> = missing.map(|pool| Row { by: vec![pool.name.clone()], ..Row::default() }).collect();
    let mut grid = Grid::new(columns, totals.rows.iter().chain(&missing).chain([&total_row(totals)]));
    for name in grid.lines.iter_mut().skip(1).filter_map(|line| line.get_mut(pool_column?)) {
        if let Some(pool) = totals.pools.iter().find(|pool| pool.name == *name && pool.state != PoolState::Live) {
            *name = format!("{name} ({})", pool.state.as_str());
        }
    }
    if totals.by.is_empty() { grid } else { grid.with_total(true) }.print()
}
