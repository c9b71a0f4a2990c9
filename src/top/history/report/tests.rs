use crate::model::calendar::DAY;
use crate::model::journal::{Book, Level, Levels, Quality};
use crate::model::summary::{Figure, Homes, Links, Relation, Resource, Resources, Shard, Tags};
use crate::query::{
    Correction, CorrectionRequest, HistoryQuestion, PeriodQuestion, ReportQuestion, UsageReport, time_in, zone_named,
};
use crate::top::books::{Books, Stretch};
use crate::top::history::tests::period;
use crate::top::history::{History, Present};

fn second(time: &str) -> i64 {
    time.parse::<jiff::Timestamp>().unwrap().as_second()
}

fn levels(user: &str, cpus: u64) -> Levels {
    let claimed = Resources { cpus, ..Resources::default() };
    let of_machines = ((Book::Machines, Tags::new([("os", "LINUX")])), Level { claimed, capacity: 10 });
    [of_machines, ((Book::Holders, Tags::new([("user", user), ("group", "g")])), Level { claimed, capacity: 0 })].into()
}

struct Fixture {
    history: History,
    books: Books,
    now: i64,
}

impl Fixture {
    fn at(now: &str) -> Self {
        Self { history: History::in_memory().unwrap(), books: Books::default(), now: second(now) }
    }

    fn name_zone(&mut self, zone: &str) {
        self.history.set_time_zone(&zone_named(zone).unwrap(), self.now).unwrap();
        self.books = self.history.books().unwrap();
    }

    fn book(&mut self, pool: &str, times: [&str; 2], mut levels: Levels) {
        let (times, quality) =
            (times.map(|time| 1000 * second(time)), Quality { is_whole: true, ..Quality::default() });
        self.books.enter(
            Stretch { pool, shard: Shard::WHOLE, times, quality, changes: &[] },
            &mut levels,
            &Homes::default().seen_from(pool),
            1000 * self.now,
        );
        self.history.save(&mut self.books, self.now).unwrap();
    }

    fn ask(&self, period: PeriodQuestion, by: &[&str], pools: &[&str]) -> UsageReport {
        let [by, pools] = [by, pools].map(|words| words.iter().map(|&word| word.to_owned()).collect());
        self.history
            .report(&ReportQuestion { period, by, pools, ..ReportQuestion::default() }, &Present::at(self.now))
            .unwrap()
    }
}

fn core_hours(report: &UsageReport) -> Vec<Option<u64>> {
    report.rows.iter().map(|row| row.delivery.hours_of(Resource::Cpus).map(|hours| hours.round() as u64)).collect()
}

#[test]
fn months_are_exact_across_summer_time_even_when_they_are_old() {
    let mut fixture = Fixture::at("2026-11-20T00:00:00Z");
    fixture.book("a", ["2026-08-20T00:00:00Z", "2026-11-10T00:00:00Z"], levels("ann", 2));
    for years in [0, 3] {
        fixture.now += years * 365 * DAY;
        (0..200 * years).for_each(|_| fixture.history.thin_hours(fixture.now).unwrap());
        for (zone, october) in
            [("UTC", 744), ("Australia/Sydney", 743), ("Europe/Berlin", 745), ("Australia/Adelaide", 743)]
        {
            let months = PeriodQuestion { time_zone: Some(zone.into()), ..period("2026-09", "2026-11", "month") };
            let report = fixture.ask(months, &["user"], &[]);
            assert_eq!(
                (core_hours(&report), report.complete),
                (vec![Some(2 * 720), Some(2 * october)], true),
                "{zone}"
            );
            assert_eq!(report.total.utilisation().map(|share| (100.0 * share).round()), Some(20.0));
        }
    }
    let widened = fixture.ask(period("2026-09-10T06:00:00Z", "2026-09-11T06:00:00Z", ""), &["pool"], &[]);
    assert_eq!((core_hours(&widened), widened.complete), (vec![Some(2 * 48)], false));
    assert!(widened.notes[0].contains("widened to start at 2026-09-10T00:00:00Z"), "{:?}", widened.notes);
}

