use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;

use super::*;
use crate::classad::AdText;
use crate::leaf::store::{Store, StoreConfig};
use crate::model::summary::{Figure, MAX_AREAS, Roster};
use crate::query::inquiry::{Body, Inquiry};
use crate::query::{PoolState, PoolStatus, overall};

/// Real stores under one supercollector, without a network.
struct Federation {
    stores: Vec<Store>,
    rosters: Rosters,
    findings: Findings,
    now: Instant,
}

impl Federation {
    fn of(pools: usize) -> Self {
        let now = Instant::now();
        let stores = (0..pools).map(|_| Store::new(StoreConfig::default(), now)).collect();
        Self { stores, rosters: Rosters::default(), findings: Findings::default(), now }
    }

    fn fill(&self, pool: usize, ads: impl Iterator<Item = String>) {
        let (store, mut poll) = (&self.stores[pool], self.stores[pool].begin_poll(0, self.now));
        ads.for_each(|ad| drop(store.stage(&mut poll, &AdText::from_lines(ad.split(';')).unwrap()).unwrap()));
        store.commit(0, poll);
    }

    fn views(&self) -> Vec<PoolView> {
        let view = |(pool, store): (usize, &Store)| {
            let status = PoolStatus { state: PoolState::Live, ..PoolStatus::missing(&pool.to_string()) };
            PoolView::new(status, Some(Arc::new(store.summary())))
        };
        let mut views: Vec<_> = self.stores.iter().enumerate().map(view).collect();
        self.findings.judge(&mut views, self.now);
        views
    }

    /// Returns how many rosters it has read.
    fn round(&mut self, is_reachable: impl Fn(usize) -> bool) -> usize {
        let (views, mut read) = (self.views(), 0);
        let store_of =
            |pool: &str| pool.parse().ok().filter(|&pool| is_reachable(pool)).map(|pool: usize| &self.stores[pool]);
        for (pool, areas) in self.rosters.outdated(&views) {
            let Some(store) = store_of(&pool) else { continue };
            let (mut items, mut roster) =
                (store.scan(&pool, &Inquiry::Roster(areas.clone()), Arc::default(), self.now).unwrap(), Roster::new());
            while let Some(Body::Traces(area, keys)) = items.next(store).unwrap().map(|item| item.body) {
                roster.entry(area).or_default().extend(keys);
            }
            self.rosters.take(&pool, &areas, roster, self.now);
            read += 1;
        }
        self.rosters.find_marks();
        let held = views.iter().map(|view| (view.status.name.clone(), 0, view.summary.as_ref().unwrap().marks.clone()));
        for (pool, _, marks) in self.rosters.due(&views, &held.collect::<Vec<_>>()) {
            store_of(&pool).into_iter().for_each(|store| marks.iter().for_each(|own| store.mark(own)));
        }
        self.findings = self.rosters.findings(&self.views(), self.now);
        read
    }

    /// Its cores, if the total is complete.
    fn cpus(&self) -> Option<u64> {
        let (total, pools) = overall(&self.views());
        total.get(Figure::CPUS).filter(|_| pools.iter().all(|pool| pool.status.state == PoolState::Live))
    }
}

/// Each has a power of two of cores, so that a total says which were counted.
fn host(number: u32, is_busy: bool) -> String {
    let state = if is_busy { "Claimed" } else { "Unclaimed" };
    format!(
        r#"MyType = "Machine"; Name = "slot1@n{number}.site{}.org"; State = "{state}"; Cpus = {}; MyAddress = "<10.0.0.{number}:1>""#,
        number % 3,
        1 << number
    )
}

fn pilot(number: u32) -> String {
    format!(
        r#"MyType = "Machine"; Name = "slot1@glidein_1@n{number}.site{}.org"; Cpus = {}; MyAddress = "<10.0.0.{number}:2>""#,
        number % 3,
        1 << (12 + number)
    )
}

#[test]
fn a_total_is_right_or_not_complete_and_one_round_settles_it() {
    for seed in 0..100 {
        let (mut random, mut federation) = (Rng::with_seed(seed), Federation::of(5));
        for _ in 0..6 {
            let busy: BTreeSet<_> = (0..10).filter(|_| random.bool()).collect();
            let (mut hosts, mut pilots) = (BTreeSet::new(), BTreeSet::new());
            for pool in 0..5 {
                let own: Vec<_> = (0..10).filter(|_| random.u64(..2 + seed % 12) == 0).collect();
                let is_overlay = pool % 2 == 1;
                federation.fill(
                    pool,
                    own.iter().map(|&at| if is_overlay { pilot(at) } else { host(at, busy.contains(&at)) }),
                );
                if is_overlay { &mut pilots } else { &mut hosts }.extend(own);
            }
            pilots.retain(|at| !(hosts.contains(at) && busy.contains(at)));
            let truth = hosts.iter().map(|at| 1 << at).chain(pilots.iter().map(|at| 1 << (12 + at))).sum();

            federation.now += 2 * TOLERANCE;
            assert!(federation.cpus().is_none_or(|cpus| cpus == truth), "seed {seed}");
            let unreachable = random.usize(..5);
            federation.round(|pool| pool != unreachable);
            federation.now += 2 * TOLERANCE;
            assert!(federation.cpus().is_none_or(|cpus| cpus == truth), "seed {seed}");
            federation.round(|_| true);
            assert_eq!((federation.cpus(), federation.round(|_| true)), (Some(truth), 0), "seed {seed}");
        }
    }
}

#[test]
fn a_pool_in_more_places_than_a_sketch_holds_is_compared_with_all() {
    let mut federation = Federation::of(3);
    let far =
        |number| format!(r#"MyType = "Machine"; Name = "n.site{number}.org"; Cpus = 1; MyAddress = "<10.0.0.1:1>""#);
    federation.fill(0, [far(7)].into_iter());
    federation.fill(1, (0..2 * MAX_AREAS).map(far));
    federation.fill(2, [far(8), far(9999)].into_iter());
    assert!(federation.stores[1].summary().sketch.unwrap().0.len() <= 3);
    assert_eq!(federation.cpus(), None);
    federation.round(|_| true);
    assert_eq!(federation.cpus(), Some(2 * MAX_AREAS as u64 + 1));
}

#[test]
fn the_hours_of_a_pool_that_was_cut_off_are_in_doubt_if_it_has_pilots_or_was_found_in_another() {
    for (guest, is_marked_on_return, is_in_doubt) in
        [(pilot(1), false, true), (host(1, true), true, true), (host(1, true), false, false)]
    {
        let (mut federation, mut vouching) = (Federation::of(2), Vouching::default());
        federation.fill(0, [host(1, true)].into_iter());
        federation.fill(1, [guest].into_iter());
        federation.round(|_| true);
        let (start, mut views) = (federation.now, federation.views());
        for (second, state) in [
            (0, PoolState::Live),
            (10, PoolState::Live),
            (25, PoolState::Stale),
            (40, PoolState::Stale),
            (55, PoolState::Live),
        ] {
            views[0].status.state = state;
            let marked = (is_marked_on_return && second == 55).then(|| ("1".into(), "0".into()));
            vouching.look(&views, marked.as_slice(), start + Duration::from_secs(second));
        }
        let overlapping = vouching.of(&views, start + Duration::from_secs(55), 55_000);
        let last = overlapping.get("0").and_then(|own| own.unsettled.last().copied());
        assert_eq!(last, is_in_doubt.then_some([10_000, 55_000]));
    }
}
