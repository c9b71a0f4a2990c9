//! The shards of one pool under random schedules of faults, on real sources and the real ends of their streams.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use prometheus::Registry;

use super::handoff::{Giver, Taker};
use super::{Handed, Origin, Sender, Sources, SourcesConfig};
use crate::classad::AdText;
use crate::leaf::store::{AdKey, StoreConfig};
use crate::model::summary::{Resources, Shard};
use crate::query::SourceState;

const SCHEDULES: u64 = 150;
const SHARDS: u32 = 3;
const STEP: Duration = Duration::from_secs(1);
const FAULTY_STEPS: usize = 60;
const LIFETIME: Duration = Duration::from_secs(100);
/// Of each kind. Pushed machines have cores, and polled ones have as many GPUs as there have been polls.
const MACHINES: u64 = 9;

struct Stream {
    giver: Giver,
    taker: Option<Taker>,
    down_until: Instant,
    is_idle: bool,
}

struct Shards {
    rng: Rng,
    now: Instant,
    shards: Vec<Sources>,
    /// By giver and taker.
    streams: BTreeMap<(u32, u32), Stream>,
    /// The cores of each pushed machine that is there.
    pushed: BTreeMap<u64, u64>,
    polls: u64,
    has_restarted: bool,
}

fn slot(name: &str, resource: &str, count: u64) -> AdText {
    let text = format!(r#"MyType = "Machine"; Name = "{name}"; State = "Unclaimed"; Cpus = 0; {resource} = {count}"#);
    AdText::from_lines(text.split(';')).unwrap()
}

fn pushed_slot(machine: u64, cpus: u64) -> AdText {
    slot(&format!("pushed{machine}"), "Cpus", cpus)
}

impl Shards {
    fn new(seed: u64) -> Self {
        let (rng, now) = (Rng::with_seed(seed), Instant::now());
        let (shards, streams, pushed) = Default::default();
        let mut all = Self { rng, now, shards, streams, pushed, polls: 0, has_restarted: false };
        (0..SHARDS).for_each(|index| all.start(index));
        all.poll();
        all
    }

    /// Only the first shard polls.
    fn start(&mut self, index: u32) {
        let config = SourcesConfig {
            origins: Vec::from_iter((index == 0).then(|| Origin::File("ads".into()))),
            listens_to_condor: false,
            shard: Shard { index, count: SHARDS },
            store: StoreConfig { ad_lifetime: LIFETIME, ..StoreConfig::default() },
            warmup: Some(Duration::ZERO),
            silent_after: None,
        };
        let sources = Sources::new(config, &Registry::new(), self.now).unwrap();
        for peer in (0..SHARDS).filter(|&peer| peer != index) {
            let mut giver = Giver::new(sources.pollers.len());
            giver.part_bytes = 1;
            self.streams.insert((index, peer), Stream { giver, taker: None, down_until: self.now, is_idle: false });
            self.cut((peer, index), self.now);
        }
        match self.shards.get_mut(index as usize) {
            Some(earlier) => (*earlier, self.has_restarted) = (sources, true),
            None => self.shards.push(sources),
        }
    }

    fn cut(&mut self, (from, to): (u32, u32), until: Instant) {
        if let Some(stream) = self.streams.get_mut(&(from, to)) {
            (stream.taker, stream.down_until, stream.is_idle) = (None, until, false);
            stream.giver.fail(
                &self.shards[from as usize].intake.router.peer(to).unwrap().outbox,
                "cut".into(),
                self.now,
            );
        }
    }

    fn poll(&mut self) {
        self.polls += 1;
        let intake = &self.shards[0].intake;
        let mut poll = intake.store.begin_poll(0, self.now);
        for machine in 0..MACHINES {
            intake.store.stage(&mut poll, &slot(&format!("polled{machine}"), "GPUs", self.polls)).unwrap();
        }
        intake.commit(0, poll);
    }

    /// To any shard, as through a load balancer.
    fn push(&mut self, machine: u64, cpus: Option<u64>) {
        let port = &self.shards[self.rng.usize(..self.shards.len())].from_grpc;
        let ad = pushed_slot(machine, cpus.unwrap_or_default());
        if let Some(cpus) = cpus {
            self.pushed.insert(machine, cpus);
            port.update(Ok(&ad), Sender::Grpc, self.now).unwrap();
        } else {
            self.pushed.remove(&machine);
            port.apply(&Handed::Invalidate(AdKey::of(&ad).unwrap()), Sender::Grpc, self.now);
        }
    }

    fn disturb(&mut self, may_restart: bool) {
        let (machine, cpus) = (self.rng.u64(..MACHINES), self.rng.u64(1..1000));
        let pair = *self.rng.choice(self.streams.keys()).unwrap();
        match self.rng.u8(..12) {
            0 if may_restart => self.start(pair.0),
            1 => {
                let until = self.now + STEP * self.rng.u32(..10);
                self.cut(pair, until);
            }
            2 => self.poll(),
            3..6 => self.push(machine, None),
            _ => self.push(machine, Some(cpus)),
        }
    }

    /// Each stream that is up carries a few parcels. On a `lossy` network, one may take effect and not be confirmed.
    fn step(&mut self, lossy: bool) {
        for (from, to) in self.streams.keys().copied().collect::<Vec<_>>() {
            for _ in 0..self.rng.u8(1..4) {
                let stream = self.streams.get_mut(&(from, to)).unwrap();
                if self.now < stream.down_until {
                    break;
                }
                let outbox = &self.shards[from as usize].intake.router.peer(to).unwrap().outbox;
                let taker = stream.taker.get_or_insert_with(|| Taker::new(self.shards[to as usize].from_peers.clone()));
                assert!(taker.take(from, stream.giver.next(outbox, self.now), self.now));
                if lossy && self.rng.u8(..20) == 0 {
                    self.cut((from, to), self.now + STEP);
                } else {
                    stream.is_idle = stream.giver.confirm(outbox);
                }
            }
        }
        self.now += STEP;
    }

    fn held(&self) -> impl Iterator<Item = Resources> {
        self.shards.iter().map(|shard| shard.intake.store.summary().total().whole())
    }

    fn is_right(&self) -> bool {
        let Resources { slots, cpus, gpus, .. } = self.held().sum();
        (slots, cpus, gpus) == (MACHINES + self.pushed.len() as u64, self.pushed.values().sum(), MACHINES * self.polls)
    }

    /// Whether a shard says that something is amiss between it and another.
    fn is_in_doubt(&self) -> bool {
        let mut peers = self.shards.iter().flat_map(|shard| shard.intake.router.statuses(self.now));
        peers.any(|peer| peer.state != SourceState::Fresh)
    }
}

#[test]
fn shards_hold_each_machine_once_and_each_poll_whole_or_say_that_they_do_not() {
    let owner = |machine| Shard { index: 0, count: SHARDS }.owner(format!("polled{machine}").as_bytes());
    let shares: Vec<_> =
        (0..SHARDS).map(|index| (0..MACHINES).filter(|&machine| owner(machine) == index).count()).collect();
    assert!(shares[1..].iter().any(|&share| share > 2), "a poll must go in several parts: {shares:?}");
    let mut times_right = 0;
    for seed in 0..SCHEDULES {
        let mut all = Shards::new(seed);
        for _ in 0..FAULTY_STEPS {
            all.disturb(seed % 2 == 1);
            all.step(true);
            assert!(all.held().map(|held| held.slots).sum::<u64>() <= 2 * MACHINES, "seed {seed}: one counts twice");
            for (held, share) in all.held().zip(&shares) {
                assert!(held.gpus.is_multiple_of(*share as u64), "seed {seed}: parts of two polls are mixed");
            }
            let is_cut = all.streams.values().any(|stream| stream.taker.is_none());
            assert!(!is_cut || all.is_in_doubt(), "seed {seed}: a stream is cut, and no shard says so");
            if !all.has_restarted && all.streams.values().all(|stream| stream.is_idle) {
                assert!(all.is_right(), "seed {seed}: nothing is on its way, and yet the figures are wrong");
                times_right += 1;
            }
        }
        // What a restart has lost is made good as daemons send their ads again, or withdraw them.
        all.poll();
        for machine in 0..MACHINES {
            all.push(machine, all.pushed.get(&machine).copied());
        }
        (0..20).for_each(|_| all.step(false));
        assert!(all.is_right() && !all.is_in_doubt(), "seed {seed}: {:?}", all.held().collect::<Vec<_>>());
    }
    assert!(times_right > SCHEDULES, "the schedules hardly ever come to rest");
}