#[test]
fn time_without_data_lowers_the_coverage_and_is_not_zero() {
    let mut fixture = Fixture::at("2026-11-20T00:00:00Z");
    fixture.book("a", ["2026-11-01T00:00:00Z", "2026-11-02T06:00:00Z"], levels("ann", 2));
    fixture.book("b", ["2026-11-01T00:00:00Z", "2026-11-02T12:00:00Z"], levels("ann", 4));
    let days = || period("2026-11-01", "2026-11-04", "day");
    let report = fixture.ask(days(), &[], &[]);
    assert_eq!((core_hours(&report), report.complete), (vec![Some(144), Some(60), None], false));
    assert_eq!(report.rows.iter().map(|row| row.delivery.coverage).collect::<Vec<_>>(), [1.0, 0.375, 0.0]);

    let question = HistoryQuestion { period: days(), by: vec!["user".into()], ..HistoryQuestion::default() };
    let samples = fixture.history.series(&question, &Present::at(fixture.now)).unwrap().samples;
    let means: Vec<_> =
        samples.iter().map(|sample| (sample.measures.get(Figure::CPUS_CLAIMED), sample.complete)).collect();
    assert_eq!(means, [(Some(6), true), (Some(6), false)]);
}

#[test]
fn a_peak_across_pools_is_not_the_sum_of_theirs_and_is_unknown_where_it_was_not_kept() {
    let mut fixture = Fixture::at("2026-11-20T00:00:00Z");
    let hours = ["2026-11-01T00:00:00Z", "2026-11-01T01:00:00Z", "2026-11-01T02:00:00Z"];
    for (&times, uses) in hours.array_windows().zip([[8, 1, 1], [2, 7, 3]]) {
        ["a", "b", "c"].into_iter().zip(uses).for_each(|(pool, cpus)| fixture.book(pool, times, levels("ann", cpus)));
    }
    fixture.books.find_peaks(1000 * fixture.now, 1000 * fixture.now);
    fixture.book("a", ["2026-11-02T00:00:00Z", "2026-11-02T00:05:00Z"], levels("ann", 1));
    let notes = fixture.ask(period("2026-11", "", ""), &[], &[]).notes;
    assert!(notes.iter().any(|note| note.starts_with("in a, 5m of it was read late")), "{notes:?}");
    let peaks = |by: &[&str], pools: &[&str]| {
        let report = fixture.ask(period("2026-11", "", ""), by, pools);
        report.rows.iter().map(|row| row.delivery).chain([report.total]).map(|own| own.peak_cpus).collect::<Vec<_>>()
    };
    assert_eq!(peaks(&["pool", "user", "group"], &[]), [8, 7, 3, 12].map(Some));
    assert_eq!([peaks(&["user"], &[]), peaks(&["os"], &[])], [[Some(12); 2]; 2]);
    assert_eq!([peaks(&["user"], &["a", "b"]), peaks(&["user"], &["b"])], [[None; 2], [Some(7); 2]]);
    assert_eq!(fixture.ask(period("2026-11", "", ""), &[], &[]).total.peak_time, Some(second(hours[1])));
}

#[test]
fn rows_without_data_count_towards_the_limit() {
    let mut fixture = Fixture::at("2026-11-20T00:00:00Z");
    let pools: Vec<_> = (0..60).map(|number| format!("p{number}")).collect();
    for pool in &pools {
        fixture.book(pool, ["2017-01-01T00:00:00Z", "2017-01-02T00:00:00Z"], levels("ann", 1));
    }
    let (period, present) = (period("2017-01", "2026-11", "day"), Present::at(fixture.now));
    let refusal = fixture
        .history
        .report(&ReportQuestion { period, by: vec!["pool".into()], pools, ..ReportQuestion::default() }, &present);
    assert!(refusal.err().unwrap().to_string().contains("over the limit of 200000 rows"));
}

fn dates(report: &UsageReport) -> Vec<String> {
    report.rows.iter().map(|row| time_in(row.since, &report.zone)[5..16].to_owned()).collect()
}

#[test]
fn a_row_bears_its_own_date_where_only_other_days_are_kept() {
    let mut fixture = Fixture::at("2026-11-20T00:00:00Z");
    fixture.book("a", ["2026-05-01T00:00:00Z", "2026-07-01T00:00:00Z"], levels("ann", 1));
    let days =
        PeriodQuestion { time_zone: Some("America/Los_Angeles".into()), ..period("2026-06-01", "2026-06-04", "day") };
    let report = fixture.ask(days, &[], &[]);
    assert_eq!(dates(&report), ["06-01T00:00", "06-02T00:00", "06-03T00:00"]);
    assert!(!report.complete && report.notes.concat().contains("early or late"), "{:?}", report.notes);
}

