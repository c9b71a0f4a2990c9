//! A report's steps as bars, each stacked by its first key. The page and the printable report both have them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::Timestamp;
use maud::{Markup, html};

use crate::base::units::{hours, money, number};
use crate::model::calendar::DAY;
use crate::model::summary::Resource;
use crate::model::summary::table::summed;
use crate::present::answers::report::local;
use crate::query::{Delivery, ReportQuestion, ReportRow, UsageReport};

pub const STYLE: &str = include_str!("stacks.css");

/// The style sheet has a colour for each of these, and one for the rest.
const NAMED_LAYERS: usize = 7;
const MAX_DATES: usize = 6;

struct Measure {
    title: &'static str,
    read: fn(&Delivery) -> Option<f64>,
    show: fn(f64) -> String,
}

const COST: Measure = Measure { title: "Cost", read: |own| own.cost, show: money };
const OF_HOURS: [Measure; 4] = [
    COST,
    Measure { title: "Core hours", read: |own| own.hours_of(Resource::Cpus), show: hours },
    Measure { title: "GPU hours", read: |own| own.hours_of(Resource::Gpus), show: hours },
    Measure { title: "Core hours that waiting jobs asked for", read: |own| own.waiting_core_hours, show: hours },
];
const OF_JOBS: [Measure; 4] = [
    COST,
    Measure { title: "Jobs", read: |own| Some(own.jobs?.finished as f64), show: number },
    Measure { title: "Core hours", read: |own| own.jobs?.core_hours, show: hours },
    Measure { title: "Core hours thrown away", read: |own| own.jobs?.badput_core_hours, show: hours },
];

/// What to ask for the charts of a report: the steps alone, and the steps by its first key.
pub fn questions(question: &ReportQuestion, answer: &UsageReport) -> [ReportQuestion; 2] {
    let usual = match (answer.until - answer.since) / DAY {
        ..=2 => "1h",
        3..=62 => "day",
        63..=182 => "week",
        _ => "month",
    };
    let mut stepped = question.clone();
    stepped.period.step.get_or_insert(usual.into());
    let by: Vec<_> = question.by.iter().take(1).cloned().collect();
    let map = question.map.clone().filter(|map| by.iter().any(|key| map.column(&key.to_lowercase()).is_some()));
    [ReportQuestion { by: Vec::new(), map: None, ..stepped.clone() }, ReportQuestion { by, map, ..stepped }]
}

/// A round number that is no less than `most`.
fn ceiling(most: f64) -> f64 {
    let unit = 10_f64.powf(most.log10().floor());
    [1.0, 1.2, 1.6, 2.0, 3.0, 4.0, 6.0, 8.0]
        .into_iter()
        .map(|own| own * unit)
        .find(|own| *own >= most)
        .unwrap_or(10.0 * unit)
}

fn name_of(row: &ReportRow) -> &str {
    row.by.first().map_or("all", String::as_str)
}

fn date(step: &ReportRow, usual_length: i64, report: &UsageReport) -> String {
    let format = match usual_length / DAY {
        0 if usual_length < DAY * 9 / 10 => "%b %-d %H:%M",
        ..28 => "%b %-d",
        _ => "%b %Y",
    };
    report.zone.to_datetime(Timestamp::from_second(step.since).unwrap_or_default()).strftime(format).to_string()
}

/// Nothing if there never was any of it. `layers` are the names that have a colour of their own.
fn chart(measure: &Measure, steps: &[ReportRow], split: &UsageReport, layers: &[String]) -> Markup {
    let mut bars = BTreeMap::<i64, [f64; NAMED_LAYERS + 1]>::new();
    for row in split.rows.iter() {
        let layer = layers.iter().position(|name| name == name_of(&row)).unwrap_or(NAMED_LAYERS);
        bars.entry(row.since).or_default()[layer] += (measure.read)(&row.delivery).unwrap_or_default();
    }
    let Some(most) = bars.values().map(|bar| bar.iter().sum()).reduce(f64::max).filter(|most| *most > 0.0) else {
        return Markup::default();
    };
    let (top, width, length) =
        (ceiling(most), 100.0 / steps.len() as f64, steps.iter().map(|own| own.until - own.since).max());
    let share = |part: f64| format!("{part:.3}%");
    let name = |layer: usize| layers.get(layer).map_or("all others", String::as_str);
    let is_drawn = |layer: &usize| bars.values().any(|bar| bar[*layer] > 0.0);
    let key = split.by.first().map(|key| format!(" by {key}")).unwrap_or_default();
    html! { figure.stacks {
        figcaption { (measure.title) (key) }
        div.frame {
            div.scale { @for value in [top, top / 2.0, 0.0] { span { (number(value)) } } }
            svg.bars role="img" aria-label={ (measure.title) " over time" (key) } {
                @for y in ["0%", "50%", "100%"] { line x1="0" x2="100%" y1=(y) y2=(y) {} }
                @for (place, step) in steps.iter().enumerate() {
                    @let (x, bar) = (width * place as f64, bars.get(&step.since).copied().unwrap_or_default());
                    @if step.delivery.coverage < 1.0 { rect.lacking x=(share(x)) width=(share(width)) height="100%" {} }
                    @for (layer, value) in bar.into_iter().enumerate().filter(|(_, value)| *value > 0.0) {
                        @let y = 100.0 * (1.0 - bar[..=layer].iter().sum::<f64>() / top);
                        rect class={ "layer" (layer) } x=(share(x + 0.1 * width)) y=(share(y)) width=(share(0.8 * width)) height=(share(100.0 * value / top)) {
                            title { (local(step.since, &split.zone)) ", " (name(layer)) ": " ((measure.show)(value)) }
                        }
                    }
                }
            }
            svg.dates { @for (place, step) in steps.iter().enumerate().step_by(steps.len().div_ceil(MAX_DATES)) {
                text x=(share(width * (place as f64 + 0.5))) y="1em" text-anchor="middle" { (date(step, length.unwrap_or(DAY), split)) }
            } }
        }
        ul {
            @for layer in (0..=NAMED_LAYERS).filter(is_drawn) {
                li { svg aria-hidden="true" { rect class={ "layer" (layer) } width="100%" height="100%" {} } bdi { (name(layer)) } }
            }
            @if steps.iter().any(|step| step.delivery.coverage < 1.0) {
                li { svg aria-hidden="true" { rect.lacking width="100%" height="100%" {} } "behind a bar: some data is lacking" }
            }
        }
    } }
}

/// Of the answers to [`questions`]. A name has the same colour in all.
pub fn charts([alone, split]: &[UsageReport; 2]) -> Markup {
    let measures = if alone.is_of_jobs { &OF_JOBS } else { &OF_HOURS };
    let size = |row: &ReportRow| measures.iter().find_map(|measure| (measure.read)(&row.delivery)).unwrap_or_default();
    let sizes = summed(split.rows.iter().map(|row| (name_of(&row).to_owned(), size(&row))));
    let ranked = sizes.into_iter().sorted_by_key(|(_, size)| Reverse(size.abs().to_bits()));
    let layers: Vec<_> = ranked.map(|(name, _)| name).take(NAMED_LAYERS).collect();
    let steps: Vec<_> = alone.rows.iter().collect();
    html! { @for measure in measures.iter().filter(|_| !steps.is_empty()) { (chart(measure, &steps, split, &layers)) } }
}
