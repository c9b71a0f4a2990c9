//! A live pool joins in every way at once, and all ways give the same totals.

use serde_json::{Value, json};

use crate::condor::{Condor, SECURED, deploy_file};
use crate::support::{ALLOW_THIS_HOST, Scratch, Server, eventually, run};

const FIGURES: [&str; 6] = ["machines", "slots", "cpus", "cpus_claimed", "jobs_running", "jobs_idle"];

#[track_caller]
fn await_everywhere(top: &Server, leaves: &[Server], expected: [u64; 6]) {
    eventually(|| {
        let rows = top.json(&["totals", "--by", "pool"])["rows"].clone();
        let figures = |row: &Value| FIGURES.iter().map(|name| row[name].clone()).collect::<Value>();
        let found: Vec<_> =
            rows.as_array().unwrap().iter().map(|row| (row["by"]["pool"].to_string(), figures(row))).collect();
        let agreed = found.len() == leaves.len() && found.iter().all(|(_, figures)| *figures == json!(expected));
        agreed
            .then_some(())
            .ok_or_else(|| (format!("{found:?}"), leaves.iter().map(|leaf| leaf.process.log()).collect::<Vec<_>>()))
    });
}

fn join_in_every_way(version: &'static str, secured: bool) {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let key = scratch.path("key");
    let token = run(&["token", "--key", &key]).success();
    let keyed: &[&str] = if secured { &["--condor-key", &key] } else { &[ALLOW_THIS_HOST] };
    let listening = |name: &str, address: &str, flags: &[&str]| {
        top.leaf(name, &[&["--condor-listen", address, "--state-dir", &scratch.path(name)], flags].concat())
    };
    let mut leaves = vec![
        listening("udp", ":0", &[ALLOW_THIS_HOST]),
        listening("tcp", ":0", keyed),
        listening("direct", ":0", keyed),
    ];
    let [udp, tcp, direct] = [0, 1, 2].map(|at| leaves[at].process.logged_after("condor="));

    let forward = deploy_file("forward", &format!("{udp}, {tcp}?noUDP")).replace("WITH_TCP = true", "WITH_TCP = false");
    // Left to chance, the negotiator asks the leaf too.
    let report = deploy_file("direct", &direct).replace("HAD_USE_PRIMARY = true", "");
    let settings =
        [&[&*forward, &report, "UDP_LOOPBACK_FRAGMENT_SIZE = 1000"][..], if secured { &SECURED[..] } else { &[] }]
            .concat();
    let mut pool = Condor::sized(version, 4, &settings);
    pool.write_private("tokens.d/leaf", &token);
    pool.start(&["condor_master", "-f"]);

    // The first address is dead, to show the fallback.
    let collectors = format!("127.0.0.1:{},127.0.0.1:{}", crate::support::free_port(), pool.port);
    let token_file = secured.then(|| {
        let create = ["condor_token_create", "-identity", "leaf@lab.example", "-authz", "READ"];
        scratch.write(
            "pool-token",
            eventually(|| Some(pool.run(&create)).filter(|made| made.code == Some(0)).ok_or("no key yet")).stdout,
        )
    });
    let token_flags: Vec<_> = token_file.iter().flat_map(|path| ["--condor-token", path]).collect();
    leaves.push(top.leaf("poll", &[&["--condor-poll", &collectors, "--interval", "1s"], &token_flags[..]].concat()));
    await_everywhere(&top, &leaves, [1, 1, 4, 0, 0, 0]);
    pool.submit("request_cpus = 2\nqueue 3");
    await_everywhere(&top, &leaves, [1, 3, 4, 4, 2, 1]);

    // Restarted leaves know the senders' sessions.
    for (at, name, address, flags) in
        [(0, "udp", &udp, &[ALLOW_THIS_HOST][..]), (1, "tcp", &tcp, keyed), (2, "direct", &direct, keyed)]
    {
        leaves.remove(at);
        leaves.insert(at, listening(name, address, flags));
    }
    // Their ads are back from their states at once, but what is sent before a sender has connected again is lost.
    let sent_since = format!("MyCurrentTime > {}", jiff::Timestamp::now().as_second());
    for leaf in &leaves[..3] {
        eventually(|| {
            let (fresh, all) = (leaf.json(&["totals", "--constraint", &sent_since]), leaf.json(&["totals"]));
            (fresh["total"]["slots"] == 3 && all["total"]["jobs_running"] == 2).then_some(()).ok_or(leaf.process.log())
        });
        assert_eq!(leaf.metric("supercollector_condor_faults_total{reason=\"unknown_session\"}"), Some(0.0));
        assert_eq!(leaf.metric("supercollector_ads_rejected_total"), Some(0.0), "{}", leaf.process.log());
    }

    let ads = top.ask(&["status", "--type", "any", "--long"]).success().to_lowercase();
    assert!(ads.contains("publicclaimid = "));
    assert!(!["\nclaimid", "\ncapability", "\nchildclaimids", "_condor_priv"].iter().any(|name| ads.contains(name)));

    // Their lifetime is a quarter of an hour, so only an invalidation can remove the slots in time.
    pool.run(&["condor_rm", "-all"]).success();
    pool.run(&["condor_off", "-startd"]).success();
    await_everywhere(&top, &leaves, [0; 6]);
}

