//! One chart, as SVG. The plot stretches, and its labels do not, so they keep their size on a phone.

use maud::{Markup, html};
use serde_json::Value;

use super::axis::{ceiling, ticks};
use super::time::now;
use crate::base::units::{count, memory, or_unknown};
use crate::model::summary::Figure;
use crate::query::{Sample, Series};

const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 100.0;
/// With so few samples, each is drawn as the level step that it is.
const MAX_STEPPED: usize = 70;
/// For the lines of a chart, in order. The style sheet has them.
const STYLES: [&str; 3] = ["filled", "dashed", "plain"];

pub struct Chart {
    pub title: &'static str,
    pub lines: [(&'static str, Figure); 3],
}

struct Plot<'a> {
    series: &'a Series,
    top: u64,
}

impl Plot<'_> {
    fn x(&self, time: i64) -> f64 {
        let Series { since, until, .. } = *self.series;
        (WIDTH * (time - since) as f64 / (until - since).max(1) as f64).clamp(0.0, WIDTH)
    }

    /// Each run between gaps is a path of its own, from the start of its first step to the end of its last.
    fn line(&self, style: &str, figure: Figure) -> Markup {
        let runs = self.series.runs().flat_map(|run| run.split(|sample| sample.measures.get(figure).is_none()));
        let paths = runs.filter(|run| !run.is_empty()).map(|run| {
            let points = run.iter().enumerate().flat_map(|(at, sample)| {
                let y = HEIGHT * (1.0 - sample.measures.get(figure).unwrap_or_default() as f64 / self.top as f64);
                let [start, end] = [sample.time, sample.until].map(|time| self.x(time));
                let is_level = self.series.samples.len() <= MAX_STEPPED || at == 0 || at == run.len() - 1;
                let places = if is_level { vec![start, end] } else { vec![start.midpoint(end)] };
                places.into_iter().map(move |x| format!("{x:.1},{y:.1} "))
            });
            (points.collect::<String>(), self.x(run[0].time))
        });
        html! { @for (points, start) in paths {
            @if style == "filled" { path.area d={ "M" (points) "V" (HEIGHT) "H" (format!("{start:.1}")) } {} }
            path class=(style) d={ "M" (points) } {}
        } }
    }

    /// The times without data, and those for which it is short. They do not stretch, so that their strokes stay even.
    fn marks(&self) -> Markup {
        let Series { since, until, samples, .. } = self.series;
        let ends = [*since].into_iter().chain(samples.iter().map(|sample| sample.until));
        // The present minute may not have been sampled yet.
        let starts = samples.iter().map(|sample| sample.time).chain([(*until).min(now() - 60)]);
        let gaps = ends.zip(starts).filter(|(end, start)| end < start).map(|(end, start)| ("gap", end, start));
        let short =
            samples.chunk_by(|a, b| a.complete == b.complete && a.until >= b.time).filter(|run| !run[0].complete);
        let short = short.map(|run| ("incomplete", run[0].time, run[run.len() - 1].until));
        let share = |x: f64| format!("{:.2}%", 100.0 * x / WIDTH);
        html! { @for (class, start, end) in gaps.chain(short) {
            rect class=(class) x=(share(self.x(start))) width=(share((self.x(end) - self.x(start)).max(4.0))) height="100%" {}
        } }
    }
}

impl Chart {
    fn is_of_memory(&self) -> bool {
        self.lines.iter().any(|(_, figure)| *figure == Figure::MEMORY)
    }

    fn amount(&self) -> fn(u64) -> String {
        if self.is_of_memory() { memory } else { count }
    }

    fn readout(&self, sample: &Sample) -> String {
        self.lines
            .map(|(name, figure)| format!("{} {name}", or_unknown(sample.measures.get(figure), self.amount())))
            .join(", ")
    }

    /// Nothing if there never was any of it.
    pub fn draw(&self, series: &Series) -> Markup {
        let values = series.samples.iter().flat_map(|sample| self.lines.map(|(_, figure)| sample.measures.get(figure)));
        let Some(most) = values.flatten().max().filter(|&most| most > 0) else { return Markup::default() };
        let unit = if self.is_of_memory() { 1 << (most.ilog2() / 10 * 10) } else { 1 };
        let plot = Plot { series, top: ceiling(most.div_ceil(unit)).saturating_mul(unit) };
        let ticks = ticks(series.since, series.until, &series.zone);
        let readouts = Value::from_iter(series.samples.iter().map(|sample| self.readout(sample)));
        html! { figure data-key=(self.title) data-readouts=(readouts) {
            figcaption.heading {
                h3 { (self.title) }
                span.legend { @for ((name, _), style) in self.lines.iter().zip(STYLES) {
                    span { svg.key aria-hidden="true" { path class=(style) d="M0 6h24" {} } (name) }
                } }
            }
            div.y { @for value in [plot.top, plot.top / 2, 0] { span { (self.amount()(value)) } } }
            svg.plot id={ "plot-" (self.title) } tabindex="0" role="application" aria-label={ (self.title) " over time. The arrow keys read it out, and Enter zooms in." } {
                (plot.marks())
                svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } preserveAspectRatio="none" {
                    path.grid d={
                        @for y in [0.0, HEIGHT / 2.0, HEIGHT] { "M0 " (y) "H" (WIDTH) }
                        @for (time, _) in &ticks { "M" (format!("{:.1}", plot.x(*time))) " 0V" (HEIGHT) }
                    } {}
                    @for ((_, figure), style) in self.lines.iter().zip(STYLES) { (plot.line(style, *figure)) }
                }
                rect.cursor data-own height="100%" width="0" {}
            }
            svg.x { @for (time, label) in &ticks {
                @let x = 100.0 * plot.x(*time) / WIDTH;
                text x=(format!("{x:.1}%")) y="1em" text-anchor=(if x > 93.0 { "end" } else { "middle" }) { (label) }
            } }
            output data-own aria-live="off" {}
        } }
    }
}
