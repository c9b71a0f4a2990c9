//! The few figures that are read first.

use maud::{Markup, html};

use super::cores::account;
use crate::base::units::{count, memory, or_unknown};
use crate::model::summary::{Figure, Portion, Resource};
use crate::present::web::page::link::Link;
use crate::present::words::usage;
use crate::query::caveats::named;
use crate::query::{PoolState, Totals};

pub fn tile(name: &str, figure: &str, more: &str) -> Markup {
    html! { div data-key=(name) { dt { (name) } dd.figure { (figure) } dd { (more) } } }
}

pub fn of_totals(link: &Link, Totals { total, pools, .. }: &Totals) -> Markup {
    let number = |figure| or_unknown(total.get(figure), count);
    let resource = |name, resource| {
        let [whole, used, share, free] = usage(total, resource);
        let show = if resource == Resource::Memory { memory } else { count };
        let unmeasured = total.get(Figure::Part(resource, Portion::Unmeasured)).filter(|&amount| amount > 0);
        let more = total.use_of(resource).and_then(|[_, measured]| match unmeasured {
            None => Some(format!("{used} in use ({share})\n{free} free")),
            Some(_) if measured == 0 => None,
            Some(rest) => Some(format!(
                "{used} in use ({share} of {})\n{free} free\n{} of unknown use",
                show(measured),
                show(rest)
            )),
        });
        tile(name, &whole, more.as_deref().unwrap_or("use unknown"))
    };
    let live = pools.iter().filter(|pool| pool.state == PoolState::Live).count();
    let lacking: Vec<_> = pools.iter().filter(|pool| !pool.lacks.is_empty()).map(|pool| pool.name.as_str()).collect();
    let waiting = format!("{} idle\n{} held", number(Figure::JOBS_IDLE), number(Figure::JOBS_HELD));
    html! {
        dl.tiles {
            @if !link.has("pool") { (tile("Pools", &count(pools.len() as u64), &format!("{} live", count(live as u64)))) }
            (tile("Machines", &number(Figure::Machines), &format!("{} slots", number(Figure::SLOTS))))
            (resource("Cores", Resource::Cpus))
            (resource("Memory", Resource::Memory))
            @if total.get(Figure::GPUS) > Some(0) { (resource("GPUs", Resource::Gpus)) }
            (tile("Running jobs", &number(Figure::JOBS_RUNNING), &waiting))
        }
        (account(link, total))
        @if !link.has("pool") && !lacking.is_empty() { p.quiet { "Totals are short of figures that are unknown for " (named(&lacking)) ". A pool's own view says which." } }
    }
}