#[test]
fn the_days_of_the_sites_zone_stay_exact_for_good_and_so_do_the_months_of_any_other() {
    // Each with a day in which its clocks change, if they do, and the hours of that day.
    for (zone, day, hours) in [
        ("America/Los_Angeles", "11-01", 25.0),
        ("Asia/Kathmandu", "10-11", 24.0),
        ("Australia/Lord_Howe", "10-04", 23.5),
    ] {
        let mut fixture = Fixture::at("2026-11-20T00:00:00Z");
        fixture.name_zone(zone);
        fixture.book("a", ["2026-08-20T00:00:00Z", "2026-11-10T00:00:00Z"], levels("ann", 2));
        fixture.now += 365 * DAY;
        (0..600).for_each(|_| fixture.history.thin_hours(fixture.now).unwrap());
        let report = fixture.ask(period("2026-10-01", "2026-11-09", "day"), &["user"], &[]);
        assert!(report.complete, "{zone}: {:?}", report.notes);
        for (date, found) in dates(&report).into_iter().zip(core_hours(&report)) {
            let length = if date.starts_with(day) { hours } else { 24.0 };
            assert_eq!((&date[5..], found), ("T00:00", Some((2.0 * length) as u64)), "{zone} {date}");
        }
        for (other, october) in [("UTC", 744), ("Europe/Berlin", 745), ("Australia/Adelaide", 743)] {
            let report = fixture.ask(
                PeriodQuestion { time_zone: Some(other.into()), ..period("2026-09", "2026-11", "month") },
                &[],
                &[],
            );
            assert_eq!(
                (core_hours(&report), report.complete),
                (vec![Some(2 * 720), Some(2 * october)], true),
                "{zone} {other}"
            );
        }
    }
}

#[test]
fn a_zone_that_is_named_later_holds_from_the_next_day_and_no_hour_is_lost() {
    let mut fixture = Fixture::at("2026-06-10T12:00:00Z");
    fixture.book("a", ["2026-06-05T00:00:00Z", "2026-06-10T12:00:00Z"], levels("ann", 1));
    ["Asia/Tokyo", "America/Los_Angeles"].into_iter().for_each(|zone| fixture.name_zone(zone));
    fixture.now = second("2026-06-20T00:00:00Z");
    fixture.book("a", ["2026-06-10T12:00:00Z", "2026-06-20T00:00:00Z"], levels("ann", 1));
    fixture.now += 365 * DAY;
    (0..400).for_each(|_| fixture.history.thin_hours(fixture.now).unwrap());
    let later = fixture.ask(period("2026-06-11", "2026-06-14", "day"), &[], &[]);
    assert_eq!((core_hours(&later), later.complete), (vec![Some(24); 3], true));
    assert_eq!(core_hours(&fixture.ask(period("2026-06", "2026-07", "month"), &[], &[])), [Some(15 * 24)]);
}

#[test]
fn shared_hours_count_once_where_the_other_pool_has_them_and_pilots_are_apart() {
    let linked = |relation, user, cpus| -> Levels {
        let links = Links::from_iter([(relation, "a".to_owned())]);
        levels(user, cpus).into_iter().map(|((book, tags), level)| ((book, links.added_to(&tags)), level)).collect()
    };
    let (mut fixture, days) = (
        Fixture::at("2026-11-20T00:00:00Z"),
        ["2026-11-01", "2026-11-02", "2026-11-03"].map(|day| format!("{day}T00:00:00Z")),
    );
    fixture.book("a", [&days[0], &days[1]], levels("ann", 8));
    fixture.book("twin", [&days[0], &days[2]], linked(Relation::Twin, "ann", 8));
    fixture.book("overlay", [&days[0], &days[1]], linked(Relation::Pilot, "bob", 6));
    let ask = |fixture: &Fixture, by: &[&str], pools: &[&str]| {
        let report = fixture.ask(period("2026-11-01", "2026-11-03", ""), by, pools);
        let deliveries = report.rows.iter().map(|row| row.delivery).chain([report.total]);
        deliveries
            .map(|own| {
                [own.hours_of(Resource::Cpus), own.pilot_core_hours].map(|hours| (hours.unwrap() / 24.0).round() as u64)
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(ask(&fixture, &["user"], &[]), [[16, 0], [0, 6], [16, 6]]);
    assert_eq!(ask(&fixture, &["pool"], &[]), [[8, 0], [6, 6], [16, 0], [16, 6]]);
    assert_eq!(ask(&fixture, &["os"], &["twin", "overlay"]), [[22, 0]; 2]);

    let request = CorrectionRequest {
        correction: Correction::RenamePool { old: "a".into(), new: "z".into() },
        is_confirmed: true,
        source: "root".into(),
    };
    fixture.history.correct(&mut fixture.books, &request, &Present::at(fixture.now)).unwrap();
    assert_eq!(ask(&fixture, &[], &[]), [[16, 6]]);
}
