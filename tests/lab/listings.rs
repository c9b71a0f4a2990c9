//! A leaf that fetches only what has changed has the same ads as one that has just fetched them all.

use std::io::Write;
use std::net::TcpStream;
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;

use crate::condor::{Condor, VERSIONS};
use crate::support::messages::raw;
use crate::support::{Server, eventually};

const UPDATE: i64 = 0;
const INVALIDATE: i64 = 13;
const MERGE: i64 = 73;
const MACHINES: u32 = 60;
const UNCHANGED: &str = "supercollector_ads_unchanged_total";

struct Collector(Condor);

impl Collector {
    fn new(version: &'static str) -> Self {
        let keeps_absent_ads = [
            "ABSENT_REQUIREMENTS = Mark % 2 == 0",
            "EXPIRE_INVALIDATED_ADS = true",
            "COLLECTOR_PERSISTENT_AD_LOG = $(LOG)/absent",
        ];
        let mut collector = Self(Condor::new(version, &keeps_absent_ads));
        collector.start();
        collector
    }

    fn start(&mut self) {
        self.0.start(&["condor_collector", "-f", "-p", &self.0.port.to_string()]);
        eventually(|| (self.0.run(&["condor_status"]).code == Some(0)).then_some(()).ok_or("no collector yet"));
    }

    fn address(&self) -> String {
        format!("127.0.0.1:{}", self.0.port)
    }

    fn send(&self, command: i64, machine: u32, mark: u32) {
        let name = format!("Name = \"slot1@node{machine}\"");
        let own = match command {
            INVALIDATE => r#"MyType = "Query"; TargetType = "Machine""#.into(),
            MERGE => format!(r#"MyType = "Machine"; Merged = {mark}"#),
            _ => format!(r#"MyType = "Machine"; Machine = "node{machine}"; Cpus = 1; State = "Owner"; Mark = {mark}"#),
        };
        let lines: Vec<_> = own.split("; ").chain([&*name, r#"MyAddress = "<127.0.0.1:9>""#]).collect();
        TcpStream::connect(self.address()).unwrap().write_all(&raw(command, &lines)).unwrap();
    }

    fn fill(&self, rng: &mut Rng) {
        (0..MACHINES).for_each(|machine| self.send(UPDATE, machine, rng.u32(..1000)));
    }

    /// For several polls. A few machines get most of it, and so change more than once within a second.
    fn churn(&self, commands: &[i64], rng: &mut Rng) {
        for _ in 0..40 {
            self.send(commands[rng.usize(..commands.len())], rng.u32(..8), rng.u32(..1000));
            sleep(Duration::from_millis(60));
        }
    }
}

fn poll(addresses: &str) -> Server {
    Server::start(&["leaf", "--pool", "a", "--condor-poll", addresses, "--interval", "500ms"])
}

fn ads_of(leaf: &Server) -> Vec<Vec<String>> {
    let lines = |ad: &str| {
        let mut lines: Vec<_> = ad.lines().map(String::from).collect();
        lines.sort();
        lines
    };
    leaf.ask(&["status", "--long"]).stdout.split_terminator("\n\n").map(lines).collect()
}

/// Returns the lines of all ads.
#[track_caller]
fn assert_as_a_full_poll(leaf: &Server, collector: &Collector) -> Vec<String> {
    let ads = eventually(|| {
        let fresh = Server::start(&["leaf", "--pool", "a", "--condor-poll", &collector.address()]);
        fresh.pool_in("a", "live");
        let (ours, whole) = (ads_of(leaf), ads_of(&fresh));
        if ours == whole && whole.len() >= MACHINES as usize / 2 { Ok(whole) } else { Err((ours, whole)) }
    });
    let before = leaf.metric(UNCHANGED);
    eventually(|| (leaf.metric(UNCHANGED) > before).then_some(()).ok_or("every poll is a full one"));
    ads.concat()
}

#[test]
fn polls_follow_updates_merges_absent_ads_a_restart_and_a_failover() {
    for version in VERSIONS {
        let (mut rng, [mut first, spare]) = (Rng::with_seed(1), [(); 2].map(|()| Collector::new(version)));
        first.fill(&mut rng);
        spare.fill(&mut rng);
        let leaf = poll(&format!("{},{}", first.address(), spare.address()));
        assert_as_a_full_poll(&leaf, &first);

        first.churn(&[UPDATE, UPDATE, INVALIDATE], &mut rng);
        first.send(UPDATE, 20, 2);
        assert_as_a_full_poll(&leaf, &first);
        // Nothing about the time of these two ads changes.
        sleep(Duration::from_secs(3));
        first.send(INVALIDATE, 20, 0);
        eventually(|| {
            ads_of(&leaf).concat().iter().filter(|line| *line == "Absent = true").count().checked_sub(1).ok_or("none")
        });
        assert_as_a_full_poll(&leaf, &first);
        first.send(MERGE, 21, 7777);
        eventually(|| {
            assert_as_a_full_poll(&leaf, &first).contains(&"Merged = 7777".into()).then_some(()).ok_or("no merge")
        });
        first.churn(&[UPDATE, UPDATE, INVALIDATE, MERGE], &mut rng);
        assert_as_a_full_poll(&leaf, &first);

        first.0.stop();
        spare.churn(&[UPDATE, INVALIDATE], &mut rng);
        assert_as_a_full_poll(&leaf, &spare);
        first.start();
        first.fill(&mut rng);
        assert_as_a_full_poll(&leaf, &first);

        // The leaf sees no gap.
        leaf.process.signal("STOP");
        first.0.stop();
        first.start();
        first.fill(&mut rng);
        leaf.process.signal("CONT");
        assert_as_a_full_poll(&leaf, &first);
    }
}
