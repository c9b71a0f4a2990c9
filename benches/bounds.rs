//! What stays bounded at a large size: `cargo bench --bench bounds`, on Linux. `-- WORD` runs only the parts so named.

#![allow(clippy::disallowed_methods, reason = "only the product's core must do without a clock")]

mod load;
#[path = "../tests/support/mod.rs"]
mod support;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use load::process::{reading, resident_bytes};
use supercollector::model::summary::{Gaps, SlotCounts};
use supercollector::query::FigureValues;
use supercollector::rpc::proto::federation_client::FederationClient;
use supercollector::rpc::proto::{self, attach_request};
use supercollector::top::history::{History, Reading};
use support::overload::{channel, group, report};
use support::{Scratch, Server, http_get, slot};

const POOLS: usize = 1000;
const MIB: f64 = 1_048_576.0;

/// The pools go on changing for as long as the result is kept.
async fn federate(top: &Server, groups: u64) -> impl Sized {
    let round = move |sequence| {
        (0..POOLS).map(move |pool| {
            let report =
                report(&format!("pool{pool}"), (0..groups).map(|own| group(own.to_string(), sequence)).collect());
            let report = proto::Report { sequence, summary_version: sequence, instance: 1, ..report };
            proto::AttachRequest { kind: Some(attach_request::Kind::Report(report)), parent_clock_ms: None }
        })
    };
    let rounds = stream::iter(1..).then(move |sequence| async move {
        tokio::time::sleep(Duration::from_secs(if sequence == 1 { 0 } else { 5 })).await;
        stream::iter(round(sequence))
    });
    let attached = FederationClient::new(channel(top).await).attach(rounds.flatten()).await.unwrap();
    top.pool_when(&format!("pool{}", POOLS - 1), |pool| pool["total"]["cpus"].is_u64());
    attached
}

async fn scrape() {
    let top = Server::top(&[]);
    let (_pools, process) = (federate(&top, 50).await, top.process.id());
    std::thread::sleep(Duration::from_secs(2));
    fs::write(format!("/proc/{process}/clear_refs"), "5").unwrap();
    let (before, start) = (resident_bytes(process), Instant::now());
    let (series, time) = (top.get("/metrics").1.lines().count(), start.elapsed());
    let added = (1024.0 * reading(process, "status", "VmHWM") - before) / MIB;
    println!("A scrape of {POOLS} pools with 50 groups each: {series} lines in {time:.1?}, adding {added:.1} MiB");
}

fn year_of_history(path: &str) {
    let (names, now): (Vec<_>, _) =
        ((0..POOLS).map(|pool| format!("pool{pool}")).collect(), jiff::Timestamp::now().as_second());
    let mut figures = SlotCounts { machines: 12_345, ..SlotCounts::default() };
    (figures.claimed.cpus, figures.claimed.memory_mib) = (100_000, 400_000_000);
    let (mut history, measures) =
        (History::open(Path::new(path)).unwrap(), FigureValues::new(Some(figures), None, Gaps::default()));
    history
        .invent(now - 7260, 365 * 86_400, &names.iter().map(String::as_str).collect::<Vec<_>>(), |_, _| measures)
        .unwrap();
    // Two hours of samples, so that every cohort has some to move.
    let sample = Reading { measures, complete: true, replaces: false };
    let pools: Vec<_> = names.iter().map(|name| (name.as_str(), sample)).collect();
    (1..120).for_each(|back| history.sample(now - 60 * back, &pools, sample).unwrap());
}

async fn history() {
    let state = Scratch::new();
    year_of_history(&state.path("history.sqlite"));
    let (start, top) = (Instant::now(), Server::top(&["--state-dir", &state.path("")]));
    assert_eq!(top.get("/api/v1/totals").0, 200);
    let size = fs::metadata(state.path("history.sqlite")).unwrap().len() as f64 / MIB;
    println!("With {size:.0} MiB of history, the first answer comes after {:.0?}", start.elapsed());
    let _pools = federate(&top, 3).await;
    let written = || reading(top.process.id(), "io", "wchar");
    let before = written();
    tokio::time::sleep(Duration::from_secs(4 * 60)).await;
    println!("It writes {:.1} MB a minute", (written() - before) / 4e6);
}

/// A leaf whose every poll changes 300,000 slots.
fn polled_leaf(scratch: &Scratch) -> Server {
    for round in 0..2 {
        let mut file = BufWriter::new(File::create(scratch.path(&round.to_string())).unwrap());
        for number in 0..300_000 {
            let own = format!(
                "Name = \"slot{}@n{}\"; Cpus = {}; Memory = {number}; State = \"Unclaimed\"",
                number % 8,
                number / 8,
                1 + round
            );
            let padding: String = (0..20).map(|index| format!("; Same{index} = \"in every ad\"")).collect();
            file.write_all(slot(&format!("n{}", number / 8), &(own + &padding)).as_bytes()).unwrap();
        }
    }
    let command = format!("cd {} && cat 0 && mv 0 2 && mv 1 0 && mv 2 1", scratch.path(""));
    let leaf = Server::start(&["leaf", "--pool", "a", "--exec", &command, "--interval", "5s", "--batch-window", "1s"]);
    leaf.pool_in("a", "live");
    leaf
}

fn pauses(leaf: &Server, scratch: &Scratch) {
    let ad = scratch.write("ad", slot("pushed", "Cpus = 1"));
    let longest = |work: &dyn Fn()| {
        let (start, mut longest) = (Instant::now(), Duration::ZERO);
        while start.elapsed() < Duration::from_secs(12) {
            let before = Instant::now();
            work();
            longest = longest.max(before.elapsed());
            std::thread::sleep(Duration::from_millis(5));
        }
        longest
    };
    let [scrape, update] =
        [longest(&|| drop(leaf.get("/metrics"))), longest(&|| drop(leaf.ask(&["advertise", &ad]).success()))];
    println!(
        "While polls change 300,000 slots, the longest scrape takes {scrape:.0?}, and the longest advertise {update:.0?}"
    );
}

fn crowd(leaf: &Server) {
    let start = Instant::now();
    let ask = || {
        let mut counts = [0; 3];
        while start.elapsed() < Duration::from_secs(15) {
            match http_get(&leaf.http, "/api/v1/totals?constraint=regexp(%22n.*7%22,Name)&by=Cpus").unwrap() {
                (200, answer) if answer.contains(r#""complete":true"#) => counts[0] += 1,
                (429, _) => counts[1] += 1,
                _ => counts[2] += 1,
            }
        }
        counts
    };
    let counts = std::thread::scope(|scope| [(); 64].map(|()| scope.spawn(ask)).map(|asker| asker.join().unwrap()));
    let [whole, refused, other] = [0, 1, 2].map(|kind| counts.iter().map(|counts| counts[kind]).sum::<u32>());
    println!("64 askers at 300,000 slots for 15 s: {whole} whole answers, {refused} refusals with 429, {other} others");
}

#[tokio::main]
async fn main() {
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    if "scrape".contains(&filter) {
        scrape().await;
    }
    if "leaf".contains(&filter) {
        let scratch = Scratch::new();
        let leaf = polled_leaf(&scratch);
        pauses(&leaf, &scratch);
        crowd(&leaf);
    }
    if "history".contains(&filter) {
        history().await;
    }
}
