//! A leaf beside the real `condor_collector`, on the same updates: `cargo bench --bench versus`.
//! Needs root on Debian, like the lab tests, and a quiet machine. `-- WORDS` runs only the workloads so named.

#![allow(clippy::disallowed_methods, reason = "only the product's core must do without a clock")]

#[path = "../tests/lab/condor.rs"]
#[allow(dead_code)]
mod condor;
mod load;
#[path = "../tests/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use condor::Condor;
use futures_util::future::join_all;
use load::churn::BusyPool;
use load::process::{cpu_time, heap_bytes, settled_cpu_time};
use load::sending::{connect, write};
use support::{ALLOW_THIS_HOST, Daemon, Scratch, Server, eventually};

const BUSY_SLOTS: usize = 9000;
const FIT_SLOTS: usize = 100_000;
const CONNECTIONS: usize = 16;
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
    fn start() -> Self {
        let tool = Condor::new("25", &["COLLECTOR_LOG = /dev/null", "MAX_COLLECTOR_LOG = 0"]);
        let real = Daemon::start(&mut tool.command(&["condor_collector", "-f", "-p", &tool.port.to_string()]));
        eventually(|| (tool.run(&["condor_status"]).code == Some(0)).then_some(()).ok_or("no collector yet"));
        let top = Server::top(&[]);
        let mut leaf = top.leaf("a", &["--condor-listen", ":0", ALLOW_THIS_HOST, "--batch-window", "1s"]);
        let addresses = [format!("127.0.0.1:{}", tool.port), leaf.process.logged_after("condor=")];
        Self { tool, real, top, leaf, addresses }
    }

    fn processes(&self) -> [u32; 2] {
        [self.real.id(), self.leaf.process.id()]
    }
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
    write(&mut connect(address, sealed).await, sealed, updates).await
}

fn report(what: &str, unit: &str, [real, ours]: [f64; 2]) {
    println!("{what:<58} {real:>9.1} {ours:>9.1} {unit:<3} {:>6.1} times", real / ours);
}

/// The first round fills the collectors; the others are measured.
async fn feed(work: Workload, rounds: u64, pair: &Pair) {
    let (processes, slots) = (pair.processes(), work.machines * load::SLOTS_PER_MACHINE);
    let (empty, mut spent, mut bytes) = (processes.map(heap_bytes), [Duration::ZERO; 2], 0);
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
        [0, 1].map(|side| (heap_bytes(processes[side]) - empty[side]) / slots as f64 / 1000.0),
    );
    pair.top.pool_when("a", |pool| pool["total"]["slots"] == slots);
    assert_eq!(pair.tool.run(&["condor_status", "-af", "Name"]).success().lines().count(), slots);
}

/// One connection, as from a forwarding collector. The leaf then goes on alone until each slot is replaced five times.
async fn churn(name: &str, mut pool: BusyPool, sealed: bool, pair: &Pair) {
    let processes = pair.processes();
    let (empty, mut filling) = (processes.map(heap_bytes), Vec::new());
    let grown = |side: usize| heap_bytes(processes[side]) - empty[side];
    while pool.slots() < BUSY_SLOTS {
        filling.extend(pool.add_machine());
    }
    let (mut streams, mut events) = (Vec::new(), |count| (0..count).flat_map(|_| pool.event()).collect::<Vec<_>>());
    for (address, process) in pair.addresses.iter().zip(processes) {
        let mut stream = connect(address, sealed).await;
        write(&mut stream, sealed, &filling).await;
        settled_cpu_time(process);
        streams.push(stream);
    }
    pair.top.pool_when("a", |pool| pool["total"]["slots"] == filling.len());
    let (filled, mut spent, mut messages) = (grown(1), [Duration::ZERO; 2], 0);
    for batch in (0..3).map(|_| events(4000)) {
        messages += batch.len();
        for side in 0..2 {
            let before = cpu_time(processes[side]);
            write(&mut streams[side], false, &batch).await;
            spent[side] += settled_cpu_time(processes[side]) - before;
        }
    }
    report(&format!("{name}: CPU for a message"), "µs", spent.map(|time| time.as_secs_f64() * 1e6 / messages as f64));
    report(&format!("{name}: memory for a slot"), "KB", [0, 1].map(|side| grown(side) / filling.len() as f64 / 1000.0));
    assert_eq!(pair.tool.run(&["condor_status", "-af", "Name"]).success().lines().count(), filling.len());
    if !sealed {
        for _ in 0..5 * 4 * BUSY_SLOTS / 1000 {
            write(&mut streams[1], false, &events(1000)).await;
        }
        settled_cpu_time(processes[1]);
        // The filling was measured without a scrape, too.
        let worn = grown(1);
        let counted = pair.leaf.metric("supercollector_ad_memory_bytes").unwrap();
        println!(
            "  after five turnovers: {:.2} of the filling; --max-ad-memory counts {:.2} of it",
            worn / filled,
            counted / worn
        );
    }
    pair.top.pool_when("a", |pool| pool["total"]["slots"] == filling.len());
}

