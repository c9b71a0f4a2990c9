//! A report as one file of HTML, to be mailed or printed. It loads nothing and runs nothing.

use maud::{Markup, PreEscaped, html};

use super::answers::columns::Column;
use super::answers::report::{ranked_rows, shown, title, total_row};
use super::answers::report_columns::legend;
use super::html::document;
use super::{headlines, stacks};
use crate::base::units::things;
use crate::query::caveats::as_notes;
use crate::query::{ReportQuestion, ReportRow, UsageReport};

const STYLE: &str = include_str!("printable.css");
const MAX_ROWS: usize = 5000;
/// A chart alone does for more, unless the steps were asked for.
const MAX_LISTED_STEPS: usize = 14;

pub struct Printable {
    asked: ReportQuestion,
    /// Of the whole period, by the keys that were asked for, or else by pool.
    pub whole: ReportQuestion,
}

fn table(report: &UsageReport) -> Markup {
    let mut columns = shown(report);
    // Paper has no room for all.
    columns.retain(|column| column.key != "peak_time");
    let class = |column: &Column<'_, ReportRow>| (!column.is_text).then_some("number");
    let (rows, total) = (ranked_rows(report), total_row(report));
    html! {
        div.table { table {
            thead { tr { @for column in &columns { th scope="col" class=[class(column)] { (column.title) } } } }
            tbody {
                @for row in rows.iter().take(MAX_ROWS) {
                    tr { @for column in &columns { td class=[class(column)] { ((column.cell)(row).for_people()) } } }
                }
                tr.total { @for (place, column) in columns.iter().enumerate() {
                    td class=[class(column)] { @if !column.is_text { ((column.cell)(&total).for_people()) } @else if place == 0 { "Total" } }
                } }
            }
        } }
        @if rows.len() > MAX_ROWS { p { (things((rows.len() - MAX_ROWS) as u64, "smaller row")) " are only in the total." } }
        p.quiet { (legend(&columns, |title| format!("“{title}”"))) }
    }
}

impl Printable {
    pub fn new(mut asked: ReportQuestion) -> Self {
        if asked.by.is_empty() {
            asked.by.push("pool".into());
        }
        let mut whole = asked.clone();
        whole.period.step = None;
        Self { asked, whole }
    }

    /// What else to ask, once the whole is known.
    pub fn questions(&self, whole: &UsageReport) -> [ReportQuestion; 2] {
        stacks::questions(&self.asked, whole)
    }

    pub fn html(&self, whole: &UsageReport, steps: &[UsageReport; 2]) -> String {
        let ReportQuestion { rates, pools, period, .. } = &self.asked;
        let of_steps = steps[0].notes.iter().filter(|note| !whole.notes.contains(note) && whole.complete);
        let notes: Vec<_> = whole.notes.iter().chain(of_steps).cloned().collect();
        let head = html! {
            meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:";
            style { (PreEscaped(STYLE)) (PreEscaped(stacks::STYLE)) }
        };
        let body = html! {
            h1 { (title(whole)) }
            @if !pools.is_empty() { p { "Only in " (pools.join(", ")) "." } }
            @if !whole.complete || !notes.is_empty() { div.notes.incomplete[!whole.complete] {
                @if !whole.complete { p { strong { "This report is incomplete." } } }
                @for note in as_notes(&notes) { p { (note) } }
            } }
            dl { @for (name, figure, more) in headlines::of_report(whole) {
                div { dt { (name) } dd.figure { (figure) } dd { (more) } }
            } }
            @if !rates.is_empty() { p { "The rates for an hour are " (rates.join(", ")) "." } }
            @if !whole.has_cost { (stacks::charts(steps)) }
            h2 { "By " (whole.by.join(" and ")) }
            (table(whole))
            // A bill is read for its table.
            @if whole.has_cost { (stacks::charts(steps)) }
            @if period.step.is_some() || steps[0].rows.len() <= MAX_LISTED_STEPS { h2 { "Over time" } (table(&steps[0])) }
            p.quiet { "Made by supercollector " (crate::VERSION) "." }
        };
        document(html! { (title(whole)) }, head, body).0 + "\n"
    }
}
