//! Leaves, relays and tops, each with a clock of its own, joined by streams that misbehave.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::STEP;
use super::hours::{SimulatedBooks, SimulatedJournal, TICKS_IN_A_STEP};
use super::leaf::{FULL, JOBS, SimulatedLeaf, Truth};
use crate::federation::{Inflow, LeafReport, News, Outflow, PoolTable, Route, Target, Timing};
use crate::model::summary::Shard;
use crate::query::{JobCounter, PoolState, PoolView};

pub const TIMING: Timing = Timing { stale_after: Duration::from_secs(6), drop_after: Duration::from_secs(10) };
pub const TOPS: usize = 2;

struct Node {
    /// Its clock reads this at the start, and runs at this rate.
    clock: (Instant, f64),
    role: Role,
    dead_until: u32,
    frozen_until: u32,
}

#[allow(clippy::large_enum_variant, reason = "a world has few nodes")]
enum Role {
    Supercollector(PoolTable),
    Leaf(SimulatedLeaf),
}

#[derive(Clone)]
enum Down {
    Clock(Duration),
    Refusal(String, u64),
}

struct Edge {
    child: usize,
    parent: usize,
    stream: Option<Stream>,
    stalled_until: u32,
    /// Streams that the child has given up and the parent has not, with when it will.
    half_open: Vec<(Stream, u32)>,
}

struct Stream {
    route: Route,
    inflow: Inflow,
    outflow: Outflow,
    up: VecDeque<(LeafReport, Duration)>,
    down: VecDeque<Down>,
    /// Something that was delivered, to be delivered again.
    echo: Option<(LeafReport, Duration)>,
}

pub struct World {
    rng: Rng,
    time: u32,
    nodes: Vec<Node>,
    links: Vec<Edge>,
    pub truths: [Truth; 2],
    /// When any leaf last spoke, by pool, number of shards and shard.
    last_spoke: HashMap<(usize, u32, u32), u32>,
    pub books: [SimulatedBooks; TOPS],
    /// What each pool has really used.
    pub core_ticks: [u64; 2],
    /// All nodes share it, so it often has to tell that its last count is of other queues.
    job_counter: RefCell<JobCounter>,
}

impl World {
    /// Nodes are the tops, then relays, then leaves. Each reports to one or two before it, and every
    /// pool reaches both tops. Sometimes a top reports to a relay too, which makes a loop.
    pub fn new(rng: Rng) -> Self {
        let mut world = Self {
            rng,
            job_counter: RefCell::default(),
            time: 0,
            nodes: Vec::new(),
            links: Vec::new(),
            truths: [Truth { cpus: FULL, flocked: 0 }; 2],
            last_spoke: HashMap::new(),
            books: std::array::from_fn(SimulatedBooks::new),
            core_ticks: [0; 2],
        };
        let supercollectors = TOPS + world.rng.usize(1..=3);
        for node in 0..supercollectors {
            world.add(Role::Supercollector(PoolTable::new(TIMING, 10, [])), if node < TOPS { 0 } else { node });
        }
        if world.rng.u8(..3) == 0 {
            world.link(0, supercollectors - 1);
        }
        for pool in 0..2 {
            let (count, replicas) = (world.rng.u32(1..=2), world.rng.u64(1..=2));
            for (index, surplus) in (0..count).flat_map(|index| (0..replicas).map(move |surplus| (index, surplus))) {
                let mut leaf = SimulatedLeaf::new(pool, Shard { index, count }, surplus, world.rng.u64(..));
                if count * replicas as u32 == 1 && world.rng.u8(..3) == 0 {
                    leaf.side_fails = 5..u32::MAX;
                }
                world.add(Role::Leaf(leaf), supercollectors);
            }
        }
        world
    }

    fn add(&mut self, role: Role, parents_below: usize) {
        let clock = (Instant::now() + Duration::from_secs(self.rng.u64(..100_000)), 0.996 + self.rng.f64() * 0.008);
        self.nodes.push(Node { clock, role, dead_until: 0, frozen_until: 0 });
        let mut parents: Vec<_> = (0..2).filter_map(|_| self.rng.choice(0..parents_below)).collect();
        if parents.iter().all(|&parent| parent < TOPS) {
            parents = (0..parents_below.min(TOPS)).collect();
        }
        parents.dedup();
        parents.into_iter().for_each(|parent| self.link(self.nodes.len() - 1, parent));
    }

