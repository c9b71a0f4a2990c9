use std::sync::Arc;

use super::*;
use crate::model::summary::{Shard, SlotCounts, Summary};
use crate::query::PoolState::{self, *};
use crate::query::{LeafInfo, SourceState, SourceStatus};

/// One pool, `chem`, which turns stale after 30 s and missing 100 s later.
struct Bench {
    table: PoolTable,
    now: Instant,
    sequence: u64,
}

impl Bench {
    fn new() -> Self {
        let timing = Timing { stale_after: Duration::from_secs(30), drop_after: Duration::from_secs(100) };
        Self { table: PoolTable::new(timing, 2, ["chem".to_owned()]), now: Instant::now(), sequence: 0 }
    }

    fn report(&mut self, instance: u64, source: SourceStatus, cpus: u64) -> LeafReport {
        let mut figures = SlotCounts::default();
        (figures.machines, figures.by_state[0].cpus) = (cpus.min(1), cpus);
        let summary = Some(Arc::new(Summary { groups: [(Vec::new(), figures)].into(), ..Summary::default() }));
        self.sequence += 1;
        LeafReport {
            pool: "chem".into(),
            shard: Shard::WHOLE,
            instance,
            sequence: self.sequence,
            leaf: Arc::new(LeafInfo { sources: vec![source], ..LeafInfo::default() }),
            summary_version: cpus,
            summary,
            age: Duration::ZERO,
            connected: true,
            via: Vec::new(),
        }
    }

    /// Each instance has the route of its own number.
    fn hear(&mut self, instance: u64, source: SourceStatus, cpus: u64) {
        let report = self.report(instance, source, cpus);
        self.table.receive(report, Route(instance), self.now).unwrap();
    }

    fn after(&mut self, seconds: u64) -> (PoolState, Option<u64>) {
        self.now += Duration::from_secs(seconds);
        let view = self.table.views(self.now).remove(0);
        (view.status.state, view.summary.map(|summary| summary.total().whole().cpus))
    }
}

fn working() -> SourceStatus {
    SourceStatus { has_slots: true, ..SourceStatus::default() }
}

fn warming() -> SourceStatus {
    SourceStatus { state: SourceState::Filling, ..working() }
}

fn failing(seconds: u64) -> SourceStatus {
    let lasted = Duration::from_secs(seconds);
    SourceStatus { state: SourceState::Failing, age: Some(lasted), troubled_for: lasted, ..working() }
}

#[test]
fn a_silent_pool_turns_stale_then_missing_and_comes_back() {
    let mut bench = Bench::new();
    assert_eq!(bench.after(0), (Missing, None));
    bench.hear(1, working(), 8);
    assert_eq!(
        [29, 1, 99, 1].map(|seconds| bench.after(seconds)),
        [(Live, Some(8)), (Stale, Some(8)), (Stale, Some(8)), (Missing, None)]
    );
    bench.hear(1, working(), 9);
    assert_eq!(bench.after(0), (Live, Some(9)));
}

#[test]
fn a_failing_source_is_stale_however_often_its_leaf_reports() {
    let mut bench = Bench::new();
    bench.hear(1, failing(99), 8);
    assert_eq!([bench.after(0), bench.after(1)], [(Stale, Some(8)), (Missing, None)]);
}

#[test]
fn repeated_and_late_reports_change_nothing() {
    let mut bench = Bench::new();
    let (earlier, later) = (bench.report(1, working(), 8), bench.report(1, working(), 9));
    bench.table.receive(later.clone(), Route(1), bench.now).unwrap();
    bench.after(29);
    for report in [earlier, later] {
        bench.table.receive(report, Route(2), bench.now).unwrap();
    }
    assert_eq!(bench.after(1), (Stale, Some(9)));
}

#[test]
fn a_heartbeat_vouches_only_for_the_summary_that_is_held() {
    let mut bench = Bench::new();
    bench.hear(1, working(), 8);
    bench.after(29);
    for (cpus, outcome) in [(8, Ok(())), (9, Err(Refusal::NoSummary))] {
        let heartbeat = LeafReport { summary: None, ..bench.report(1, working(), cpus) };
        assert_eq!(bench.table.receive(heartbeat, Route(1), bench.now), outcome);
    }
    assert_eq!(bench.after(29), (Live, Some(8)));
}

#[test]
fn old_figures_stand_until_a_restarted_leaf_catches_up() {
    let mut bench = Bench::new();
    bench.hear(1, working(), 8);
    for instance in 2..20 {
        bench.table.close(Route(instance - 1));
        bench.after(1);
        bench.hear(instance, warming(), 3);
        assert_eq!(bench.after(1), (Warming, Some(8)));
    }
    assert_eq!(bench.table.views(bench.now)[0].status.age, Some(Duration::from_secs(36)));
    bench.hear(19, warming(), 8);
    assert_eq!(bench.after(1), (Live, Some(8)));
    bench.hear(19, warming(), 7);
    assert_eq!(bench.after(1), (Live, Some(7)));
}

