//! What a poll costs the real `condor_collector` and the leaf: `cargo bench --bench polls`. Needs root on Debian, like the
//! lab tests, and a quiet machine.

#![allow(clippy::disallowed_methods, reason = "only the product's core must do without a clock")]

#[path = "../tests/lab/condor.rs"]
#[allow(dead_code)]
mod condor;
mod load;
#[path = "../tests/support/mod.rs"]
mod support;

use std::thread::sleep;
use std::time::Duration;

use condor::Condor;
use load::process::{cpu_time, settled_cpu_time};
use load::sending::{connect, update, write};
use supercollector::cedar::codec::Writer;
use support::{Daemon, Server, eventually};

const MACHINES: usize = 6000;
/// A startd reports every five minutes, and a leaf polls every minute.
const POLLS_FOR_AN_UPDATE: usize = 5;
const ROUNDS: usize = 3;
const INTERVAL: Duration = Duration::from_secs(4);
const MERGE: i64 = 73;

struct Polling {
    address: String,
    collector: Daemon,
    leaf: Server,
    received: f64,
}

impl Polling {
    /// Lets the leaf make one poll, and gives the seconds of CPU that the collector and the leaf have spent on it.
    fn poll(&mut self) -> [f64; 2] {
        let processes = [self.collector.id(), self.leaf.process.id()];
        sleep(INTERVAL);
        let before = processes.map(settled_cpu_time);
        self.leaf.process.signal("CONT");
        let count = || self.leaf.metric("supercollector_ads_received_total").unwrap_or_default();
        eventually(|| {
            sleep(Duration::from_millis(200));
            (count() > self.received).then_some(()).ok_or("no poll yet")
        });
        sleep(Duration::from_millis(300));
        self.received = count();
        self.leaf.process.signal("STOP");
        // The collector's worker counts once it has been reaped.
        sleep(Duration::from_secs(1));
        [0, 1].map(|side| (cpu_time(processes[side]) - before[side]).as_secs_f64())
    }

    /// After it, nothing is taken for granted.
    async fn merge(&self) {
        let (lines, mut writer) = (load::machine(0, 0).remove(0), Writer::new(false));
        writer.int(MERGE).ad(&lines);
        write(&mut connect(&self.address, false).await, false, &[writer.bytes]).await;
    }

    /// In a real pool, the updates of a minute are not all in its last second.
    async fn update(&self, machines: impl Iterator<Item = usize>, round: u64) {
        update(&self.address, machines, round).await;
        settled_cpu_time(self.collector.id());
        sleep(Duration::from_secs(2));
        update(&self.address, 0..MACHINES / 200, round).await;
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let tool = Condor::new("25", &["COLLECTOR_LOG = /dev/null", "MAX_COLLECTOR_LOG = 0"]);
    let collector = Daemon::start(&mut tool.command(&["condor_collector", "-f", "-p", &tool.port.to_string()]));
    eventually(|| (tool.run(&["condor_status"]).code == Some(0)).then_some(()).ok_or("no collector yet"));
    let (address, interval) = (format!("127.0.0.1:{}", tool.port), format!("{}s", INTERVAL.as_secs()));
    update(&address, 0..MACHINES, 0).await;
    settled_cpu_time(collector.id());
    let flags = ["--condor-poll", &address, "--interval", &interval, "--poll-timeout", "10m", "--batch-window", "1s"];
    let leaf = Server::start(&[&["leaf", "--pool", "a"], &flags[..]].concat());
    leaf.process.signal("STOP");
    let mut polling = Polling { address, collector, leaf, received: 0.0 };
    polling.poll();
    polling.poll();

    let mut spent = [[0.0; 2]; 3];
    for round in 1..=ROUNDS {
        let fifth = |which: usize| (which % POLLS_FOR_AN_UPDATE..MACHINES).step_by(POLLS_FOR_AN_UPDATE);
        polling.update(fifth(2 * round), round as u64).await;
        polling.merge().await;
        let full = polling.poll();
        polling.update(fifth(2 * round + 1), round as u64).await;
        let costs = [full, polling.poll(), polling.poll()];
        spent.as_flattened_mut().iter_mut().zip(costs.as_flattened()).for_each(|(sum, cost)| *sum += cost);
    }
    println!("A poll of {} slots: CPU of the collector, and of the leaf", MACHINES * load::SLOTS_PER_MACHINE);
    for (name, own) in ["a full one", "a fifth has changed", "nothing has changed"].into_iter().zip(spent) {
        let [collector, leaf] =
            [0, 1].map(|side| format!("{:.2} s ({:.2})", own[side] / ROUNDS as f64, own[side] / spent[0][side]));
        println!("  {name:<22} {collector}, {leaf}");
    }
}
