//! The answer of `shares`.

use std::io::{self, Write};

use serde_json::Value;

use super::columns::{Cell, Column, Grid, footnotes, json_rows, write_csv};
use super::document::Document;
use super::{Presented, pools};
use crate::query::caveats::{as_notes, problems};
use crate::query::{Share, Shares, SharesQuestion};

pub fn columns(is_by_user: bool) -> Vec<Column<'static, Share>> {
    let amount = |key, title, amount: fn(&Share) -> Option<f64>| {
        Column::new(key, title, move |row: &Share| amount(row).map(Cell::Amount))
    };
    let surplus = |takes_it: bool| Cell::Nested(Value::Bool(takes_it), if takes_it { "yes" } else { "no" }.into());
    let all = [
        (true, Column::text("pool", "Pool", |row: &Share| Cell::text(&row.pool))),
        (true, Column::text("group", "Group", |row: &Share| Cell::text(&row.group))),
        (is_by_user, Column::text("user", "User", |row: &Share| row.user.as_deref().map(Cell::text))),
        (!is_by_user, Column::text("parent", "", |row: &Share| row.ancestors.last().map(|name| Cell::text(name)))),
        (true, amount("quota", if is_by_user { "Ceiling" } else { "Quota" }, |row| row.quota)),
        (!is_by_user, amount("own_quota", "", |row| row.own_quota)),
        (true, amount("used", "Used", |row| row.used)),
        (true, amount("requested", "Requested", |row| row.requested)),
        (true, Column::new("surplus", "", |row: &Share| row.surplus.map(Cell::Flag))),
        (!is_by_user, Column::text("", "Takes surplus", move |row: &Share| row.surplus.map(surplus))),
        (is_by_user, amount("priority", "Priority", |row| row.priority)),
    ];
    all.into_iter().filter_map(|(is_shown, column)| is_shown.then_some(column)).collect()
}

pub fn legend(is_by_user: bool) -> &'static str {
    match is_by_user {
        true => "Amounts are in cores. In HTCondor the lowest priority is served first, and in Slurm the highest.",
        false => "Amounts are in cores, and include subgroups. What is requested includes what is in use.",
    }
}

impl Presented for SharesQuestion {
    const NAME: &str = "shares";

    fn json<'a>(&'a self, shares: &'a Shares) -> Document<'a> {
        Document::default()
            .with("complete", shares.complete)
            .with_list("rows", json_rows(columns(self.is_by_user()), &shares.rows))
            .with("notes", &shares.notes[..])
            .with_list("pools", pools::statuses(&shares.pools))
    }

    fn csv(&self, shares: &Shares, out: impl Write) -> io::Result<()> {
        let of_all = [Column::complete(shares.complete), Column::notes(Self::warnings(shares))];
        write_csv(columns(self.is_by_user()).into_iter().chain(of_all), &shares.rows, out)
    }

    fn table(&self, shares: &Shares) -> String {
        match &shares.rows[..] {
            _ if shares.pools.is_empty() => pools::NONE_YET.into(),
            [] => format!("No shares were found.\n{}", footnotes(Self::warnings(shares))),
            rows => {
                let notes = [legend(self.is_by_user()).to_owned()].into_iter().chain(Self::warnings(shares));
                Grid::new(columns(self.is_by_user()), rows).print() + &footnotes(notes)
            }
        }
    }

    fn warnings(shares: &Shares) -> Vec<String> {
        as_notes(&shares.notes).chain(problems(&shares.pools)).collect()
    }

    fn is_complete(shares: &Shares) -> bool {
        shares.complete
    }
}
