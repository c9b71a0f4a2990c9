//! The files in `deploy/` pass their own tools' checks, and the commands in them start the binary.

use std::fs;
use std::os::unix::net::UnixDatagram;
use std::process::Command;

use serde_json::Value;

use crate::accounts::Account;
use crate::support::certificates::Certificates;
use crate::support::{BINARY, Daemon, Outcome, Scratch, eventually, repository, run};

fn read(path: &str) -> String {
    fs::read_to_string(repository("deploy").join(path)).unwrap()
}

fn output_of(program: &str, arguments: &[&str]) -> String {
    Outcome::of(Command::new(program).args(arguments).current_dir(repository("deploy"))).success()
}

/// With a network of its own, so that the fixed ports are free and the sample hosts out of reach.
fn isolated(arguments: impl IntoIterator<Item = String>, scratch: &Scratch) -> Command {
    let mut command = Command::new("unshare");
    command.args(["--net", "sh", "-c", "ip link set lo up && exec \"$0\" \"$@\"", BINARY]).args(arguments);
    command.env("SUPERCOLLECTOR_STATE_DIR", scratch.path("state"));
    command
}

fn assert_starts(arguments: impl IntoIterator<Item = String>, marker: &str) {
    let mut daemon = Daemon::start(&mut isolated(arguments, &Scratch::new()));
    daemon.logged_after(marker);
    assert!(daemon.terminate().success(), "{}", daemon.log());
}

fn words(list: &Value) -> impl Iterator<Item = String> {
    list.as_array().unwrap().iter().map(|word| word.as_str().unwrap().to_owned())
}

#[test]
fn systemd_takes_the_units_and_hears_from_what_they_start() {
    for (unit, instance, sample) in
        [("supercollector", "", "supercollector.toml"), ("supercollector-leaf@", "chem", "leaf.toml")]
    {
        let (scratch, text) = (Scratch::new(), read(&format!("systemd/{unit}.service")));
        let path =
            scratch.write(&format!("{unit}{instance}.service"), text.replace("/usr/local/bin/supercollector", BINARY));
        let verdict = Outcome::of(Command::new("systemd-analyze").args(["verify", &path]));
        assert!(verdict.code == Some(0) && !verdict.stderr.contains(unit), "{verdict:?}");

        let line = text.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap();
        let config = repository("deploy/systemd").join(sample).display().to_string();
        let arguments =
            line.split(' ').skip(1).map(|word| if word.starts_with("/etc/") { &config } else { word }.to_owned());
        let systemd = UnixDatagram::bind(scratch.path("notify")).unwrap();
        systemd.set_read_timeout(Some(std::time::Duration::from_secs(120))).unwrap();
        let mut command = isolated(arguments, &scratch);
        let daemon = Daemon::start(command.env("NOTIFY_SOCKET", scratch.path("notify")).env("WATCHDOG_USEC", "300000"));
        let mut buffer = [0; 64];
        let mut heard = std::iter::repeat_with(|| {
            let length = systemd.recv(&mut buffer).unwrap();
            String::from_utf8_lossy(&buffer[..length]).trim().to_owned()
        });
        assert_eq!(heard.by_ref().take(2).collect::<Vec<_>>(), ["READY=1", "WATCHDOG=1"]);
        daemon.signal("TERM");
        assert_eq!(heard.find(|message| message != "WATCHDOG=1").unwrap(), "STOPPING=1");
    }
}

#[test]
fn systemd_takes_the_drop_ins_and_each_lifts_its_restriction() {
    for (system, setting) in [("pbs", "NoNewPrivileges="), ("torque", "PrivateTmp=")] {
        let (scratch, unit) = (Scratch::new(), read("systemd/supercollector-leaf@.service"));
        let unit = unit.replace("/usr/local/bin/supercollector", BINARY);
        let is_in_force = |name: &str, text: String| {
            let report = output_of(
                "systemd-analyze",
                &["security", "--offline=yes", "--json=short", &scratch.write(name, text)],
            );
            let checks: Vec<Value> = serde_json::from_str(&report).unwrap();
            checks.iter().find(|check| check["name"] == setting).unwrap()["set"] == true
        };
        assert!(is_in_force("plain.service", unit.clone()));
        assert!(!is_in_force("lifted.service", unit + &read(&format!("systemd/drop-ins/{system}.conf"))));
    }
}

