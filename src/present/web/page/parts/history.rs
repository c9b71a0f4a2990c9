//! The charts, and the ways to move them through time.

use maud::{Markup, html};
use serde_json::{Value, json};

use super::chart::Chart;
use super::form::{Field, choice, form};
use super::notices::trouble;
use super::time::{local, now, stretch};
use crate::base::units::{length, percent};
use crate::model::summary::{Figure, Portion, Resource};
use crate::present::web::page::Visit;
use crate::present::web::page::link::Link;
use crate::query::caveats::as_notes;
use crate::query::{HistoryQuestion, PeriodQuestion, QueryError, Sample, Series, UsualStart, date, time_in};

const ANCHOR: &str = "history";
const USUAL_RANGE: &str = "24h";
const RANGES: [(&str, &str); 5] = [("1h", "Hour"), ("24h", "Day"), ("7d", "Week"), ("30d", "Month"), ("365d", "Year")];
const SAMPLES: u32 = 200;
const SHORTEST_SECONDS: i64 = 600;

const fn of_resource(title: &'static str, resource: Resource) -> Chart {
    let (used, free) = (Figure::Part(resource, Portion::Claimed), Figure::Part(resource, Portion::Free));
    Chart { title, lines: [("in use", used), ("free", free), ("in all", Figure::Whole(resource))] }
}

const CHARTS: [Chart; 4] = [
    of_resource("Cores", Resource::Cpus),
    Chart {
        title: "Jobs",
        lines: [("running", Figure::JOBS_RUNNING), ("idle", Figure::JOBS_IDLE), ("held", Figure::JOBS_HELD)],
    },
    of_resource("Memory", Resource::Memory),
    of_resource("GPUs", Resource::Gpus),
];

pub fn section(Visit { site, link, zone, .. }: &Visit) -> Markup {
    let usual_zone = site.desk.time_zone();
    if !site.keeps_history {
        return Markup::default();
    }
    let since = link.get("since").or(link.get("range")).unwrap_or(USUAL_RANGE);
    let period = PeriodQuestion {
        since: Some(since.into()),
        until: link.owned("until"),
        time_zone: link.owned("time_zone"),
        ..PeriodQuestion::default()
    };
    let question = HistoryQuestion {
        period,
        pools: link.owned("pool").into_iter().collect(),
        samples: Some(SAMPLES),
        by: Vec::new(),
    };
    let series = match question.period.resolve(UsualStart::DayAgo, now(), zone.clone()) {
        Ok(period) if period.until == Some(period.since) => {
            Err(QueryError::BadQuestion("that period is empty; choose a later time for To".into()))
        }
        _ => site.desk.history(&question),
    };
    let timeless = link.without(&["range", "since", "until"]);
    let shown = series.as_ref().ok();
    let field = |name, label, time: Option<i64>| {
        let text = time.map(|time| local(time, zone).strftime("%FT%H:%M").to_string());
        Field::typed("datetime-local", name, label, &text.unwrap_or_default())
    };
    let fields = [
        field("since", "From", shown.map(|series| series.since).or_else(|| date(link.get("since")?, zone))),
        field("until", "To", shown.map(|series| series.until).or_else(|| date(link.get("until")?, zone))),
    ];
    // Apart from the dates, which it must not move. It leads to the top, where a mistake would be named.
    let of_zone = [Field::text(link, "time_zone", "Time zone", usual_zone.iana_name().unwrap_or_default())];
    html! { section id=(ANCHOR) {
        div.heading {
            h2 { "History" }
            (choice(&timeless, ANCHOR, "range", if link.has("until") { "" } else { since }, &RANGES))
            (shown.map(|series| moves(&timeless, series)).unwrap_or_default())
        }
        details open[series.is_err()] {
            summary { "Choose dates" }
            (form(&timeless, ANCHOR, &fields, "Show"))
            (form(&link.pinned(zone), "", &of_zone, "Change"))
        }
        (series.as_ref().map_or_else(trouble, |series| charts(series, link.has("until"))))
    } }
}

/// Each link leads to itself, so that the keyboard keeps its place.
fn moves(timeless: &Link, series: &Series) -> Markup {
    let whole = |seconds: i64| seconds - seconds.rem_euclid(60);
    let (since, length) = (series.since, whole(series.until.min(now()) - series.since).max(SHORTEST_SECONDS));
    // Samples are kept on round times, so other edges would only be moved there.
    let length = length - length % series.step.clamp(60, length);
    let moves = [
        ("earlier", "← Earlier", since - length, length, true),
        ("later", "Later →", since + length, length, series.until < now() - 60),
        ("zoom-in", "Zoom in", since + length / 4, whole(length / 2), length > SHORTEST_SECONDS.max(series.step)),
        ("zoom-out", "Zoom out", since - length / 2, 2 * length, true),
    ];
    let to = |start: i64, length: i64| {
        let start = start.min(now() - length);
        let start = start - (start - since).rem_euclid(series.step.clamp(60, length.max(60)));
        let [since, until] = [start, start + length].map(|time| time_in(time, &series.zone));
        timeless.with("since", &since).with("until", &until)
    };
    html! { nav aria-label="Move in time" { @for (id, words, start, length, is_possible) in moves {
        @if is_possible { a id=(id) href={ (to(start, length)) "#" (id) } { (words) } } @else { a.quiet id=(id) tabindex="-1" { (words) } }
    } } }
}

/// For the script: its bounds, and the words for them.
fn step(sample: &Sample, series: &Series) -> Value {
    let doubt = match sample.coverage {
        coverage if coverage < 1.0 => format!(" (data for {} of it)", percent(coverage)),
        _ if !sample.complete => " (not every pool was live)".into(),
        _ => String::new(),
    };
    json!([sample.time, sample.until, stretch(sample.time, sample.until.max(sample.time + 60), &series.zone) + &doubt])
}

/// That a period up to now starts on a round time needs no remark.
fn charts(series: &Series, with_remarks: bool) -> Markup {
    let steps = Value::from_iter(series.samples.iter().map(|sample| step(sample, series)));
    let (failures, remarks): (Vec<_>, Vec<_>) =
        series.notes.iter().cloned().partition(|note| Some(note) == series.failure.as_ref());
    html! {
        @for failure in &failures { p.alert { "⚠ Warning: " (failure) "." } }
        p #period {
            (stretch(series.since, series.until, &series.zone)) ", " (series.zone.iana_name().unwrap_or("UTC")) ". "
            @if series.samples.is_empty() { "There are no samples of that time." } @else { "Means over " (length(series.step)) "." }
        }
        @if !series.samples.is_empty() {
            div.charts data-since=(series.since) data-until=(series.until) data-steps=(steps) { @for chart in &CHARTS { (chart.draw(series)) } }
            ul.legend {
                li { svg.bar aria-hidden="true" { rect.gap width="100%" height="100%" {} } "no data" }
                li { svg.bar aria-hidden="true" { rect.incomplete width="100%" height="100%" {} } "data is short, or a pool was not live" }
                li { "Point at a chart or use the arrow keys to read it. Drag or press Enter to zoom in." }
            }
        }
        @for remark in as_notes(&remarks).filter(|_| with_remarks) { p.quiet { (remark) } }
    }
}
