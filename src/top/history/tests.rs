use super::sums::{COLUMNS, Column, SampleSums};
use super::*;
use crate::model::summary::{Gaps, Jobs, SlotCounts};
use crate::query::{FigureValues, HistoryQuestion, PeriodQuestion, QueryError, Series};

const DAY: i64 = 86_400;
const START: i64 = 20_000 * DAY;

fn reading(machines: u64) -> Reading {
    Reading {
        measures: FigureValues::new(Some(SlotCounts { machines, ..SlotCounts::default() }), None, Gaps::default()),
        complete: true,
        replaces: false,
    }
}

fn sample(history: &mut History, minute: i64, pools: &[(&str, u64)]) {
    let readings: Vec<_> = pools.iter().map(|&(name, machines)| (name, reading(machines))).collect();
    let total = Reading { replaces: true, ..reading(pools.iter().map(|pool| pool.1).sum()) };
    history.sample(START + 60 * minute, &readings, total).unwrap();
}

pub fn period(since: &str, until: &str, step: &str) -> PeriodQuestion {
    let [since, until, step] = [since, until, step].map(|text| Some(text.to_owned()).filter(|text| !text.is_empty()));
    PeriodQuestion { since, until, step, ..PeriodQuestion::default() }
}

fn series(history: &History, period: PeriodQuestion, pools: &[&str], now: i64) -> Series {
    let question = HistoryQuestion {
        period,
        pools: pools.iter().map(|&name| name.into()).collect(),
        ..HistoryQuestion::default()
    };
    history.series(&question, &Present::at(now)).unwrap()
}

/// The minute and machines of each sample.
fn machines(history: &History, pools: &[&str], step_minutes: u64, now: i64) -> Vec<(i64, u64)> {
    let samples = series(history, period("2000-01-01", "", &format!("{step_minutes}m")), pools, now).samples;
    samples.iter().map(|sample| ((sample.time - START) / 60, sample.measures.figures.unwrap().machines)).collect()
}

#[test]
fn time_without_data_is_a_gap_and_lowers_no_mean() {
    let mut history = History::in_memory().unwrap();
    [(0, 10), (1, 20), (40, 60)].into_iter().for_each(|(minute, count)| sample(&mut history, minute, &[("a", count)]));
    assert_eq!(machines(&history, &[], 1, START + DAY), [(0, 10), (1, 20), (40, 60)]);
    assert_eq!(machines(&history, &["a"], 15, START + DAY), [(0, 15), (30, 60)]);
}

#[test]
fn moving_samples_to_the_tiers_changes_no_answer() {
    let mut history = History::in_memory().unwrap();
    (0..150).for_each(|minute| sample(&mut history, minute, &[("a", minute as u64)]));
    let answers = |history: &History| [1, 15, 120, 1440].map(|step| machines(history, &["a"], step, START + DAY));
    let before = answers(&history);
    history.tidy(START + 120 * 60).unwrap();
    sample(&mut history, 7, &[("a", 999)]);
    let left: i64 = history.database.query_row("SELECT count(*) FROM recent", [], |row| row.get(0)).unwrap();
    assert_eq!((answers(&history), left), (before, 2 * 30));
}

#[test]
fn a_renamed_pool_does_not_count_twice_in_a_long_step() {
    let mut history = History::in_memory().unwrap();
    (0..10).for_each(|minute| sample(&mut history, minute, &[(if minute < 5 { "old" } else { "new" }, 8)]));
    assert_eq!(machines(&history, &[], 1440, START + DAY), [(0, 8)]);
}

#[test]
fn a_pool_that_joins_within_a_minute_is_added_to_its_total_in_every_tier() {
    let mut history = History::in_memory().unwrap();
    for pools in [&[("a", 1)][..], &[("a", 1), ("b", 2)], &[("a", 50), ("b", 50)]] {
        sample(&mut history, 0, pools);
    }
    for (pools, step) in [(&[][..], 1), (&[], 1440), (&["a", "b", "a"], 1)] {
        assert_eq!(machines(&history, pools, step, START + 60), [(0, 3)]);
    }
    let question = HistoryQuestion { pools: vec!["c".into()], ..HistoryQuestion::default() };
    assert_eq!(history.series(&question, &Present::at(START)), Err(QueryError::UnknownPool("c".into())));
}

#[test]
fn old_samples_are_thinned_and_a_wrong_clock_does_not_wipe_them() {
    let mut history = History::in_memory().unwrap();
    (0..360).for_each(|minute| sample(&mut history, minute, &[("a", minute as u64 / 120)]));
    history.tidy(START + 3 * DAY).unwrap();
    assert_eq!(machines(&history, &[], 1, START + DAY).len(), 120);
    (0..10).for_each(|_| history.tidy(START + 40 * DAY).unwrap());
    assert_eq!(machines(&history, &[], 1, START + 40 * DAY), [(0, 0), (120, 1), (240, 2)]);
    let rows: i64 = history.database.query_row("SELECT count(*) FROM samples", [], |row| row.get(0)).unwrap();
    assert_eq!(rows, 2 * (3 + 1));
}