    fn link(&mut self, child: usize, parent: usize) {
        self.links.push(Edge { child, parent, stream: None, stalled_until: 0, half_open: Vec::new() });
    }

    fn now(&self, node: usize) -> Instant {
        let (start, rate) = self.nodes[node].clock;
        start + (STEP * self.time).mul_f64(rate)
    }

    fn is_running(&self, node: usize) -> bool {
        self.time >= self.nodes[node].dead_until.max(self.nodes[node].frozen_until)
    }

    fn table(&self, node: usize) -> Option<&PoolTable> {
        if let Role::Supercollector(table) = &self.nodes[node].role { Some(table) } else { None }
    }

    pub fn disturb(&mut self, spares_leaves: bool) {
        let nodes = if spares_leaves { self.supercollectors().count() } else { self.nodes.len() };
        let (node, link) = (self.rng.usize(..nodes), self.rng.usize(..self.links.len()));
        let until = self.time + self.rng.u32(..20);
        match (self.rng.u8(..14), &mut self.links[link]) {
            (0 | 1, _) => self.restart(node, until),
            (2, _) => self.nodes[node].frozen_until = until,
            (3, link) => link.stalled_until = until,
            (4, link) => link.half_open.extend(link.stream.take().map(|stream| (stream, until))),
            (5, Edge { stream: Some(stream), .. }) => drop(stream.up.pop_front()),
            (6, Edge { stream: Some(stream), .. }) => stream.up.extend(stream.echo.clone()),
            (7, Edge { stream: Some(stream), .. }) => stream.up.make_contiguous().reverse(),
            (8, _) if self.rng.u8(..4) == 0 && !spares_leaves => self.reshard(node, until),
            (9 | 10, _) => self.trouble_source(node, until),
            _ => self.truths[node % 2] = Truth { cpus: self.rng.u64(FULL..FULL + 20), flocked: self.rng.u64(..=JOBS) },
        }
    }

    fn trouble_source(&mut self, node: usize, until: u32) {
        match &mut self.nodes[node].role {
            Role::Leaf(leaf) if self.rng.bool() => leaf.silent = self.time..until,
            Role::Leaf(leaf) if leaf.side_fails.end < self.time => leaf.side_fails = self.time..until,
            _ => {}
        }
    }

    /// A parent learns of a child's end at once, or only later, as when its host has lost power.
    fn restart(&mut self, node: usize, until: u32) {
        self.nodes[node].dead_until = until;
        self.books.get_mut(node).into_iter().for_each(SimulatedBooks::restart);
        match &mut self.nodes[node].role {
            Role::Supercollector(table) => *table = PoolTable::new(TIMING, 10, []),
            Role::Leaf(leaf) => {
                (leaf.journal, leaf.is_harmed) = (SimulatedJournal::new(self.time), true);
                (leaf.instance, leaf.sequence, leaf.warm_at) = (self.rng.u64(..), 0, until + self.rng.u32(..5))
            }
        }
        for link in &mut self.links {
            if link.parent == node {
                (link.stream, link.half_open) = (None, Vec::new());
            } else if link.child == node {
                let noticed = self.time + self.rng.u32(..2) * 10;
                link.half_open.extend(link.stream.take().map(|stream| (stream, noticed)));
            }
        }
    }

    /// Turns the shards of a pool into replicas of the whole.
    fn reshard(&mut self, node: usize, until: u32) {
        for other in 0..self.nodes.len() {
            if let Role::Leaf(leaf) = &mut self.nodes[other].role
                && leaf.pool == node % 2
            {
                leaf.shard = Shard::WHOLE;
                self.restart(other, until);
            }
        }
    }

