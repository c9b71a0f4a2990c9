//! Questions about a pool of a million slots, through a supercollector: `cargo bench --bench million`, on Linux.

#![allow(clippy::disallowed_methods, reason = "only the product's core must do without a clock")]

mod load;
#[path = "../tests/support/mod.rs"]
mod support;

use std::time::Instant;

use load::process::{added_mib, heap_bytes, settled_cpu_time};
use support::{ALLOW_THIS_HOST, Server};

const MACHINES: usize = 200_000;
const PATHS: [&str; 15] = [
    "/",
    "/?pool=a",
    "/?pool=a&machine=node012345.pool.example",
    "/?view=slots",
    "/?view=slots&sort=-Memory",
    "/?view=usage",
    "/?view=flocking",
    "/?view=report",
    "/?view=changes",
    "/?view=troubles",
    "/?view=fit&cpus=1&memory=2G",
    "/api/v1/fit?cpus=1&memory=2G&disk=1G",
    "/api/v1/fit?cpus=8&memory=16G&disk=1G",
    "/api/v1/fit?cpus=1&by=machine",
    "/api/v1/totals?constraint=Memory%3E%3D16384",
];

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let top = Server::top(&[]);
    let flags = ["--condor-listen", ":0", ALLOW_THIS_HOST, "--batch-window", "1s"];
    let mut leaf = top.leaf("a", &flags);
    load::sending::update(&leaf.process.logged_after("condor="), 0..MACHINES, 0).await;
    settled_cpu_time(leaf.process.id());
    top.pool_when("a", |pool| pool["total"]["slots"] == MACHINES * load::SLOTS_PER_MACHINE);
    println!("The leaf takes {:.2} GB", heap_bytes(leaf.process.id()) / 1e9);
    for path in PATHS {
        let mut answers = [(); 3].map(|()| {
            let (start, answer) = (Instant::now(), top.get(path));
            (start.elapsed(), answer)
        });
        answers.sort();
        let [_, (time, (status, text)), _] = answers;
        let is_complete = status == 200 && !text.contains(" incomplete<") && !text.contains("\"complete\":false");
        println!("{path:<50} {:>5} ms {}", time.as_millis(), if is_complete { "" } else { "incomplete" });
    }
    for path in [
        "/api/v1/fit?cpus=1&by=machine",
        "/?view=troubles",
        "/?view=slots&sort=-Memory&page=200",
        "/api/v1/totals?by=Machine",
    ] {
        let added = [&top, &leaf].map(|server| added_mib(server.process.id(), || drop(top.get(path))));
        println!("{path:<50} adds {:.0} MiB to the supercollector, and {:.0} MiB to the leaf", added[0], added[1]);
    }
}
