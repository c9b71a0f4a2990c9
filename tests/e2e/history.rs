//! What outlives a supercollector, and what happens when its file is in trouble.

use std::fs;
use std::process::Command;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use supercollector::rpc::proto::{self, attach_request, federation_client::FederationClient};

use crate::support::overload::{channel, group, report};
use crate::support::{BINARY, Daemon, Scratch, Server, capture, eventually, repository};

fn top_in(state: &Scratch, flags: &[&str]) -> Server {
    Server::top(&[&["--state-dir", &state.path("")], flags].concat())
}

fn samples(top: &Server, query: &str) -> Vec<Value> {
    let answer: Value = serde_json::from_str(&top.get(&format!("/api/v1/history?{query}")).1).unwrap();
    answer["samples"].as_array().cloned().unwrap_or_default()
}

fn first_sample(top: &Server, query: &str) -> Value {
    eventually(|| samples(top, query).first().cloned().ok_or("there is no sample yet"))
}

#[test]
fn a_restarted_supercollector_shows_its_pools_as_stale_until_they_report_or_are_forgotten() {
    let state = Scratch::new();
    let top = top_in(&state, &[]);
    // The first report of chem is saved before it has ads.
    let _chem = top.leaf("chem", &["--file", &state.path("ads")]);
    top.pool_when("chem", |_| true);
    let _other = top.leaf("=1+1", &["--file", &capture("rich-25")]);
    first_sample(&top, "pool=%3D1%2B1");
    state.write("ads", fs::read(capture("pslots-25")).unwrap());
    let before = ["chem", "%3D1%2B1"].map(|pool| first_sample(&top, &format!("pool={pool}")));
    assert_eq!(
        [&before[0]["cpus"], &before[0]["jobs_idle"], &before[0]["complete"]],
        [&json!(60), &json!(5), &json!(true)]
    );
    drop(top);

    let mut top = top_in(&state, &[]);
    let totals = top.json(&["totals"]);
    assert_eq!([&totals["total"]["cpus"], &totals["pools"][0]["state"]], [&json!(161), &json!("stale")]);
    assert!(top.ask(&["pools", "--format", "csv"]).success().contains("\n'=1+1,stale,"));
    assert_eq!(top.json(&["history", "--pool", "chem"])["samples"][0], before[0]);
    let [table, csv] =
        ["table", "csv"].map(|format| top.ask(&["history", "--pool", "chem", "--format", format]).success());
    assert!(
        table.starts_with("Cores ") && table.contains("60 to 60") && csv.starts_with("time,machines,"),
        "{table}{csv}"
    );
    top.ask(&["history", "--since", "yesterday"]).assert_refused(2, "like 2h or 30d");
    top.ask(&["history", "--pool", "chme"]).assert_refused(1, "no pool named");

    let leaf = top.leaf("chem", &["--file", &capture("static-23")]);
    top.live_with_cpus("chem", 18);
    leaf.ask(&["history"]).assert_refused(1, "a leaf keeps none");
    top.ask(&["pools", "--forget", "=1+1"]).success();
    if cfg!(unix) {
        assert!(top.process.terminate().success());
        let top = top_in(&state, &[]);
        assert_eq!(top.json(&["totals"])["total"]["cpus"], 18);
        assert_eq!(first_sample(&top, "pool=%3D1%2B1"), before[1]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_sample_that_was_served_outlives_a_kill() {
    let (state, mut rng, mut served) = (Scratch::new(), fastrand::Rng::with_seed(7), Vec::new());
    for round in 0..12 {
        let top = top_in(&state, &[]);
        assert_eq!(top.metric("supercollector_history_up"), Some(1.0));
        for (query, sample) in &served {
            assert_eq!(samples(&top, String::as_str(query)).first(), Some(sample), "{query}");
        }
        // Each new pool is sampled at once, so the kill finds the file being written.
        let reports = stream::iter(0..).then(move |number| async move {
            tokio::time::sleep(Duration::from_millis(10)).await;
            let report = report(&format!("{round}-{number}"), vec![group("a".into(), number + 1)]);
            proto::AttachRequest { kind: Some(attach_request::Kind::Report(report)), parent_clock_ms: None }
        });
        let _stream = FederationClient::new(channel(&top).await).attach(reports).await.unwrap();
        for query in [0, rng.u8(1..30)].map(|number| format!("pool={round}-{number}&step=1m")) {
            served.push((query.clone(), first_sample(&top, &query)));
        }
        tokio::time::sleep(Duration::from_millis(rng.u64(..300))).await;
    }
}

#[test]
fn the_file_of_each_version_opens_whole() {
    let live =
        Server::start(&["leaf", "--pool", "rich", "--file", &capture("rich-25")]).pool_in("rich", "live")["total"]
            .take();
    for (version, since, until) in [
        (1, "2026-12-25", "2026-12-26"),
        (2, "2026-12-26", "2026-12-27"),
        (3, "2026-12-31", "2027-01-01"),
        (4, "2026-12-31", "2027-01-01"),
        (5, "2027-01-01", "2027-01-02"),
    ] {
        let mut stored = live.clone();
        for (name, value) in stored.as_object_mut().unwrap() {
            let is_new_in_2 = ["refusing", "visiting", "unmaterialized"].iter().any(|new| name.contains(new));
            if (version < 2 && is_new_in_2) || (version < 4 && name == "cpus_pending") {
                *value = Value::Null;
            }
        }
        let state = Scratch::new();
        fs::copy(repository(&format!("tests/data/history/version-{version}.sqlite")), state.path("history.sqlite"))
            .unwrap();
        let top = top_in(&state, &["--drop-after", "3650d"]);
        assert_eq!(top.pool_in("rich", "stale")["total"], stored);
        let day = format!("since={since}&until={until}&step=1d");
        let mut sample = first_sample(&top, &format!("{day}&pool=rich"));
        let [time, complete, coverage] =
            ["time", "complete", "coverage"].map(|name| sample.as_object_mut().unwrap().remove(name).unwrap());
        assert_eq!([time, complete, sample], [json!(format!("{since}T00:00:00Z")), json!(false), stored]);
        assert!(coverage.as_f64().is_some_and(|coverage| (0.0001..0.1).contains(&coverage)), "{coverage}");
        let peaks = top.rows(&["report", "--since", since, "--until", until, "--by", "pool"], &["peak_cpus"]);
        assert_eq!(peaks["rich"][0], if version == 1 { Value::Null } else { live["cpus_claimed"].clone() });
        assert_eq!(first_sample(&top, &day)["cpus"], 161);
        if version >= 5 {
            let jobs = repository("tests/data/history/jobs.long").display().to_string();
            assert!(top.ask(&["import", "--pool", "chem", "--jobs", &jobs]).success().contains("Counted already: 12"));
            assert_eq!(top.json(&["report", "--jobs", "--since", since])["total"]["jobs_finished"], 12);
        }

        let _leaf = top.leaf("new", &["--file", &capture("static-23")]);
        assert_eq!(first_sample(&top, "pool=new")["cpus_refusing"], 0);
    }
}

#[test]
fn an_unreadable_saved_report_costs_only_its_own_pool() {
    let state = Scratch::new();
    fs::copy(repository("tests/data/history/version-1.sqlite"), state.path("history.sqlite")).unwrap();
    let spoil = "UPDATE last_reports SET reports = x'05ffffffffff' WHERE pool = 'chem'";
    rusqlite::Connection::open(state.path("history.sqlite")).unwrap().execute(spoil, []).unwrap();
    let top = top_in(&state, &["--drop-after", "3650d"]);
    top.pool_in("chem", "missing");
    top.pool_in("rich", "stale");
    top.await_log("cannot read a pool's last report");
    assert_eq!(first_sample(&top, "since=2026-12-25&until=2026-12-26&step=1d&pool=chem")["cpus"], 60);
    assert_eq!(top.metric("supercollector_history_up"), Some(1.0));
}

#[test]
fn a_newer_or_damaged_file_is_reported_and_left_as_it_is() {
    let good = fs::read(repository("tests/data/history/version-1.sqlite")).unwrap();
    let edited = |at: usize, bytes: &[u8]| [&good[..at], bytes, &good[at + bytes.len()..]].concat();
    for (content, cause) in [
        (edited(60, &99_u32.to_be_bytes()), "of version 99, from a newer supercollector"),
        (edited(good.len() - 4096, &[0xff; 64]), "damaged"),
        (good[..good.len() / 2].to_vec(), "damaged"),
        (b"not a database\n".repeat(100), "damaged"),
    ] {
        let state = Scratch::new();
        let path = state.write("history.sqlite", &content);
        let top = top_in(&state, &[]);
        let _leaf = top.leaf("chem", &["--file", &capture("pslots-25")]);
        top.live_with_cpus("chem", 60);
        top.await_log(cause);
        top.ask(&["history"]).assert_refused(1, cause);
        assert_eq!(top.metric("supercollector_history_up"), Some(0.0));
        assert!(fs::read(path).unwrap() == content, "{cause}");
    }
}

#[test]
fn a_second_process_waits_for_the_file() {
    let state = Scratch::new();
    let (first, second) = (top_in(&state, &[]), top_in(&state, &[]));
    second.ask(&["history"]).assert_refused(1, "another process has it open");
    drop(first);
    second.await_log("history is being written again");
    if cfg!(unix) {
        fs::remove_file(state.path("history.sqlite")).unwrap();
        second.await_log("it has been moved or removed");
    }
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_reported_and_live_totals_go_on() {
    let state = Scratch::new();
    top_in(&state, &[]).process.terminate();
    let limited = ["-c", "ulimit -f 72; exec \"$0\" serve --state-dir \"$1\"", BINARY, &state.path("")];
    let top = Server::of(Command::new("sh").args(limited));
    let _leaf = top.leaf("chem", &["--file", &capture("pslots-25")]);
    top.await_log("cannot keep history; live totals go on");
    top.live_with_cpus("chem", 60);
    assert_eq!(top.metric("supercollector_history_up"), Some(0.0));
    assert!(top.ask(&["history"]).success().contains("Note: history is not being written"));
    drop(top);
    assert_eq!(top_in(&state, &[]).metric("supercollector_history_up"), Some(1.0));
}

#[test]
fn watch_outlasts_a_restart() {
    let top = Server::top(&[]);
    let address = top.grpc.clone();
    let mut watch = Daemon::start(
        Command::new(BINARY).args(["totals", "--watch", "50ms", "--format", "json", "--server", &address]),
    );
    watch.logged_after("\"complete\":false");
    drop(top);
    watch.logged_after("cannot reach");
    let top = Server::top(&["--listen", &address]);
    let _leaf = top.leaf("chem", &["--file", &capture("pslots-25")]);
    watch.logged_after("\"cpus\":60");
}