    /// Half-open streams are left to time out, and some sources without machines fail for good.
    pub fn mend(&mut self) {
        for node in &mut self.nodes {
            (node.dead_until, node.frozen_until) = (0, 0);
            if let Role::Leaf(leaf) = &mut node.role {
                leaf.warm_at = leaf.warm_at.min(self.time + 4);
                leaf.silent.end = leaf.silent.end.min(self.time);
            }
        }
        self.links.iter_mut().for_each(|link| link.stalled_until = 0);
    }

    pub fn step(&mut self, keeps_hours: bool) {
        self.time += 1;
        if keeps_hours {
            self.write_journals();
        }
        // The lowest links go first, so that news crosses all tiers in one step.
        for mut link in std::mem::take(&mut self.links).into_iter().rev() {
            self.run(&mut link);
            self.links.insert(0, link);
        }
        if keeps_hours {
            self.read_journals();
        }
    }

    fn write_journals(&mut self) {
        for (ticks, truth) in self.core_ticks.iter_mut().zip(self.truths) {
            *ticks += 2 * truth.cpus * TICKS_IN_A_STEP;
        }
        for node in 0..self.nodes.len() {
            let is_running = self.is_running(node);
            match &mut self.nodes[node].role {
                Role::Leaf(leaf) if is_running => leaf.write_journal(&self.truths, self.time),
                Role::Leaf(leaf) => leaf.is_harmed = true,
                Role::Supercollector(_) => {}
            }
        }
    }

    fn read_journals(&mut self) {
        let mut all = std::mem::take(&mut self.books);
        for (top, books) in all.iter_mut().enumerate().filter(|(top, _)| self.is_running(*top)) {
            let table = self.table(top).unwrap();
            let sources = table.journal_sources(self.now(top));
            // Replicas wait for each other, so they get a second turn.
            for source in sources.iter().chain(sources.iter().filter(|source| source.has_replica())) {
                let leaf = self.leaf_behind(top, &source.pool, table.target(&source.pool, source.instance));
                books.read(source, leaf.map(|leaf| &leaf.journal), self.time);
            }
            if self.time.is_multiple_of(7) {
                books.save();
            }
        }
        self.books = all;
    }

    /// For each of the pool's shards, whether each of its leaves has seen everything.
    pub fn unharmed(&self, pool: usize) -> impl Iterator<Item = Vec<bool>> {
        let of_shard = move |index| self.leaves().filter(move |leaf| (leaf.pool, leaf.shard.index) == (pool, index));
        (0..2)
            .map(move |index| of_shard(index).map(|leaf| !leaf.is_harmed).collect::<Vec<_>>())
            .filter(|leaves| !leaves.is_empty())
    }

    fn run(&mut self, link: &mut Edge) {
        let (child_runs, parent_runs) = (self.is_running(link.child), self.is_running(link.parent));
        let delivers = parent_runs && self.time >= link.stalled_until;
        let (childs_now, parents_now, time) = (self.now(link.child), self.now(link.parent), self.time);
        let news =
            link.stream.as_ref().filter(|_| child_runs).map(|stream| self.news(link.child, stream.outflow.revision));
        let Role::Supercollector(table) = &mut self.nodes[link.parent].role else { unreachable!() };
        if let (Some(stream), Some(mut news)) = (&mut link.stream, news) {
            for message in stream.down.drain(..) {
                match message {
                    Down::Clock(reading) => stream.outflow.hear_clock(reading, childs_now),
                    Down::Refusal(pool, instance) => stream.outflow.hear_refusal(pool, instance),
                }
            }
            stream.outflow.shorten(&mut news);
            let stamp = stream.outflow.stamp(childs_now);
            stream.up.extend(news.reports.into_iter().map(|report| (report, stamp)));
        }
        if !delivers {
            return;
        }
        for stream in link.stream.iter_mut().chain(link.half_open.iter_mut().map(|(stream, _)| stream)) {
            stream.deliver(table, parents_now);
        }
        link.half_open.extract_if(.., |(_, until)| *until <= time).for_each(|(stream, _)| table.close(stream.route));
        if child_runs {
            link.stream.get_or_insert_with(|| Stream {
                route: table.open(),
                inflow: Inflow::new(parents_now),
                outflow: Outflow::new(childs_now),
                up: VecDeque::new(),
                down: VecDeque::new(),
                echo: None,
            });
        }
    }

