//! The sums and maxima that a question asks for.

use serde_json::{Value, json};

use super::columns::{Cell, Column};
use crate::base::units::count;
use crate::model::summary::Sums;
use crate::query::TotalsQuestion;

/// Of the expression at one place in [`Sums`].
type Read = fn(&Sums, usize) -> Option<Cell>;
/// Expressions, each with that place.
type Placed = Vec<(usize, String)>;

/// Each kind with its member in JSON, its function in a column's name, and the expressions that it is wanted of.
fn kinds(question: &TotalsQuestion) -> [(&'static str, &'static str, Read, Placed); 3] {
    let all = question.expressions();
    let placed =
        |wanted: &[String]| all.iter().cloned().enumerate().filter(|(_, source)| wanted.contains(source)).collect();
    [
        ("sums", "sum", |sums, place| sums.sum(place).map(Cell::Number), placed(&question.sums)),
        ("maxima", "max", |sums, place| sums.max(place).map(Cell::Number), placed(&question.maxima)),
        ("left_out", "left_out", |sums, place| Some(Cell::Count(sums.left_out(place))), placed(&all)),
    ]
}

pub fn columns(question: &TotalsQuestion) -> Vec<Column<'static, Option<Sums>>> {
    if !question.has_sums() {
        return Vec::new();
    }
    let mut columns =
        vec![Column::new("ads", "Ads", |sums: &Option<Sums>| sums.as_ref().map(|sums| Cell::Count(sums.ads)))];
    for (_, function, read, expressions) in kinds(question) {
        for (place, source) in expressions {
            let name = format!("{function}({source})");
            // A table has a note in the place of these.
            let title = if function == "left_out" { "" } else { &name };
            columns.push(Column::new(&name, title, move |sums: &Option<Sums>| read(sums.as_ref()?, place)));
        }
    }
    columns
}

pub fn json(question: &TotalsQuestion) -> impl Fn(Option<&Sums>) -> Vec<(String, Value)> {
    let kinds = question.has_sums().then(|| kinds(question));
    move |sums| {
        let Some(kinds) = &kinds else { return Vec::new() };
        let members = kinds.iter().map(|(member, _, read, expressions)| {
            let value = |place: usize| Cell::from(sums.and_then(|sums| read(sums, place))).json();
            (member.to_string(), expressions.iter().map(|(place, source)| (source, value(*place))).collect())
        });
        [("ads".to_owned(), json!(sums.map(|sums| sums.ads)))].into_iter().chain(members).collect()
    }
}

pub fn notes(question: &TotalsQuestion, total: &Sums) -> impl Iterator<Item = String> {
    let short = question.expressions().into_iter().enumerate().filter(|(place, _)| total.left_out(*place) > 0);
    short.map(|(place, source)| {
        format!("Left out: {source} is no number in {} of the {} ads.", count(total.left_out(place)), count(total.ads))
    })
}
