//! Pools, their leaves and one supercollector, in true time. It is counted in seconds from the start of the first minute
//! that is judged.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;

use super::leaf::LeafHost;
use super::pool::{Pool, ROUND};
use super::top::TopHost;
use crate::leaf::source::Sender;
use crate::model::summary::{Homes, Resource};
use crate::query::{PeriodQuestion, ReportQuestion, UsageReport, time_text};
use crate::top::books::{PEAK_DELAY_MS, SentRequest};
use crate::top::history::Present;

pub const STEP: i64 = 2;
pub const MINUTE: i64 = 60;
pub const DAY: i64 = 86_400;
/// Noon of a day in the middle of a month.
pub const START_MS: i64 = 1000 * (20_833 * DAY + DAY / 2);
/// Time for the first warm-up.
const LEAD: i64 = ROUND + 10;
/// The most cores that a user has.
const MOST_CPUS: u64 = 3;

pub struct Shape<'a> {
    pub users: usize,
    /// For each pool, its number of leaves.
    pub replicas: &'a [usize],
}

pub struct World {
    pub rng: Rng,
    pub time: i64,
    pub pools: Vec<Pool>,
    pub leaves: Vec<LeafHost>,
    pub top: TopHost,
    instances: u64,
}

impl World {
    pub fn new(Shape { users, replicas }: Shape<'_>, rng: Rng) -> Self {
        let leaves =
            replicas.iter().enumerate().flat_map(|(pool, &count)| (0..count).map(move |_| LeafHost::new(pool, -LEAD)));
        let (pools, top) = (replicas.iter().map(|_| Pool::new(users, -LEAD)).collect(), TopHost::new(-LEAD));
        let mut world = Self { rng, time: -LEAD, pools, leaves: leaves.collect(), top, instances: 0 };
        world.start_what_is_due();
        (0..replicas.len()).for_each(|pool| (0..users).for_each(|user| world.send(pool, user)));
        world.look_and_report();
        world.run(LEAD);
        world
    }

    pub fn run(&mut self, seconds: i64) {
        for _ in 0..seconds / STEP {
            self.time += STEP;
            self.start_what_is_due();
            for pool in 0..self.pools.len() {
                let now = self.time;
                (0..self.pools[pool].cpus.len())
                    .filter(|&user| Pool::is_sent(user, now))
                    .for_each(|user| self.send(pool, user));
            }
            self.look_and_report();
            if self.time % (3 * STEP) == 0 {
                self.read_journals(false);
            }
            let now = self.top.now(self.time);
            self.top.run.iter_mut().for_each(|(writer, _)| writer.tick(now));
            self.end_what_is_killed();
        }
    }

    /// All jobs end, and the books are brought up to date.
    pub fn rest(&mut self, seconds: i64) {
        (0..self.pools.len()).for_each(|pool| self.set_all(pool, 0));
        self.run(seconds);
        self.ask();
    }

    fn start_what_is_due(&mut self) {
        let now = self.time;
        if self.top.run.is_none() && now >= self.top.down_until {
            self.top.start(now);
        }
        for leaf in self.leaves.iter_mut().filter(|leaf| now >= leaf.down_until.max(leaf.frozen_until)) {
            if leaf.run.is_none() {
                self.instances += 1;
                leaf.start(self.instances, now);
                self.pools[leaf.pool].note_missed(leaf.saved, now);
                leaf.came_back = now;
            } else if now > leaf.looked + STEP {
                self.pools[leaf.pool].note_missed(leaf.looked, now);
                leaf.came_back = now;
            }
        }
    }

    fn look_and_report(&mut self) {
        let (now, instant) = (self.time, self.top.now(self.time).instant);
        for leaf in self.leaves.iter_mut().filter(|leaf| now >= leaf.frozen_until) {
            leaf.look(now);
            leaf.save(now, false);
            if let Some((run, (_, children))) =
                leaf.run.as_mut().zip(self.top.run.as_ref()).filter(|_| now >= leaf.cut_until)
            {
                let route = *run.route.get_or_insert_with(|| children.change(|table| table.open()));
                // Only too many runs that still seem to report are refused, and that passes.
                let _ = children.change(|table| table.receive(run.report(format!("p{}", leaf.pool)), route, instant));
            }
        }
    }

