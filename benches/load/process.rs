//! What a process has used.

use std::fs;
use std::time::Duration;

/// With that of its children that have ended, as the workers of a collector do.
pub fn cpu_time(process: u32) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let ticks = stat.rsplit(')').next().unwrap().split(' ').skip(12).take(4).map(|ticks| ticks.parse::<u64>().unwrap());
    Duration::from_millis(10 * ticks.sum::<u64>())
}

/// Once the process has worked off what was sent.
pub fn settled_cpu_time(process: u32) -> Duration {
    loop {
        let before = cpu_time(process);
        std::thread::sleep(Duration::from_millis(200));
        if cpu_time(process) == before {
            return before;
        }
    }
}

pub fn timed(work: impl FnOnce()) -> Duration {
    let start = std::time::Instant::now();
    work();
    start.elapsed()
}

/// A number from one of its files in `/proc`.
pub fn reading(process: u32, file: &str, name: &str) -> f64 {
    let text = fs::read_to_string(format!("/proc/{process}/{file}")).unwrap();
    let line = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}

/// Without the program's own pages, which come and go with the system's cache.
pub fn heap_bytes(process: u32) -> f64 {
    1024.0 * reading(process, "status", "RssAnon")
}

pub fn resident_bytes(process: u32) -> f64 {
    1024.0 * reading(process, "status", "VmRSS")
}

/// By how many MiB the process grows at most during `work`.
pub fn added_mib(process: u32, work: impl FnOnce()) -> f64 {
    // What it has freed goes back to the system within some seconds.
    std::thread::sleep(Duration::from_secs(3));
    fs::write(format!("/proc/{process}/clear_refs"), "5").unwrap();
    let before = resident_bytes(process);
    work();
    (1024.0 * reading(process, "status", "VmHWM") - before) / 1_048_576.0
}
