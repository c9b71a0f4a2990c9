//! What a server with default settings keeps from web pages, from other accounts and from a reader's screen.
//! The tests that need a second account are in `tests/lab`.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::support::{Scratch, Server, capture, slot};

/// The status and the rest of the answer.
fn request(server: &Server, head: &str) -> (u16, String) {
    let (mut stream, mut reply) = (TcpStream::connect(&server.http).unwrap(), String::new());
    stream.write_all(format!("{head}\r\nConnection: close\r\n\r\n").as_bytes()).unwrap();
    stream.read_to_string(&mut reply).unwrap();
    (reply[9..12].parse().unwrap(), reply)
}

#[test]
fn http_answers_only_to_its_own_names() {
    let leaf = Server::start(&["leaf", "--pool", "a", "--file", &capture("pslots-25"), "--http-host", "Pools.example"]);
    leaf.pool_in("a", "live");
    let own = gethostname::gethostname().into_string().unwrap();
    let get = |path: &str, host: &str| request(&leaf, &format!("GET {path} HTTP/1.1\r\nHost: {host}"));
    for path in ["/", "/api/v1/status", "/metrics"] {
        for host in ["localhost:9631", "LOCALHOST.", "127.0.0.1", "[::1]:80", "192.0.2.7", &own, "pools.EXAMPLE:443"] {
            assert_eq!(get(path, host).0, 200, "{host}");
        }
        for host in
            ["evil.example", "localhost.evil.example", "127.0.0.1.evil.example", &format!("{own}.evil.invalid"), ""]
        {
            let (status, body) = get(path, host);
            assert!(status == 403 && body.contains("--http-host") && !body.contains("lab.example"), "{host}: {body}");
        }
    }
    assert_eq!(get("http://evil.example/api/v1/status", "localhost").0, 403);
    assert_eq!(get("/-/healthy", "evil.example").0, 200);
    assert_eq!(leaf.refusals("host"), 16.0);
}

#[test]
fn an_empty_post_asks_for_no_job() {
    let leaf = Server::start(&["leaf", "--pool", "a", "--file", &capture("pslots-25")]);
    let (status, body) = request(&leaf, "POST /api/v1/fit HTTP/1.1\r\nHost: localhost\r\nContent-Length: 0");
    assert!(status == 400 && body.contains("the body is empty"), "{body}");
}

#[test]
fn what_steers_a_reader_is_escaped_on_the_page_and_in_metrics() {
    let (top, scratch) = (Server::top(&["--user-metrics"]), Scratch::new());
    let claim = |machine, user| slot(machine, &format!(r#"State = "Claimed"; Cpus = 1; RemoteUser = "{user}""#));
    let ads = claim("a\u{202e}", "ann\u{1b}[2J\u{202e}") + &claim("b", r"ann\u{1b}[2J\u{202e}");
    let _leaf = top.leaf("a", &["--file", &scratch.write("ads", ads)]);
    top.pool_in("a", "live");
    for path in ["/?view=usage", "/?view=slots", "/?pool=a&machine=a%E2%80%AE&slot=slot1@a%E2%80%AE", "/metrics"] {
        let body = top.get(path).1;
        assert!(body.contains(r"\u{202e}") && !body.contains(['\u{1b}', '\u{202e}']), "{path}: {body}");
    }
    let metrics = top.get("/metrics").1;
    let series: Vec<_> = metrics.lines().filter(|line| line.starts_with("supercollector_user_claimed_cpus")).collect();
    assert!(series.len() == 2 && series[0] != series[1], "{series:?}");
}

#[cfg(unix)]
#[test]
fn a_state_is_private_under_any_umask_and_an_old_one_is_closed() {
    use std::process::Command;

    use crate::support::{BINARY, Outcome};

    let scratch = Scratch::new();
    let state = scratch.path("state");
    let shell = |script: &str| Outcome::of(Command::new("sh").args(["-c", script, &state])).success();
    let start = |arguments: &[&str]| {
        let flags = ["--state-dir", &state, "--condor-listen", ":0"];
        Server::of(Command::new("sh").args(["-c", r#"umask 0; exec "$0" "$@""#, BINARY]).args(arguments).args(flags))
    };
    for _ in ["new", "left open"] {
        let top = start(&["serve"]);
        let leaf = start(&["leaf", "--pool", "a", "--upstream", &top.grpc]);
        leaf.ask(&["advertise", &capture("pslots-25")]).success();
        top.sample_when("", |sample| sample["cpus"] == 60);
        let files = shell(r#"find "$0""#);
        assert!(["history.sqlite-wal", "history.lock", "leaves/a-"].iter().all(|name| files.contains(name)), "{files}");
        assert_eq!(shell(r#"find "$0" -perm -004 -o -perm -040 -o -perm -002 -o -perm -020"#), "");
        drop((top, leaf));
        shell(r#"find "$0" ! -name '*.key' -exec chmod a+rwX {} +"#);
    }
}
