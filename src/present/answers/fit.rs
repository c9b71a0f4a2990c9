//! The answer of `fit`.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::columns::{Cell, Column, Grid, footnotes, json_members, write_csv};
use super::document::Document;
use super::{Presented, pools};
use crate::base::units::count;
use crate::present::words::nearest;
use crate::query::caveats::problems;
use crate::query::matching::Fit;
use crate::query::{FitQuestion, FitRow, Fitting, is_complete};

/// For each row of a table. JSON and CSV have more.
const SHOWN_OBSTACLES: usize = 5;

type FitColumn = Column<'static, FitRow>;

pub fn keys(by_machine: bool) -> Vec<FitColumn> {
    let pool = Column::text("pool", "Pool", |row: &FitRow| Cell::text(&row.pool));
    let machine =
        Column::text("machine", "Machine", |row: &FitRow| Cell::text(row.machine.as_deref().unwrap_or_default()));
    [pool].into_iter().chain(by_machine.then_some(machine)).collect()
}

pub fn figures() -> [FitColumn; 5] {
    let of_nearest = |fit: Option<&Fit>| {
        let all = fit.into_iter().flat_map(|fit| &fit.nearest);
        Cell::Nested(
            all.map(|(resource, own)| json!({"resource": resource, "amount": own.amount, "now": own.now})).collect(),
            nearest(fit),
        )
    };
    [
        Column::new("now", "Now", |row: &FitRow| row.fit.as_ref().map(|fit| Cell::Count(fit.now))),
        Column::new("when_empty", "When empty", |row: &FitRow| row.fit.as_ref().map(|fit| Cell::Count(fit.when_empty))),
        Column::new("jobs_waiting", "Jobs waiting", |row: &FitRow| row.waiting.map(Cell::Count)),
        // Its cells speak for themselves.
        Column::text("nearest", " ", move |row: &FitRow| of_nearest(row.fit.as_ref())),
        Column::text("obstacles", "", obstacles),
    ]
}

fn obstacles(row: &FitRow) -> Cell {
    let (mut objects, mut words) = (Vec::new(), Vec::new());
    for (obstacle, blocked) in row.fit.iter().flat_map(Fit::ranked_obstacles) {
        let (side, clause) = (obstacle.side.as_str(), &*obstacle.clause);
        objects.push(json!({"side": side, "clause": clause, "machines": blocked.machines, "machines_when_empty": blocked.when_empty}));
        words.push(format!("{side} on {}: {clause}", blocked.machines));
    }
    Cell::Nested(objects.into(), words.join("; "))
}

fn total_row(fitting: &Fitting) -> FitRow {
    FitRow { pool: String::new(), machine: None, fit: fitting.total.clone(), waiting: None }
}

impl Presented for FitQuestion {
    const NAME: &str = "fit";

    fn json<'a>(&'a self, fitting: &'a Fitting) -> Document<'a> {
        let (keys, figures, total) = (keys(fitting.by_machine), figures(), total_row(fitting));
        let total =
            json_members(&figures, &total).filter(|(key, _)| !["jobs_waiting", "obstacles"].contains(&key.as_str()));
        let total = Value::from_iter(total);
        let row = move |row| {
            Value::from_iter(
                [("by".to_owned(), json_members(&keys, row).collect())].into_iter().chain(json_members(&figures, row)),
            )
        };
        Document::default()
            .with("complete", Self::is_complete(fitting))
            .with("total", total)
            .with_list("rows", fitting.rows.iter().map(row))
            .with_list("pools", pools::statuses(&fitting.pools))
    }

    fn csv(&self, fitting: &Fitting, out: impl Write) -> io::Result<()> {
        let complete = Column::complete(Self::is_complete(fitting));
        write_csv(keys(fitting.by_machine).into_iter().chain(figures()).chain([complete]), &fitting.rows, out)
    }

    fn table(&self, fitting: &Fitting) -> String {
        if fitting.pools.is_empty() {
            return pools::NONE_YET.into();
        }
        let columns = keys(fitting.by_machine).into_iter().chain(figures());
        let mut grid = Grid::new(columns, fitting.rows.iter().chain([&total_row(fitting)])).with_total(true);
        // A job may wait for several pools, so those have no total.
        grid.lines.last_mut().into_iter().flat_map(|total| total.iter_mut().nth_back(1)).for_each(String::clear);
        grid.print() + &obstacle_table(fitting) + &footnotes(Self::warnings(fitting))
    }

    fn warnings(fitting: &Fitting) -> Vec<String> {
        problems(&fitting.pools).collect()
    }

    fn is_complete(fitting: &Fitting) -> bool {
        is_complete(&fitting.pools)
    }
}

fn obstacle_table(fitting: &Fitting) -> String {
    let Grid { lines: keys, is_text } = Grid::new(keys(fitting.by_machine), &fitting.rows);
    let titles = ["MACHINES", "WHEN", "SIDE", "CLAUSE THAT IS NOT MET"].map(String::from);
    let mut lines = vec![[&keys[0][..], &titles].concat()];
    for (row, keys) in fitting.rows.iter().zip(&keys[1..]) {
        for (obstacle, blocked) in row.fit.iter().flat_map(Fit::ranked_obstacles).take(SHOWN_OBSTACLES) {
            let times = [(blocked.when_empty, "always"), (blocked.machines.saturating_sub(blocked.when_empty), "now")];
            for (machines, when) in times.into_iter().filter(|(machines, _)| *machines > 0) {
                let cells = [count(machines), when.into(), obstacle.side.as_str().into(), obstacle.clause.to_string()];
                lines.push([&keys[..], &cells].concat());
            }
        }
    }
    if lines.len() == 1 {
        return String::new();
    }
    let is_cut = fitting.rows.iter().flat_map(|row| &row.fit).any(|fit| fit.obstacles.len() > SHOWN_OBSTACLES);
    let more = is_cut
        .then(|| format!("These are the first {SHOWN_OBSTACLES} clauses of each row; --format json has the others."));
    format!("\n{}", Grid { lines, is_text: [is_text, vec![false, true, true, true]].concat() }.print())
        + &footnotes(more)
}
