//! Whole federations under random schedules of faults, on the real table and the real ends of a stream.

mod world;

use std::time::Duration;

use fastrand::Rng;

use self::world::{FULL, TIMING, World};
use crate::query::{PoolState, PoolView};

const SCHEDULES: u64 = 2000;
const FAULTY_STEPS: usize = 40;
/// Enough for a warm-up, and for a leaf that has gone to turn stale twice over.
const HEALING_STEPS: usize = 22;

#[test]
fn totals_are_right_or_say_that_they_are_not() {
    let play_half = |half| (half..SCHEDULES).step_by(2).for_each(play);
    std::thread::scope(|scope| {
        [0, 1].map(|half| scope.spawn(move || play_half(half))).map(|half| half.join().unwrap())
    });
}

fn play(seed: u64) {
    let mut world = World::new(Rng::with_seed(seed));
    for step in 0..FAULTY_STEPS + HEALING_STEPS {
        match step {
            ..FAULTY_STEPS => world.disturb(),
            FAULTY_STEPS => world.mend(),
            _ => {}
        }
        world.step();
        for view in world.supercollectors().flat_map(|node| world.views(node)) {
            check_always(&world, &view, seed);
        }
    }
    check_healed(&world, seed);
}

/// Each shard marks its summary with a digit of its own among the GPUs.
fn check_always(world: &World, PoolView { status, summary }: &PoolView, seed: u64) {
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
        for view in views {
            assert!(world.question_arrives(top, &view.status.name), "seed {seed}: no way down to {:?}", view.status);
        }
    }
}
