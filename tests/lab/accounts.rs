//! What the other accounts of a host may do with a server that has no credentials.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::condor::Condor;
use crate::logins;
use crate::support::{BINARY, Outcome, Scratch, Server, capture, eventually, free_port};

const NOBODY: u32 = 65534;
const DAEMON: u32 = 1;
const REMEDY: &str = "added to the group supercollector";

/// An account without privileges, with a copy of the binary and a directory that it can reach.
pub struct Account {
    pub launcher: Vec<String>,
    home: Scratch,
}

impl Account {
    pub fn nobody() -> Self {
        Self::new(NOBODY, NOBODY)
    }

    pub fn new(user: u32, group: u32) -> Self {
        let home = Scratch::new();
        fs::set_permissions(home.path(""), PermissionsExt::from_mode(0o777)).unwrap();
        fs::copy(BINARY, home.path("supercollector")).unwrap();
        let launcher = format!("setpriv --reuid {user} --regid {group} --clear-groups");
        Self { launcher: launcher.split(' ').map(String::from).collect(), home }
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new("env");
        command.args(&self.launcher).arg(program).current_dir(self.home.path(""));
        command
    }

    fn start(&self, arguments: &[&str]) -> Server {
        Server::of(self.command("./supercollector").args(arguments).args(["--state-dir", "state"]))
    }

    pub fn ask(&self, server: &Server, arguments: &[&str]) -> Outcome {
        Outcome::of(self.command("./supercollector").args(arguments).args(["--server", &server.grpc]))
    }

    pub fn status_of(&self, server: &Server, path: &str) -> u16 {
        let socket = server.http.replace(':', "/");
        let script = format!(r"exec 3<>/dev/tcp/{socket}; printf 'GET {path} HTTP/1.0\r\n\r\n' >&3; cat <&3");
        Outcome::of(self.command("bash").args(["-c", &script])).success()[9..12].parse().unwrap()
    }

    #[track_caller]
    pub fn assert_reads(&self, server: &Server, may: bool) {
        let statuses = ["/", "/api/v1/totals", "/api/v1/status", "/metrics", "/-/healthy", "/-/ready"];
        let of_answers = if may { 200 } else { 403 };
        assert_eq!(
            statuses.map(|path| self.status_of(server, path)),
            [of_answers, of_answers, of_answers, 200, 200, 200]
        );
        for question in ["totals", "status", "pools"] {
            let outcome = self.ask(server, &[question]);
            if may { drop(outcome.success()) } else { outcome.assert_refused(1, "closed to other accounts") }
        }
    }
}

