//! Which parameters each view takes, so that none is ignored without a word.

use maud::{Markup, html};

use super::link::{LISTS, Link, View};
use super::views::own_use;
use crate::base::spelling::suggestion;
use crate::query::{ChangesQuestion, FitQuestion, parameters};

const OF_ALL: &str = "view pool time_zone";
const OF_A_TABLE: &str = "find sort page";

fn of_question<Q: clap::Args>() -> String {
    let names: Vec<_> = parameters::<Q>().into_iter().map(|(name, _)| name).filter(|name| name != "deadline").collect();
    names.join(" ")
}

/// With spaces between them. Of two that say the same thing, it has the one that counts.
fn taken_by(view: View, link: &Link) -> String {
    let of_charts = format!("since until at {}", if link.has("since") { "" } else { "range" });
    let own = match view {
        View::Overview if link.has("machine") => "machine slot page".into(),
        View::Overview if link.has("pool") => of_charts,
        View::Overview => format!("{OF_A_TABLE} {of_charts}"),
        View::Slots => "constraint columns sort page".into(),
        View::Usage => format!("{OF_A_TABLE} by"),
        View::Waiting => format!("{OF_A_TABLE} user group job"),
        View::Shares => format!("{OF_A_TABLE} user group by"),
        View::Flocking | View::Troubles => OF_A_TABLE.into(),
        View::Report => {
            let month = if link.has("since") || link.has("until") { "" } else { "month" };
            let holder = own_use::holder_of(link).map(|own| own.key).unwrap_or_default();
            format!("{OF_A_TABLE} since until step by jobs rate {month} {holder}")
        }
        View::Changes => format!("{OF_A_TABLE} {}", of_question::<ChangesQuestion>()),
        View::Fit => format!("{OF_A_TABLE} {}", of_question::<FitQuestion>()),
    };
    format!("{OF_ALL} {own}")
}

/// `given` are those of the address.
pub fn note_of_ignored(given: &[(String, String)], link: &Link) -> Markup {
    let Ok(view) = link.view() else { return Markup::default() };
    let taken = taken_by(view, link);
    let advice = |(name, value): &(String, String)| match link.get(name) {
        _ if value.trim().is_empty() || name == "refresh" || (name == "format" && value == "csv") => None,
        _ if taken.split(' ').all(|own| own != name) => {
            Some(format!("“{name}” has no effect in this view{}", suggestion(name, taken.split_whitespace())))
        }
        Some(counted) if counted != value && !LISTS.contains(&&**name) => {
            Some(format!("only the last “{name}” counts, and not “{value}”"))
        }
        Some(page) if name == "page" && page.parse::<u16>().is_err() => Some(format!("there is no page “{page}”")),
        _ => None,
    };
    let sentences: Vec<_> = given.iter().filter_map(advice).take(3).collect();
    html! { @if !sentences.is_empty() { p #ignored .note { "In the address, " (sentences.join("; and ")) "." } } }
}
