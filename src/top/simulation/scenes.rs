//! Single faults, each with the answer that it must get.

use fastrand::Rng;

use super::world::{DAY, MINUTE, START_MS, Shape, World};
use crate::query::{HistoryQuestion, PeriodQuestion, time_text};

fn world(replicas: &[usize]) -> World {
    World::new(Shape { users: 2, replicas }, Rng::with_seed(1))
}

/// In each minute, one of two users has all the cores.
fn take_turns(world: &mut World, minutes: i64, mut at_each_minute: impl FnMut(&mut World, i64)) {
    for minute in 0..minutes {
        [0, 1].into_iter().for_each(|user| world.set(0, user, if minute as usize % 2 == user { 3 } else { 0 }));
        at_each_minute(world, minute);
        world.run(MINUTE - world.time % MINUTE);
    }
    world.rest(10);
}

#[test]
fn a_clock_that_is_wrong_for_a_while_moves_nothing_even_across_a_restart() {
    for (error, restarts) in [120, -DAY, DAY].into_iter().flat_map(|error| [(error, false), (error, true)]) {
        let mut world = world(&[1]);
        take_turns(&mut world, 6, |world, minute| {
            world.top.clock_error = if minute == 1 { error } else { 0 };
            if minute == 1 && restarts {
                world.stop_top(20);
            }
        });
        let context = format!("{error} s, restart {restarts}");
        assert_eq!(world.check_minutes(&context), 6, "{context}");
        world.check_totals(true, &context);
    }
}

#[test]
fn a_clock_that_stays_wrong_is_followed_and_the_report_says_so() {
    for error in [300, -300] {
        let mut world = world(&[2]);
        take_turns(&mut world, 20, |world, minute| {
            world.top.clock_error = if minute >= 2 { error } else { 0 };
            if minute == 4 {
                let so_far = world.report([0, 4 * MINUTE], &[], &[], 0);
                assert!(!so_far.complete && so_far.notes.concat().contains("out of place by 5m"), "{so_far:?}");
            }
        });
        world.check_totals(true, "");
        let [during, after] = [[3, 4], [18, 20]].map(|minutes| {
            let shift = if minutes[0] > 12 { error } else { 0 };
            world.report(minutes.map(|minute| MINUTE * minute + shift), &[], &[], 0).complete
        });
        assert_eq!([during, after], [false, true], "{error}");
    }
}

#[test]
fn a_leaf_whose_clock_steps_while_it_is_away_loses_and_doubles_nothing_that_it_saw() {
    for error in [40, -40, DAY, -DAY] {
        let mut world = world(&[1]);
        take_turns(&mut world, 6, |world, minute| match minute {
            1 => world.stop_top(3 * MINUTE),
            3 => {
                world.stop_leaf(0, 2);
                world.leaves[0].clock_error = error;
            }
            _ => {}
        });
        world.check_totals(false, "");
        // All that is lacking is a warm-up, and the time of the top's outage is in doubt but has its hours.
        let outage = world.report([MINUTE, 3 * MINUTE], &["user"], &[], 0);
        assert!(outage.total.coverage == 1.0 && outage.rows.len() == 2, "{error}: {outage:?}");
        assert!(world.check_minutes("") >= 2, "{error}");
    }
}

#[test]
fn a_leaf_that_restarts_while_the_top_is_down_loses_nothing() {
    let mut world = world(&[1]);
    take_turns(&mut world, 6, |world, minute| match minute {
        1 => world.stop_top(4 * MINUTE),
        2 => world.stop_leaf(0, 20),
        3 => world.kill_leaf(0, 20),
        _ => {}
    });
    assert_eq!(world.check_minutes(""), 6);
    let notes = world.report([0, 6 * MINUTE], &[], &[], 0).notes;
    assert!(notes.concat().contains("the leaf was briefly away for 40s"), "{notes:?}");
}

#[test]
fn a_long_break_is_not_covered() {
    let mut world = world(&[1]);
    take_turns(&mut world, 6, |world, minute| {
        if minute == 2 {
            world.stop_leaf(0, 70);
        }
    });
    assert_eq!(world.check_minutes(""), 4);
    assert_eq!(world.report([2 * MINUTE, 3 * MINUTE], &[], &[], 0).total.coverage, 0.0);
}