#[test]
fn another_account_may_read_but_changes_nothing() {
    let (nobody, state) = (Account::nobody(), Scratch::new());
    fs::set_permissions(state.path(""), PermissionsExt::from_mode(0o755)).unwrap();
    let top = Server::top(&["--expect-pool", "retired", "--state-dir", &state.path("")]);
    let leaf = top.leaf("chem", &["--file", &capture("pslots-25")]);
    top.live_with_cpus("chem", 60);
    [&top, &leaf].into_iter().for_each(|server| nobody.assert_reads(server, true));

    let (ads, view) = (nobody.home.write("ads", fs::read(capture("rich-25")).unwrap()), nobody.home.path(""));
    nobody.home.write("viewhist2.2.old", "1790000000\tTotal\t:\t3.0\t0.0\t7.0\t0.0\t1.0\n");
    for (server, command) in [
        (&leaf, &["advertise", &ads][..]),
        (&leaf, &["advertise", "--invalidate", &ads]),
        (&top, &["forget-user", "alice@lab.example"]),
        (&top, &["pools", "--forget", "retired"]),
        (&top, &["import", "--pool", "chem", &view]),
        (&top, &["amend", "rename-pool", "retired", "mine", "--yes"]),
        (&top, &["backup", "copy"]),
    ] {
        let outcome = nobody.ask(server, command);
        outcome.assert_refused(1, "nobody may not change or copy");
        outcome.assert_refused(1, REMEDY);
    }
    nobody.start(&["leaf", "--pool", "mine", "--upstream", &top.grpc, "--file", &ads]).await_log(REMEDY);
    for script in ["cat history.sqlite", "cat history.sqlite-wal", "flock -n history.lock true"] {
        let outcome = Outcome::of(nobody.command("sh").args(["-c", script]).current_dir(state.path("")));
        assert!(outcome.stderr.contains("Permission denied"), "{outcome:?}");
    }

    assert_eq!(top.rows(&["totals", "--by", "pool"], &["cpus"]), serde_json::json!({"chem": [60]}));
    assert!(top.refusals("account") >= 6.0 && leaf.refusals("account") == 2.0);
    top.ask(&["pools", "--forget", "retired"]).success();
    top.await_log(r#"forgot a pool by="root" pool="retired""#);
}

#[test]
fn the_servers_own_account_its_group_and_root_may_change_things() {
    let (mut daemon, nobody) = (Account::new(DAEMON, DAEMON), Account::nobody());
    let in_nogroup = Account::new(DAEMON, NOBODY);
    nobody.ask(&in_nogroup.start(&["serve"]), &["backup", "copy"]).assert_refused(1, REMEDY);

    let groups = daemon.home.write("group", "daemon:x:1:nobody\n");
    let with_groups = ["unshare", "--mount", "sh", "-c", r#"mount --bind "$0" /etc/group && exec "$@""#, &groups];
    daemon.launcher.splice(..0, with_groups.map(String::from));
    let top = daemon.start(&["serve"]);
    let leaf = nobody.start(&["leaf", "--pool", "a", "--upstream", &top.grpc]);
    let ads = nobody.home.write("ads", fs::read(capture("pslots-25")).unwrap());
    nobody.ask(&leaf, &["advertise", &ads]).success();
    leaf.ask(&["advertise", &ads]).success();
    top.live_with_cpus("a", 60);
    daemon.ask(&top, &["forget-user", "alice@lab.example"]).success();
    top.await_log(r#"a pool is reported by="nobody""#);
    top.await_log(r#"forget a user by="daemon""#);
    ["nobody", "root"].iter().for_each(|name| leaf.await_log(&format!(r#"ads were sent by="{name}""#)));
}

#[test]
fn a_pool_that_is_polled_with_a_token_is_closed_at_every_tier_and_after_a_restart() {
    let (nobody, scratch) = (Account::nobody(), Scratch::new());
    let collector = logins::collector("25", &[]);
    let (manager, token) =
        (format!("127.0.0.1:{}", collector.port), scratch.write("token", logins::token(&collector, "POOL")));

    let start_top = || Server::top(&["--state-dir", &scratch.path("top"), "--condor-listen", ":0"]);
    let mut top = start_top();
    let relay = Server::top(&["--upstream", &top.grpc]);
    let _open = top.leaf("open", &["--file", &capture("static-23")]);
    top.pool_in("open", "live");
    let (tool, address) = (Condor::new("25", &[]), top.process.logged_after("condor="));
    let launcher: Vec<_> = nobody.launcher.iter().map(String::as_str).collect();
    let lists =
        |launcher: &[&str]| tool.run(&[launcher, &["condor_status", "-pool", &address]].concat()).code == Some(0);
    nobody.assert_reads(&top, true);
    assert!(lists(&launcher));

    let leaf = relay.leaf("closed", &["--condor-poll", &manager, "--condor-token", &token]);
    top.live_with_cpus("closed", 3);
    [&leaf, &relay, &top].into_iter().for_each(|server| nobody.assert_reads(server, false));
    assert_eq!([lists(&launcher), lists(&[])], [false, true]);

    top.sample_when("pool=closed", |_| true);
    drop((leaf, relay));
    eventually(|| {
        Some(top.ask(&["pools", "--forget", "closed"])).filter(|own| own.code != Some(0)).map_or(Ok(()), Err)
    });
    drop(top);
    nobody.assert_reads(&start_top(), false);
}

#[test]
fn a_closed_pool_is_not_reported_to_a_server_of_another_account() {
    let nobody = Account::nobody();
    let top = nobody.start(&["serve"]);
    let closed = top.leaf("closed", &["--file", &capture("pslots-25"), "--closed"]);
    let _open = top.leaf("open", &["--file", &capture("pslots-25")]);
    closed.await_log("it is run by nobody");
    top.pool_in("open", "live");
    assert_eq!(top.json(&["pools"])["pools"].as_array().unwrap().len(), 1);

    let own = format!("127.0.0.1:{}", free_port());
    let peer = nobody.start(&[
        "leaf",
        "--pool",
        "big",
        "--shard",
        "1/2",
        "--shard-peers",
        &format!("{own},127.0.0.1:{}", free_port()),
    ]);
    let shard = [
        "leaf",
        "--pool",
        "big",
        "--closed",
        "--shard",
        "0/2",
        "--listen",
        &own,
        "--shard-peers",
        &format!("{own},{}", peer.grpc),
    ];
    let shard = Server::start(&[&shard[..], &["--file", &capture("rich-25")]].concat());
    eventually(|| {
        let log = shard.process.log();
        log.lines()
            .any(|line| line.contains("cannot hand ads") && line.contains("it is run by nobody"))
            .then_some(())
            .ok_or(log)
    });
}

#[test]
fn insecure_opens_only_the_ports_that_need_it() {
    let nobody = Account::nobody();
    let leaf = Server::start(&["leaf", "--pool", "a", "--insecure"]);
    let ads = nobody.home.write("ads", fs::read(capture("pslots-25")).unwrap());
    nobody.ask(&leaf, &["advertise", &ads]).success();

    // In a network of its own, so that nothing listens to other hosts.
    let script = r#"ip link set lo up; "$0" leaf --pool a --http 0.0.0.0:0 --insecure --state-dir state 2>log & leaf=$!
        until "$0" pools --server :9632 >/dev/null 2>&1; do sleep 0.1; done
        "$@" "$0" advertise ads; code=$?; kill $leaf; exit $code"#;
    let mut command = Command::new("unshare");
    command.args(["--net", "sh", "-c", script, "./supercollector"]).args(&nobody.launcher);
    Outcome::of(command.current_dir(nobody.home.path(""))).assert_refused(1, REMEDY);
}
