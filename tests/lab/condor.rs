//! Real HTCondor daemons on loopback, through the `htcondor` script beside this file.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{Daemon, Outcome, eventually, free_port, repository};

pub const VERSIONS: [&str; 2] = ["23", "25"];

pub const SECURED: [&str; 3] =
    ["SEC_DEFAULT_AUTHENTICATION = REQUIRED", "SEC_DEFAULT_ENCRYPTION = REQUIRED", "SEC_DEFAULT_INTEGRITY = REQUIRED"];

const UPDATES: [(&str, &str); 6] = [
    ("Machine", "UPDATE_STARTD_AD"),
    ("StartD", "UPDATE_STARTD_AD"),
    ("Scheduler", "UPDATE_SCHEDD_AD"),
    ("Submitter", "UPDATE_SUBMITTOR_AD"),
    ("DaemonMaster", "UPDATE_MASTER_AD"),
    ("Negotiator", "UPDATE_NEGOTIATOR_AD"),
];

/// One of the files that we ship, pointed at `leaf`.
pub fn deploy_file(name: &str, leaf: &str) -> String {
    let path = repository(&format!("deploy/config.d/60-supercollector-{name}.conf"));
    std::fs::read_to_string(path).unwrap().replace("leaf.example.org:9618", leaf)
}

/// One configuration of one version, and the daemons started with it.
pub struct Condor {
    daemons: Vec<Daemon>,
    version: &'static str,
    directory: TempDir,
    pub port: u16,
    /// A command that runs all its daemons and tools.
    pub launcher: Vec<String>,
}

impl Condor {
    /// Each setting is one more line of configuration.
    pub fn new(version: &'static str, settings: &[&str]) -> Self {
        // The daemons see only this part of the file system.
        let directory = TempDir::new_in("/tmp").unwrap();
        let port = free_port();
        let mut script = Command::new(repository("tests/lab/htcondor"));
        Outcome::of(script.arg("config").arg(directory.path()).arg(port.to_string()).args(settings)).success();
        Self { daemons: Vec::new(), version, directory, port, launcher: Vec::new() }
    }

    /// For a whole pool of one machine with a partitionable slot.
    pub fn sized(version: &'static str, cpus: u64, settings: &[&str]) -> Self {
        let size = format!("NUM_CPUS = {cpus}");
        let brisk = [
            "MEMORY = 8192",
            "UPDATE_INTERVAL = 2",
            "SCHEDD_INTERVAL = 2",
            "SCHEDD_MIN_INTERVAL = 1",
            "CLAIM_WORKLIFE = 0",
        ];
        Self::new(version, &[&[size.as_str()], &brisk[..], settings].concat())
    }

    pub fn configure(&self, lines: &str) {
        let path = self.path("condor_config");
        std::fs::write(&path, format!("{}{lines}\n", std::fs::read_to_string(&path).unwrap())).unwrap();
    }

    pub fn write_private(&self, name: &str, content: &str) {
        std::fs::write(self.path(name), content).unwrap();
        std::fs::set_permissions(self.path(name), PermissionsExt::from_mode(0o600)).unwrap();
    }

    pub fn path(&self, name: &str) -> String {
        self.directory.path().join(name).display().to_string()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("env");
        command.args(&self.launcher).arg(repository("tests/lab/htcondor"));
        command.args(["run", self.version]).arg(self.directory.path()).args(arguments);
        command
    }

    /// The start of a shell command that runs one of its tools.
    pub fn shell_prefix(&self) -> String {
        format!("'{}' run {} '{}'", repository("tests/lab/htcondor").display(), self.version, self.path(""))
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    /// Sends a listing to a collector.
    pub fn advertise(&self, address: &str, text: &str) {
        for (my_type, command) in UPDATES {
            let ads: String =
                text.split_inclusive("\n\n").filter(|ad| ad.contains(&format!("MyType = \"{my_type}\""))).collect();
            if !ads.is_empty() {
                std::fs::write(self.path("ads"), ads).unwrap();
                self.run(&["condor_advertise", "-pool", address, "-multiple", command, "ads"]).success();
            }
        }
    }

    /// Copies the metric definitions that this version comes with, and returns their directory.
    pub fn stock_definitions(&self) -> String {
        self.run(&["cp", "-r", "/etc/condor/ganglia.d", &self.path("definitions")]).success();
        self.path("definitions")
    }

    pub fn start(&mut self, arguments: &[&str]) {
        self.daemons.push(Daemon::start(&mut self.command(arguments)));
    }

    /// Writes the submit file `job`, which `lines` end. Its jobs run until they are removed.
    pub fn describe(&self, lines: &str) {
        let job = format!(
            "executable = /bin/sleep\narguments = 3600\ntransfer_executable = false\nrequest_memory = 1024\n{lines}\n"
        );
        std::fs::write(self.path("job"), job).unwrap();
    }

    pub fn submit(&self, lines: &str) {
        self.describe(lines);
        let as_user = ["setpriv", "--reuid", "alice", "--regid", "alice", "--clear-groups", "condor_submit", "job"];
        eventually(|| Some(self.run(&as_user)).filter(|outcome| outcome.code != Some(0)).map_or(Ok(()), Err));
    }

    pub fn stop(&mut self) {
        self.daemons.iter().for_each(|daemon| daemon.signal("QUIT"));
        for mut daemon in self.daemons.drain(..) {
            daemon.wait();
        }
    }
}

impl Drop for Condor {
    /// A master that is only killed leaves its daemons behind.
    fn drop(&mut self) {
        self.stop();
    }
}
