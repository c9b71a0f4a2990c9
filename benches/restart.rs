//! What a leaf's state and a backup cost: `cargo bench --bench restart`, on Linux. `-- WORD` runs only the parts so named.

#![allow(clippy::disallowed_methods, reason = "only the product's core must do without a clock")]

mod load;
#[path = "../tests/support/mod.rs"]
mod support;

use std::path::Path;
use std::time::{Duration, Instant};

use load::churn::BusyPool;
use load::process::{heap_bytes, settled_cpu_time};
use load::sending::{connect, write};
use support::{ALLOW_THIS_HOST, Scratch, Server, eventually, slot};

const SLOTS: usize = 100_000;
/// Each slot's ad in five minutes, ten times over.
const EVENTS_A_SECOND: usize = 10 * SLOTS / 300;
const SECONDS: u32 = 120;

fn start(top: &Server, pool: &str, state: &str, warmup: &str) -> Server {
    top.leaf(
        pool,
        &["--condor-listen", ":0", ALLOW_THIS_HOST, "--state-dir", state, "--batch-window", "1s", "--warmup", warmup],
    )
}

fn bytes_in(directory: &Path) -> u64 {
    let size = |path: &Path| if path.is_dir() { bytes_in(path) } else { path.metadata().map_or(0, |own| own.len()) };
    std::fs::read_dir(directory).unwrap().map(|entry| size(&entry.unwrap().path())).sum()
}

/// Two leaves get the same updates. A file is in the way of the first one's state.
async fn state(name: &str, mut pool: BusyPool) {
    // Under one supercollector, one of them would also count the hardware that they share.
    let (tops, scratch) = ([(); 2].map(|()| Server::top(&[])), Scratch::new());
    let places = [("without", scratch.write("file", "")), ("with", scratch.path("state"))];
    let mut leaves = [0, 1].map(|side| start(&tops[side], places[side].0, &places[side].1, "0s"));
    let mut streams = Vec::new();
    for leaf in &mut leaves {
        streams.push(connect(&leaf.process.logged_after("condor="), false).await);
    }
    let mut turn = 0;
    let mut send_to_both = async |updates: Vec<Vec<u8>>| {
        turn += 1;
        for side in [turn % 2, 1 - turn % 2] {
            write(&mut streams[side], false, &updates).await;
        }
    };
    while pool.slots() < SLOTS {
        send_to_both(pool.add_machine()).await;
    }
    let spent = || leaves.each_ref().map(|leaf| settled_cpu_time(leaf.process.id()).as_secs_f64());
    let (before, began, mut largest) = (spent(), tokio::time::Instant::now(), 0);
    for tenth in 0..10 * SECONDS {
        tokio::time::sleep_until(began + Duration::from_millis(100) * tenth).await;
        send_to_both((0..EVENTS_A_SECOND / 10).flat_map(|_| pool.event()).collect()).await;
        largest = bytes_in(Path::new(&places[1].1)).max(largest);
    }
    let after = spent();
    let [without, with] = [0, 1].map(|side| after[side] - before[side]);
    let memory = leaves.each_ref().map(|leaf| heap_bytes(leaf.process.id()) / 1e6);
    println!(
        "{name}: {without:.2} s of CPU without a state and {with:.2} s with it, {:+.1}%; {:.0} and {:.0} MB; at most {} MB on disk",
        100.0 * (with / without - 1.0),
        memory[0],
        memory[1],
        largest / 1_000_000
    );

    let totals = leaves[1].json(&["totals"])["total"].take();
    let stops = leaves.each_mut().map(|leaf| {
        let began = Instant::now();
        assert!(leaf.process.terminate().success());
        began.elapsed()
    });
    // The first of these is killed.
    let starts = [(); 2].map(|()| {
        let (began, leaf) = (Instant::now(), start(&tops[1], "with", &places[1].1, "1h"));
        assert_eq!(leaf.pool_in("with", "live")["total"], totals);
        let took = began.elapsed();
        std::thread::sleep(Duration::from_secs(2));
        took
    });
    println!(
        "  it stops in {:.2?} ({:.2?} without), and is live {:.2?} after its start, or {:.2?} after a kill",
        stops[1], stops[0], starts[0], starts[1]
    );
}

/// Of a file that has been padded to 2 GB, while ten leaves change five times a second.
fn backup() {
    let scratch = Scratch::new();
    Server::top(&["--state-dir", &scratch.path("top")]).process.terminate();
    let pad = "WITH RECURSIVE days(day) AS (SELECT 0 UNION ALL SELECT day + 1 FROM days LIMIT 100000)
        INSERT INTO sheets SELECT 1, 86400, 86400 * (18000 + day % 1000), 'old' || (day / 1000), randomblob(20000) FROM days";
    rusqlite::Connection::open(scratch.path("top/history.sqlite")).unwrap().execute(pad, []).unwrap();
    let top = Server::top(&["--state-dir", &scratch.path("top")]);
    let busy = slot("m", "State = \"Claimed\"; RemoteUser = \"u$$\"; Cpus = 4").replace('"', "\\\"");
    let _leaves: Vec<_> =
        (0..10).map(|number| top.leaf(&number.to_string(), &["--exec", &format!("echo \"{busy}\"")])).collect();
    let hours = || top.json(&["report", "--since", "1h"])["total"]["core_hours"].as_f64().unwrap_or_default();
    let (before, began) =
        (eventually(|| Some(hours()).filter(|&hours| hours > 0.0).ok_or("no hours yet")), Instant::now());
    std::thread::scope(|scope| {
        let (backup, mut slowest) =
            (scope.spawn(|| top.ask(&["backup", &scratch.path("copy")]).success()), Duration::ZERO);
        while !backup.is_finished() {
            let asked = Instant::now();
            hours();
            slowest = slowest.max(asked.elapsed());
            std::thread::sleep(Duration::from_millis(200));
        }
        println!(
            "{} That took {:.1?}. Meanwhile {:.3} core hours were booked, and no report took more than {slowest:.2?}",
            backup.join().unwrap().split(" to ").next().unwrap().to_owned() + ".",
            began.elapsed(),
            hours() - before
        );
    });
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    for (large, cores) in [(false, 8), (false, 96), (true, 8)] {
        let name = format!("state, {} KB, {cores} cores", if large { 22 } else { 6 });
        if name.contains(&filter) {
            state(&name, BusyPool::new(cores, large, false)).await;
        }
    }
    if "backup".contains(&filter) {
        backup();
    }
}
