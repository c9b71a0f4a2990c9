//! The top of the page: what is wrong, the overall figures, and a row for each pool.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::link::Link;
use crate::query::{Measures, PoolState, PoolStatus, PoolView, Totals, is_complete};
use crate::summary::{Figure, Figures, Resource, SlotState};
use crate::words::caveats;
use crate::words::units::{age, count, or_unknown, usage};

const WARNINGS_SHOWN: usize = 3;

/// The bar's order, from busy to idle, with the strokes that tell the states apart without colour.
const STATES: [(SlotState, &str); 8] = [
    (SlotState::Claimed, ""),
    (SlotState::Preempting, "M0 1.5h6M0 4.5h6"),
    (SlotState::Matched, "M1.5 0v6M4.5 0v6"),
    (SlotState::Backfill, "M2 3h2"),
    (SlotState::Owner, "M-1 1l2-2M0 6l6-6M5 7l2-2"),
    (SlotState::Drained, "M0 0l6 6M0 6l6-6"),
    (SlotState::Unknown, "M0 3h6M3 0v6"),
    (SlotState::Unclaimed, ""),
];

pub fn patterns() -> Markup {
    html! {
        svg.patterns aria-hidden="true" { @for (state, strokes) in STATES { @if !strokes.is_empty() {
            pattern id=(state.as_str()) width="6" height="6" patternUnits="userSpaceOnUse" { path d=(strokes) {} }
        } } }
    }
}

pub fn warnings(pools: &[PoolStatus], with_lacks: bool) -> Markup {
    let mut pools: Vec<_> = pools.iter().collect();
    pools.sort_by_key(|pool| Reverse(pool.state));
    let lines: Vec<_> = if with_lacks {
        caveats::warnings(pools.clone()).collect()
    } else {
        caveats::problems(pools.clone()).collect()
    };
    let (first, rest) = lines.split_at(lines.len().min(WARNINGS_SHOWN));
    let is_whole = is_complete(pools);
    html! {
        @if !lines.is_empty() {
            div.alert[!is_whole].note[is_whole] {
                @if !is_whole { strong { "⚠ These totals are incomplete" } }
                @for line in first { p { (line) } }
                @if !rest.is_empty() {
                    details #more-warnings { summary { (rest.len()) " more" } @for line in rest { p { (line) } } }
                }
            }
        }
    }
}

pub fn figures(totals: &Totals, with_pools: bool) -> Markup {
    let (figures, number) =
        (totals.total.figures.unwrap_or_default(), |figure| or_unknown(totals.total.get(figure), count));
    let tile =
        |name: &str, figure: String, more: String| html! { div { dt { (name) } dd.figure { (figure) } dd { (more) } } };
    let resource = |name, resource| {
        let [whole, _, share, free] = usage(&totals.total, resource);
        tile(name, whole, format!("{share} in use\n{free} free"))
    };
    let live = totals.pools.iter().filter(|pool| pool.state == PoolState::Live).count();
    let lacking = totals.pools.iter().filter(|pool| !pool.lacks.is_empty()).count();
    html! {
        dl.tiles {
            @if with_pools { (tile("Pools", count(totals.pools.len() as u64), format!("{live} live"))) }
            (tile("Machines", number(Figure::Machines), format!("{} slots", number(Figure::SLOTS))))
            (resource("Cores", Resource::Cpus))
            (resource("Memory", Resource::Memory))
            @if figures.whole().gpus > 0 { (resource("GPUs", Resource::Gpus)) }
            (tile("Running jobs", number(Figure::JOBS_RUNNING), format!("{} idle\n{} held", number(Figure::JOBS_IDLE), number(Figure::JOBS_HELD))))
        }
        @let asides: Vec<_> = caveats::asides(&figures).collect();
        @if !asides.is_empty() || (with_pools && lacking > 0) {
            p.quiet {
                (asides.join(" "))
                @if with_pools && lacking > 0 { " Totals are short of figures that " (lacking) " of the pools do not give." }
            }
        }
    }
}

fn bar(figures: &Figures) -> Markup {
    let (whole, mut start) = (figures.whole().cpus.max(1) as f64, 0.0);
    let held = STATES
        .map(|(state, _)| (state, figures.by_state[state as usize].cpus))
        .into_iter()
        .filter(|(_, cpus)| *cpus > 0);
    let parts = held.map(|(state, cpus)| {
        let width = 100.0 * cpus as f64 / whole;
        start += width;
        (
            state.as_str(),
            format!("{} {}", count(cpus), state.as_str()),
            format!("{:.2}%", start - width),
            format!("{width:.2}%"),
        )
    });
    let parts: Vec<_> = parts.collect();
    let label = parts.iter().map(|(_, text, ..)| text.as_str()).collect::<Vec<_>>().join(", ");
    html! {
        svg.bar role="img" aria-label=(label) { @for (state, text, x, width) in &parts {
            rect class=(state) x=(x) width=(width) height="100%" { title { (text) } }
        } }
    }
}

fn row(PoolView { status, summary, .. }: &PoolView, link: &Link) -> Markup {
    let measures = summary.as_deref().map(Measures::of).unwrap_or_default();
    let ([cpus, _, in_use, free], number) =
        (usage(&measures, Resource::Cpus), |figure| or_unknown(measures.get(figure), count));
    let cells = [
        ("machines", number(Figure::Machines)),
        ("cores", cpus),
        ("in use", in_use),
        ("free", free),
        ("idle jobs", number(Figure::JOBS_IDLE)),
    ];
    let sign = ["●", "◐", "⚠", "✕"][status.state as usize];
    html! {
        tr class=(status.state.as_str()) {
            th scope="row" { a href=(link.with_pool(Some(&status.name))) { bdi { (status.name) } } }
            td.state { span { (sign) " " (status.state.as_str()) } " " (status.age.map(age).unwrap_or_default()) }
            td.cores { (measures.figures.as_ref().map(bar).unwrap_or(html! { "not counted" })) }
            @for (label, text) in cells { td.number data-label=(label) { (text) } }
        }
    }
}

/// Those in trouble come first.
pub fn pools(pools: &[PoolView], link: &Link) -> Markup {
    let mut sorted: Vec<_> = pools.iter().collect();
    sorted.sort_by_key(|pool| pool.status.state.is_up());
    let total: Figures = pools.iter().filter_map(|pool| Some(pool.summary.as_ref()?.total())).sum();
    html! {
        section {
            div.heading {
                h2 { @if link.pool.is_some() { "Now" } @else { "Pools" } }
                p.legend { @for (state, _) in STATES { @if total.by_state[state as usize].cpus > 0 {
                    span { svg.bar { rect class=(state.as_str()) width="100%" height="100%" {} } (state.as_str()) }
                } } }
            }
            table.pools {
                thead { tr {
                    th { "Pool" } th { "State, age" } th { "Cores by state" }
                    @for title in ["Machines", "Cores", "In use", "Free", "Idle jobs"] { th.number { (title) } }
                } }
                tbody { @for pool in sorted { (row(pool, link)) } }
            }
        }
    }
}