#[test]
fn every_figure_comes_back_and_unknown_jobs_stay_unknown() {
    let value = |(column, number)| match column {
        &Column::Taken | &Column::TakenWithJobs => 1,
        &Column::Incomplete | &Column::TakenWithout(_) | &Column::TakenWithoutPendingCpus => 0,
        _ => number,
    };
    let sums = SampleSums(COLUMNS.iter().zip(100..).map(value).collect());
    let measures = sums.mean();
    assert_eq!(SampleSums::of(measures, true).0, sums.0);
    assert_eq!(
        measures.jobs,
        Some(Jobs { running: 103, idle: 104, held: 105, idle_visiting: 106, unmaterialized: 107 })
    );
    let column = COLUMNS.iter().position(|column| column.name() == "cpus_free").unwrap();
    assert_eq!(measures.figures.unwrap().free.cpus, 100 + column as u64);
    assert_eq!(SampleSums::of(reading(1).measures, true).mean().jobs, None);
}

#[test]
fn a_sum_of_pools_has_a_gap_where_one_has_and_stops_before_until() {
    let mut history = History::in_memory().unwrap();
    for (minute, pools) in (0..).zip([&[("a", 1)][..], &[("a", 1), ("b", 2)], &[("a", 1)]]) {
        sample(&mut history, minute, pools);
    }
    assert_eq!(machines(&history, &["a", "b"], 1, START + 600), [(0, 1), (1, 3)]);
    assert_eq!(series(&history, period("1y", "8m", ""), &[], START + 600).samples.len(), 2);
}

#[test]
fn a_day_with_a_hole_is_not_complete_and_steps_start_where_they_are_asked_to() {
    let mut history = History::in_memory().unwrap();
    (0..2880)
        .filter(|minute| !(100..116).contains(minute))
        .for_each(|minute| sample(&mut history, minute, &[("a", 1)]));
    let found = |since, step| {
        let samples = series(&history, period(since, "2024-10-06", step), &[], START + 2 * DAY + 60).samples;
        samples.iter().map(|sample| (sample.time - START, sample.complete, sample.coverage)).collect::<Vec<_>>()
    };
    assert_eq!(found("2024-10", "1d"), [(0, false, 1424.0 / 1440.0), (DAY, true, 1.0)]);
    assert_eq!(found("2024-10-05", "30d"), [(DAY, true, 1.0)]);
    assert_eq!(found("2024-10", "1mo"), [(-3 * DAY, false, 2864.0 / 7200.0)]);
}

#[test]
fn an_old_month_bears_its_own_date_and_a_sum_of_pools_that_shared_machines_says_so() {
    let mut history = History::in_memory().unwrap();
    (0..70).for_each(|day| sample(&mut history, 24 * 60 * day, &[("a", 1), ("b", 1), ("c", 1)]));
    history.note_sharing([("b", "a")], START).unwrap();
    let months = || PeriodQuestion { time_zone: Some("Europe/Berlin".into()), ..period("2024-11", "2025-01", "month") };
    let found = series(&history, months(), &[], START + 800 * DAY);
    let dates: Vec<_> = found.samples.iter().map(|sample| crate::query::time_in(sample.time, &found.zone)).collect();
    assert_eq!(dates, ["2024-11-01T00:00:00+01:00", "2024-12-01T00:00:00+01:00"]);
    let warns = |pools: &[&str]| {
        series(&history, period("2024-10", "", "day"), pools, START + DAY).notes.concat().contains("count twice")
    };
    assert_eq!([warns(&["a", "b"]), warns(&["a", "c"]), warns(&[])], [true, false, false]);
}

#[test]
fn a_reader_sees_one_moment_while_the_writer_goes_on() {
    let directory = tempfile::tempdir().unwrap();
    let mut history = History::open(&directory.path().join("history.sqlite")).unwrap();
    let door = history.door().unwrap();
    let read = |history: &History| machines(history, &["a"], 1, START + 102 * 60);
    sample(&mut history, 100, &[("a", 1)]);
    let [before, after] = door
        .read(|own| {
            let before = read(own);
            sample(&mut history, 101, &[("a", 2)]);
            [before, read(own)]
        })
        .unwrap();
    assert_eq!((before.len(), &before), (1, &after));
    assert_eq!(door.read(read).unwrap().len(), 2);
    history.close();
    assert_eq!(door.read(read), None);
}