#[test]
fn compose_takes_its_file_and_the_commands_start() {
    let resolved = output_of("docker-compose", &["-f", "docker/compose.yaml", "config", "--format", "json"]);
    let services = serde_json::from_str::<Value>(&resolved).unwrap()["services"].take();
    both_services_are_scraped_and_only_they_can_write(&services);
    let mounts = services.as_object().unwrap().values().filter_map(|service| service["volumes"].as_array()).flatten();
    for mount in mounts.filter(|mount| mount["type"] == "bind") {
        assert!(fs::exists(mount["source"].as_str().unwrap()).unwrap(), "{mount}");
    }
    output_of("promtool", &["check", "config", "--syntax-only", "docker/prometheus.yml"]);
    let default =
        read("docker/Dockerfile").lines().find_map(|line| serde_json::from_str(line.strip_prefix("CMD ")?).ok());
    // With a file, the demo need not invent a year.
    assert_starts(words(&default.unwrap()).chain([crate::support::capture("static-23")]), "Page");
}

/// As Docker would run them: on one network, under the image's user.
fn both_services_are_scraped_and_only_they_can_write(services: &Value) {
    let mut network = Daemon::start(Command::new("unshare").args([
        "--net",
        "sh",
        "-c",
        "ip link set lo up; echo up now.; exec sleep 600",
    ]));
    network.logged_after("up ");
    let within = |mut account: Account| {
        account.launcher.splice(..0, ["nsenter".into(), format!("--net=/proc/{}/ns/net", network.id())]);
        account
    };
    let (own, other) = (within(Account::new(9630, 9630)), within(Account::nobody()));
    let _running = ["supercollector", "leaf"].map(|name| {
        assert_eq!(services[name]["network_mode"], "service:pools");
        let mut command = own.command("./supercollector");
        let mut daemon = Daemon::start(command.args(words(&services[name]["command"])).args(["--state-dir", name]));
        assert!(daemon.logged_after("grpc=").starts_with("127.0.0.1:"));
        daemon
    });
    let config: Value = serde_norway::from_str(&read("docker/prometheus.yml")).unwrap();
    for target in words(&config["scrape_configs"][0]["static_configs"][0]["targets"]) {
        let (host, port) = target.split_once(':').unwrap();
        let scrape = format!(
            r"exec 3<>/dev/tcp/127.0.0.1/{port}; printf 'GET /metrics HTTP/1.0\r\nHost: {target}\r\n\r\n' >&3; cat <&3"
        );
        assert!(services[host].is_object());
        eventually(|| {
            let page = Outcome::of(other.command("bash").args(["-c", &scrape])).success();
            page.contains(r#"supercollector_pool_sources{pool="local""#).then_some(()).ok_or(page)
        });
    }
    Outcome::of(other.command("./supercollector").args(["pools", "--forget", "local"]))
        .assert_refused(1, "may not change");
}

#[test]
fn kustomize_builds_the_manifests_and_the_commands_start() {
    let authority = Certificates::new();
    let secrets = authority.0.path("");
    let issued = authority.issue(&["pool", "big", "--host", "leaf-0.leaf"]);
    for ending in ["crt", "key"] {
        fs::copy(issued.replace(".crt", &format!(".{ending}")), format!("{secrets}/tls.{ending}")).unwrap();
    }
    run(&["token", "--http", "--output", &authority.0.path("http.token")]).success();
    run(&["token", "--key", &authority.0.path("condor.key")]).success();

    let built = output_of("kustomize", &["build", "kubernetes"]);
    let objects = built.split("\n---\n").map(|text| serde_norway::from_str::<Value>(text).unwrap());
    let sets: Vec<_> = objects.filter(|object| object["kind"] == "StatefulSet").collect();
    assert_eq!(sets.len(), 2);
    for set in sets {
        let mounts = set["spec"]["template"]["spec"]["containers"][0]["volumeMounts"].to_string();
        assert!(
            mounts.contains("/var/lib/supercollector") && set["spec"]["volumeClaimTemplates"][0].is_object(),
            "{set}"
        );
        let arguments = words(&set["spec"]["template"]["spec"]["containers"][0]["args"]);
        let last_shard = (set["spec"]["replicas"].as_u64().unwrap() - 1).to_string();
        assert_starts(
            arguments.map(|word| word.replace("/etc/supercollector", &secrets).replace("$(SHARD)", &last_shard)),
            "listening",
        );
    }
}

#[test]
fn the_alert_rules_pass_their_tests() {
    assert!(output_of("promtool", &["test", "rules", "prometheus/alerts.test.yml"]).contains("SUCCESS"));
}
