//! A million finished jobs against `condor_history`, and a year of ten million: `cargo bench --bench finished`.
//! Needs root on Debian, like the lab tests, and 5 GB of disk.

#![allow(clippy::disallowed_methods, reason = "only the product's core must do without a clock")]

#[path = "../tests/lab/condor.rs"]
#[allow(dead_code)]
mod condor;
mod load;
#[path = "../tests/support/mod.rs"]
mod support;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use condor::Condor;
use load::process::{added_mib, reading, timed};
use support::{Scratch, Server};

const YEAR: u64 = 365 * 86_400;
const USERS: u64 = 1000;
/// A real job's ad has about this many more attributes.
const OTHER_ATTRIBUTES: usize = 90;
const LISTED: &str = "ClusterId ProcId GlobalJobId JobStatus User AcctGroup QDate JobStartDate CompletionDate ExitCode \
    RemoteWallClockTime CommittedTime CpusProvisioned MemoryProvisioned CumulativeRemoteUserCpu MemoryUsage";

/// They end evenly over a year. Any user may have the next job, of any size, which is the worst for sums.
fn write_history(path: &str, jobs: u64, other_attributes: usize) {
    let (mut file, mut random) = (BufWriter::new(File::create(path).unwrap()), fastrand::Rng::with_seed(1));
    let first = jiff::Timestamp::now().as_second() as u64 - YEAR - 3600;
    let others: String =
        (0..other_attributes).map(|number| format!("OtherAttribute{number} = \"its value\"\n")).collect();
    for number in 0..jobs {
        let (cluster, process, end) = (1 + number / 10, number % 10, first + number * YEAR / jobs);
        let (user, cores) = (random.u64(..USERS), [1, 1, 1, 4, 8, 32][random.usize(..6)]);
        let [wait, run] = [(); 2].map(|()| (11.0 * random.f64()).exp() as u64);
        let (group, start, code, cpu) = (user % 50, end - run, u8::from(number % 17 == 0), run * cores * 3 / 4);
        let (submitted, resident) = (start - wait, random.u64(1000..2_000_000));
        writeln!(
            file,
            "{others}ClusterId = {cluster}\nProcId = {process}\nGlobalJobId = \"ap#{cluster}.{process}#{submitted}\"\n\
             JobStatus = 4\nUser = \"user{user}@example.org\"\nAcctGroup = \"group_{group}\"\nQDate = {submitted}\n\
             JobStartDate = {start}\nCompletionDate = {end}\nExitCode = {code}\nRemoteWallClockTime = {run}.0\n\
             CommittedTime = {run}\nCpusProvisioned = {cores}\nMemoryProvisioned = 2048\nCumulativeRemoteUserCpu = {cpu}.0\n\
             ResidentSetSize = {resident}\nMemoryUsage = ((ResidentSetSize + 1023) / 1024)\n\
             *** Offset = 0 ClusterId = {cluster} ProcId = {process} Owner = \"user{user}\" CompletionDate = {end}"
        )
        .unwrap();
    }
}

fn import(top: &Server, path: &str) -> Duration {
    let mut command = Command::new(support::binary_under_test());
    command.args(["import", "--pool", "a", "--without-leaf", "--jobs", path, "--server", &top.grpc]);
    let (start, mut child, mut most) = (Instant::now(), command.stdout(Stdio::null()).spawn().unwrap(), 0.0);
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.replace("kB", "").trim().parse().ok());
        most = peak.unwrap_or(most);
        std::thread::sleep(Duration::from_millis(50));
    }
    let of_top = reading(top.process.id(), "status", "VmHWM");
    println!("  the import took at most {:.0} MiB, and the supercollector {:.0}", most / 1024.0, of_top / 1024.0);
    start.elapsed()
}

fn against_condor_history() {
    let (pool, top) = (Condor::new("25", &[]), Server::top(&[]));
    let path = pool.path("jobs");
    write_history(&path, 1_000_000, OTHER_ATTRIBUTES);
    println!("1,000,000 jobs in {} MB", fs::metadata(&path).unwrap().len() / 1_000_000);
    let ours = import(&top, &path);
    assert_eq!(top.json(&["report", "--jobs", "--since", "400d"])["total"]["jobs_finished"], 1_000_000);
    let listing: Vec<_> = ["condor_history", "-file", &path, "-af"].into_iter().chain(LISTED.split(' ')).collect();
    let theirs = timed(|| assert!(pool.command(&listing).stdout(Stdio::null()).status().unwrap().success()));
    println!("  import takes {ours:?}, and condor_history {theirs:?}");
}

fn year_of_ten_million() {
    let scratch = Scratch::new();
    let start = || Server::top(&["--state-dir", &scratch.path("state")]);
    write_history(&scratch.path("jobs"), 10_000_000, 0);
    println!("10,000,000 jobs of {USERS} users in a year");
    let mut top = start();
    let took = import(&top, &scratch.path("jobs"));
    top.process.terminate();
    let bytes = fs::metadata(scratch.path("state/history.sqlite")).unwrap().len();
    println!("  import takes {took:?}, and the history {} MB", bytes / 1_000_000);
    let top = start();
    for flags in ["--by pool", "--by user", "--by group,size --step month", "--by user --step month", "--step day"] {
        let question: Vec<_> = "report --jobs --since 370d --format csv".split(' ').chain(flags.split(' ')).collect();
        println!("  a report {flags} takes {:?}", timed(|| drop(top.ask(&question).success())));
    }
    let (largest, mut rows) = (["report", "--jobs", "--since", "195d", "--by", "user", "--step", "day"], 0);
    let ask = || rows = top.ask(&[&largest[..], &["--format", "csv"]].concat()).success().lines().count() - 1;
    let added = added_mib(top.process.id(), ask);
    println!("  a report of {rows} rows adds {added:.0} MiB");
    assert_eq!(top.json(&["report", "--jobs", "--since", "370d"])["total"]["jobs_finished"], 10_000_000);
}

fn main() {
    let wants = |name: &str| std::env::args().skip(1).all(|own| own.starts_with('-') || own == name);
    if wants("million") {
        against_condor_history();
    }
    if wants("year") {
        year_of_ten_million();
    }
}