    fn news(&mut self, node: usize, revision: u64) -> News {
        let now = self.now(node);
        let leaf = match &mut self.nodes[node].role {
            Role::Supercollector(table) => return table.news(revision, now),
            Role::Leaf(leaf) => leaf,
        };
        self.last_spoke.insert((leaf.pool, leaf.shard.count, leaf.shard.index), self.time);
        News { reports: vec![leaf.report(&self.truths, self.time)], ..News::default() }
    }

    pub fn tops(&self) -> impl Iterator<Item = usize> {
        0..TOPS
    }

    pub fn supercollectors(&self) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(|&node| self.table(node).is_some())
    }

    pub fn views(&self, node: usize) -> Vec<PoolView> {
        let mut views = self.table(node).unwrap().views(self.now(node));
        let (_, notable) = self.table(node).unwrap().notable_views(u64::MAX, self.now(node));
        for PoolView { status, .. } in views.iter().filter(|view| view.status.state != PoolState::Live) {
            assert!(notable.iter().any(|own| own.status.name == status.name), "its watchers miss {status:?}");
        }
        self.job_counter.borrow_mut().settle(&mut views);
        views
    }

    /// How long the quietest shard of a pool has really said nothing.
    pub fn silence(&self, pool: &str, is_sharded: bool) -> Duration {
        let count = 1 + u32::from(is_sharded);
        STEP * (0..count)
            .map(|index| self.time - self.last_spoke[&(pool.parse().unwrap(), count, index)])
            .max()
            .unwrap()
    }

    fn leaves(&self) -> impl Iterator<Item = &SimulatedLeaf> {
        self.nodes.iter().filter_map(|node| if let Role::Leaf(leaf) = &node.role { Some(leaf) } else { None })
    }

    /// For each shard, the replica with the lowest instance.
    pub fn recount(&self) -> Vec<(String, PoolState, u64)> {
        let row = |pool: usize| {
            let of_shard = |index| self.leaves().filter(move |leaf| (leaf.pool, leaf.shard.index) == (pool, index));
            let counted: Vec<_> = (0..2).filter_map(|index| of_shard(index).min_by_key(|leaf| leaf.instance)).collect();
            let state = if counted[0].side_fails.contains(&self.time) { PoolState::Stale } else { PoolState::Live };
            (pool.to_string(), state, counted.iter().map(|leaf| self.truths[pool].cpus + leaf.surplus).sum())
        };
        (0..2).map(row).collect()
    }

    pub fn question_arrives(&self, top: usize, pool: &str) -> bool {
        let targets = self.table(top).unwrap().targets(pool, self.now(top));
        targets.into_iter().all(|target| self.leaf_behind(top, pool, target).is_some())
    }

    /// Follows the routes down, as a question would.
    fn leaf_behind(&self, mut node: usize, pool: &str, mut target: Option<Target>) -> Option<&SimulatedLeaf> {
        for _ in 0..self.nodes.len() {
            let wanted = target?;
            let carries = |link: &&Edge| link.stream.as_ref().is_some_and(|stream| stream.route == wanted.route);
            let link = self.links.iter().filter(|link| link.parent == node).find(carries)?;
            node = Some(link.child).filter(|&child| self.is_running(child) && self.time >= link.stalled_until)?;
            match &self.nodes[node].role {
                Role::Leaf(leaf) => return (leaf.instance == wanted.instance).then_some(leaf),
                Role::Supercollector(table) => target = table.target(pool, wanted.instance),
            }
        }
        None
    }
}

impl Stream {
    fn deliver(&mut self, table: &mut PoolTable, now: Instant) {
        for (report, stamp) in self.up.drain(..) {
            self.echo.get_or_insert_with(|| (report.clone(), stamp));
            let refusal = Down::Refusal(report.pool.clone(), report.instance);
            let outcome = table.receive(self.inflow.arrived(report, Some(stamp), now), self.route, now);
            self.down.extend(outcome.is_err().then_some(refusal));
        }
        self.down.push_back(Down::Clock(self.inflow.clock(now)));
    }
}
