//! The answer of `history`.

use std::io::{self, Write};

use serde_json::Value;

use super::columns::{Cell, Column, Grid, footnotes, json_keys, json_members, write_csv};
use super::document::Document;
use super::{Presented, figures};
use crate::base::units::count;
use crate::model::summary::{Figure, Portion, Resource};
use crate::query::caveats::as_notes;
use crate::query::{HistoryQuestion, Sample, Series, time_in};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const WIDEST_SPARKLINE: i64 = 72;

const SLOTS_CLAIMED: Figure = Figure::Part(Resource::Slots, Portion::Claimed);
const SPARKLINES: [(&str, Figure); 4] = [
    ("Cores", Figure::CPUS),
    ("In use", Figure::CPUS_CLAIMED),
    ("Running jobs", Figure::JOBS_RUNNING),
    ("Idle jobs", Figure::JOBS_IDLE),
];

/// From nothing to the highest value, so that a small change looks small. A gap is blank.
fn sparkline(series: &Series, (name, figure): (&str, Figure)) -> Option<Vec<String>> {
    let values: Vec<_> =
        series.samples.iter().filter_map(|sample| Some((sample.time, sample.measures.get(figure)?))).collect();
    let (least, most) = (values.iter().map(|(_, value)| *value).min()?, values.iter().map(|(_, value)| *value).max()?);
    let (start, end) = (series.samples.first()?.time, series.samples.last()?.time);
    let cell = series.step.max(end.saturating_sub(start) / WIDEST_SPARKLINE + 1);
    let place = |time: i64| time.saturating_sub(start) / cell;
    let mut bars = vec![' '; place(end).max(0) as usize + 1];
    for (time, value) in values {
        let height = (value as f64 / most.max(1) as f64 * (BARS.len() - 1) as f64).round() as usize;
        bars.get_mut(place(time) as usize).into_iter().for_each(|bar| *bar = BARS[height].max(*bar));
    }
    Some(vec![name.into(), bars.into_iter().collect(), format!("{} to {}", count(least), count(most))])
}

/// Its time, whether it is complete, and its coverage.
fn columns(series: &Series) -> [Column<'_, Sample>; 3] {
    [
        Column::text("time", "Time", |sample: &Sample| Cell::Time(sample.time, series.zone.clone())),
        Column::new("complete", "", |sample: &Sample| Cell::Flag(sample.complete)),
        Column::new("coverage", "Data", |sample: &Sample| Cell::Share(sample.coverage)),
    ]
}

impl Presented for HistoryQuestion {
    const NAME: &str = "history";

    fn json<'a>(&'a self, series: &'a Series) -> Document<'a> {
        let columns = columns(series);
        let sample = move |sample: &Sample| {
            let by = (!series.by.is_empty()).then(|| ("by".to_owned(), json_keys(&series.by, &sample.by)));
            Value::from_iter(json_members(&columns, sample).chain(by).chain(figures::json(&sample.measures)))
        };
        Document::default()
            .with("since", time_in(series.since, &series.zone))
            .with("until", time_in(series.until, &series.zone))
            .with("step_seconds", series.step)
            .with_list("samples", series.samples.iter().map(sample))
            .with("notes", &series.notes[..])
    }

    fn csv(&self, series: &Series, out: impl Write) -> io::Result<()> {
        let [time, complete, coverage] = columns(series);
        let figures = |figures: Vec<Figure>| figures::columns(figures, |sample: &Sample| &sample.measures);
        let columns = [time]
            .into_iter()
            .chain(Column::of_keys(&series.by, |sample: &Sample| &sample.by))
            .chain(figures(Figure::LEADING.into()))
            .chain(figures::state_columns(|sample: &Sample| &sample.measures))
            .chain([complete])
            .chain(figures(Figure::TRAILING.into()))
            .chain([coverage, Column::notes(Self::warnings(series))])
            .chain(figures(Figure::later().collect()));
        write_csv(columns, &series.samples, out)
    }

    fn table(&self, series: &Series) -> String {
        if series.samples.is_empty() {
            return "There are no samples of that time.\n".to_owned() + &footnotes(Self::warnings(series));
        }
        let mark = series
            .samples
            .iter()
            .any(|sample| !sample.complete)
            .then(|| "* Some of that time has no data, or not every pool was live.".into());
        let legend = "Each line is the mean from its time up to the next.".to_owned();
        let table = grid(series).print() + &footnotes([legend].into_iter().chain(mark).chain(Self::warnings(series)));
        if !series.by.is_empty() {
            return table;
        }
        let lines = SPARKLINES.into_iter().filter_map(|figure| sparkline(series, figure)).collect();
        format!("{}\n{table}", Grid { lines, is_text: vec![true; 3] }.print())
    }

    fn warnings(series: &Series) -> Vec<String> {
        as_notes(&series.notes).collect()
    }

    fn is_complete(series: &Series) -> bool {
        let starts = series.samples.first().is_some_and(|first| first.time <= series.since);
        // This minute's sample may be still to come.
        let ends = series.samples.last().is_some_and(|last| last.until + 60 >= series.until);
        starts && ends && series.runs().count() == 1 && series.samples.iter().all(|sample| sample.complete)
    }
}

fn grid(series: &Series) -> Grid {
    let any = |has: fn(&Sample) -> bool| series.samples.iter().any(has);
    let mut figures = figures::shown(series.samples.iter().map(|sample| &sample.measures));
    if any(|sample| sample.measures.get(Figure::CPUS_CLAIMED).is_none() && sample.measures.get(SLOTS_CLAIMED).is_some())
    {
        figures.push(figures::column("Slots in use", SLOTS_CLAIMED));
    }
    let [time, _, coverage] = columns(series);
    let columns = [time]
        .into_iter()
        .chain(Column::of_keys(&series.by, |sample: &Sample| &sample.by))
        .chain(figures.into_iter().map(|column| column.within(|sample: &Sample| &sample.measures)))
        .chain(any(|sample| sample.coverage < 1.0).then_some(coverage));
    let mut grid = Grid::new(columns, &series.samples);
    let mut last_end = i64::MAX;
    for (mut line, sample) in grid.lines.split_off(1).into_iter().zip(&series.samples) {
        if sample.time > last_end {
            grid.lines.push(vec!["(no data)".into()]);
        }
        if !sample.complete {
            line[0] += " *";
        }
        grid.lines.push(line);
        last_end = sample.until;
    }
    grid
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::FigureValues;

    fn bars(values: &[u64]) -> String {
        let sample = |(time, &cpus): (i64, &u64)| {
            let measures = FigureValues { capacity: Some(cpus), ..FigureValues::default() };
            Sample { time, until: time + 1, by: Vec::new(), complete: true, coverage: 1.0, measures }
        };
        let (samples, zone) = ((0..).zip(values).map(sample).collect(), jiff::tz::TimeZone::UTC);
        let series =
            Series { by: Vec::new(), since: 0, until: 9, step: 1, zone, samples, notes: Vec::new(), failure: None };
        sparkline(&series, SPARKLINES[0]).unwrap().remove(1)
    }

    #[test]
    fn a_sparkline_shows_a_change_for_its_size() {
        assert_eq!([bars(&[14_000, 13_999, 14_001]), bars(&[0, 60, 140])], ["███", "▁▄█"]);
    }
}
