//! Where all the cores are, as a bar and as counts that lead to their slots.

use maud::{Markup, html};

use crate::query::Measures;
use crate::query::inquiry::USE_ATTRIBUTE;
use crate::summary::{Figure, SlotState};
use crate::web::page::link::Link;
use crate::words::units::{count, things};

#[derive(Clone, Copy)]
struct Portion {
    /// The value of `SupercollectorUse` in its slots.
    slots: &'static str,
    words: &'static str,
    /// They tell it apart without colour.
    strokes: &'static str,
}

impl Portion {
    const fn new(slots: &'static str, words: &'static str, strokes: &'static str) -> Self {
        Self { slots, words, strokes }
    }

    fn class(self) -> String {
        self.slots.replace(' ', "-")
    }
}

/// The bar's order, from busy to idle.
const PORTIONS: [Portion; 11] = [
    Portion::new("in use", "in use", ""),
    Portion::new("reserved", "claimed but not yet used", "M1 0v6M3 0v6M5 0v6"),
    Portion::new("matched", "matched", "M1.5 0v6M4.5 0v6"),
    Portion::new("backfill", "in backfill", "M2 3h2"),
    Portion::new("owner", "with their owner", "M-1 1l2-2M0 6l6-6M5 7l2-2"),
    Portion::new("drained", "drained", "M0 0l6 6M0 6l6-6"),
    Portion::new("stranded", "stranded without memory", "M0 1.5h6M0 4.5h6"),
    Portion::new("refusing", "refusing all jobs", "M-1 5l2 2M0 0l6 6M5 -1l2 2"),
    Portion::new("unknown", "of unknown use", "M0 3h6M3 0v6"),
    Portion::new("full", "left in full slots", "M3 2v2"),
    Portion::new("free", "free", ""),
];

pub fn patterns() -> Markup {
    html! { svg.patterns aria-hidden="true" { @for portion in PORTIONS.into_iter().filter(|own| !own.strokes.is_empty()) {
        pattern id=(portion.class()) width="6" height="6" patternUnits="userSpaceOnUse" { path d=(portion.strokes) {} }
    } } }
}

/// They add up to the whole.
fn portions(measures: &Measures) -> Vec<(Portion, u64)> {
    let own = measures.figures.unwrap_or_default();
    let (in_state, mut left) =
        (|state: SlotState| own.by_state[state as usize].cpus, own.whole().cpus.saturating_sub(own.free.cpus));
    let reserved =
        in_state(SlotState::Claimed).saturating_add(in_state(SlotState::Preempting)).saturating_sub(own.claimed.cpus);
    let unknown = own.unmeasured.cpus.saturating_add(in_state(SlotState::Unknown));
    let [matched, backfill, owner, drained] =
        [SlotState::Matched, SlotState::Backfill, SlotState::Owner, SlotState::Drained].map(in_state);
    let taken = [
        own.claimed.cpus,
        reserved,
        matched,
        backfill,
        owner,
        drained,
        own.stranded.cpus,
        own.refusing.cpus,
        unknown,
        u64::MAX,
    ]
    .map(|cpus| {
        let cpus = cpus.min(left);
        left -= cpus;
        cpus
    });
    PORTIONS.into_iter().zip(taken.into_iter().chain([own.free.cpus])).filter(|(_, cpus)| *cpus > 0).collect()
}

pub fn bar(measures: &Measures) -> Markup {
    let whole = match measures.get(Figure::CPUS) {
        _ if measures.figures.is_none() => return html! { "not counted" },
        None => return html! { "cores unknown" },
        Some(0) => return html! { "no cores" },
        Some(whole) => whole as f64,
    };
    let portions = portions(measures);
    let label: Vec<_> = portions.iter().map(|&(portion, cpus)| format!("{} {}", count(cpus), portion.words)).collect();
    let spans = portions.iter().scan(0.0, |end, &(portion, cpus)| {
        let width = 100.0 * cpus as f64 / whole;
        Some((portion, std::mem::replace(end, *end + width), width))
    });
    html! { svg.bar role="img" aria-label=(label.join(", ")) { @for (portion, start, width) in spans {
        rect class=(portion.class()) x=(format!("{start:.1}%")) width=(format!("{width:.1}%")) height="100%" {}
    } } }
}

/// For the slots that count as `word`.
pub fn constraint(word: &str) -> String {
    format!("{USE_ATTRIBUTE} == \"{word}\"")
}

/// It is the legend of the bars too.
pub fn account(link: &Link, measures: &Measures) -> Markup {
    let (portions, own) = (portions(measures), measures.figures.unwrap_or_default());
    let slots = |word: &str| link.to_slots(&constraint(word));
    html! {
        @if !portions.is_empty() { ul #cores .legend aria-label="Where the cores are" {
            li { "Cores:" }
            @for (portion, cpus) in portions { li data-key=(portion.slots) {
                svg.bar aria-hidden="true" { rect class=(portion.class()) width="100%" height="100%" {} }
                a href=(slots(portion.slots)) { strong { (count(cpus)) } " " (portion.words) }
            } }
        } }
        @if own.unavailable.slots > 0 || own.backfill_claimed.cpus > 0 { p.quiet #uncounted {
            "Not counted above: "
            @if own.unavailable.slots > 0 {
                a href=(link.to_slots(&format!("member({USE_ATTRIBUTE}, {{\"absent\", \"offline\"}})"))) {
                    (things(own.machines_unavailable, "unavailable machine")) " with " (things(own.unavailable.cpus, "known core"))
                } ". "
            }
            @if own.backfill_claimed.cpus > 0 {
                a href=(slots("backfill slot")) { (things(own.backfill_claimed.cpus, "core")) " lent to backfill jobs" } "."
            }
        } }
    }
}
