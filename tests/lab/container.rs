//! Debian under a real systemd, through the `debian` script beside this file.

use std::fs;
use std::process::Command;

use crate::support::{Daemon, Outcome, Scratch, eventually, repository};

pub struct Container {
    nspawn: Daemon,
    init: String,
    tree: Scratch,
}

impl Container {
    pub fn boot() -> Self {
        let tree = Scratch::new();
        Outcome::of(Command::new(repository("tests/lab/debian")).arg("install")).success();
        let nspawn = Daemon::start(Command::new(repository("tests/lab/debian")).args(["boot", &tree.path("")]));
        let init = eventually(|| {
            let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", nspawn.id())).unwrap();
            let is_init =
                |id: &&str| fs::read_to_string(format!("/proc/{id}/comm")).is_ok_and(|name| name == "systemd\n");
            children.split_whitespace().find(is_init).map(String::from).ok_or(nspawn.log())
        });
        let container = Self { nspawn, init, tree };
        container.await_output("systemctl is-active multi-user.target", "active\n");
        container
    }

    /// As the host sees it.
    pub fn path(&self, name: &str) -> String {
        self.tree.path(name)
    }

    /// Any failing line fails the script. It starts in root's home.
    pub fn run(&self, script: &str) -> Outcome {
        let mut command = Command::new("nsenter");
        command.args([
            "--target",
            &self.init,
            "--all",
            "env",
            "-i",
            "-C",
            "/root",
            "PATH=/usr/sbin:/usr/bin",
            "HOME=/root",
        ]);
        Outcome::of(command.args(["bash", "-ec", script]))
    }

    #[track_caller]
    pub fn await_output(&self, script: &str, wanted: &str) {
        eventually(|| Some(self.run(script)).filter(|outcome| outcome.stdout != wanted).map_or(Ok(()), Err));
    }

    /// The words that put a command of the host on the container's network.
    pub fn network(&self) -> Vec<String> {
        ["nsenter", "--target", &self.init, "--net"].map(String::from).into()
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        self.nspawn.terminate();
    }
}
