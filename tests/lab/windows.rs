//! Both roles as services of Windows, under Wine.

use std::fs;
use std::io::Write;
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::certificates::Certificates;
use crate::support::messages::raw;
use crate::support::{BINARY, Outcome, Scratch, Server, capture, eventually, free_port, http_get, pick, repository};

const MACHINES: usize = 1900;
const CONNECTIONS: usize = 500;

/// Built as for the tests under Wine, so that one build serves both.
pub static WINDOWS_BINARY: LazyLock<String> = LazyLock::new(|| {
    let mut cargo = Command::new(repository("tests/lab/wine"));
    // What cargo tells a test about its package would make the build scripts of others run again.
    for (name, _) in
        std::env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG") || name.starts_with("CARGO_MANIFEST"))
    {
        cargo.env_remove(name);
    }
    Outcome::of(cargo.args(["test", "--locked", "--no-run", "--test", "e2e"]).current_dir(repository(""))).success();
    let target = Path::new(BINARY).ancestors().nth(2).unwrap();
    target.join("x86_64-pc-windows-gnu/debug/supercollector.exe").display().to_string()
});

struct Windows(Scratch);

impl Windows {
    fn start() -> Self {
        let windows = Self(Scratch::new());
        windows.wine(&["start"]).success();
        fs::copy(&*WINDOWS_BINARY, windows.0.path("drive_c/Program Files/supercollector.exe")).unwrap();
        windows
    }

    fn wine(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(Command::new(repository("tests/lab/wine")).args(arguments).env("WINEPREFIX", self.0.path("")))
    }

    fn run(&self, arguments: &[&str]) -> Outcome {
        self.wine(&[&["run", r"C:\Program Files\supercollector.exe"], arguments].concat())
    }

    /// In the services' folder.
    fn path(&self, name: &str) -> String {
        self.0.path(&format!("drive_c/ProgramData/supercollector/{name}"))
    }

    fn await_log(&self, service: &str, text: &str) {
        eventually(|| {
            let files = fs::read_dir(self.path(&format!("logs/{service}"))).unwrap();
            let log: String = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
            if log.contains(text) { Ok(()) } else { Err(log) }
        });
    }
}

impl Drop for Windows {
    fn drop(&mut self) {
        self.wine(&["stop"]);
    }
}

#[test]
fn both_roles_run_as_services() {
    let windows = Windows::start();
    a_leaf_takes_a_pool_and_reports_under_mutual_tls(&windows);
    a_supercollector_keeps_its_history(&windows);
}

fn a_leaf_takes_a_pool_and_reports_under_mutual_tls(windows: &Windows) {
    let service = |action| windows.run(&["service", action, "--leaf", "desk"]);
    service("start").assert_refused(1, "it is not installed");
    service("install").success();
    service("install").assert_refused(1, "installed already");
    service("reload").assert_refused(1, "it is not running");

    let (authority, condor) = (Certificates::new(), format!("127.0.0.1:{}", free_port()));
    let top = Server::top(&["--tls-cert", &authority.issue(&["server", "localhost"])]);
    let settings = format!(
        "upstream = '{}'\ntls-cert = 'pool-desk.crt'\ncondor-listen = '{condor}'\ncondor-allow = ['127.0.0.1']\nwarmup = '0s'\nlisten = ':0'\nhttp = ':0'\n",
        top.grpc
    );
    let sample = fs::read_to_string(windows.path("leaf-desk.toml")).unwrap();
    fs::write(windows.path("leaf-desk.toml"), sample + &settings).unwrap();
    service("start").assert_refused(1, "pool-desk.crt");
    authority.issue(&["pool", "desk"]);
    for name in ["ca.crt", "ca.crl", "pool-desk.crt", "pool-desk.key"] {
        fs::copy(authority.0.path(name), windows.path(name)).unwrap();
    }
    service("start").success();

    let mut streams: Vec<_> = (0..CONNECTIONS).map(|_| TcpStream::connect(&condor).unwrap()).collect();
    let template = fs::read_to_string(repository("benches/slots.long")).unwrap();
    let parent = template.split("\n\n").next().unwrap();
    // The template's three children hold six cores.
    for free in [2, 3] {
        for number in 0..MACHINES {
            let ad = parent.replace("node19618", &format!("desk{number}"));
            let sizes = [format!("Cpus = {free}"), format!("TotalSlotCpus = {}", free + 6)];
            let kept = ad.lines().filter(|line| !line.starts_with("Cpus ") && !line.starts_with("TotalSlotCpus "));
            let lines: Vec<_> = kept.chain(sizes.iter().map(String::as_str)).collect();
            streams[number % CONNECTIONS].write_all(&raw(0, &lines)).unwrap();
        }
        let total = top.live_with_cpus("desk", ((free + 6) * MACHINES) as u64)["total"].take();
        assert_eq!(pick(&total, &["machines", "cpus_claimed"]), json!([MACHINES, 6 * MACHINES]));
    }
    assert!(fs::exists(windows.path("state/leaf-desk/condor-sessions.key")).unwrap());

    service("reload").success();
    windows.await_log("leaf-desk", "reloaded credentials");
    service("stop").success();
    windows.await_log("leaf-desk", "stopping");
    top.pool_in("desk", "stale");
    service("remove").success();
    service("start").assert_refused(1, "it is not installed");
}

fn a_supercollector_keeps_its_history(windows: &Windows) {
    let service = |action| windows.run(&["service", action]).success();
    let [grpc, http] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
    service("install");
    fs::write(windows.path("supercollector.toml"), format!("listen = '{grpc}'\nhttp = '{http}'\n")).unwrap();
    service("start");
    // Without credentials, only a program of the same Windows can show that it may report.
    let leaf = |action| windows.run(&["service", action, "--leaf", "chem"]).success();
    leaf("install");
    fs::copy(capture("pslots-25"), windows.path("chem.long")).unwrap();
    let settings = format!("upstream = '{grpc}'\nfile = ['chem.long']\nlisten = ':0'\nhttp = ':0'\n");
    let sample = fs::read_to_string(windows.path("leaf-chem.toml")).unwrap();
    fs::write(windows.path("leaf-chem.toml"), sample + &settings).unwrap();
    leaf("start");
    let await_sample = || {
        eventually(|| {
            let history: Value =
                serde_json::from_str(&http_get(&http, "/api/v1/history?pool=chem").unwrap().1).unwrap();
            if history["samples"][0]["cpus"] == 60 { Ok(()) } else { Err(history) }
        })
    };
    await_sample();
    leaf("remove");
    service("reload");
    windows.await_log("supercollector", "reloaded credentials");
    service("remove");
    assert!(http_get(&http, "/-/ready").is_err());
    assert!(fs::exists(windows.path("state/supercollector/history.sqlite")).unwrap());
    service("install");
    service("start");
    await_sample();
}
