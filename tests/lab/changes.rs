//! What real daemons do is named once, whether the pool is polled or forwards.

use crate::condor::{Condor, VERSIONS, deploy_file};
use crate::support::{ALLOW_THIS_HOST, Scratch, Server, eventually};

#[test]
fn a_drain_a_restart_and_a_stop_are_each_named_once() {
    for version in VERSIONS {
        let (top, scratch, mut pool) = (Server::top(&[]), Scratch::new(), Condor::sized(version, 2, &[]));
        let mut forwarded =
            top.leaf("a", &["--condor-listen", ":0", ALLOW_THIS_HOST, "--state-dir", &scratch.path("state")]);
        pool.configure(&deploy_file("forward", &forwarded.process.logged_after("condor=")));
        pool.start(&["condor_master", "-f"]);
        // The two leaves are replicas.
        let polled = top.leaf("a", &["--condor-poll", &format!("127.0.0.1:{}", pool.port)]);
        for (leaf, daemons) in [(&forwarded, &["schedd", "negotiator"][..]), (&polled, &["schedd", "collector"])] {
            leaf.live_with_cpus("a", 2);
            for daemon in daemons {
                eventually(|| leaf.metric(&format!("supercollector_{daemon}_duty_cycle_ratio")).ok_or(daemon));
            }
        }
        let machine = pool.run(&["condor_status", "-af", "Machine"]).success();
        let mut expected = Vec::new();
        for (command, kind) in [
            (&["condor_drain", "-reason", "disk", machine.trim()][..], "machine_drained"),
            (&["condor_restart", "-schedd"], "daemon_restarted"),
            (&["condor_off", "-startd"], "machine_gone"),
        ] {
            pool.run(command).success();
            expected.insert(0, kind);
            eventually(|| {
                let found =
                    top.csv(&["changes", "--kind", "machine_drained,machine_gone,daemon_restarted,capacity_changed"]);
                found.iter().map(|row| &row["kind"]).eq(&expected).then_some(()).ok_or(found)
            });
        }
        assert_eq!(top.csv(&["changes", "--kind", "machine_drained"])[0]["detail"], "disk");
    }
}
