//! Flags, environment and file, and what a mistake in them is told.

use std::net::TcpListener;
use std::process::Command;

use crate::support::{BINARY, Outcome, Scratch, Server, repository, run};

#[test]
fn a_flag_beats_the_environment_which_beats_the_file() {
    let scratch = Scratch::new();
    let text = "\u{feff}pool = 'chem'\r\ninterval = '1s'\r\nwarmup = '1s'\r\nAd_Lifetime = '1s'\r\nfile = ['a,b', 'c']\r\n\
                insecure = true\r\nhttp = '0.0.0.0:1'\r\n";
    let file = scratch.write("leaf.toml", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let mut command = Command::new(BINARY);
    command.args(["leaf", "--check-config", "--interval", "3s"]);
    command.envs([
        ("SUPERCOLLECTOR_CONFIG", &*file),
        ("SUPERCOLLECTOR_INTERVAL", "2s"),
        ("SUPERCOLLECTOR_WARMUP", "2s"),
    ]);
    let resolved = Outcome::of(&mut command).success();
    for line in [
        r#"interval = "3s""#,
        r#"warmup = "2s""#,
        r#"ad-lifetime = "1s""#,
        r#"batch-window = "1s""#,
        r#"file = ["a,b", "c"]"#,
    ] {
        assert!(resolved.lines().any(|found| found == line), "{line} in {resolved}");
    }
    assert_eq!(
        run(&["leaf", "--check-config", "--config", &scratch.write("again.toml", &resolved)]).success(),
        resolved
    );
}

#[test]
fn the_sample_files_are_valid() {
    for (role, file) in [("serve", "deploy/systemd/supercollector.toml"), ("leaf", "deploy/systemd/leaf.toml")] {
        assert!(
            run(&[role, "--check-config", "--config", repository(file).to_str().unwrap()]).success().contains("listen")
        );
    }
}

#[test]
fn a_wrong_setting_gets_one_line() {
    let scratch = Scratch::new();
    let two_mistakes = scratch.write("a.toml", "stale-afetr = '1s'\ndrop-after = 5\n");
    let not_toml = scratch.write("b.toml", "\nlisten: here\n");
    for (arguments, advice) in [
        (&["leaf"][..], "--pool <NAME>"),
        (&["leaf", "--pool", "a\nb"], "control characters"),
        (&["leaf", "--pool", "a", "--upstream", "top"], "HOST:PORT"),
        (&["leaf", "--pool", "a", "--interval", "0s"], "at least 10ms"),
        (&["serve", "--stale-after", "30"], "with a unit"),
        (&["serve", "--stale-afetr", "30s"], "--stale-after"),
        (&["serve", "--listen", "0.0.0.0:0"], "--insecure"),
        (&["serve", "--config", &two_mistakes], "unknown key \"stale-afetr\""),
        (&["serve", "--config", &two_mistakes], "drop-after cannot be \"5\": write a number with a unit"),
        (&["serve", "--config", &not_toml], "line 2"),
        (&["serve", "--config", &scratch.path("none.toml")], "none.toml"),
        (&["simulate", "--machines", "9", "--slots", "8"], "--slots"),
    ] {
        run(arguments).assert_refused(2, advice);
    }
}

#[test]
fn a_busy_port_or_a_wrong_server_gets_one_line() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    run(&["serve", "--listen", ":0", "--http", &address, "--state-dir", &Scratch::new().path("")])
        .assert_refused(1, "another address with --http");
    run(&["totals", "--server", &address, "--timeout", "100ms"]).assert_refused(1, "no answer");

    let top = Server::top(&[]);
    run(&["pools", "--server", &top.http]).assert_refused(1, "gRPC address");
    top.ask(&["totals", "--by", "group,os"]).assert_refused(2, "combine it only with pool");
    top.ask(&["totals", "--pool", "nowhere"]).assert_refused(1, "no pool named");
    assert_eq!([top.get("/api/v1/totals?colour=red").0, top.get("/api/v1/totals?pool=nowhere").0], [400, 404]);
    let address = top.grpc.clone();
    drop(top);
    run(&["totals", "--server", &address]).assert_refused(1, "check that it is running");
}
