//! Where all the cores are, as a bar and as counts that lead to their slots.

use maud::{Markup, html};

use crate::base::units::{count, things};
use crate::model::summary::{Figure, SlotState};
use crate::present::web::page::link::Link;
use crate::query::FigureValues;
use crate::query::inquiry::USE_ATTRIBUTE;

#[derive(Clone, Copy)]
struct Segment {
    /// The value of `SupercollectorUse` in its slots.
    slots: &'static str,
    words: &'static str,
    /// They tell it apart without colour.
    strokes: &'static str,
}

impl Segment {
    const fn new(slots: &'static str, words: &'static str, strokes: &'static str) -> Self {
        Self { slots, words, strokes }
    }

    fn class(self) -> String {
        self.slots.replace(' ', "-")
    }
}

/// The bar's order, from busy to idle.
const SEGMENTS: [Segment; 11] = [
    Segment::new("in use", "in use", ""),
    Segment::new("reserved", "claimed but not yet used", "M1 0v6M3 0v6M5 0v6"),
    Segment::new("matched", "matched", "M1.5 0v6M4.5 0v6"),
    Segment::new("backfill", "in backfill", "M2 3h2"),
    Segment::new("owner", "with their owner", "M-1 1l2-2M0 6l6-6M5 7l2-2"),
    Segment::new("drained", "drained", "M0 0l6 6M0 6l6-6"),
    Segment::new("stranded", "stranded without memory", "M0 1.5h6M0 4.5h6"),
    Segment::new("refusing", "refusing all jobs", "M-1 5l2 2M0 0l6 6M5 -1l2 2"),
    Segment::new("unknown", "of unknown use", "M0 3h6M3 0v6"),
    Segment::new("full", "left in full slots", "M3 2v2"),
    Segment::new("free", "free", ""),
];

pub fn patterns() -> Markup {
    html! { svg.patterns aria-hidden="true" { @for segment in SEGMENTS.into_iter().filter(|own| !own.strokes.is_empty()) {
        pattern id=(segment.class()) width="6" height="6" patternUnits="userSpaceOnUse" { path d=(segment.strokes) {} }
    } } }
}

/// They add up to the whole.
fn segments(measures: &FigureValues) -> Vec<(Segment, u64)> {
    let own = measures.figures.unwrap_or_default();
    let (in_state, mut left) =
        (|state: SlotState| own.by_state[state as usize].cpus, own.whole().cpus.saturating_sub(own.free.cpus));
    let reserved =
        in_state(SlotState::Claimed).saturating_add(in_state(SlotState::Preempting)).saturating_sub(own.claimed.cpus);
    let unknown = own.unmeasured.cpus.saturating_add(in_state(SlotState::Unknown));
    let [matched, backfill, owner, drained] =
        [SlotState::Matched, SlotState::Backfill, SlotState::Owner, SlotState::Drained].map(in_state);
    let [claimed, stranded, refusing] = [own.claimed, own.stranded, own.refusing].map(|portion| portion.cpus);
    let all_the_rest = u64::MAX;
    let wanted = [claimed, reserved, matched, backfill, owner, drained, stranded, refusing, unknown, all_the_rest];
    let taken = wanted.map(|cpus| {
        let cpus = cpus.min(left);
        left -= cpus;
        cpus
    });
    SEGMENTS.into_iter().zip(taken.into_iter().chain([own.free.cpus])).filter(|(_, cpus)| *cpus > 0).collect()
}

pub fn bar(measures: &FigureValues) -> Markup {
    let whole = match measures.get(Figure::CPUS) {
        _ if measures.figures.is_none() => return html! { "not counted" },
        None => return html! { "cores unknown" },
        Some(0) => return html! { "no cores" },
        Some(whole) => whole as f64,
    };
    let segments = segments(measures);
    let label: Vec<_> = segments.iter().map(|&(segment, cpus)| format!("{} {}", count(cpus), segment.words)).collect();
    let spans = segments.iter().scan(0.0, |end, &(segment, cpus)| {
        let width = 100.0 * cpus as f64 / whole;
        Some((segment, std::mem::replace(end, *end + width), width))
    });
    html! { svg.bar role="img" aria-label=(label.join(", ")) { @for (segment, start, width) in spans {
        rect class=(segment.class()) x=(format!("{start:.1}%")) width=(format!("{width:.1}%")) height="100%" {}
    } } }
}

/// For the slots that count as `word`.
pub fn constraint(word: &str) -> String {
    format!("{USE_ATTRIBUTE} == \"{word}\"")
}

/// It is the legend of the bars too.
pub fn account(link: &Link, measures: &FigureValues) -> Markup {
    let (segments, own) = (segments(measures), measures.figures.unwrap_or_default());
    let slots = |word: &str| link.to_slots(&constraint(word));
    html! {
        @if !segments.is_empty() { ul #cores .legend aria-label="Where the cores are" {
            li { "Cores:" }
            @for (segment, cpus) in segments { li data-key=(segment.slots) {
                svg.bar aria-hidden="true" { rect class=(segment.class()) width="100%" height="100%" {} }
                a href=(slots(segment.slots)) { strong { (count(cpus)) } " " (segment.words) }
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