fn median_milliseconds<T>(work: impl Fn() -> T) -> f64 {
    let mut times = [(); 7].map(|()| {
        let start = Instant::now();
        work();
        start.elapsed()
    });
    times.sort();
    times[3].as_secs_f64() * 1000.0
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let scratch = Scratch::new();
    println!("{:<58} {:>9} {:>9}", "", "HTCondor", "leaf");
    let plain = Workload { name: "steady, clear", machines: 4000, large: false, shuffled: false, sealed: false };
    let sealed = Workload { name: "steady, AES", sealed: true, ..plain };
    let shuffled = Workload { name: "steady, AES, each ad in a new order", shuffled: true, ..sealed };
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    for (large, cores) in [false, true].into_iter().flat_map(|large| [8, 96, 256].map(|cores| (large, cores))) {
        for sealed in [false, true] {
            let name = format!(
                "busy, {} KB, {cores} cores, {}",
                if large { 22 } else { 6 },
                if sealed { "AES" } else { "clear" }
            );
            if name.contains(&filter) {
                churn(&name, BusyPool::new(cores, large, sealed), sealed, &Pair::start()).await;
            }
        }
    }
    for work in [plain, sealed, shuffled].into_iter().filter(|work| work.name.contains(&filter)) {
        for large in [false, true] {
            feed(Workload { large, machines: work.machines / (1 + usize::from(large)), ..work }, 2, &Pair::start())
                .await;
        }
    }
    if "definitions".contains(&filter) {
        compare_definitions(&scratch).await;
    }
    if "fit".contains(&filter) {
        compare_fit(&Pair::start()).await;
    }
    let huge = Workload { name: "100,000 slots, clear", machines: 20_000, ..plain };
    if huge.name.contains(&filter) {
        compare_queries(huge, &Pair::start()).await;
    }
}

/// Leaves alone, with HTCondor's stock metric definitions and without.
async fn compare_definitions(scratch: &Scratch) {
    // Under one supercollector, they would also count the hardware that they share.
    let (tool, tops) = (Condor::new("25", &[]), [(); 3].map(|()| Server::top(&[])));
    let (stock, state) = (tool.stock_definitions(), scratch.path("state"));
    let flags = ["--metrics-dir", &stock, "--metrics-verbosity", "2"];
    let mut leaves = [0, 2, 4].map(|count| {
        let usual = ["--condor-listen", ":0", ALLOW_THIS_HOST, "--state-dir", &state, "--batch-window", "1s"];
        tops[count / 2].leaf(&count.to_string(), &[&usual, &flags[..count]].concat())
    });
    let (mut pool, mut streams) = (BusyPool::new(8, false, false), Vec::new());
    for leaf in &mut leaves {
        streams.push(connect(&leaf.process.logged_after("condor="), false).await);
    }
    let mut send_to_all = async |updates: Vec<Vec<u8>>| {
        join_all(streams.iter_mut().map(|stream| write(stream, false, &updates))).await;
    };
    while pool.slots() < 100_000 {
        send_to_all(pool.add_machine()).await;
    }
    let spent = || leaves.each_ref().map(|leaf| cpu_time(leaf.process.id()));
    let (before, start) = (spent(), Instant::now());
    // About ten times the pace of a real pool of this size.
    for tenth in 1..=1200 {
        send_to_all((0..300).flat_map(|_| pool.event()).collect()).await;
        tokio::time::sleep_until((start + Duration::from_millis(100 * tenth)).into()).await;
    }
    let [without, usual, verbose] = [0, 1, 2].map(|at| (spent()[at] - before[at]).as_secs_f64());
    println!(
        "100,000 busy slots for two minutes: {without:.1} s of CPU; {usual:.1} s with the stock definitions, {verbose:.1} s at verbosity 2"
    );
    println!(
        "  their pilots leave {} changes",
        tops[0].json(&["changes", "--pool", "0"])["changes"].as_array().unwrap().len()
    );
}

