//! Totals over time as a table under sparklines, and as CSV.

use std::io;

use super::totals::{Column, columns, csv_figures, csv_header};
use super::{as_notes, csv_number, csv_text, footnotes, grid};
use crate::document::rounded_share;
use crate::query::{Sample, Series, time_in};
use crate::summary::{Figure, Portion, Resource};
use crate::words::units::{NO_FIGURE, count, percent};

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

pub fn table(series: &Series) -> String {
    if series.samples.is_empty() {
        return "There are no samples of that time.\n".to_owned() + &footnotes(as_notes(&series.notes));
    }
    let mut columns = columns(series.samples.iter().map(|sample| &sample.measures));
    let any = |has: fn(&Sample) -> bool| series.samples.iter().any(has);
    let has_only_slots = any(|sample| {
        sample.measures.get(Figure::CPUS_CLAIMED).is_none() && sample.measures.get(SLOTS_CLAIMED).is_some()
    });
    columns.extend(has_only_slots.then_some::<Column>(("SLOTS IN USE", |m| m.get(SLOTS_CLAIMED).map(count))));
    let has_holes = any(|sample| sample.coverage.is_some_and(|coverage| coverage < 1.0));
    let titles = columns.iter().map(|(title, _)| *title).chain(has_holes.then_some("DATA"));
    let mut lines = vec![
        ["TIME"].into_iter().chain(series.by.iter().map(|key| &**key)).chain(titles).map(str::to_uppercase).collect(),
    ];
    for (index, run) in series.runs().enumerate() {
        lines.extend((index > 0).then(|| vec!["(no data)".to_owned()]));
        lines.extend(run.iter().map(|sample| {
            let cells = columns
                .iter()
                .map(|(_, cell)| cell(&sample.measures))
                .chain(has_holes.then(|| sample.coverage.map(percent)));
            let time = time_in(sample.time, &series.zone) + if sample.complete { "" } else { " *" };
            [time]
                .into_iter()
                .chain(sample.by.iter().cloned())
                .chain(cells.map(|cell| cell.unwrap_or_else(|| NO_FIGURE.into())))
                .collect()
        }));
    }
    let mark =
        any(|sample| !sample.complete).then(|| "* Some of that time has no data, or not every pool was live.".into());
    let legend = "Each line is the mean from its time up to the next.".to_owned();
    let notes = footnotes([legend].into_iter().chain(mark).chain(as_notes(&series.notes)));
    let table = grid(lines, |column| column <= series.by.len());
    match series.by.is_empty() {
        true => format!(
            "{}\n{table}{notes}",
            grid(SPARKLINES.into_iter().filter_map(|figure| sparkline(series, figure)), |_| true)
        ),
        false => table + &notes,
    }
}

/// The notes are about the whole answer, and stand in its first line.
pub fn csv(series: &Series) -> io::Result<()> {
    let keys = |keys: &[String]| keys.iter().map(|key| csv_text(key)).collect::<Vec<_>>();
    let mut notes = as_notes(&series.notes).collect::<Vec<_>>().join(" ");
    let header = ["time".to_owned()]
        .into_iter()
        .chain(keys(&series.by))
        .chain(csv_header())
        .chain(["coverage".into(), "notes".into()]);
    let lines = series.samples.iter().map(|sample| {
        let last = [csv_number(sample.coverage.map(rounded_share)), csv_text(&std::mem::take(&mut notes))];
        let first = [time_in(sample.time, &series.zone)].into_iter().chain(keys(&sample.by));
        first.chain(csv_figures(&sample.measures, sample.complete)).chain(last).collect()
    });
    super::csv([header.collect()].into_iter().chain(lines))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::Measures;

    fn bars(values: &[u64]) -> String {
        let sample = |(time, &cpus): (i64, &u64)| {
            let measures = Measures { capacity: Some(cpus), ..Measures::default() };
            Sample { time, until: time + 1, by: Vec::new(), complete: true, coverage: None, measures }
        };
        let (samples, zone) = ((0..).zip(values).map(sample).collect(), jiff::tz::TimeZone::UTC);
        let series = Series { by: Vec::new(), since: 0, until: 9, step: 1, zone, samples, notes: Vec::new() };
        sparkline(&series, SPARKLINES[0]).unwrap().remove(1)
    }

    #[test]
    fn a_sparkline_shows_a_change_for_its_size() {
        assert_eq!([bars(&[14_000, 13_999, 14_001]), bars(&[0, 60, 140])], ["███", "▁▄█"]);
    }
}
