//! What hours by user cost: `cargo bench --bench hours`, on Linux. `-- WORD` runs only the parts so named.

#![allow(clippy::disallowed_methods, reason = "only the product's core must do without a clock")]

mod load;
#[path = "../tests/support/mod.rs"]
mod support;

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use fastrand::Rng;
use load::process::{added_mib, reading};
use supercollector::model::calendar::DAY;
use supercollector::model::journal::{Book, Level, Levels, Quality};
use supercollector::model::summary::{Homes, Resources, Shard, Tags};
use supercollector::top::books::{Books, Stretch};
use supercollector::top::history::History;
use support::{Scratch, Server};

const USERS: u64 = 1000;

struct Ledger {
    history: History,
    books: Books,
    rng: Rng,
    now: i64,
}

impl Ledger {
    fn open(state: &Scratch) -> Self {
        let history = History::open(Path::new(&state.path("history.sqlite"))).unwrap();
        Self {
            books: history.books().unwrap(),
            history,
            rng: Rng::with_seed(1),
            now: jiff::Timestamp::now().as_second(),
        }
    }

    /// Every user runs something at all times, and no two pools have a user in common.
    fn levels(&mut self, pool: &str, users: u64) -> Levels {
        let user = |number: u64| {
            let (user, group, slots) =
                (format!("user{number}@{pool}.example"), format!("group{}", number % 50), self.rng.u64(1..100));
            let tags = Tags::new([("user", &*user), ("group", &group), ("account", &group), ("schedd", pool)]);
            let claimed = Resources {
                slots,
                cpus: 2 * slots,
                memory_mib: 4000 * slots,
                gpus: u64::from(number.is_multiple_of(10)),
            };
            ((Book::Holders, tags), Level { claimed, capacity: 0 })
        };
        let mut levels: Levels = (0..users).map(user).collect();
        let claimed = levels.values().map(|level| level.claimed).sum();
        levels.insert((Book::Machines, Tags::new([("os", "LINUX")])), Level { claimed, capacity: 200 * users });
        levels
    }

    /// With new levels in each row.
    fn book(&mut self, pools: usize, users: u64, [mut time, until]: [i64; 2]) {
        while time < until {
            let end = self.books.tiers.row_at(time, self.now)[1].min(until);
            for pool in (0..pools).map(|pool| format!("pool{pool}")) {
                let (mut levels, quality) =
                    (self.levels(&pool, users), Quality { is_whole: true, ..Quality::default() });
                let (stretch, homes) = (
                    Stretch {
                        pool: &pool,
                        shard: Shard::WHOLE,
                        times: [1000 * time, 1000 * end],
                        quality,
                        changes: &[],
                    },
                    Homes::default(),
                );
                self.books.enter(stretch, &mut levels, &homes.seen_from(&pool), 1000 * self.now);
            }
            self.books.find_peaks(1000 * end, 1000 * self.now);
            if self.books.unsaved.size > 1_000_000 || end == until {
                self.history.guarded(|history| history.save(&mut self.books, self.now)).unwrap();
            }
            time = end;
        }
    }
}

fn size() {
    let state = Scratch::new();
    let mut ledger = Ledger::open(&state);
    let megabytes = [1, 2].map(|years| {
        ledger.book(1, USERS, [years, years - 1].map(|back| ledger.now - back * 365 * DAY));
        std::fs::metadata(state.path("history.sqlite")).unwrap().len() as f64 / 1e6
    });
    println!(
        "A pool with {USERS} users takes {:.0} MB for the last year, and {:.0} MB for each before",
        megabytes[0],
        megabytes[1] - megabytes[0]
    );
}

