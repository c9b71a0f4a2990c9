//! Real trouble gives one notice, and one more when it is mended.

use serde_json::Value;

use crate::condor::Condor;
use crate::slurm::Slurm;
use crate::support::{BINARY, Daemon, Scratch, Server, eventually};

struct Listener {
    top: Server,
    scratch: Scratch,
    expected: Vec<String>,
}

impl Listener {
    fn new() -> Self {
        let scratch = Scratch::new();
        let command = format!("cat >> {}", scratch.write("notices", ""));
        Self { top: Server::top(&["--notify", &command, "--notify-after", "2s"]), scratch, expected: Vec::new() }
    }

    /// It must be the only one since the last. Returns its detail.
    #[track_caller]
    fn hears(&mut self, kind_and_state: &str) -> String {
        self.expected.push(kind_and_state.into());
        let notices = eventually(|| {
            let text = std::fs::read_to_string(self.scratch.path("notices")).unwrap();
            let notices = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            // On a busy host, a schedd that has just started may really be saturated.
            let notices: Vec<_> = notices.filter(|own| own["kind"] != "schedd_saturated").collect();
            if notices.len() >= self.expected.len() { Ok(notices) } else { Err(text) }
        });
        let words = |own: &Value| format!("{} {}", own["kind"], own["state"]).replace('"', "");
        assert_eq!(notices.iter().map(words).collect::<Vec<_>>(), self.expected, "{notices:?}");
        notices.last().unwrap()["detail"].to_string()
    }
}

#[test]
fn a_drain_a_killed_schedd_and_a_killed_leaf() {
    let (mut pool, mut listener) = (
        Condor::sized("25", 4, &["CLASSAD_LIFETIME = 10\nCOLLECTOR_UPDATE_INTERVAL = 2\nSCHEDD_INTERVAL = 2"]),
        Listener::new(),
    );
    pool.start(&["condor_collector", "-f", "-p", &pool.port.to_string()]);
    eventually(|| pool.run(&["condor_status"]).code.filter(|&code| code == 0).ok_or("no collector"));
    pool.start(&["condor_startd", "-f"]);
    let start_schedd = || Daemon::start(&mut pool.command(&["condor_schedd", "-f"]));
    let (schedd, collector, state) =
        (start_schedd(), format!("127.0.0.1:{}", pool.port), listener.scratch.path("leaf"));
    let flags = ["--condor-poll", &collector, "--interval", "1s", "--state-dir", &state];
    let leaf = listener.top.leaf("p", &flags);
    listener.top.pool_when("p", |own| own["total"]["cpus"] == 4 && own["total"]["jobs_idle"] == 0);
    let machine = pool.run(&["condor_status", "-af", "Name"]).success().trim().to_owned();

    pool.run(&["condor_drain", "-reason", "a new disk", &machine]).success();
    let detail = listener.hears("drained firing");
    assert!(detail.contains(" since 20") && detail.contains("a new disk"), "{detail}");
    pool.run(&["condor_drain", "-cancel", &machine]).success();
    listener.hears("drained resolved");

    schedd.signal("KILL");
    assert!(listener.hears("daemon_gone firing").contains("schedd"));
    let _schedd = start_schedd();
    listener.hears("daemon_gone resolved");

    drop(leaf);
    listener.hears("pool_down firing");
    let _leaf = listener.top.leaf("p", &flags);
    listener.hears("pool_down resolved");
}

#[test]
fn a_drain_in_slurm() {
    let (slurm, mut listener) = (Slurm::start(""), Listener::new());
    let line = format!("{BINARY} leaf --pool hpc --slurm --interval 500ms --upstream {}", listener.top.grpc);
    let _leaf = Server::of(&mut slurm.command(&line));
    slurm.run("scontrol update NodeName=n3 State=DRAIN Reason='fan is loud'");
    let detail = listener.hears("drained firing");
    assert!(detail.contains(" since 20") && detail.contains("fan is loud"), "{detail}");
    slurm.run("scontrol update NodeName=n3 State=RESUME");
    listener.hears("drained resolved");
}
