//! History as SVG. The plot stretches, and its labels are HTML, so they keep their size on a phone.

use maud::{Markup, html};

use super::link::Link;
use super::{Site, time, trouble};
use crate::query::{HistoryQuestion, PeriodQuestion, Sample, Series, time_text};
use crate::summary::Figure;
use crate::words::units::{count, length};

const RANGES: [(&str, &str); 5] = [("1h", "Hour"), ("24h", "Day"), ("7d", "Week"), ("30d", "Month"), ("365d", "Year")];
const SAMPLES: u32 = 200;
const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 100.0;

/// Its name, its class in the style sheet, and its figure.
type Line = (&'static str, &'static str, Figure);

const CORES: [Line; 3] =
    [("in use", "filled", Figure::CPUS_CLAIMED), ("free", "dashed", Figure::CPUS_FREE), ("all", "plain", Figure::CPUS)];
const JOBS: [Line; 3] = [
    ("running", "filled", Figure::JOBS_RUNNING),
    ("idle", "dashed", Figure::JOBS_IDLE),
    ("held", "plain", Figure::JOBS_HELD),
];

pub fn section(site: &Site, link: &Link) -> Markup {
    let period = PeriodQuestion { since: Some(link.range.clone()), ..PeriodQuestion::default() };
    let pools = link.pool.iter().cloned().collect();
    let series =
        site.desk.history(&HistoryQuestion { period, pools, samples: Some(SAMPLES), ..HistoryQuestion::default() });
    html! {
        section #history {
            div.heading {
                h2 { "History" }
                nav { @for (range, name) in RANGES {
                    a href={ (link.with_range(range)) "#history" } aria-current=[(link.range == range).then_some("true")] { (name) }
                } }
            }
            @match series {
                Err(error) => (trouble(&error)),
                Ok(series) if series.samples.is_empty() => p.quiet { "There are no samples of that time." },
                Ok(series) => {
                    div.charts { (chart("Cores", &series, CORES)) (chart("Jobs", &series, JOBS)) }
                    p.quiet {
                        "Means over " (length(series.step)) ". A gap is time without data."
                        @if series.samples.iter().any(|sample| !sample.complete) { " Under a mark at the top, some time lacks data, or not every pool was live." }
                    }
                }
            }
        }
    }
}

/// A round number that has a whole half, and is no less than `most`.
fn ceiling(most: u64) -> u64 {
    let unit = 10_u64.pow(most.max(10).ilog10() - 1);
    let rounds = [10, 12, 16, 20, 30, 40, 50, 60, 80, 100].map(|times| unit.saturating_mul(times));
    rounds.into_iter().find(|&round| round >= most).unwrap_or(most)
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

    /// Where a sample's step starts and ends.
    fn span(&self, sample: &Sample) -> [f64; 2] {
        [self.x(sample.time), self.x(sample.until)]
    }

    /// Each run between gaps is a path of its own, from the start of its first step to the end of its last.
    fn line(&self, (_, class, figure): Line) -> Markup {
        let runs = self.series.runs().flat_map(|run| run.split(|sample| sample.measures.get(figure).is_none()));
        let paths = runs.filter_map(|run| {
            let y = |sample: &Sample| {
                HEIGHT * (1.0 - sample.measures.get(figure).unwrap_or_default() as f64 / self.top as f64)
            };
            let (first, last) = (run.first()?, run.last()?);
            let (start, end) = (self.span(first)[0], self.span(last)[1]);
            let middles = run.iter().map(|sample| (self.span(sample).iter().sum::<f64>() / 2.0, y(sample)));
            let points = [(start, y(first))].into_iter().chain(middles).chain([(end, y(last))]);
            Some((points.map(|(x, y)| format!("{x:.1},{y:.1} ")).collect::<String>(), start))
        });
        html! { @for (points, start) in paths {
            @if class == "filled" { path.area d={ "M" (points) "V" (HEIGHT) "H" (format!("{start:.1}")) } {} }
            path class=(class) d={ "M" (points) } {}
        } }
    }

    /// What a pointer shows.
    fn column(&self, sample: &Sample, lines: [Line; 3]) -> Markup {
        let [start, end] = self.span(sample);
        let [x, width] = [start, end - start].map(|at| format!("{at:.1}"));
        html! {
            @if !sample.complete { rect.incomplete x=(x) width=(width) height="3" {} }
            rect.column x=(x) width=(width) height=(HEIGHT) { title {
                (time_text(sample.time))
                @for (name, _, figure) in lines { @if let Some(value) = sample.measures.get(figure) { "\n" (count(value)) " " (name) } }
            } }
        }
    }
}

fn chart(title: &str, series: &Series, lines: [Line; 3]) -> Markup {
    let values = series.samples.iter().flat_map(|sample| lines.map(|(.., figure)| sample.measures.get(figure)));
    let Some(most) = values.flatten().max() else { return Markup::default() };
    let plot = Plot { series, top: ceiling(most) };
    let style = if series.until - series.since > 2 * 86_400 { "date" } else { "minute" };
    html! {
        figure {
            figcaption.heading {
                h3 { (title) }
                span.legend { @for (name, class, _) in lines { span { svg.key { path class=(class) d="M0 6h24" {} } (name) } } }
            }
            div.y { @for value in [plot.top, plot.top / 2, 0] { span { (count(value)) } } }
            svg.plot viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } preserveAspectRatio="none" role="img" aria-label={ (title) " over time" } {
                path.grid d={ @for y in [0.0, HEIGHT / 2.0, HEIGHT] { "M0 " (y) "H" (WIDTH) } } {}
                @for line in lines { (plot.line(line)) }
                @for sample in &series.samples { (plot.column(sample, lines)) }
            }
            div.x { @for quarter in 0..=4 { (time(series.since + (series.until - series.since) * quarter / 4, style)) } }
        }
    }
}
