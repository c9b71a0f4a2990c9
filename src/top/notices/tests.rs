use std::sync::Arc;

use super::*;
use crate::model::summary::{SlotCounts, Summary};
use crate::query::inquiry::Finding;
use crate::query::{CheckReport, PoolState, PoolStatus, PoolView};

const MINUTE: Duration = Duration::from_secs(60);
const NONE: [&str; 0] = [];

/// One pool, with what is drained in it.
struct Scene {
    notices: Notices,
    state: PoolState,
    machines: u64,
    drained: usize,
}

impl Scene {
    fn new() -> Self {
        Self { notices: Notices::default(), state: PoolState::Live, machines: 2000, drained: 0 }
    }

    /// The notices of so many minutes, with a restart in each.
    fn run(&mut self, minutes: usize) -> Vec<String> {
        let status = PoolStatus { state: self.state, ..PoolStatus::missing("p") };
        let mut summary = Summary::default();
        summary.groups.insert(Default::default(), SlotCounts { machines: self.machines, ..SlotCounts::default() });
        let pools = [PoolView::new(status.clone(), Some(Arc::new(summary)))];
        let finding = |number| Finding {
            pool: "p".into(),
            machine: format!("n{number}"),
            ..Finding::new(Finding::DRAINED, "fan".into(), &[])
        };
        let findings = (0..self.drained).filter(|_| self.state.is_up()).map(finding).collect();
        let report = CheckReport { findings, pools: vec![status], ..CheckReport::default() };
        let survey =
            Survey { now: 0, pools: &pools, report: Some(&report), history_failure: None, expiries: Vec::new() };
        for _ in 0..minutes {
            self.notices.review(&survey, MINUTE, 5 * MINUTE);
            self.notices = Notices::read(&serde_json::to_vec(&self.notices).unwrap()).unwrap();
        }
        let words = |Notice { subject, state, .. }| {
            format!("{state:?} {} {}", subject.kind, subject.name.unwrap_or("*".into()))
        };
        self.notices.waiting.drain(..).map(words).collect()
    }
}

#[test]
fn trouble_is_told_once_when_it_has_lasted_and_once_when_it_is_over() {
    let mut scene = Scene { drained: 1, ..Scene::new() };
    assert_eq!(scene.run(5), NONE);
    assert_eq!(scene.run(100), ["Firing drained n0"]);
    scene.drained = 0;
    assert_eq!(scene.run(100), ["Resolved drained n0"]);
    scene.drained = 1;
    assert_eq!(scene.run(3), NONE);
    scene.drained = 0;
    assert_eq!(scene.run(100), NONE);
}

#[test]
fn a_pool_that_falls_is_one_notice_and_mends_none_of_its_machines() {
    let mut scene = Scene { drained: 1, ..Scene::new() };
    scene.run(10);
    (scene.state, scene.machines) = (PoolState::Stale, 0);
    assert_eq!(scene.run(100), ["Firing pool_down *"]);
    (scene.state, scene.machines) = (PoolState::Live, 2000);
    assert_eq!(scene.run(100), ["Resolved pool_down *"]);
}

#[test]
fn many_machines_share_a_notice_even_if_they_come_one_by_one() {
    let mut scene = Scene { drained: 200, ..Scene::new() };
    assert_eq!(scene.run(7), ["Firing drained *"]);
    scene.drained = 1;
    assert_eq!(scene.run(7), NONE);
    scene.drained = 0;
    assert_eq!(scene.run(70), ["Resolved drained *"]);
    let one_more = |_| {
        scene.drained += 1;
        scene.run(7)
    };
    assert_eq!((0..30).flat_map(one_more).count(), 6);
}

#[test]
fn old_trouble_silences_no_new_one() {
    let mut scene = Scene { drained: 20, ..Scene::new() };
    assert_eq!(scene.run(100), ["Firing drained *"]);
    scene.drained = 21;
    assert_eq!(scene.run(100), ["Firing drained n20"]);
    scene.drained = 40;
    assert_eq!(scene.run(100), ["Firing drained *"]);
}

#[test]
fn a_pool_that_flaps_is_not_told_of_again_and_again() {
    for (minutes, expected) in [(2, 1), (10, 3)] {
        let mut scene = Scene::new();
        let turn = |state| {
            scene.state = state;
            scene.run(minutes)
        };
        assert_eq!([PoolState::Stale, PoolState::Live].repeat(30).into_iter().flat_map(turn).count(), expected);
    }
}

#[test]
fn a_drop_of_machines_lasts_until_they_are_back() {
    let mut scene = Scene::new();
    scene.run(1);
    scene.machines = 1700;
    assert_eq!(scene.run(200), ["Firing machines_dropped *"]);
    scene.machines = 1950;
    assert_eq!(scene.run(200), ["Resolved machines_dropped *"]);
}

#[test]
fn a_file_of_version_1_opens_whole() {
    let notices = Notices::read(include_bytes!("../../../tests/data/history/notices-version-1.json")).unwrap();
    let expected = ["Firing drained n0", "Resolved drained n0", "Firing machines_dropped *"];
    assert_eq!(Scene { notices, ..Scene::new() }.run(10), expected);
}

#[test]
fn a_failing_history_and_a_certificate_near_its_end_are_told_of_until_they_are_mended() {
    const DAY: i64 = crate::model::calendar::DAY;
    let mut notices = Notices::default();
    let mut run = |history_failure: Option<&str>, days_left: i64| {
        let (history_failure, expiries) = (history_failure.map(String::from), vec![("grpc", days_left * DAY)]);
        let survey = Survey { now: 0, pools: &[], report: None, history_failure, expiries };
        for _ in 0..10 {
            notices.review(&survey, MINUTE, 5 * MINUTE);
        }
        notices.waiting.drain(..).map(|own| format!("{:?} {}", own.state, own.subject.kind)).collect::<Vec<_>>()
    };
    assert_eq!(run(None, 22), NONE);
    assert_eq!(run(Some("the disk is full"), 20), ["Firing certificate_expiring", "Firing history_down"]);
    assert_eq!(run(None, 20), ["Resolved history_down"]);
    assert_eq!(run(None, 365), ["Resolved certificate_expiring"]);
}
