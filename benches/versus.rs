//! A leaf beside the real `condor_collector`, on the same updates: `cargo bench --bench versus`.
//! Needs root on Debian, like the lab tests, and a quiet machine. `-- WORDS` runs only the workloads so named.

#![allow(clippy::disallowed_methods, reason = "only the product's core must do without a clock")]

#[path = "../tests/lab/condor.rs"]
#[allow(dead_code)]
mod condor;
mod load;
#[path = "../tests/support/mod.rs"]
mod support;

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use condor::Condor;
use futures_util::future::join_all;
use supercollector::cedar::login::Login;
use supercollector::cedar::stream::Stream;
use support::{BINARY, Daemon, Outcome, Scratch, Server, eventually};
use tokio::net::TcpStream;

const CONNECTIONS: usize = 16;
const PACKET_BYTES: usize = 4096;
const CONSTRAINT: &str = r#"Memory >= 16384 && OpSys == "WINDOWS""#;

#[derive(Clone, Copy)]
struct Workload {
    name: &'static str,
    machines: usize,
    /// With the attributes that a large grid pool adds.
    large: bool,
    shuffled: bool,
    sealed: bool,
}

/// Both collectors, fed alike.
struct Pair {
    tool: Condor,
    real: Daemon,
    top: Server,
    leaf: Server,
    addresses: [String; 2],
}

impl Pair {
    fn start(scratch: &Scratch) -> Self {
        let tool = Condor::new("25", &["COLLECTOR_LOG = /dev/null", "MAX_COLLECTOR_LOG = 0"]);
        let real = Daemon::start(&mut tool.command(&["condor_collector", "-f", "-p", &tool.port.to_string()]));
        eventually(|| (tool.run(&["condor_status"]).code == Some(0)).then_some(()).ok_or("no collector yet"));
        let top = Server::top(&[]);
        let mut leaf =
            top.leaf("a", &["--condor-listen", ":0", "--state-dir", &scratch.path("state"), "--batch-window", "1s"]);
        let addresses = [format!("127.0.0.1:{}", tool.port), leaf.process.logged_after("condor=")];
        Self { tool, real, top, leaf, addresses }
    }

    fn processes(&self) -> [u32; 2] {
        [self.real.id(), self.leaf.process.id()]
    }
}

fn cpu_time(process: u32) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let ticks = stat.rsplit(')').next().unwrap().split(' ').skip(12).take(2).map(|ticks| ticks.parse::<u64>().unwrap());
    Duration::from_millis(10 * ticks.sum::<u64>())
}

/// Once the process has worked off what was sent.
fn settled_cpu_time(process: u32) -> Duration {
    loop {
        let before = cpu_time(process);
        std::thread::sleep(Duration::from_millis(200));
        if cpu_time(process) == before {
            return before;
        }
    }
}

fn resident_bytes(process: u32) -> f64 {
    4096.0
        * fs::read_to_string(format!("/proc/{process}/statm"))
            .unwrap()
            .split(' ')
            .nth(1)
            .unwrap()
            .parse::<f64>()
            .unwrap()
}

/// One round of a workload, for each connection.
fn updates(work: Workload, round: u64) -> Vec<Vec<Vec<u8>>> {
    let mut queues = vec![Vec::new(); CONNECTIONS];
    for number in 0..work.machines {
        for mut lines in load::machine(number, round) {
            lines.extend(work.large.then(|| load::site_attributes(number, round)).into_iter().flatten());
            if work.shuffled {
                fastrand::shuffle(&mut lines);
            }
            let private: Vec<_> =
                lines.iter().filter(|line| line.starts_with("Name =") || line.starts_with("MyAddress =")).collect();
            let mut writer = supercollector::cedar::codec::Writer::new(work.sealed);
            writer.int(0).ad(&lines).ad(&private);
            queues[number % CONNECTIONS].push(writer.bytes);
        }
    }
    queues
}

async fn send(address: &str, sealed: bool, updates: &[Vec<u8>]) {
    let mut stream = Stream::new(TcpStream::connect(address).await.unwrap());
    if sealed {
        Login::default().negotiate(&mut stream, 0, "localhost", 0).await.unwrap()
    } else {
        stream.settle(None).unwrap()
    }
    let mut writer = stream.writer();
    for (index, update) in updates.iter().enumerate() {
        // The handshake has named the first command.
        let mut packets = update[if sealed && index == 0 { 8 } else { 0 }..].chunks(PACKET_BYTES).peekable();
        while let Some(packet) = packets.next() {
            writer.bytes.extend_from_slice(packet);
            stream.flush(&mut writer, packets.peek().is_none()).await.unwrap();
        }
    }
}