#[test]
fn version_23_open() {
    join_in_every_way("23", false);
}

#[test]
fn version_23_secured() {
    join_in_every_way("23", true);
}

#[test]
fn version_25_open() {
    join_in_every_way("25", false);
}

#[test]
fn version_25_secured() {
    join_in_every_way("25", true);
}

#[test]
fn our_settings_add_to_those_of_the_pool() {
    for version in crate::condor::VERSIONS {
        let ours = ["forward", "direct"].map(|name| deploy_file(name, "leaf:9618?sock=a")).concat();
        for (brokers, left) in [("$(COLLECTOR_HOST)", "cm1, cm2"), ("ccb", "ccb")] {
            let own = format!("COLLECTOR_HOST = cm1, cm2\nCONDOR_VIEW_HOST = view\nCCB_ADDRESS = {brokers}");
            let asked = ["condor_config_val", "CONDOR_VIEW_HOST", "COLLECTOR_HOST", "CCB_ADDRESS"];
            let values = Condor::new(version, &[&own, &ours]).run(&asked).success();
            assert_eq!(values, format!("view leaf:9618?sock=a\ncm1, cm2, leaf:9618?sock=a\n{left}\n"));
        }
    }
}

#[test]
fn a_stock_collector_behind_a_shared_port_is_read_anonymously() {
    for (version, policy) in [("23", "use security:recommended_v9_0"), ("25", "use security:recommended")] {
        let mut pool =
            Condor::sized(version, 3, &[policy, "USE_SHARED_PORT = true", "DAEMON_LIST = MASTER COLLECTOR STARTD"]);
        pool.configure(&format!("SHARED_PORT_PORT = {}\nALLOW_DAEMON = *\nALLOW_ADVERTISE = *", pool.port));
        pool.start(&["condor_master", "-f"]);
        for suffix in ["", "?sock=collector"] {
            let address = format!("127.0.0.1:{}{suffix}", pool.port);
            Server::start(&["leaf", "--pool", "a", "--condor-poll", &address]).live_with_cpus("a", 3);
        }
    }
}

#[test]
fn real_startds_under_a_cap_of_a_few_connections_lose_nothing() {
    for version in crate::condor::VERSIONS {
        let scratch = Scratch::new();
        let mut leaf = Server::start(&[
            "leaf",
            "--pool",
            "a",
            "--condor-listen",
            ":0",
            ALLOW_THIS_HOST,
            "--max-connections",
            "5",
            "--state-dir",
            &scratch.path("a"),
        ]);
        let collector = format!("COLLECTOR_HOST = {}", leaf.process.logged_after("condor="));
        let start = |_| {
            let mut startd = Condor::sized(version, 2, &[&collector, "UPDATE_INTERVAL = 10", "USE_PROCD = false"]);
            startd.start(&["condor_startd", "-f"]);
            startd
        };
        let _startds: Vec<_> = (0..6).map(start).collect();
        // Each ad's number counts its updates, so from one round on, their sum and the count of ads
        // received rise together. A startd skips its first daemon ad if the handshake is slow.
        let unreceived_by_round = |round: f64| {
            eventually(|| {
                let before = leaf.metric("supercollector_ads_received_total").unwrap();
                let ads = leaf.json(&["status", "--type", "any", "--attr", "UpdateSequenceNumber"])["ads"].clone();
                let numbers =
                    ads.as_array().unwrap().iter().map(|ad| ad["attributes"]["UpdateSequenceNumber"].as_f64().unwrap());
                let numbers: Vec<_> = numbers.collect();
                let settled = numbers.len() == 12 && leaf.metric("supercollector_ads_received_total") == Some(before);
                (settled && numbers.iter().all(|&number| number >= round))
                    .then(|| numbers.iter().sum::<f64>() - before)
                    .ok_or(numbers)
            })
        };
        assert_eq!(unreceived_by_round(2.0), unreceived_by_round(5.0));
        assert!(leaf.metric("supercollector_connection_evictions_total") > Some(5.0));
    }
}