#[test]
fn replicas_that_both_fill_give_what_either_saw_and_one_that_is_whole_is_preferred() {
    for (pause, complete_minutes) in [(10, 3), (50, 4)] {
        let mut world = world(&[2]);
        take_turns(&mut world, 4, |world, minute| {
            if minute == 1 {
                world.wipe_leaf(0);
                world.run(pause);
                world.ask();
                world.wipe_leaf(1);
            }
        });
        assert_eq!(world.check_minutes(""), complete_minutes);
        // The machine that is in use has its next round 28 seconds into that minute.
        let hours = world.report([MINUTE, 2 * MINUTE], &[], &[], 0).total.hours[1].unwrap();
        assert!(3600.0 * hours >= 3.0 * 31.0, "{}", 3600.0 * hours);
    }
}

#[test]
fn a_doubt_outlives_both_the_supercollector_and_the_journal_that_raised_it() {
    let mut world = world(&[1]);
    world.set_all(0, 3);
    world.run(MINUTE - 10);
    world.stop_top(MINUTE);
    world.leaves[0].suspend(world.time, 40);
    world.run(MINUTE);
    world.set_all(0, 0);
    world.run(MINUTE + 30);
    world.stop_top(10);
    world.wipe_leaf(0);
    world.run(MINUTE);
    world.ask();
    let report = world.report([MINUTE, 2 * MINUTE], &[], &[], 0);
    assert!(!report.complete && report.notes.iter().any(|note| note.contains("out of place by 40s")), "{report:?}");
}

#[test]
fn a_question_just_after_a_restart_leaves_a_peak_across_pools_whole() {
    let peak = |asks: bool| {
        let mut world = world(&[1, 1]);
        world.stop_top(MINUTE);
        world.leaves[1].cut_until = MINUTE + 40;
        for (cpus, seconds) in [(3, 20), (1, 44)] {
            [0, 1].into_iter().for_each(|pool| world.set_all(pool, cpus));
            world.run(seconds);
        }
        if asks {
            world.ask();
        }
        world.run(2 * MINUTE);
        world.ask();
        world.report([0, 3 * MINUTE], &["user"], &[], 0)
    };
    let [asked, unasked] = [true, false].map(peak);
    assert_eq!((asked.total.peak_cpus, &asked), (Some(12), &unasked));
}

#[test]
fn the_minutes_in_which_a_pool_was_dead_are_not_complete() {
    for is_the_top in [false, true] {
        let mut world = world(&[1]);
        world.run(MINUTE + 50);
        if is_the_top {
            world.stop_top(106)
        } else {
            world.stop_leaf(0, 106)
        }
        world.run(4 * MINUTE + 10);
        let period =
            PeriodQuestion { since: Some(time_text(START_MS / 1000)), step: Some("1m".into()), ..Default::default() };
        let now = world.top.now(world.time);
        let (writer, _) = world.top.run.as_mut().unwrap();
        for pools in [vec![], vec!["p0".into()]] {
            let question = HistoryQuestion { period: period.clone(), pools, ..HistoryQuestion::default() };
            let samples =
                writer.with_history(now, |history, _, present| history.series(&question, present)).unwrap().samples;
            let complete =
                samples.iter().filter(|sample| sample.complete).map(|sample| (sample.time - START_MS / 1000) / MINUTE);
            assert_eq!(complete.collect::<Vec<_>>(), [0, 4, 5, 6]);
        }
    }
}

#[test]
fn a_journal_that_is_full_names_fewer_users_but_keeps_the_pools_hours() {
    let mut world = World::new(Shape { users: 20, replicas: &[1] }, Rng::with_seed(1));
    world.set(0, 0, 3);
    world.run(4 * MINUTE);
    world.stop_top(40 * MINUTE);
    world.leaves[0].run.as_ref().unwrap().observer.limit_journal(110_000);
    for round in 0..41 * MINUTE / 6 {
        (1..20).for_each(|user| world.set(0, user, 1 + round as u64 % 2));
        world.run(6);
    }
    world.ask();
    let [by_user, by_pool] = ["user", "pool"].map(|key| world.report([5 * MINUTE, 45 * MINUTE], &[key], &[], 0));
    let rows: Vec<_> = by_user.rows.iter().collect();
    let seconds: Vec<_> =
        rows.iter().map(|row| (&*row.by[0], (3600.0 * row.delivery.hours[1].unwrap()).round())).collect();
    assert!(matches!(seconds[..], [("other", 100.0..), ("u0", 7200.0), ("u1", 2400.0..3600.0), ..]), "{seconds:?}");
    assert_eq!(seconds.iter().map(|(_, seconds)| seconds).sum::<f64>(), (3.0 + 19.0 * 1.5) * 2400.0);
    assert_eq!([by_user.complete, by_pool.complete], [false, true]);
}
