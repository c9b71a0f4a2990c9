//! Totals over time as a table under sparklines, and as CSV.

use std::io;

use super::totals::{columns, csv_figures, csv_header};
use super::{footnotes, grid};
use crate::query::{Series, time_text};
use crate::summary::Figure;
use crate::words::units::{UNKNOWN, count, length};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const WIDEST_SPARKLINE: i64 = 72;

const SPARKLINES: [(&str, Figure); 4] = [
    ("Cores", Figure::CPUS),
    ("In use", Figure::CPUS_CLAIMED),
    ("Running jobs", Figure::JOBS_RUNNING),
    ("Idle jobs", Figure::JOBS_IDLE),
];

/// From the lowest value to the highest. A gap is blank.
fn sparkline(series: &Series, (name, figure): (&str, Figure)) -> Option<Vec<String>> {
    let values: Vec<_> =
        series.samples.iter().filter_map(|sample| Some((sample.time, sample.measures.get(figure)?))).collect();
    let (least, most) = (values.iter().map(|(_, value)| *value).min()?, values.iter().map(|(_, value)| *value).max()?);
    let (start, end) = (series.samples.first()?.time, series.samples.last()?.time);
    let cell = series.step.max(end.saturating_sub(start) / WIDEST_SPARKLINE + 1);
    let place = |time: i64| time.saturating_sub(start) / cell;
    let mut bars = vec![' '; place(end).max(0) as usize + 1];
    for (time, value) in values {
        let height = ((value - least) as f64 / (most - least).max(1) as f64 * (BARS.len() - 1) as f64).round() as usize;
        bars.get_mut(place(time) as usize).into_iter().for_each(|bar| *bar = BARS[height].max(*bar));
    }
    Some(vec![name.into(), bars.into_iter().collect(), format!("{} to {}", count(least), count(most))])
}

pub fn table(series: &Series) -> String {
    if series.samples.is_empty() {
        return "There are no samples of that time.\n".into();
    }
    let columns = columns(series.samples.iter().map(|sample| &sample.measures));
    let mut lines =
        vec![["TIME"].into_iter().chain(columns.iter().map(|(title, _)| *title)).map(String::from).collect()];
    for (index, run) in series.runs().enumerate() {
        lines.extend((index > 0).then(|| vec!["(no data)".to_owned()]));
        lines.extend(run.iter().map(|sample| {
            let cells = columns.iter().map(|(_, cell)| cell(&sample.measures).unwrap_or_else(|| UNKNOWN.into()));
            [time_text(sample.time) + if sample.complete { "" } else { " *" }].into_iter().chain(cells).collect()
        }));
    }
    let mark = series.samples.iter().any(|sample| !sample.complete).then(|| "* Not every pool was live.".into());
    let notes = footnotes([format!("Each line is the mean over {}.", length(series.step))].into_iter().chain(mark));
    let sparklines = grid(SPARKLINES.into_iter().filter_map(|figure| sparkline(series, figure)), |_| true);
    format!("{sparklines}\n{}{notes}", grid(lines, |column| column == 0))
}

pub fn csv(series: &Series) -> io::Result<()> {
    let lines = series.samples.iter().map(|sample| {
        [time_text(sample.time)].into_iter().chain(csv_figures(&sample.measures, sample.complete)).collect()
    });
    super::csv([["time".to_owned()].into_iter().chain(csv_header()).collect()].into_iter().chain(lines))
}