/// On a grid pool's ads. One job would take a core, and the other a whole machine.
async fn compare_fit(pair: &Pair) {
    let (mut pool, mut streams) = (BusyPool::new(8, true, false), Vec::new());
    for address in &pair.addresses {
        streams.push(connect(address, false).await);
    }
    while pool.slots() < FIT_SLOTS {
        let updates = pool.add_machine();
        join_all(streams.iter_mut().map(|stream| write(stream, false, &updates))).await;
    }
    pair.top.pool_when("a", |own| own["total"]["slots"] == pool.slots());
    settled_cpu_time(pair.real.id());
    let constrained = median_milliseconds(|| pair.top.json(&["totals", "--constraint", CONSTRAINT]));
    for cores in [1, 8] {
        let job = format!("executable = /bin/sleep\nrequest_cpus = {cores}\nrequest_memory = 2G\nqueue\n");
        std::fs::write(pair.tool.path("job"), job).unwrap();
        pair.tool.run(&["condor_submit", "-dry-run", "ad", "job"]).success();
        let start = Instant::now();
        let analysis = pair.tool.run(&["condor_q", "-better-analyze", "-jobads", "ad"]).success();
        let real = start.elapsed().as_secs_f64() * 1000.0;
        assert!(analysis.contains("Matched"), "{analysis}");
        let ours = median_milliseconds(|| {
            let answer = pair.top.json(&["fit", "--job-ad", &pair.tool.path("ad")]);
            assert_eq!(answer["total"]["when_empty"], pool.slots() / 9 * 8 / cores, "{answer}");
        });
        report(&format!("{FIT_SLOTS} slots: fit of {cores} cores"), "ms", [real, ours]);
    }
    println!("  a constrained total takes {constrained:.1} ms");
}

async fn compare_queries(work: Workload, pair: &Pair) {
    feed(work, 1, pair).await;
    let status =
        |words: &[&str]| median_milliseconds(|| pair.tool.run(&[&["condor_status"], words].concat()).success());
    let ours = |route: &str, pairs: &[(&str, &str)]| {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        median_milliseconds(|| {
            let answer = pair.top.get(&format!("/api/v1/{route}?{query}")).1;
            assert_eq!(serde_json::from_str::<serde_json::Value>(&answer).unwrap()["complete"], true);
        })
    };
    // It starts, and asks for ads of which there are none.
    let start_up = status(&["-negotiator"]);
    let by_name = r#"Name == "slot1@node012345.pool.example""#;
    for (what, real, ours) in [
        ("totals", status(&["-total"]), ours("totals", &[])),
        (
            "constrained totals",
            status(&["-total", "-constraint", CONSTRAINT]),
            ours("totals", &[("constraint", CONSTRAINT)]),
        ),
        ("an ad by name", status(&["-long", "-constraint", by_name]), ours("status", &[("constraint", by_name)])),
        (
            "the ten with most memory",
            status(&["-af", "Name", "Memory"]),
            ours("status", &[("attr", "Name"), ("attr", "Memory"), ("sort", "-Memory"), ("limit", "10")]),
        ),
    ] {
        report(&format!("100,000 slots: {what}"), "ms", [real - start_up, ours]);
    }
}
