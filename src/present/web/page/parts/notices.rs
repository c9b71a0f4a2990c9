//! What says how far an answer can be trusted, and how old it is.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::time::{SECOND, now, time};
use crate::present::web::page::Visit;
use crate::query::{PoolStatus, QueryError, caveats, is_complete};

const OPEN_LINES: usize = 3;
const MAX_LINES: usize = 30;

/// Advice that is only for commands starts so, and runs to the end of its sentence.
const OF_COMMANDS: [&str; 2] = ["; in a shell", "; add --"];

/// In the place of a flag, a form has a field.
fn for_the_page(text: &str) -> String {
    let end = OF_COMMANDS.iter().filter_map(|start| text.find(start)).min();
    end.map_or(text.to_owned(), |end| format!("{}.", &text[..end])).replace("give --user", "fill in User")
}

pub fn trouble(error: &QueryError) -> Markup {
    html! { p.alert role="alert" { "⚠ " (for_the_page(&error.to_string())) } }
}

/// `what` is incomplete unless it `is_whole`, like "These totals are".
pub fn notice(what: &str, is_whole: bool, lines: impl Iterator<Item = String>) -> Markup {
    let lines: Vec<_> = lines.map(|line| for_the_page(&line)).collect();
    let (first, rest) = lines.split_at(lines.len().min(OPEN_LINES));
    html! { @if !lines.is_empty() {
        div.alert[!is_whole].note[is_whole] {
            @if !is_whole { strong { "⚠ " (what) " incomplete" } }
            @for line in first { p { (line) } }
            @if !rest.is_empty() { details {
                summary { (rest.len()) " more" }
                @for line in rest.iter().take(MAX_LINES) { p { (line) } }
                @if rest.len() > MAX_LINES { p { code { "supercollector pools" } " has the rest." } }
            } }
        }
    } }
}

pub fn worst_first(pools: &[PoolStatus]) -> Vec<&PoolStatus> {
    let mut pools: Vec<_> = pools.iter().collect();
    pools.sort_by_key(|pool| Reverse(pool.state));
    pools
}

pub fn of_pools(what: &str, pools: &[PoolStatus]) -> Markup {
    match pools {
        [] => {
            html! { p { "No pool has reported yet. Start one with " code { "supercollector leaf --pool NAME --upstream HOST:PORT" } "." } }
        }
        _ => notice(what, is_complete(pools), caveats::problems(worst_first(pools))),
    }
}

/// For answers with figures, which some pools may lack.
pub fn of_figures(what: &str, pools: &[PoolStatus]) -> Markup {
    if pools.is_empty() {
        of_pools(what, pools)
    } else {
        notice(what, is_complete(pools), caveats::warnings(worst_first(pools)))
    }
}

/// The script fetches this part again every few seconds.
pub fn live(visit: &Visit, content: Markup) -> Markup {
    html! { div #live { (content) p.quiet.stamp { "As of " (time(now(), &visit.zone, SECOND)) "." } } }
}

/// For what is not fetched again, since it makes the leaves work.
pub fn asked_at(visit: &Visit) -> Markup {
    html! { p.quiet { "Asked at " (time(now(), &visit.zone, SECOND)) ", and not refreshed. " a href=(visit.link) { "Ask again" } } }
}
