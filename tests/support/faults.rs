//! Three tiers of real processes under mutual TLS, killed, frozen and cut off at random.

use std::thread::sleep;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::Value;

use super::certificates::Certificates;
use super::wire::Wire;
use super::{Scratch, Server, eventually};

pub const FAULTS: [&str; 4] = ["kill -9", "freeze", "cut", "half-open"];
const POOLS: [&str; 3] = ["diamond", "pushed", "replicated"];
/// Each process's pool, if it is a leaf, and its parents: a top, two relays, and four leaves.
const NODES: [(Option<usize>, &[usize]); 7] =
    [(None, &[]), (None, &[0]), (None, &[0]), (Some(0), &[1, 2]), (Some(1), &[2]), (Some(2), &[1]), (Some(2), &[2])];
const PUSHED_NODE: usize = 4;

pub struct Federation {
    rng: Rng,
    scratch: Scratch,
    _authority: Certificates,
    arguments: Vec<Vec<String>>,
    servers: Vec<Option<Server>>,
    /// Each with the parent that it leads to.
    wires: Vec<(usize, Wire)>,
    /// The cores of each pool in each round, the latest first.
    truths: Vec<[u64; 3]>,
}

impl Federation {
    pub fn start(seed: u64) -> Self {
        let (authority, scratch, mut wires) = (Certificates::new(), Scratch::new(), Vec::new());
        let (top, relay) = (authority.issue(&["server", "top"]), authority.issue(&["relay", "relay", "--pool", "*"]));
        let of_pools = POOLS.map(|pool| authority.issue(&["pool", pool]));
        let arguments = NODES.iter().enumerate().map(|(node, &(pool, parents))| {
            let (file, state) =
                (scratch.path(pool.map_or("", |pool| POOLS[pool])), scratch.path(&format!("state{node}")));
            let own = match pool {
                None => vec!["serve", "--stale-after", "1s", "--tls-cert", if node == 0 { &top } else { &relay }],
                Some(pool) => vec!["leaf", "--pool", POOLS[pool], "--tls-cert", &of_pools[pool]],
            };
            let source = match pool {
                Some(_) if node == PUSHED_NODE => vec!["--warmup", "1s"],
                Some(_) => vec!["--file", &file],
                None => vec!["--state-dir", &state],
            };
            let mut words: Vec<_> = own.into_iter().chain(source).map(String::from).collect();
            for &parent in parents {
                let wire = Wire::new();
                words.extend(["--upstream".into(), wire.address.clone()]);
                wires.push((parent, wire));
            }
            words
        });
        let (arguments, servers, rng) = (arguments.collect(), NODES.map(|_| None).into(), Rng::with_seed(seed));
        let mut federation =
            Self { rng, scratch, _authority: authority, arguments, servers, wires, truths: vec![[0; 3]] };
        federation.change_pools();
        federation.heal();
        federation
    }

    fn server(&self, node: usize) -> &Server {
        self.servers[node].as_ref().unwrap()
    }

    fn change_pools(&mut self) {
        self.truths.insert(0, self.truths[0].map(|cpus| cpus + self.rng.u64(1..10)));
        for (pool, cpus) in POOLS.into_iter().zip(self.truths[0]) {
            self.scratch.write(pool, format!("MyType = \"Machine\"\nName = \"{pool}\"\nCpus = {cpus}\n\n"));
        }
    }

    /// Returns how long it took from the fault's end to exact totals.
    pub fn round(&mut self, fault: &str) -> Duration {
        let (node, wire) = (self.rng.usize(..NODES.len()), self.wires[self.rng.usize(..self.wires.len())].1.clone());
        match fault {
            "kill -9" => self.servers[node] = None,
            "freeze" => self.server(node).process.signal("STOP"),
            "cut" => wire.set_cut(true),
            _ => wire.leave_half_open(self.rng.usize(..2)),
        }
        self.change_pools();
        if fault != "half-open" {
            sleep(Duration::from_millis(self.rng.u64(..2500)));
        }
        wire.set_cut(false);
        self.servers[node].iter().for_each(|server| server.process.signal("CONT"));
        let mended = Instant::now();
        self.heal();
        mended.elapsed()
    }

    fn heal(&mut self) {
        for node in 0..NODES.len() {
            let words: Vec<_> = self.arguments[node].iter().map(String::as_str).collect();
            let server = self.servers[node].get_or_insert_with(|| Server::start(&words));
            self.wires.iter().filter(|(parent, _)| *parent == node).for_each(|(_, wire)| wire.lead_to(&server.grpc));
        }
        self.server(PUSHED_NODE).ask(&["advertise", &self.scratch.path("pushed")]).success();
        // From summaries, and then from the leaves themselves.
        for question in ["by=pool", "by=pool&constraint=true&deadline=300ms"] {
            eventually(|| self.check(question));
        }
        // Or the next fault could find a second one still in effect.
        eventually(|| self.wires.iter().all(|(_, wire)| wire.is_in_use()).then_some(()).ok_or("a stream is half open"));
        for (node, (_, parents)) in NODES.into_iter().enumerate().skip(1) {
            let open = || self.server(node).metric("supercollector_upstream_up");
            eventually(|| (open() == Some(parents.len() as f64)).then_some(()).ok_or(node));
        }
    }

    /// At no time may a pool show a figure that it has never had, as a sum of two leaves or a dip to zero would be.
    fn check(&self, question: &str) -> Result<(), Value> {
        let totals: Value = serde_json::from_str(&self.server(0).get(&format!("/api/v1/totals?{question}")).1).unwrap();
        let row = |pool| totals["rows"].as_array().unwrap().iter().find(|row| row["by"]["pool"] == pool);
        let found = POOLS.map(|pool| row(pool).and_then(|row| row["cpus"].as_u64()));
        for (pool, cpus) in found.into_iter().enumerate() {
            let is_known = |cpus| cpus > 0 && self.truths.iter().any(|truth| truth[pool] == cpus);
            assert!(cpus.is_none_or(is_known), "{:?} were true: {totals}", self.truths);
        }
        let is_exact =
            found == self.truths[0].map(Some) && totals["total"]["cpus"] == self.truths[0].iter().sum::<u64>();
        if is_exact && totals["complete"] == true { Ok(()) } else { Err(totals) }
    }
}
