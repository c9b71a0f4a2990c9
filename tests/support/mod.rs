//! Runs the real binary, on ports that the system chooses.

#![allow(clippy::disallowed_methods, reason = "only the product's core must do without a clock")]
#![allow(dead_code, reason = "each test crate uses its own part")]

pub mod certificates;
pub mod examples;
pub mod faults;
pub mod messages;
pub mod overload;
pub mod wire;

use std::collections::HashMap;
use std::fmt::Debug;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use supercollector::classad::{Name, split_line};
use tempfile::{NamedTempFile, TempDir};

/// Only a failing test waits this long.
/// An unoptimised demo on a busy host takes minutes to start.
const PATIENCE: Duration = Duration::from_secs(300);

pub const BINARY: &str = env!("CARGO_BIN_EXE_supercollector");

pub const ALLOW_THIS_HOST: &str = "--condor-allow=127.0.0.1";

/// `BINARY_UNDER_TEST` names another build, for a benchmark to compare with.
pub fn binary_under_test() -> PathBuf {
    std::env::var_os("BINARY_UNDER_TEST").unwrap_or(BINARY.into()).into()
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn capture(scenario: &str) -> String {
    repository(&format!("tests/data/pools/{scenario}/ads.long")).display().to_string()
}

/// A slot of the machine `name`. In `rest`, `; ` parts the lines.
pub fn slot(name: &str, rest: &str) -> String {
    format!("MyType = \"Machine\"\nName = \"slot1@{name}\"\nMachine = \"{name}\"\n{}\n\n", rest.replace("; ", "\n"))
}

/// The members of `object` with these names, as an array.
pub fn pick(object: &Value, names: &[&str]) -> Value {
    names.iter().map(|name| object[name].clone()).collect()
}

/// Tries until `check` succeeds, and fails with its last complaint.
#[track_caller]
pub fn eventually<T, E: Debug>(mut check: impl FnMut() -> Result<T, E>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match check() {
            Ok(value) => return value,
            Err(complaint) if Instant::now() > deadline => panic!("gave up waiting: {complaint:#?}"),
            Err(_) => std::thread::sleep(Duration::from_millis(40)),
        }
    }
}

/// Files that are replaced in one step, and gone after the test.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    /// A capture as another site would have it, with the same names at other addresses.
    pub fn namesake_of(&self, scenario: &str) -> String {
        self.write(scenario, fs::read_to_string(capture(scenario)).unwrap().replace("<127.0.0.1:", "<127.0.0.2:"))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        fs::write(self.path("partial"), content).unwrap();
        // Wine cannot replace a file in the moment in which a leaf has it open.
        eventually(|| fs::rename(self.path("partial"), self.path(name)));
        self.path(name)
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.stdin(Stdio::null()).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout
    }

    /// A failure is one line, which holds `advice`.
    #[track_caller]
    pub fn assert_refused(&self, code: i32, advice: &str) {
        assert_eq!((self.code, self.stderr.lines().count()), (Some(code), 1), "{self:#?}");
        assert!(self.stderr.contains(advice), "{self:#?}");
    }
}

pub fn run(arguments: &[&str]) -> Outcome {
    Outcome::of(Command::new(BINARY).args(arguments))
}

/// A process that is killed when dropped. All that it prints goes to one file.
pub struct Daemon {
    child: Child,
    log: NamedTempFile,
}