    fn end_what_is_killed(&mut self) {
        for leaf in 0..self.leaves.len() {
            let disk = self.leaves[leaf].disk.clone();
            let mut files = disk.0.lock();
            if files.fuse.take().is_some() {
                files.is_blown = false;
                self.end_leaf(leaf);
            }
        }
        if self.top.run.is_some() && self.top.database.fuse.load(Relaxed) < 100 {
            self.end_top();
        }
    }

    fn send(&self, pool: usize, user: usize) {
        let ad = self.pools[pool].ad(user);
        for leaf in self.leaves.iter().filter(|leaf| leaf.pool == pool && self.time >= leaf.frozen_until) {
            let (instant, Some(run)) = (leaf.moment(self.time).instant, &leaf.run) else { continue };
            run.observer.sources.from_condor.update(Ok(&ad), Sender::Daemons, instant).unwrap();
        }
    }

    pub fn set(&mut self, pool: usize, user: usize, cpus: u64) {
        self.pools[pool].set(user, cpus, self.time);
        self.send(pool, user);
    }

    pub fn set_all(&mut self, pool: usize, cpus: u64) {
        (0..self.pools[pool].cpus.len()).for_each(|user| self.set(pool, user, cpus));
    }

    pub fn change_some(&mut self) {
        let pool = self.rng.usize(..self.pools.len());
        let (user, cpus) = (self.rng.usize(..2 * self.pools[pool].cpus.len()), self.rng.u64(..=MOST_CPUS));
        if user < self.pools[pool].cpus.len() {
            self.set(pool, user, cpus);
        }
    }

    /// Within the next step, between any two of its writes or in the middle of one.
    pub fn kill_leaf(&mut self, leaf: usize, seconds: i64) {
        self.leaves[leaf].disk.0.lock().fuse = Some(self.rng.usize(..4));
        self.leaves[leaf].down_until = self.time + seconds;
    }

    pub fn stop_leaf(&mut self, leaf: usize, seconds: i64) {
        if self.time >= self.leaves[leaf].frozen_until {
            self.leaves[leaf].look(self.time);
            self.leaves[leaf].save(self.time, true);
        }
        self.leaves[leaf].down_until = self.time + seconds;
        self.end_leaf(leaf);
    }

    /// It starts again on an empty disk, and so has to fill.
    pub fn wipe_leaf(&mut self, leaf: usize) {
        self.end_leaf(leaf);
        self.leaves[leaf].disk.0.lock().by_name.clear();
    }

    /// Half of the time, the top does not notice, as when the host has lost power.
    fn end_leaf(&mut self, leaf: usize) {
        let route = self.leaves[leaf].run.take().and_then(|run| run.route).filter(|_| self.rng.bool());
        if let Some((route, (_, children))) = route.zip(self.top.run.as_ref()) {
            children.change(|table| table.close(route));
        }
    }

    /// Within the next step, between any two of its commits.
    pub fn kill_top(&mut self, seconds: i64) {
        self.top.database.fuse.store(self.rng.i64(0..3), Relaxed);
        self.top.down_until = self.time + seconds;
    }

    pub fn stop_top(&mut self, seconds: i64) {
        let now = self.top.now(self.time);
        self.top.run.iter_mut().for_each(|(writer, _)| writer.stop(now));
        self.top.down_until = self.time + seconds;
        self.end_top();
    }

    fn end_top(&mut self) {
        self.top.run = None;
        self.leaves.iter_mut().filter_map(|leaf| leaf.run.as_mut()).for_each(|run| run.route = None);
    }

    pub fn mend(&mut self, also_clock: bool) {
        self.top.down_until = self.time;
        self.top.clock_error *= i64::from(!also_clock);
        for leaf in &mut self.leaves {
            (leaf.cut_until, leaf.disk_full_until) = (self.time, self.time);
        }
    }

    /// Does what a question does before it is answered.
    pub fn ask(&mut self) {
        self.read_journals(true);
        let now = self.top.now(self.time);
        self.top.run.iter_mut().for_each(|(writer, _)| writer.save_books(now));
    }

