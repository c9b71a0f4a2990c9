//! What was written against the last release keeps working. That is built from git's history, and is the judge.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{
    ALLOW_THIS_HOST, BINARY, Outcome, Scratch, Server, capture, eventually, free_port, repository, slot,
};

static FIRST: LazyLock<Release> = LazyLock::new(|| build("0271d9a"));
static RELEASE: LazyLock<Release> = LazyLock::new(|| build("7bfa124"));

struct Release {
    source: PathBuf,
    binary: String,
}

fn build(commit: &str) -> Release {
    let source = Path::new(env!("CARGO_TARGET_TMPDIR")).join("released").join(commit);
    let build = r#"mkdir -p "$1" && git archive "$0" | tar -x -C "$1" && cd "$1" && CARGO_BUILD_BUILD_DIR="$2" cargo build --locked --target-dir target"#;
    // Most of the crates that it needs are built there already.
    let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    Outcome::of(Command::new("sh").args(["-c", build, commit]).args([&source, shared]).current_dir(repository("")))
        .success();
    Release { binary: source.join("target/debug/supercollector").display().to_string(), source }
}

fn start(binary: &str, arguments: &[&str]) -> Server {
    Server::of(Command::new(binary).args(arguments))
}

fn leaf(binary: &str, top: &Server, flags: &[&str]) -> Server {
    start(binary, &[&["leaf", "--pool", "chem", "--upstream", &top.grpc], flags].concat())
}

fn output(binary: &str, arguments: &[&str]) -> String {
    Outcome::of(Command::new(binary).args(arguments)).success()
}

#[track_caller]
fn assert_kept(released: &BTreeSet<String>, current: &BTreeSet<String>, least: usize) {
    assert!(released.len() >= least, "too little was found to compare: {released:?}");
    assert_eq!(released.difference(current).collect::<Vec<_>>(), [""; 0], "these are gone");
}

/// Every command, and each of its flags with its variable, its default and its possible values.
fn usage(binary: &str, command: &[&str]) -> BTreeSet<String> {
    let (help, name) = (output(binary, &[command, &["-h"]].concat()), command.join(" "));
    let mut found = BTreeSet::from([name.clone()]);
    let commands = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands = commands.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    for inner in commands.filter(|&inner| inner != "help") {
        found.extend(usage(binary, &[command, &[inner]].concat()));
    }
    for entry in help.split("\n      --").skip(1) {
        let words: Vec<_> = entry.split_whitespace().collect();
        found.insert(format!("{name} --{}", words[0]));
        let facts = words.windows(2).filter(|pair| ["[env:", "[default:"].contains(&pair[0]) && pair[1].ends_with(']'));
        found.extend(facts.map(|pair| format!("{name} --{} {}", words[0], pair.join(" "))));
    }
    found
}

#[test]
fn commands_flags_and_defaults_are_kept() {
    let release = &*RELEASE;
    let mut released = usage(&release.binary, &[]);
    // The changelog has the step for this.
    released.retain(|fact| !fact.ends_with("--condor-incomplete [default: answer]"));
    // It is the site's zone now, which is UTC until one is named.
    released.retain(|fact| !fact.ends_with("--time-zone [default: UTC]"));
    assert_kept(&released, &usage(BINARY, &[]), 200);
}

