//! A real collector that stops forwarding, dies and comes back, while its machine is there all along.

use serde_json::Value;

use crate::condor::{Condor, VERSIONS, deploy_file};
use crate::support::{ALLOW_THIS_HOST, Scratch, Server};

/// Fails if the pool shows other figures on the way.
#[track_caller]
fn await_state(leaf: &Server, state: &str) -> Value {
    leaf.pool_when("a", |pool| {
        assert_eq!(pool["total"]["cpus"], 4, "{pool}");
        pool["state"] == state
    })
}

#[test]
fn figures_stand_and_say_why_while_a_collector_is_away() {
    for version in VERSIONS {
        let scratch = Scratch::new();
        let listening = |name: &str| {
            let flags =
                ["--condor-listen", ":0", ALLOW_THIS_HOST, "--ad-lifetime", "30s", "--state-dir", &scratch.path(name)];
            Server::start(&[&["leaf", "--pool", "a"][..], &flags].concat())
        };
        let [mut tcp, mut udp] = ["tcp", "udp"].map(listening);
        let hosts = format!("{}, {}?noUDP", udp.process.logged_after("condor="), tcp.process.logged_after("condor="));
        let forward = deploy_file("forward", &hosts).replace("WITH_TCP = true", "WITH_TCP = false");
        let mut manager = Condor::new(version, &[&forward, "DAEMON_LIST = MASTER COLLECTOR"]);
        manager.start(&["condor_master", "-f"]);
        let address = format!("127.0.0.1:{}", manager.port);
        let reports = [&*format!("COLLECTOR_HOST = {address}"), "DAEMON_LIST = MASTER STARTD", "UPDATE_INTERVAL = 5"];
        let mut worker = Condor::sized(version, 4, &reports);
        worker.start(&["condor_master", "-f"]);
        let poll = Server::start(&["leaf", "--pool", "a", "--condor-poll", &address]);
        let all = [&poll, &tcp, &udp];
        all.iter().for_each(|leaf| drop(leaf.live_with_cpus("a", 4)));

        manager.stop();
        assert_eq!(
            all.map(|leaf| await_state(leaf, "stale")["sources"][0]["state"].take()),
            ["failing", "silent", "silent"]
        );
        manager.start(&["condor_master", "-f"]);
        all.iter().for_each(|leaf| drop(await_state(leaf, "live")));

        manager.configure("CONDOR_VIEW_HOST =");
        manager.run(&["condor_reconfig"]).success();
        all[1..].iter().for_each(|leaf| drop(await_state(leaf, "stale")));
        let is_past_lifetime = |pool: &Value| pool["age_seconds"].as_f64() > Some(32.0);
        assert_eq!(udp.pool_when("a", is_past_lifetime)["total"]["cpus"], 4);
        await_state(&poll, "live");
    }
}
