//! Whole federations under random schedules of faults, on the real table and the real ends of a stream.

mod hours;
mod leaf;
mod world;

use std::time::Duration;

use fastrand::Rng;

use self::leaf::{FULL, JOB_UNITS, JOBS};
use self::world::{TIMING, World};
use crate::model::summary::Jobs;
use crate::query::{PoolState, PoolView};

const STEP: Duration = Duration::from_secs(1);
const SCHEDULES: u64 = 2000;
/// One schedule in so many keeps hours too, which takes ten times as long. A third of those spare the leaves.
const SCHEDULES_FOR_HOURS: u64 = 5;
const FAULTY_STEPS: usize = 40;
/// Enough for a warm-up, and for a leaf that has gone to turn stale twice over.
const HEALING_STEPS: usize = 22;

#[test]
fn totals_are_right_or_say_that_they_are_not() {
    let play_half = |half| (half..SCHEDULES).step_by(2).flat_map(play).collect::<Vec<_>>();
    let halves = std::thread::scope(|scope| {
        [0, 1].map(|half| scope.spawn(move || play_half(half))).map(|half| half.join().unwrap())
    });
    for losses in [Losses::None, Losses::OnlyReplicas, Losses::Some] {
        assert!(halves.concat().iter().filter(|&&own| own == losses).count() > 50, "too few schedules lose {losses:?}");
    }
}

/// Which leaves of a pool have missed something.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Losses {
    None,
    OnlyReplicas,
    Some,
}

fn play(seed: u64) -> Vec<Losses> {
    let (mut world, keeps_hours) = (World::new(Rng::with_seed(seed)), seed.is_multiple_of(SCHEDULES_FOR_HOURS));
    for step in 0..FAULTY_STEPS + HEALING_STEPS {
        match step {
            ..FAULTY_STEPS => world.disturb(seed.is_multiple_of(3 * SCHEDULES_FOR_HOURS)),
            FAULTY_STEPS => world.mend(),
            _ => {}
        }
        world.step(keeps_hours);
        for views in world.supercollectors().map(|node| world.views(node)) {
            views.iter().for_each(|view| check_always(&world, view, seed));
            check_jobs(&views, seed);
        }
    }
    check_healed(&world, seed);
    world.books.iter_mut().for_each(|books| books.save());
    (0..2).filter(|_| keeps_hours).map(|pool| check_hours(&world, pool, seed)).collect()
}

/// Hours never exceed the truth, and equal it if some leaf of each shard has seen everything.
fn check_hours(world: &World, pool: usize, seed: u64) -> Losses {
    let losses = match world.unharmed(pool).collect::<Vec<_>>() {
        shards if !shards.concat().contains(&false) => Losses::None,
        shards if shards.iter().all(|leaves| leaves.contains(&true)) => Losses::OnlyReplicas,
        _ => Losses::Some,
    };
    for books in &world.books {
        let (booked, truth) = (books.core_ticks[&pool.to_string()], world.core_ticks[pool]);
        let must_be_all =
            losses == Losses::None || (losses == Losses::OnlyReplicas && books.is_whole(&pool.to_string()));
        assert!(
            booked == truth || (booked < truth && !must_be_all),
            "seed {seed}: {booked} of {truth}, losing {losses:?}"
        );
    }
    losses
}

fn jobs_of(view: &PoolView) -> Jobs {
    view.summary.as_ref().and_then(|summary| summary.jobs).unwrap_or_default()
}

/// A queue counts whole or not at all, however old each pool's copy of it is.
fn check_jobs(views: &[PoolView], seed: u64) {
    let total: Jobs = views.iter().map(jobs_of).sum();
    let both = JOBS * JOB_UNITS.iter().sum::<u64>();
    let is_any_live = views.iter().any(|view| view.status.state == PoolState::Live);
    for count in [total.running, total.idle] {
        let is_in_part = [0, JOBS * JOB_UNITS[0], JOBS * JOB_UNITS[1]].contains(&count);
        assert!(count == both || (is_in_part && !is_any_live), "seed {seed}: {total:?} in {views:?}");
    }
}

fn check_always(world: &World, PoolView { status, summary, .. }: &PoolView, seed: u64) {
    let whole = summary.as_ref().map(|summary| summary.total().whole()).unwrap_or_default();
    assert!(
        [0, 1, 10, 100, 110].contains(&whole.gpus),
        "seed {seed}: something counts twice: {} in {status:?}",
        whole.gpus
    );
    if status.state.is_up() {
        assert!([1, 110].contains(&whole.gpus), "seed {seed}: a shard is lacking, unseen: {status:?}");
        // Clocks run up to a hundredth apart.
        let silence = world.silence(&status.name, whole.gpus == 110).mul_f64(0.99);
        assert!(silence < TIMING.stale_after, "seed {seed}: silent for {silence:?}, and yet {status:?}");
        assert!(
            status.age.unwrap() + Duration::from_millis(1) >= silence,
            "seed {seed}: refreshed on the way: {status:?}"
        );
    }
    if status.state == PoolState::Live {
        assert_eq!(whole.memory_mib, 0, "seed {seed}: figures from a silent feed pass for current: {status:?}");
        assert!(
            whole.cpus >= FULL * whole.slots,
            "seed {seed}: a leaf that is still filling passes for whole: {status:?}"
        );
    }
}

fn check_healed(world: &World, seed: u64) {
    for top in world.tops() {
        let views = world.views(top);
        let found = views.iter().map(|view| {
            let cpus = view.summary.as_ref().map(|summary| summary.total().whole().cpus);
            (view.status.name.clone(), view.status.state, cpus.unwrap_or_default())
        });
        assert_eq!(found.collect::<Vec<_>>(), world.recount(), "seed {seed}");
        for (pool, view) in views.iter().enumerate() {
            let [own, other] = [pool, 1 - pool].map(|home| world.truths[home].flocked * JOB_UNITS[home]);
            assert_eq!(jobs_of(view).running, JOBS * JOB_UNITS[pool] - own + other, "seed {seed}");
            assert!(world.question_arrives(top, &view.status.name), "seed {seed}: no way down to {:?}", view.status);
        }
    }
}