fn protos(source: &Path) -> BTreeSet<String> {
    let root = source.join("proto");
    let files = std::fs::read_dir(root.join("supercollector/v1")).unwrap().map(|entry| entry.unwrap().path());
    let mut compiler = protox::Compiler::new([&root]).unwrap();
    let pool = compiler.open_files(files).unwrap().descriptor_pool();
    let mut found = BTreeSet::new();
    for field in pool.all_messages().flat_map(|message| message.fields().collect::<Vec<_>>()) {
        let wire = field.field_descriptor_proto();
        found.insert(format!("{} {:?}", field.full_name(), (wire.number, wire.label, wire.r#type, &wire.type_name)));
    }
    for value in pool.all_enums().flat_map(|kind| kind.values().collect::<Vec<_>>()) {
        found.insert(format!("{} {}", value.full_name(), value.number()));
    }
    for call in pool.services().flat_map(|service| service.methods().collect::<Vec<_>>()) {
        found.insert(format!("{} {:?}", call.full_name(), call.method_descriptor_proto()));
    }
    found
}

#[test]
fn protos_are_kept() {
    let release = &*RELEASE;
    assert_kept(&protos(&release.source), &protos(&repository("")), 150);
}

/// The path to each value, with the value unless that is a matter of time or chance.
fn json_facts(path: &str, value: &Value, found: &mut BTreeSet<String>) {
    match value {
        Value::Object(members) => {
            members.iter().for_each(|(name, inner)| json_facts(&format!("{path}.{name}"), inner, found))
        }
        Value::Array(items) => items.iter().for_each(|item| json_facts(&format!("{path}[]"), item, found)),
        _ if ["age_seconds", "instance", "time", "since", "until", "version"]
            .iter()
            .any(|name| path.ends_with(name)) =>
        {
            found.insert(format!("{path} is a string: {}", value.is_string()));
        }
        // What was unknown may have become known.
        _ => found.extend([path.to_owned()].into_iter().chain((!value.is_null()).then(|| format!("{path} = {value}")))),
    }
}

const QUESTIONS: [&str; 7] = [
    "totals",
    "totals --by pool,os",
    "totals --by group",
    "totals --by State --constraint Cpus>1",
    "pools --rank",
    "status --type any",
    "check --rule Cpus>4",
];

fn answers(client: &str, top: &Server, questions: &[&str]) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for question in questions {
        let arguments: Vec<_> = question.split(' ').chain(["--server", &top.grpc, "--format", "json"]).collect();
        json_facts(question, &serde_json::from_str(&output(client, &arguments)).unwrap(), &mut found);
    }
    found
}

#[test]
fn every_mix_of_versions_in_a_federation_gives_the_released_answers() {
    let old = &RELEASE.binary;
    let ask = |mix: u8| {
        let [client, top, relay, own] = [0, 1, 2, 3].map(|place| if mix >> place & 1 == 1 { BINARY } else { old });
        let top = start(top, &["serve"]);
        let relay = start(relay, &["serve", "--upstream", &top.grpc]);
        let _leaf = leaf(own, &relay, &["--file", &capture("rich-25")]);
        top.live_with_cpus("chem", 101);
        top.sample_when("", |_| true);
        answers(client, &top, &[&QUESTIONS[..], &["history"]].concat())
    };
    let released = ask(0);
    (1..16).for_each(|mix| assert_kept(&released, &ask(mix), 500));
}

#[test]
fn a_leaf_of_the_first_version_is_told_to_upgrade() {
    let top = Server::top(&[]);
    let mut old = leaf(&FIRST.binary, &top, &["--file", &capture("rich-25")]);
    old.process.logged_after("version 0.1, which is no longer taken; ");
    assert_eq!(top.json(&["pools"])["pools"], json!([]));
}

#[test]
fn routes_metrics_and_the_columns_of_csv_are_kept() {
    let release = &*RELEASE;
    let [(old_facts, old_headers), (facts, headers)] = [&*release.binary, BINARY].map(|binary| {
        let (top, scratch) = (start(binary, &["serve"]), Scratch::new());
        let leaf = leaf(
            binary,
            &top,
            &[
                "--file",
                &capture("rich-25"),
                "--condor-listen",
                ":0",
                ALLOW_THIS_HOST,
                "--state-dir",
                &scratch.path(""),
            ],
        );
        top.sample_when("", |_| true);
        let mut facts = BTreeSet::new();
        for route in
            ["totals?by=os", "pools", "status?attr=Name&limit=2", "check", "history?step=1m", "totals?by=pool,pool"]
        {
            let (status, body) = top.get(&format!("/api/v1/{route}"));
            json_facts(&format!("{route} {status}"), &serde_json::from_str(&body).unwrap(), &mut facts);
        }
        facts.retain(|fact| !fact.contains(".sources[].ads"));
        // On a slow host the release has booked hours by now, and has their counters.
        if binary == BINARY {
            eventually(|| {
                top.get("/api/v1/report?since=1h");
                top.metric("supercollector_group_cpu_seconds_total").ok_or("no hours yet")
            });
        }
        let pages = top.get("/metrics").1 + &leaf.get("/metrics").1;
        let types = pages.lines().filter(|line| line.starts_with("# TYPE"));
        let series = pages.lines().filter(|line| line.contains("{pool=")).filter_map(|line| line.split(' ').next());
        facts.extend(types.chain(series).map(String::from));
        let header = |question: &&str| {
            let arguments: Vec<_> = question.split(' ').chain(["--server", &top.grpc, "--format", "csv"]).collect();
            format!("{},", output(binary, &arguments).lines().next().unwrap())
        };
        (facts, QUESTIONS.iter().chain(&["history"]).map(header).collect::<Vec<_>>())
    });
    assert_kept(&old_facts, &facts, 300);
    for (old, new) in old_headers.iter().zip(headers) {
        assert!(new.starts_with(old), "{old}\n{new}");
    }
}

#[test]
fn a_released_parent_sees_a_silent_feed() {
    let (top, scratch) = (start(&RELEASE.binary, &["serve"]), Scratch::new());
    let new_leaf = leaf(BINARY, &top, &["--silent-after", "1s"]);
    new_leaf.ask(&["advertise", &scratch.write("ads", slot("a", "Cpus = 3"))]).success();
    top.pool_when("chem", |pool| pool["state"] == "stale" && pool["total"]["cpus"] == 3);
}

#[test]
fn shards_of_two_versions_make_one_pool() {
    let release = &*RELEASE;
    for binaries in [[&*release.binary, BINARY], [BINARY, &release.binary]] {
        let (top, peers) = (Server::top(&[]), [(); 2].map(|()| format!("127.0.0.1:{}", free_port())));
        let shards = [0, 1].map(|index| {
            let own = ["--shard", &format!("{index}/2"), "--shard-peers", &peers.join(","), "--listen", &peers[index]];
            leaf(binaries[index], &top, &own)
        });
        shards[1].ask(&["advertise", &capture("rich-25")]).success();
        assert_eq!(top.live_with_cpus("chem", 101)["total"]["slots"], 18);
        eventually(|| {
            Some(top.json(&["status"])).filter(|ads| ads["ads"].as_array().unwrap().len() == 18).ok_or("too few")
        });
    }
}

/// The relay passes on nothing that is new, so the top takes each run of the leaf for a stranger.
#[test]
fn hours_are_booked_once_through_restarts_in_any_mix_of_versions() {
    let old = &*RELEASE.binary;
    for [top, relay, own] in [[old, old, BINARY], [BINARY, old, BINARY], [BINARY, BINARY, old]] {
        let (scratch, top) = (Scratch::new(), start(top, &["serve"]));
        let (relay, began) = (start(relay, &["serve", "--upstream", &top.grpc]), std::time::Instant::now());
        for (user, cpus) in [("ann", 2), ("bob", 3)] {
            let ads = scratch
                .write("ads", slot("m", &format!("State = \"Claimed\"; Cpus = {cpus}; RemoteUser = \"{user}\"")));
            let mut leaf = leaf(own, &relay, &["--file", &ads, "--state-dir", &scratch.path("state")]);
            let hours = || top.rows(&["report", "--since", "1h", "--by", "user"], &["slot_hours"])[user][0].as_f64();
            eventually(|| (hours() > Some(4.0 / 3600.0)).then_some(()).ok_or(user));
            leaf.process.terminate();
        }
        let total = top.json(&["report", "--since", "1h"])["total"].take();
        assert!(3600.0 * total["slot_hours"].as_f64().unwrap() <= began.elapsed().as_secs_f64(), "{total}");
    }
}
