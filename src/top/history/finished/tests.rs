use fastrand::Rng;

use crate::model::calendar::{DAY, HOUR};
use crate::model::finished::{Batch, FinishedJob, Gatherer, JobsPage, Outcome, Run};
use crate::model::summary::{Tags, facet};
use crate::query::{Correction, CorrectionRequest, JobFigures, PeriodQuestion, ReportQuestion, UsageReport, time_text};
use crate::top::history::{History, Present};

const START: i64 = 20_000 * DAY;
const NOW: i64 = START + 2 * DAY;
const FIRST_DAY: [i64; 2] = [START, START + DAY];

/// Job `number` of the schedd `s` ends that many minutes after the start, and has run for as many seconds.
fn job(number: u32) -> FinishedJob {
    let run =
        Run { outcome: Some(Outcome::Succeeded), seconds: Some(number.into()), cores: Some(1.0), ..Run::default() };
    let tags = Tags::new([(facet::USER, ["ann", "bo"][number as usize % 2])]);
    FinishedJob { source: "s".into(), id: [number, 0], end: START + 60 * i64::from(number), tags, sums: run.into() }
}

fn batches(source: &str, jobs: impl IntoIterator<Item = FinishedJob>, read: [i64; 2]) -> Vec<Batch> {
    let mut gatherer = Gatherer::default();
    jobs.into_iter().for_each(|job| gatherer.add(job));
    gatherer.into_batches(Batch { source: source.into(), read: vec![read], ..Batch::default() })
}

fn page(batches: Vec<Batch>, sources: &[&str]) -> JobsPage {
    JobsPage { batches, sources: sources.iter().map(|&name| name.into()).collect(), ..JobsPage::default() }
}

fn period([since, until]: [i64; 2]) -> PeriodQuestion {
    PeriodQuestion { since: Some(time_text(since)), until: Some(time_text(until)), ..PeriodQuestion::default() }
}

fn report(history: &History, by: &[&str]) -> UsageReport {
    let by = by.iter().map(|&key| key.into()).collect();
    let question = ReportQuestion { period: period(FIRST_DAY), by, jobs: true, ..ReportQuestion::default() };
    history.report(&question, &Present::at(NOW)).unwrap()
}

/// Jobs, core seconds, and whether it is complete.
fn total(history: &History) -> (u64, f64, bool) {
    let UsageReport { total, complete, .. } = report(history, &[]);
    let JobFigures { finished, core_hours, .. } = total.jobs.unwrap_or_default();
    (finished, (3600.0 * core_hours.unwrap_or_default()).round(), complete)
}

fn correct(history: &mut History, correction: Correction) {
    let request = CorrectionRequest { correction, source: "a test".into(), is_confirmed: true };
    history.correct(&mut history.books().unwrap(), &request, &Present::at(NOW)).unwrap();
}

#[test]
fn each_job_counts_once_whoever_brings_it_and_however_often() {
    for seed in 0..30 {
        let (mut random, mut history) = (Rng::with_seed(seed), History::in_memory().unwrap());
        let mut told = std::collections::BTreeSet::new();
        // An import is refused if only another pool has read the schedd.
        for pool in ["a", "b"] {
            history.import_jobs(pool, batches("s", std::iter::empty(), FIRST_DAY), NOW).unwrap();
        }
        for _ in 0..8 {
            let count = random.usize(..100);
            let some = random.choose_multiple(1..300, count);
            told.extend(some.iter().copied());
            let (pool, batches) = (["a", "b"][random.usize(..2)], batches("s", some.into_iter().map(job), FIRST_DAY));
            match random.bool() {
                true => drop(history.import_jobs(pool, batches, NOW).unwrap()),
                false => drop(history.book_page_of_jobs(pool, page(batches, &["s"]), NOW).unwrap()),
            }
        }
        assert_eq!(total(&history), (told.len() as u64, told.iter().sum::<u32>().into(), true), "seed {seed}");
    }
}

#[test]
fn a_sum_of_which_a_part_is_known_is_called_an_estimate() {
    let mut history = History::in_memory().unwrap();
    let at_once = |number| FinishedJob { end: START, ..job(number) };
    history.import_jobs("a", batches("s", [at_once(2)], FIRST_DAY), NOW).unwrap();
    history.book_page_of_jobs("a", page(batches("s", [2, 4].map(at_once), FIRST_DAY), &[]), NOW).unwrap();
    assert_eq!(total(&history), (2, 5.0, false));
}

#[test]
fn a_schedd_that_is_not_read_lowers_the_coverage_until_it_is() {
    let mut history = History::in_memory().unwrap();
    history.book_page_of_jobs("a", page(batches("s", [job(1)], FIRST_DAY), &["s", "t"]), NOW).unwrap();
    assert!(report(&history, &[]).notes[0].ends_with("from t"));
    history.import_jobs("a", batches("t", [], [START, START + 6 * HOUR]), NOW).unwrap();
    assert_eq!(report(&history, &[]).total.coverage, 0.25);
    history.import_jobs("a", batches("t", [], FIRST_DAY), NOW).unwrap();
    assert_eq!(total(&history), (1, 1.0, true));
}

#[test]
fn a_job_that_has_flocked_moves_to_its_host_once_that_is_known() {
    let mut history = History::in_memory().unwrap();
    let away = FinishedJob { tags: Tags::new([(facet::COLLECTOR, "cm:9618")]), ..job(2) };
    history.import_jobs("a", batches("s", [job(1), away], FIRST_DAY), NOW).unwrap();
    let keys = |history: &History| {
        report(history, &["home", "pool"]).rows.iter().map(|row| row.by.join(">")).collect::<Vec<_>>()
    };
    assert_eq!(keys(&history), ["a>a"]);
    history
        .book_page_of_jobs("b", JobsPage { collectors: vec!["cm:9618".into()], ..JobsPage::default() }, NOW)
        .unwrap();
    assert_eq!(keys(&history), ["a>a", "a>b"]);
}

#[test]
fn jobs_follow_a_renaming_an_erasure_and_a_forgotten_user() {
    let mut history = History::in_memory().unwrap();
    let all = || batches("s", (1..=100).map(job), FIRST_DAY);
    history.import_jobs("old", all(), NOW).unwrap();
    correct(&mut history, Correction::RenamePool { old: "old".into(), new: "a".into() });
    assert_eq!(history.import_jobs("a", all(), NOW).unwrap().known, 100);

    correct(&mut history, Correction::Erase { pool: "a".into(), period: period([START + HOUR / 2, START + HOUR]) });
    history.book_page_of_jobs("a", page(all(), &["s"]), NOW).unwrap();
    assert_eq!(total(&history), (70, 5050.0 - 1335.0, false));
    history.import_jobs("a", all(), NOW).unwrap();
    assert_eq!(total(&history), (100, 5050.0, true));

    history.forget_user("ann").unwrap();
    let rows = report(&history, &["pool", "user"]).rows;
    assert_eq!(rows.iter().map(|row| row.by.join(" ")).collect::<Vec<_>>(), ["a bo", "a removed"]);
}