impl Daemon {
    pub fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let output = || File::options().append(true).open(log.path()).unwrap();
        Self { child: command.stdin(Stdio::null()).stdout(output()).stderr(output()).spawn().unwrap(), log }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log.path()).unwrap()).into_owned()
    }

    /// The rest of the word after `marker`, once that has been printed.
    #[track_caller]
    pub fn logged_after(&mut self, marker: &str) -> String {
        eventually(|| {
            let (ended, log) = (self.child.try_wait().unwrap(), self.log());
            let word = log.split_once(marker).and_then(|(_, rest)| rest.split_once(char::is_whitespace));
            assert!(word.is_some() || ended.is_none(), "it ended with {ended:?}:\n{log}");
            word.map(|(word, _)| word.to_owned()).ok_or(log.clone())
        })
    }

    pub fn signal(&self, name: &str) {
        Outcome::of(Command::new("sh").args(["-c", &format!("kill -s {name} {}", self.id())])).success();
    }

    pub fn terminate(&mut self) -> ExitStatus {
        self.signal("TERM");
        self.wait()
    }

    pub fn wait(&mut self) -> ExitStatus {
        eventually(|| self.child.try_wait().unwrap().ok_or("it is still running"))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A leaf or a supercollector.
pub struct Server {
    pub process: Daemon,
    pub grpc: String,
    pub http: String,
    _state: Scratch,
}

impl Server {
    /// Flags among `arguments` beat the quick settings here, which are in the environment.
    pub fn start(arguments: &[&str]) -> Self {
        Self::of(Command::new(binary_under_test()).args(arguments))
    }

    pub fn of(command: &mut Command) -> Self {
        let state = Scratch::new();
        command.env("SUPERCOLLECTOR_STATE_DIR", state.path(""));
        let quick = [
            ("LISTEN", "127.0.0.1:0"),
            ("HTTP", "127.0.0.1:0"),
            ("INTERVAL", "200ms"),
            ("BATCH_WINDOW", "20ms"),
            ("WARMUP", "0s"),
        ];
        let mut process =
            Daemon::start(command.envs(quick.map(|(name, value)| (format!("SUPERCOLLECTOR_{name}"), value))));
        Self { grpc: process.logged_after("grpc="), http: process.logged_after("http="), process, _state: state }
    }

    pub fn top(arguments: &[&str]) -> Self {
        Self::start(&[&["serve"], arguments].concat())
    }

    /// A leaf that reports to this server.
    pub fn leaf(&self, pool: &str, arguments: &[&str]) -> Self {
        Self::start(&[&["leaf", "--pool", pool, "--upstream", &self.grpc], arguments].concat())
    }

    pub fn ask(&self, arguments: &[&str]) -> Outcome {
        run(&[arguments, &["--server", &self.grpc]].concat())
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ask(&[arguments, &["--format", "json"]].concat()).success()).unwrap()
    }

    /// Some figures of each row of an answer, under its keys with spaces between them.
    #[track_caller]
    pub fn rows(&self, arguments: &[&str], figures: &[&str]) -> Value {
        let row = |row: &Value| {
            let keys: Vec<_> = row["by"].as_object().unwrap().values().map(|key| key.as_str().unwrap()).collect();
            (keys.join(" "), pick(row, figures))
        };
        self.json(arguments)["rows"].as_array().unwrap().iter().map(row).collect()
    }

    /// Each line of an answer in CSV, by the names of the columns.
    #[track_caller]
    pub fn csv(&self, arguments: &[&str]) -> Vec<HashMap<String, String>> {
        let text = self.ask(&[arguments, &["--format", "csv"]].concat()).success();
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        http_get(&self.http, path).unwrap()
    }

    /// The pool's entry in `pools`, once `wanted` holds for it.
    #[track_caller]
    pub fn pool_when(&self, name: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        eventually(|| {
            let pools: Value = serde_json::from_str(&self.get("/api/v1/pools").1).unwrap();
            let found = pools["pools"].as_array().unwrap().iter().find(|pool| pool["name"] == name && wanted(pool));
            found.cloned().ok_or(pools.to_string())
        })
    }

    #[track_caller]
    pub fn pool_in(&self, name: &str, state: &str) -> Value {
        self.pool_when(name, |pool| pool["state"] == state)
    }

    #[track_caller]
    pub fn live_with_cpus(&self, name: &str, cpus: u64) -> Value {
        self.pool_when(name, |pool| pool["state"] == "live" && pool["total"]["cpus"] == cpus)
    }

    #[track_caller]
    pub fn await_log(&self, text: &str) {
        eventually(|| Some(self.process.log()).filter(|log| !log.contains(text)).map_or(Ok(()), Err));
    }

    /// The latest sample of its history, once `wanted` holds for it.
    #[track_caller]
    pub fn sample_when(&self, query: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        eventually(|| {
            let answer: Value = serde_json::from_str(&self.get(&format!("/api/v1/history?step=1m&{query}")).1).unwrap();
            let last = answer["samples"].as_array().and_then(|samples| samples.last()).filter(|sample| wanted(sample));
            last.cloned().ok_or(answer.to_string())
        })
    }

    pub fn refusals(&self, reason: &str) -> f64 {
        self.metric(&format!("supercollector_refusals_total{{reason=\"{reason}\"}}")).unwrap()
    }

    /// The sum of the series whose lines start with `prefix`; None if there are none.
    pub fn metric(&self, prefix: &str) -> Option<f64> {
        let page = self.get("/metrics").1;
        let series = page.lines().filter(|line| line.starts_with(prefix));
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).reduce(|a, b| a + b)
    }
}

pub fn http_get(address: &str, path: &str) -> std::io::Result<(u16, String)> {
    http_get_with(address, path, "")
}

pub fn http_get_with(address: &str, path: &str, headers: &str) -> std::io::Result<(u16, String)> {
    let mut stream = TcpStream::connect(address)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\nHost: {address}\r\n{headers}\r\n").as_bytes())?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply)?;
    let (head, body) = reply.split_once("\r\n\r\n").ok_or(std::io::ErrorKind::UnexpectedEof)?;
    Ok((head[9..12].parse().unwrap(), body.to_owned()))
}

/// The ad that the ClassAd cases are evaluated in.
pub fn case_ad() -> Vec<(Name, Vec<u8>)> {
    let text = fs::read(repository("tests/data/classad/ad.long")).unwrap();
    text.split(|&byte| byte == b'\n')
        .filter_map(split_line)
        .map(|(name, value)| (Name::new(name), value.to_vec()))
        .collect()
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}
