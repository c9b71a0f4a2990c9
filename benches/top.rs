//! What a large federation costs its supercollector: `cargo bench --bench top`, on Linux. `-- WORD` runs only the parts so
//! named.

#![allow(clippy::disallowed_methods, reason = "only the product's core must do without a clock")]

mod load;
#[path = "../tests/support/mod.rs"]
mod support;

use std::sync::atomic::Ordering::Relaxed;
use std::thread::sleep;
use std::time::{Duration, Instant};

use load::federation::Federation;
use load::process::{added_mib, cpu_time, heap_bytes};
use support::Server;

/// The longest time between two bookings of hours.
const PERIOD: Duration = Duration::from_secs(120);
/// In which all journals are opened, and peaks begin to be found.
const SETTLING: Duration = Duration::from_secs(30);

fn print_cost(state: &str, top: &Server) {
    let (process, before) = (top.process.id(), cpu_time(top.process.id()));
    sleep(PERIOD);
    let share = (cpu_time(process) - before).div_duration_f64(PERIOD);
    print!("  {state}: {:.1}% of a core, {:.0} MiB", 100.0 * share, heap_bytes(process) / 1_048_576.0);
    for path in ["/metrics", "/", "/-/healthy"] {
        let mut times = [(); 5].map(|()| {
            sleep(Duration::from_millis(170));
            let start = Instant::now();
            assert_eq!(top.get(path).0, 200);
            start.elapsed()
        });
        times.sort();
        print!("; {path} {:.0?}", times[2]);
    }
    println!();
}

fn print_memory_of_answers(top: &Server) {
    let by_http = |path: &str| added_mib(top.process.id(), || assert_eq!(top.get(path).0, 200));
    let by_command =
        added_mib(top.process.id(), || drop(top.ask(&["totals", "--by", "user", "--format", "csv"]).success()));
    print!("  totals --by user adds {by_command:.0} MiB");
    for path in ["/api/v1/totals?by=user,pool", "/api/v1/pools", "/?view=usage"] {
        print!("; {path} {:.0}", by_http(path));
    }
    println!();
}

#[tokio::main]
async fn main() {
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    for (name, pools, flocking) in [("10,000 pools", 10_000, 0), ("300 pools with 900 flocking schedds", 300, 900)] {
        if name.contains(&filter) {
            let top = Server::top(&[]);
            let (federation, _tasks) = Federation::start(&top.grpc, pools, flocking).await;
            sleep(SETTLING);
            println!("{name}");
            print_cost("at rest", &top);
            print_memory_of_answers(&top);
            federation.is_changing.store(true, Relaxed);
            print_cost("each changing every second", &top);
        }
    }
}