#[test]
fn old_figures_go_when_the_warm_up_ends() {
    let mut bench = Bench::new();
    bench.hear(1, working(), 8);
    bench.table.close(Route(1));
    bench.hear(2, SourceStatus { age: None, ..failing(1) }, 0);
    assert_eq!(bench.after(1), (Stale, Some(8)));
    bench.hear(2, working(), 3);
    assert_eq!(bench.after(1), (Live, Some(3)));
}

#[test]
fn two_leaves_of_one_pool_count_once() {
    let mut bench = Bench::new();
    bench.hear(2, working(), 9);
    for (instance, cpus) in [(1, 8), (2, 9), (1, 8), (2, 9)] {
        bench.hear(instance, working(), cpus);
        assert_eq!(bench.after(1), (Live, Some(8)));
    }
    bench.table.close(Route(1));
    assert_eq!(bench.after(0), (Live, Some(9)));
}

#[test]
fn only_a_pool_that_has_stopped_can_be_forgotten() {
    let mut bench = Bench::new();
    bench.hear(1, working(), 8);
    assert_eq!(bench.table.forget("chem", bench.now), Forgetting::StillReporting);
    bench.table.close(Route(1));
    assert_eq!(bench.table.forget("chem", bench.now), Forgetting::Forgotten { expected: true });
    assert_eq!(bench.table.forget("chem", bench.now), Forgetting::Unknown);
}

#[test]
fn shards_add_up_a_lost_one_is_stale_and_two_counts_never_mix() {
    let mut bench = Bench::new();
    let hear = |bench: &mut Bench, instance, shard: &str, cpus| {
        let report = LeafReport { shard: shard.parse().unwrap(), ..bench.report(instance, working(), cpus) };
        bench.table.receive(report, Route(instance), bench.now)
    };
    hear(&mut bench, 1, "0/2", 3).unwrap();
    assert_eq!(bench.after(1), (Stale, Some(3)));
    hear(&mut bench, 2, "1/2", 5).unwrap();
    assert_eq!(bench.after(1), (Live, Some(8)));
    assert_eq!(bench.after(28), (Stale, Some(8)));

    assert_eq!(hear(&mut bench, 3, "0/1", 8), Err(Refusal::ShardCount { theirs: 1, ours: 2 }));
    bench.table.close(Route(2));
    hear(&mut bench, 3, "0/1", 8).unwrap();
    assert_eq!(bench.after(1), (Live, Some(8)));
}

#[test]
fn a_lost_shard_stands_for_as_long_as_its_pool_does() {
    let mut bench = Bench::new();
    let hear = |bench: &mut Bench, instance, shard: &str| {
        let report = LeafReport { shard: shard.parse().unwrap(), ..bench.report(instance, working(), 4) };
        bench.table.receive(report, Route(instance), bench.now).unwrap();
    };
    hear(&mut bench, 2, "1/2");
    bench.after(1000);
    hear(&mut bench, 1, "0/2");
    assert_eq!([bench.after(129), bench.after(1)], [(Stale, Some(8)), (Missing, None)]);
}

#[test]
fn replicas_that_are_far_apart_are_flagged() {
    let mut bench = Bench::new();
    bench.hear(1, working(), 100);
    let flagged = [81, 79].map(|cpus| {
        bench.hear(2, working(), cpus);
        bench.table.views(bench.now)[0].status.leaves_disagree
    });
    assert_eq!(flagged, [false, true]);
}

#[test]
fn a_relay_passes_on_age_and_absence_and_refuses_its_own_word() {
    let (mut relay, mut top) = (Bench::new(), Bench::new());
    relay.table.expect("bio").unwrap();
    assert_eq!(relay.table.expect("third"), Err(Refusal::TooManyPools(2)));
    relay.hear(1, working(), 8);
    relay.after(25);
    let mut news = relay.table.news(0, relay.now);
    assert_eq!(news.expected, ["bio"]);
    top.table.receive(news.reports.remove(0), Route(1), top.now).unwrap();
    assert_eq!([top.after(4), top.after(1)], [(Live, Some(8)), (Stale, Some(8))]);
    assert!(relay.table.news(news.revision, relay.now).reports.is_empty());

    let echo = top.table.news(0, top.now).reports.remove(0);
    assert_eq!(relay.table.receive(echo, Route(2), relay.now), Err(Refusal::Loop));
}

#[test]
fn a_replica_that_gets_no_ads_yields_to_one_that_does() {
    let mut bench = Bench::new();
    bench.hear(1, working(), 0);
    bench.hear(2, working(), 8);
    assert_eq!(bench.after(1), (Live, Some(8)));
}

#[test]
fn a_restarted_leaf_has_not_caught_up_while_a_schedd_is_lacking() {
    let mut bench = Bench::new();
    let states = [(1, working(), 2), (2, warming(), 1), (2, warming(), 2)].map(|(instance, source, schedulers)| {
        bench.table.close(Route(1));
        let mut report = bench.report(instance, source, 8);
        Arc::make_mut(report.summary.as_mut().unwrap()).schedulers = schedulers;
        bench.table.receive(report, Route(instance), bench.now).unwrap();
        bench.after(1).0
    });
    assert_eq!(states, [Live, Warming, Live]);
}
