//! Finished jobs: their import, their report and the bill.

use serde_json::{Value, json};

use crate::support::{Scratch, Server, eventually, pick, slot};

/// Noon of a day that lies well within the books. It stays the same past midnight.
fn day_of_jobs() -> i64 {
    static NOON: std::sync::OnceLock<i64> = std::sync::OnceLock::new();
    *NOON.get_or_init(|| (jiff::Timestamp::now().as_second() / 86_400 - 40) * 86_400 + 43_200)
}

/// It has waited `wait` seconds, and then had 2 cores and 1 GiB for an hour.
fn job(cluster: i64, user: &str, wait: i64, rest: &str) -> String {
    let end = day_of_jobs() + cluster;
    let lines = format!(
        "ClusterId = {cluster}; ProcId = 0; GlobalJobId = \"ap.example#{cluster}.0#1\"; User = \"{user}\"; JobStatus = 4; \
         QDate = {}; JobStartDate = {}; CompletionDate = {end}; EnteredCurrentStatus = {end}; RemoteWallClockTime = 3600.0; \
         CommittedTime = 3600; CpusProvisioned = 2; MemoryProvisioned = 1024; Args = \"a.secret\"; {rest}",
        end - 3600 - wait,
        end - 3600
    );
    format!("{}\n*** Offset = 0 ClusterId = {cluster} ProcId = 0\n", lines.replace("; ", "\n"))
}

fn history() -> String {
    let measured = "CumulativeRemoteUserCpu = 1700.0; CumulativeRemoteSysCpu = 100.0; ResidentSetSize = 262144; MemoryUsage = ResidentSetSize / 1024";
    [
        job(1, "ann.private@x", 10, measured),
        job(2, "ann.private@x", 20, "ExitCode = 3; CommittedTime = 1800"),
        job(3, "bob@x", 30, "JobStatus = 3; CommittedTime = 0"),
        job(4, "carol@x", 0, "RoutedToJobId = \"9.0\""),
        job(5, "carol@x", 0, "RemoteWallClockTime = \"long\""),
        job(6, "carol@x", 40, "GPUsProvisioned = 1"),
    ]
    .concat()
}

fn import(top: &Server, file: &str) -> crate::support::Outcome {
    top.ask(&["import", "--pool", "a", "--without-leaf", "--time-zone", "UTC", "--jobs", file])
}

fn report<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    [&["report", "--jobs", "--since", "50d"], flags].concat()
}

#[test]
fn a_history_counts_once_with_its_failures_waits_and_waste() {
    let scratch = Scratch::new();
    let start = || Server::top(&["--state-dir", &scratch.path("state")]);
    let (top, file) = (start(), scratch.write("history", history()));
    let first = import(&top, &file);
    assert!(first.stderr.contains("5.0 is left out, since its RemoteWallClockTime is not a number"), "{first:?}");
    assert!(first.success().contains("4 were new"));
    drop(top);
    let top = start();
    assert!(import(&top, &file).success().contains("Counted already: 4"));

    let one_job = scratch.write("one", job(1, "ann.private@x", 10, ""));
    top.ask(&["import", "--pool", "b", "--without-leaf", "--jobs", &one_job]).assert_refused(1, "in pool a already");

    let counts = ["jobs_finished", "jobs_failed", "jobs_removed", "wait_mean_seconds"];
    assert_eq!(pick(&top.json(&report(&[]))["total"], &counts), json!([4, 1, 1, 25.0]));
    let waste = ["job_core_hours", "cpu_efficiency", "memory_efficiency", "badput_core_hours"];
    let of_users = |first: &str| json!({first: [4.0, 0.25, 0.25, 1.0], "bob@x": [2.0, null, null, 2.0], "carol@x": [2.0, null, null, 0.0]});
    assert_eq!(top.rows(&report(&["--by", "user"]), &waste), of_users("ann.private@x"));
    let median = top.json(&report(&["--by", "size"]))["rows"][0]["wait_median_seconds"].as_f64().unwrap();
    assert!((median / 20.0 - 1.0).abs() < 0.02, "{median}");
    top.ask(&report(&["--strict"])).assert_refused(3, "incomplete");

    top.ask(&["forget-user", "ann.private@x"]).success();
    assert_eq!(top.rows(&report(&["--by", "user"]), &waste), of_users("removed"));
    for file in std::fs::read_dir(scratch.path("state")).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap();
        assert_eq!([&b"ann.private"[..], b"a.secret"].map(|text| memchr::memmem::find(&bytes, text)), [None; 2]);
    }
}

