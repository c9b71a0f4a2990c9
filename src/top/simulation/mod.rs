//! Whole leaves and a whole supercollector, with their real state, journals and history, under clocks that step and kills
//! between any two writes.

mod disk;
mod leaf;
mod pool;
mod scenes;
mod top;
mod world;

use std::collections::BTreeMap;

use fastrand::Rng;

use self::world::{DAY, MINUTE, Shape, World};

const SCHEDULES: u64 = 48;
const FAULTY_SECONDS: i64 = 8 * MINUTE;
const CLOCK_ERRORS: [i64; 6] = [-DAY, -3600, -120, 120, 3600, DAY];

/// What may go wrong in one schedule. Each kind allows more than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Faults {
    /// Brief breaks of leaves, and anything at the top. No hour may be lost, and the books must be complete.
    Brief,
    /// A clock that is wrong for a while. No hour may be lost or doubled.
    Clocks,
    /// One that stays wrong. Hours may move, but no more.
    LastingClocks,
    /// Long breaks, lost states and full disks too. Hours may be lacking, but never unseen.
    Any,
}

#[test]
fn no_user_is_billed_more_than_was_used_and_a_complete_report_is_right() {
    let play_half = |half| (half..SCHEDULES).step_by(2).map(play).collect::<Vec<_>>();
    let halves = std::thread::scope(|scope| {
        [0, 1].map(|half| scope.spawn(move || play_half(half))).map(|half| half.join().unwrap())
    });
    let mut complete_minutes = BTreeMap::<_, Vec<_>>::new();
    for (faults, minutes) in halves.concat() {
        complete_minutes.entry(faults).or_default().push(minutes);
    }
    // Or the checks would have had nothing to judge.
    let of_any = &complete_minutes[&Faults::Any];
    assert!(of_any.iter().min() < of_any.iter().max() && of_any.iter().sum::<usize>() > 100, "{complete_minutes:?}");
}

#[test]
fn the_same_holds_for_thousands_of_users_whose_jobs_start_and_end_together() {
    let mut world = World::new(Shape { users: 3000, replicas: &[1] }, Rng::with_seed(1));
    for (cpus, seconds) in [(2, 10), (0, 10), (1, 10)] {
        world.set_all(0, cpus);
        world.run(seconds);
        world.kill_top(2);
    }
    world.kill_leaf(0, 4);
    world.run(MINUTE - 30);
    world.rest(10);
    world.check_totals(true, "");
    assert_eq!(world.check_minutes(""), 1);
}

/// Returns how many minutes were complete.
fn play(seed: u64) -> (Faults, usize) {
    let faults = [Faults::Brief, Faults::Clocks, Faults::LastingClocks, Faults::Any][seed as usize / 2 % 4];
    let replicas: &[usize] = [&[1][..], &[2], &[1, 2]][seed as usize % 3];
    let (mut world, context) =
        (World::new(Shape { users: 4, replicas }, Rng::with_seed(seed)), format!("seed {seed}, {faults:?}"));
    for _ in 0..FAULTY_SECONDS / 4 {
        world.change_some();
        disturb(&mut world, faults);
        world.run(4);
    }
    world.mend(faults != Faults::LastingClocks);
    // Long enough for any step of a clock to be believed.
    world.run(if faults == Faults::Brief { MINUTE } else { 12 * MINUTE });
    world.rest(10);

    world.check_totals(faults < Faults::Any, &context);
    let minutes = if faults == Faults::LastingClocks { 0 } else { world.check_minutes(&context) };
    assert!(
        faults != Faults::Brief || minutes as i64 == FAULTY_SECONDS / MINUTE + 1,
        "{context}: {minutes} minutes are complete"
    );
    (faults, minutes)
}

fn disturb(world: &mut World, faults: Faults) {
    let leaf = world.rng.usize(..world.leaves.len());
    let (brief, long) = (2 * world.rng.i64(0..10), world.rng.i64(30..200));
    let error = CLOCK_ERRORS[world.rng.usize(..CLOCK_ERRORS.len())];
    // A leaf that cannot tell how long it was away has lost that time.
    let (is_settled, is_wild) = (world.leaves[leaf].is_settled(world.time), faults == Faults::Any);
    // A journal that no one has read yet can only be placed by its own leaf's word.
    let is_known = world.leaves[leaf].run.as_ref().is_some_and(|run| run.observer.has_been_read());
    // Two steps of a leaf's clock that cancel out leave no trace for anyone to find.
    let is_known = is_known && world.leaves[leaf].clock_error == 0;
    match world.rng.u8(..50) {
        0 | 1 if is_settled || is_wild => world.kill_leaf(leaf, brief),
        2 if is_settled || is_wild => world.stop_leaf(leaf, brief),
        3 if is_settled || is_wild => world.leaves[leaf].frozen_until = world.time + brief,
        4 => world.kill_top(brief),
        5 => world.stop_top(long),
        6 => world.leaves[leaf].cut_until = world.time + long,
        7 | 8 => world.ask(),
        9 if faults >= Faults::Clocks => world.top.clock_error = error,
        10..13 if faults != Faults::LastingClocks => world.top.clock_error = 0,
        13 if is_wild && is_known => {
            world.stop_leaf(leaf, brief);
            world.leaves[leaf].clock_error = error;
        }
        18 if is_wild && is_known => world.leaves[leaf].clock_error = error,
        14 if is_wild => world.kill_leaf(leaf, long),
        15 if is_wild => world.wipe_leaf(leaf),
        16 if is_wild => world.leaves[leaf].disk_full_until = world.time + long,
        17 if is_wild && is_known => world.leaves[leaf].suspend(world.time, long),
        _ => {}
    }
}