    fn read_journals(&mut self, up_to_now: bool) {
        let (now, homes) = (self.top.now(self.time), Homes::default());
        let Some((writer, children)) = &mut self.top.run else { return };
        let wanted = writer.time(now) - if up_to_now { 0 } else { PEAK_DELAY_MS };
        let sources = children.with_table(|table| table.journal_sources(now.instant));
        for source in sources.iter().chain(&sources) {
            let is_reached = |leaf: &&LeafHost| self.time >= leaf.frozen_until.max(leaf.cut_until);
            let leaf = self.leaves.iter().filter(is_reached).find_map(|leaf| {
                leaf.run.as_ref().filter(|run| run.instance == source.instance).map(|run| (run, leaf.moment(self.time)))
            });
            let (homes, mut pages) = (homes.seen_from(&source.pool), 0);
            while let Some(books) = writer.books_to_fill(now)
                && let Some((request, (run, moment))) = books.plan(source, wanted, &homes, now.clocks).zip(leaf)
                && let Some(page) = run.observer.read_journal(request, moment.instant)
                && books.receive(source, SentRequest { request, time: now.clocks }, page, &homes, now.clocks)
            {
                pages += 1;
                assert!(pages < 100, "the reading of {source:?} does not end");
            }
        }
    }

    /// `later` moves the present forward, to reach hours that a clock has put in the future.
    pub fn report(&mut self, times: [i64; 2], by: &[&str], pools: &[&str], later: i64) -> UsageReport {
        let [since, until] = times.map(|time| Some(time_text(START_MS / 1000 + time)));
        let [by, pools] = [by, pools].map(|words| words.iter().map(|&word| word.to_owned()).collect());
        let question = ReportQuestion {
            period: PeriodQuestion { since, until, ..PeriodQuestion::default() },
            by,
            pools,
            ..ReportQuestion::default()
        };
        let now = self.top.now(self.time);
        let (writer, _) = self.top.run.as_mut().unwrap();
        let answer = writer.with_history(now, |history, _, present| {
            history.report(&question, &Present { now: present.now + later, ..*present })
        });
        answer.unwrap()
    }

    /// Over all time, wherever a clock has put it.
    pub fn check_totals(&mut self, must_be_all: bool, context: &str) {
        for pool in 0..self.pools.len() {
            let report = self.report([-7 * DAY / 2, 7 * DAY / 2], &["user"], &[&format!("p{pool}")], 10 * DAY);
            self.compare(pool, &report, [-LEAD, self.time], must_be_all, context);
        }
    }

    /// Returns how many minutes are complete in all pools.
    pub fn check_minutes(&mut self, context: &str) -> usize {
        let (minutes, pools) = (self.time / MINUTE, self.pools.len());
        let is_complete = |minute: &i64| {
            let times = [MINUTE * minute, MINUTE * (minute + 1)];
            let of_pool = |pool| {
                let report = self.report(times, &["user"], &[&format!("p{pool}")], 0);
                if report.complete {
                    self.compare(pool, &report, times, true, context);
                }
                report.complete
            };
            (0..pools).map(of_pool).filter(|is_complete| !is_complete).count() == 0
        };
        (0..minutes).filter(is_complete).count()
    }

    fn compare(&self, pool: usize, report: &UsageReport, times: [i64; 2], must_be_all: bool, context: &str) {
        let seconds = |hours: Option<f64>| 3600.0 * hours.unwrap_or_default();
        let rows: Vec<_> = report.rows.iter().collect();
        let booked: HashMap<_, _> =
            rows.iter().map(|row| (&*row.by[0], seconds(row.delivery.hours_of(Resource::Cpus)))).collect();
        let of_pool = seconds(report.total.hours_of(Resource::Cpus));
        assert!(
            (booked.values().sum::<f64>() - of_pool).abs() < 0.01,
            "{context}: the users do not add up to the pool"
        );
        for user in 0..self.pools[pool].cpus.len() {
            let (booked, [used, error]) =
                (booked.get(&*format!("u{user}")).copied().unwrap_or_default(), self.pools[pool].used(user, times));
            // A report calls a time whole if no more than two seconds of it are lacking.
            let allowed = error + 2.0 * MOST_CPUS as f64;
            assert!(
                booked <= used + allowed && (!must_be_all || booked >= used - allowed),
                "{context}: u{user} in p{pool} has {booked} core seconds for {used} ± {error} in {times:?}; {:?}",
                report.notes
            );
        }
    }
}