#[test]
fn steps_requeues_and_arrays_of_a_sacct_listing_count_once() {
    let (scratch, top) = (Scratch::new(), Server::top(&[]));
    let day = jiff::Timestamp::from_second(day_of_jobs()).unwrap().strftime("%F").to_string();
    let listing = "JobID|User|State|Submit|Start|End|AllocTRES|TotalCPU|MaxRSS\n\
                   1|ann|REQUEUED|@01:00:00|@01:00:00|@02:00:00|cpu=2,mem=1G|30:00|\n\
                   1|ann|COMPLETED|@02:00:00|@02:01:00|@03:01:00|cpu=2,mem=1G|01:30:00|\n\
                   1.batch||COMPLETED|@02:01:00|@02:01:00|@03:01:00|cpu=2,mem=1G|01:30:00|512M\n\
                   2_[1-3]|bob|CANCELLED by 0|@01:00:00|None|@04:00:00||00:00:00|\n\
                   3|bob|RUNNING|@01:00:00|@01:00:00|Unknown|cpu=1|00:00:00|\n";
    import(&top, &scratch.write("sacct", listing.replace('@', &format!("{day}T")))).success();
    let figures =
        ["jobs_finished", "jobs_removed", "job_core_hours", "badput_core_hours", "cpu_efficiency", "memory_efficiency"];
    assert_eq!(
        top.rows(&report(&["--by", "user"]), &figures),
        json!({"ann": [1, 0, 4.0, 2.0, 0.5, 0.5], "bob": [3, 3, 0.0, 0.0, null, null]})
    );
}

#[test]
fn a_bill_adds_up_to_the_cent_and_its_page_keeps_names_as_text() {
    let (scratch, top) = (Scratch::new(), Server::top(&[]));
    import(&top, &scratch.write("history", history())).success();
    let map = scratch.write("map.csv", "Who pays\r\n\r\nUser;Department\r\nANN.private;R&D <b>\r\nbob@x;Physics\r\n");
    let bill = ["--map", &map, "--by", "department", "--rate", "core=0.0033", "--rate", "gpu=1.5"];
    let answer = top.json(&report(&bill));
    let cents = |own: &Value| (own["cost"].as_f64().unwrap() * 100.0).round() as i64;
    assert_eq!(answer["rows"].as_array().unwrap().iter().map(cents).sum::<i64>(), cents(&answer["total"]));
    assert_eq!(cents(&answer["total"]), 153);
    let hours = json!({"R&D <b>": [4.0], "Physics": [2.0], "unmapped": [2.0]});
    assert_eq!(top.rows(&report(&bill), &["job_core_hours"]), hours);
    let page = top.ask(&report(&[&bill[..], &["--format", "html"]].concat())).success();
    assert!(page.contains("R&amp;D &lt;b&gt;") && !page.contains("D <b>") && page.contains("<svg"), "{page}");

    assert!(!answer["notes"].to_string().contains("in the map"), "{answer}");
    scratch.write("map.csv", "user,department\nbob,Physics\nbob@x,Physics\ncarrol,Physics\n");
    let notes = top.json(&report(&bill))["notes"].to_string();
    assert!(notes.contains("knows nothing of 1 user in the map: carrol (line 4)"), "{notes}");

    scratch.write("map.csv", "user,department\nbob,Physics\nann,Physics\nBob,Chemistry\n");
    top.ask(&report(&bill)).assert_refused(2, "Bob is named twice, on lines 2 and 4");
}

#[test]
fn a_bill_for_memory_tells_of_the_jobs_whose_memory_is_unknown() {
    let (scratch, top) = (Scratch::new(), Server::top(&[]));
    let jobs = [job(1, "ann@x", 0, "ExitCode = 0"), job(2, "ann@x", 0, "MemoryProvisioned = undefined")].concat();
    import(&top, &scratch.write("history", jobs)).success();
    let has_note = |rate| top.json(&report(&["--rate", rate]))["notes"].to_string().contains("the memory of 1 job");
    assert_eq!(["memory=1", "core=1"].map(has_note), [true, false]);
    top.ask(&report(&["--rate", "core=0,02"])).assert_refused(2, "with a point");
    top.ask(&["report", "--by", "gpu_model", "--rate", "core=1"]).assert_refused(2, "only rates of GPUs");
    assert_eq!(top.json(&["report", "--jobs", "--since", "2026"])["since"], "2026-01-01T00:00:00Z");
}

#[test]
fn slots_tell_how_busy_their_claims_are_and_whose_gpus_lie_idle() {
    let (scratch, top) = (Scratch::new(), Server::top(&[]));
    let claim = |name: &str, rest: &str| {
        let times = "MyCurrentTime = 1700009000; EnteredCurrentActivity = 1700000000; JobStart = 1700000000";
        slot(
            name,
            &format!(
                "State = \"Claimed\"; Activity = \"Busy\"; RemoteUser = \"{name}\"; Cpus = 4; Memory = 1000; {times}; {rest}"
            ),
        )
    };
    let ads = claim("ann", "GPUs = 2; CpusUsage = 1.0; MemoryUsage = 500; GPUsAverageUsage = 0.02")
        + &claim("bob", "GPUs = 0");
    let _leaf = top.leaf("a", &["--file", &scratch.write("ads", ads)]);
    eventually(|| {
        let shares = ["busy_core_share", "busy_memory_share", "busy_gpu_share"];
        let rows = top.rows(&["report", "--since", "1h", "--by", "user"], &shares);
        (rows == json!({"ann": [0.25, 0.5, 0.01], "bob": [null, null, null]})).then_some(()).ok_or(rows)
    });
    assert!(top.ask(&["check", "--format", "csv"]).success().contains("idle_gpus"));
}