fn report() {
    let state = Scratch::new();
    let month = ["2025-10-31", "2025-12-02"]
        .map(|day| format!("{day}T00:00:00Z").parse::<jiff::Timestamp>().unwrap().as_second());
    Ledger::open(&state).book(100, USERS, month);
    let top = Server::top(&["--state-dir", &state.path("")]);
    for question in ["by=user", "by=user&time_zone=Australia/Sydney", "by=pool,group", "by=pool&step=day"] {
        let mut times = [(); 3].map(|()| {
            let start = Instant::now();
            assert!(top.get(&format!("/api/v1/report?month=2025-11&{question}")).1.starts_with(r#"{"complete":true"#));
            start.elapsed()
        });
        times.sort();
        println!("A month of 100 pools with {USERS} users each, {question}: {:.0?}", times[1]);
    }
}

/// The largest that the limits allow, and what other questions notice of a slow one.
fn answers() {
    let state = Scratch::new();
    let mut ledger = Ledger::open(&state);
    ledger.book(4, USERS, [ledger.now - 365 * DAY, ledger.now - 3 * DAY]);
    drop(ledger);
    let top = Server::top(&["--state-dir", &state.path("")]);
    let process = top.process.id();
    for (name, since) in [("history", "11d"), ("report", "48d")] {
        let path = format!("/api/v1/{name}?since={since}&step=day&by=user");
        let [json, csv] = ["json", "csv"]
            .map(|format| added_mib(process, || assert_eq!(top.get(&format!("{path}&format={format}")).0, 200)));
        let mut rows = 0;
        let words = [name, "--since", since, "--step", "day", "--by", "user", "--format", "csv"];
        let command = added_mib(process, || rows = top.ask(&words).success().lines().count() - 1);
        println!(
            "A {name} of {rows} rows adds {json:.0} MiB as JSON, {csv:.0} as CSV, and {command:.0} for the command"
        );
    }
    std::thread::scope(|scope| {
        let start = Instant::now();
        let report = scope.spawn(|| top.get("/api/v1/report?since=360d&step=day&by=pool,group").0);
        let mut longest = Duration::ZERO;
        while !report.is_finished() {
            let asked = Instant::now();
            assert_eq!(top.get("/api/v1/history?since=1h").0, 200);
            longest = longest.max(asked.elapsed());
            std::thread::sleep(Duration::from_millis(10));
        }
        assert_eq!(report.join().unwrap(), 200);
        println!("During a report of {:.1?}, the slowest other question takes {longest:.0?}", start.elapsed());
    });
}

fn writes() {
    let state = Scratch::new();
    let (mut ledger, written) = (Ledger::open(&state), || reading(std::process::id(), "io", "wchar"));
    let (start, before) = (ledger.now - 3600, written());
    (0..12).for_each(|round| ledger.book(1000, 10, [round, round + 1].map(|count| start + 300 * count)));
    println!("The hours of 1,000 pools with 10 users each write {:.1} MB a minute", (written() - before) / 60e6);
}

/// Passes one connection on to `target`, and counts the bytes that go there.
fn counting_proxy(target: &str) -> (String, Arc<AtomicUsize>) {
    let (listener, count) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
    let (address, counted, mut far) =
        (listener.local_addr().unwrap().to_string(), count.clone(), TcpStream::connect(target).unwrap());
    std::thread::spawn(move || {
        let (mut near, mut buffer) = (listener.accept().unwrap().0, [0; 4096]);
        let [mut from, mut to] = [&far, &near].map(|socket| socket.try_clone().unwrap());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        while let Ok(length @ 1..) = near.read(&mut buffer) {
            counted.fetch_add(length, Relaxed);
            let _ = far.write_all(&buffer[..length]);
        }
    });
    (address, count)
}

fn uplink() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let slots = (0..500).flat_map(|number| load::machine(number, 0)).enumerate();
    let ads: String = slots
        .map(|(number, lines)| format!("{}\nRemoteUser = \"user{}\"\n\n", lines.join("\n"), number % 1250))
        .collect();
    let job = |kind: u64| {
        let own =
            format!("GlobalJobId = \"s#1.{kind}#1\"\nUser = \"user{kind}\"\nRequestMemory = {}", 1000 + 37 * kind);
        format!("MyType = \"Job\"\nJobStatus = 1\nJobUniverse = 5\nRequirements = Memory >= RequestMemory\n{own}\n\n")
    };
    let jobs: String = (0..USERS).map(job).collect();
    let ((address, sent), file) = (counting_proxy(&top.grpc), scratch.write("ads", ads.clone() + &jobs));
    let _leaf = Server::start(&["leaf", "--pool", "a", "--upstream", &address, "--file", &file, "--interval", "20s"]);
    top.pool_in("a", "live");
    std::thread::sleep(Duration::from_secs(12));
    let (users, first) = (top.json(&["totals", "--by", "user"])["rows"].as_array().unwrap().len(), sent.load(Relaxed));
    std::thread::sleep(Duration::from_secs(60));
    let in_a_round = 5 * (sent.load(Relaxed) - first);
    println!(
        "A pool of 2,500 slots, {users} users and {USERS} kinds of jobs sends {first} bytes at first. At rest it sends {in_a_round} in five minutes, 1/{} of its ads",
        ads.len() / in_a_round
    );
}

fn main() {
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    for (name, part) in
        [("size", size as fn()), ("report", report), ("answers", answers), ("writes", writes), ("uplink", uplink)]
    {
        if name.contains(&filter) {
            part();
        }
    }
}