fn report(what: &str, unit: &str, [real, ours]: [f64; 2]) {
    println!("{what:<58} {real:>9.1} {ours:>9.1} {unit:<3} {:>6.1} times", real / ours);
}

/// The first round fills the collectors; the others are measured.
async fn feed(work: Workload, rounds: u64, pair: &Pair) {
    let (processes, slots) = (pair.processes(), work.machines * load::SLOTS_PER_MACHINE);
    let (empty, mut spent, mut bytes) = (processes.map(resident_bytes), [Duration::ZERO; 2], 0);
    for round in 0..=rounds {
        let queues = updates(work, round);
        bytes = queues.iter().flatten().map(Vec::len).sum::<usize>() / slots;
        for side in 0..2 {
            let before = cpu_time(processes[side]);
            join_all(queues.iter().map(|queue| send(&pair.addresses[side], work.sealed, queue))).await;
            spent[side] += (settled_cpu_time(processes[side]) - before) * u32::from(round > 0);
        }
    }
    let name = format!("{}, {:.0} KB", work.name, bytes as f64 / 1000.0);
    report(
        &format!("{name}: CPU for an update"),
        "µs",
        spent.map(|time| time.as_secs_f64() * 1e6 / (rounds as f64 * slots as f64)),
    );
    report(
        &format!("{name}: memory for a slot"),
        "KB",
        [0, 1].map(|side| (resident_bytes(processes[side]) - empty[side]) / slots as f64 / 1000.0),
    );
    pair.top.pool_when("a", |pool| pool["total"]["slots"] == slots);
    assert_eq!(pair.tool.run(&["condor_status", "-af", "Name"]).success().lines().count(), slots);
}

fn median_milliseconds(command: impl Fn() -> Command) -> f64 {
    let mut times = [(); 7].map(|()| {
        let start = Instant::now();
        Outcome::of(&mut command()).success();
        start.elapsed()
    });
    times.sort();
    times[3].as_secs_f64() * 1000.0
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let scratch = Scratch::new();
    println!("{:<58} {:>9} {:>9}", "", "HTCondor", "leaf");
    let plain = Workload { name: "clear", machines: 4000, large: false, shuffled: false, sealed: false };
    let sealed = Workload { name: "AES", sealed: true, ..plain };
    let shuffled = Workload { name: "AES, each ad in a new order", shuffled: true, ..sealed };
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    for work in [plain, sealed, shuffled].into_iter().filter(|work| work.name.contains(&filter)) {
        for large in [false, true] {
            feed(
                Workload { large, machines: work.machines / (1 + usize::from(large)), ..work },
                2,
                &Pair::start(&scratch),
            )
            .await;
        }
    }
    let huge = Workload { name: "100,000 slots, clear", machines: 20_000, ..plain };
    if huge.name.contains(&filter) {
        compare_queries(huge, &Pair::start(&scratch)).await;
    }
}

async fn compare_queries(work: Workload, pair: &Pair) {
    feed(work, 1, pair).await;
    // Entering the tool's own root is no part of its time.
    let overhead = median_milliseconds(|| pair.tool.command(&["true"]));
    for (what, flags) in [("totals", &[][..]), ("constrained totals", &["constraint", CONSTRAINT])] {
        let with = |dashes: &str| {
            flags.iter().zip([dashes, ""]).map(|(word, start)| format!("{start}{word}")).collect::<Vec<_>>()
        };
        let time = |make: &dyn Fn() -> Command, dashes| {
            median_milliseconds(|| {
                let mut command = make();
                command.args(with(dashes));
                command
            })
        };
        let ours = || {
            let mut command = Command::new(BINARY);
            command.args(["totals", "--strict", "--server", &pair.top.grpc]);
            command
        };
        report(
            &format!("100,000 slots: {what}"),
            "ms",
            [time(&|| pair.tool.command(&["condor_status", "-total"]), "-") - overhead, time(&ours, "--")],
        );
    }
}
