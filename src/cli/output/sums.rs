//! The columns of sums and maxima, in a table and in CSV.

use super::csv_number;
use crate::document::SumColumns;
use crate::summary::Sums;
use crate::words::units::{NO_FIGURE, count, number, or_unknown};

fn named(kind: &'static str, columns: &[(usize, String)]) -> impl Iterator<Item = String> {
    columns.iter().map(move |(_, source)| format!("{kind}({source})"))
}

fn values(asked: &SumColumns, sums: Option<&Sums>) -> impl Iterator<Item = Option<f64>> {
    let of_sums = asked.sums.iter().map(move |(place, _)| sums?.sum(*place));
    of_sums.chain(asked.maxima.iter().map(move |(place, _)| sums?.max(*place)))
}

pub fn titles(asked: &SumColumns) -> impl Iterator<Item = String> {
    let ads = asked.has_ads.then(|| "ADS".to_owned());
    ads.into_iter().chain(named("SUM", &asked.sums)).chain(named("MAX", &asked.maxima))
}

pub fn cells(asked: &SumColumns, sums: Option<&Sums>) -> impl Iterator<Item = String> {
    let ads = asked.has_ads.then(|| or_unknown(sums.map(|sums| sums.ads), count));
    ads.into_iter().chain(values(asked, sums).map(|value| value.map_or(NO_FIGURE.into(), number)))
}

pub fn notes(asked: &SumColumns, total: Option<&Sums>) -> impl Iterator<Item = String> {
    asked.all.iter().filter_map(move |(place, source)| {
        let (left_out, ads) = total.map(|sums| (sums.left_out(*place), sums.ads)).filter(|(left, _)| *left > 0)?;
        Some(format!("Left out: {source} is no number in {} of the {} ads.", count(left_out), count(ads)))
    })
}

pub fn csv_header(asked: &SumColumns) -> impl Iterator<Item = String> {
    let names = named("sum", &asked.sums).chain(named("max", &asked.maxima)).chain(named("left_out", &asked.all));
    asked.has_ads.then(|| "ads".to_owned()).into_iter().chain(names.map(|name| super::csv_text(&name)))
}

pub fn csv_cells(asked: &SumColumns, sums: Option<&Sums>) -> impl Iterator<Item = String> {
    let left_out = asked.all.iter().map(move |(place, _)| csv_number(sums.map(|sums| sums.left_out(*place))));
    let ads = asked.has_ads.then(|| csv_number(sums.map(|sums| sums.ads)));
    ads.into_iter().chain(values(asked, sums).map(csv_number)).chain(left_out)
}
