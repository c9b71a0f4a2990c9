//! HTCondor's protocol without HTCondor: captured exchanges played again, and one leaf polling another.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream, UdpSocket};

use crate::support::messages::raw;
use crate::support::{ALLOW_THIS_HOST, Scratch, Server, capture, eventually, repository, run};

/// `TotalSlotCpus` of the slot in the captures.
const CAPTURED_CPUS: u64 = 16;

fn captured(name: &str) -> Vec<u8> {
    std::fs::read(repository(&format!("tests/data/wire/{name}.bin"))).unwrap()
}

fn listening(scratch: &Scratch, flags: &[&str]) -> (Server, String) {
    let senders: &[&str] = if flags.contains(&"--condor-allow") { &[] } else { &[ALLOW_THIS_HOST] };
    let mut leaf = Server::start(
        &[&["leaf", "--pool", "a", "--condor-listen", ":0", "--state-dir", &scratch.path("state")], senders, flags]
            .concat(),
    );
    let address = leaf.process.logged_after("condor=");
    (leaf, address)
}

/// Sends all of `bytes`, and returns what comes back before the server closes.
fn exchange(address: &str, bytes: &[u8]) -> String {
    let (mut stream, mut reply) = (TcpStream::connect(address).unwrap(), Vec::new());
    // A server that refuses us may reset the connection at any point.
    let _ = stream
        .write_all(bytes)
        .and_then(|()| stream.shutdown(Shutdown::Write))
        .and_then(|()| stream.read_to_end(&mut reply));
    String::from_utf8_lossy(&reply).into_owned()
}

#[test]
fn captured_updates_and_queries_are_understood() {
    let scratch = Scratch::new();
    for version in [23, 25] {
        let (leaf, address) = listening(&scratch, &[]);
        assert!(exchange(&address, &captured(&format!("update-{version}"))).contains("AUTHORIZED"));
        leaf.live_with_cpus("a", CAPTURED_CPUS);
        let reply = exchange(&address, &captured(&format!("query-{version}")));
        assert!(
            reply.contains("SlotWeight = Cpus\0") && reply.contains("Cpus = ") && !reply.contains("OpSys"),
            "{reply}"
        );
        assert!(!exchange(&address, &raw(48, &[])).contains("hunter2"));

        let (leaf, address) = listening(&scratch, &[]);
        let (socket, datagrams) = (UdpSocket::bind("127.0.0.1:0").unwrap(), captured(&format!("datagrams-{version}")));
        let mut rest = &datagrams[..];
        while let Some((length, after)) = rest.split_first_chunk() {
            let (datagram, after) = after.split_at(u16::from_be_bytes(*length).into());
            socket.send_to(datagram, &address).unwrap();
            rest = after;
        }
        leaf.live_with_cpus("a", CAPTURED_CPUS);
    }
}

#[test]
fn a_captured_reply_is_read_and_a_cut_one_keeps_the_last_good_ads() {
    let collector = TcpListener::bind("127.0.0.1:0").unwrap();
    let leaf = Server::start(&["leaf", "--pool", "a", "--condor-poll", &collector.local_addr().unwrap().to_string()]);
    let reply = captured("reply-23");
    for (bytes, state) in [(&reply[..], "live"), (&reply[..reply.len() - 20], "stale")] {
        // The first query of a poll is for the collector's own ad.
        let _open = [&reply[..], bytes].map(|bytes| {
            let mut stream = collector.accept().unwrap().0;
            stream.write_all(bytes).and_then(|()| stream.shutdown(Shutdown::Write)).unwrap();
            stream
        });
        assert_eq!(leaf.pool_in("a", state)["total"]["cpus"], CAPTURED_CPUS);
    }
}

#[test]
fn a_bad_message_closes_its_own_connection_and_is_counted() {
    let scratch = Scratch::new();
    let (leaf, address) = listening(&scratch, &[]);
    let mut good = TcpStream::connect(&address).unwrap();
    good.write_all(&raw(0, &["Name = \"a\"", "Cpus = 1"])).unwrap();
    let endless = [&[0, 0, 16, 0, 0][..], &vec![0; 1 << 20]].concat().repeat(3);
    let too_few_lines = [&[1, 0, 0, 0, 16][..], &0_i64.to_be_bytes(), &9_i64.to_be_bytes()].concat();
    for bytes in [b"GET / HTTP/1.0\r\n\r\n".to_vec(), too_few_lines, endless, raw(10, &[]), raw(54, &[])] {
        assert_eq!(exchange(&address, &bytes), "");
    }
    let faults = || {
        ["malformed", "too_large", "denied"]
            .map(|reason| leaf.metric(&format!("supercollector_condor_faults_total{{reason=\"{reason}\"}}")))
    };
    eventually(|| Some(faults()).filter(|found| *found != [2.0, 1.0, 2.0].map(Some)).map_or(Ok(()), Err));
    good.write_all(&[raw(0, &["Name = \"b\"", "Cpus = ("]), raw(0, &["Name = \"c\"", "Cpus = 2"])].concat()).unwrap();
    assert_eq!(leaf.live_with_cpus("a", 3)["sources"][0]["skipped"], 1);
}

#[test]
fn a_line_that_htcondor_could_not_parse_is_never_served() {
    let scratch = Scratch::new();
    let (leaf, address) = listening(&scratch, &[]);
    let deep = format!("BadDeep = {}1{}", "(".repeat(200), ")".repeat(200));
    let lines = [
        "Name = \"a\"",
        "Cpus = 1",
        r#"Dir = "C:\x\""#,
        r#"BadDirs = { "p\","q" }"#,
        "BadTime = absTime(\"soon\")",
        &deep,
    ];
    exchange(&address, &raw(0, &lines));
    leaf.live_with_cpus("a", 1);
    let reply = exchange(&address, &raw(5, &[]));
    assert!(reply.contains(lines[2]) && !reply.contains("Bad"), "{reply}");
}

#[test]
fn one_leaf_polls_another_under_aes() {
    let scratch = Scratch::new();
    let (original, address) = listening(&scratch, &["--file", &capture("absent-offline-25")]);
    let total = original.pool_in("a", "live")["total"].clone();
    Server::start(&["leaf", "--pool", "b", "--condor-poll", &address]).pool_when("b", |pool| pool["total"] == total);

    let token = scratch.write(
        "token",
        format!("\u{feff}# a comment\r\n{}\r\n", run(&["token", "--key", &scratch.path("key")]).success()),
    );
    let wary = Server::start(&["leaf", "--pool", "b", "--condor-poll", &address, "--condor-token", &token]);
    // Its pool is closed, and on Windows HTTP does not say whose account asks.
    let error = || wary.json(&["pools"])["pools"][0]["error"].to_string();
    eventually(|| {
        Some(error()).filter(|error| error.contains("will not both authenticate and use AES")).ok_or_else(error)
    });
}

#[test]
fn with_a_key_a_raw_update_is_refused_and_an_open_port_needs_credentials() {
    let scratch = Scratch::new();
    run(&["token", "--key", &scratch.path("key"), "--output", &scratch.path("token")]).success();
    for (allowed, cpus) in [("192.0.2.1", 0), ("127.0.0.0/8", 1)] {
        let (leaf, address) = listening(&scratch, &["--condor-key", &scratch.path("key"), "--condor-allow", allowed]);
        exchange(&address, &raw(0, &["Name = \"a\"", "Cpus = 1"]));
        assert_eq!(leaf.json(&["totals"])["total"]["cpus"], cpus);
    }
    run(&["leaf", "--pool", "a", "--condor-listen", "0.0.0.0:0"])
        .assert_refused(2, "--condor-allow, --condor-key or --insecure");
    run(&["token", "--key", &scratch.path("key"), "--output", &scratch.path("token")]).assert_refused(1, "exists");
}

#[test]
fn this_host_may_send_no_ads_unless_it_is_listed() {
    for flags in [&[][..], &["--condor-allow", "192.0.2.1"]] {
        let mut leaf = Server::start(&[&["leaf", "--pool", "a", "--condor-listen", ":0"], flags].concat());
        exchange(&leaf.process.logged_after("condor="), &raw(0, &["Name = \"a\"", "Cpus = 1"]));
        leaf.await_log("not in --condor-allow");
        assert_eq!(leaf.metric("supercollector_ads_received_total").unwrap_or_default(), 0.0);
        assert_eq!(leaf.process.log().contains("will take no ads"), flags.is_empty());
    }
}

#[test]
fn a_crowd_of_senders_under_a_small_cap_loses_nothing() {
    let scratch = Scratch::new();
    let (leaf, address) = listening(&scratch, &["--max-connections", "12"]);
    let send = |number| {
        let mut stream = TcpStream::connect(&address).unwrap();
        stream.write_all(&raw(0, &[&format!("Name = \"m{number}\""), "Cpus = 1"])).map(|()| stream).unwrap()
    };
    let mut senders: Vec<_> = (0..25).map(send).collect();
    leaf.live_with_cpus("a", 25);
    assert!((1.0..=12.0).contains(&leaf.metric("supercollector_connections ").unwrap()));
    assert!(leaf.metric("supercollector_connection_evictions_total") >= Some(15.0));
    assert_eq!(senders[0].read(&mut [0]).unwrap(), 0);
}

#[test]
fn senders_that_stall_in_a_message_make_room() {
    let scratch = Scratch::new();
    let (leaf, address) = listening(&scratch, &["--max-connections", "4"]);
    let update = |name: &str| raw(0, &[&format!("Name = \"{name}\""), "Cpus = 1"]);
    let _connections = [("a", &[1][..]), ("b", &[1]), ("c", &[])].map(|(name, stub)| {
        let mut stream = TcpStream::connect(&address).unwrap();
        stream.write_all(&[&update(name), stub].concat()).map(|()| stream).unwrap()
    });
    leaf.live_with_cpus("a", 3);
    assert!(leaf.metric("supercollector_connection_evictions_total") > Some(0.0));
}

#[test]
fn a_poll_that_falls_back_says_which_collector_is_down_and_which_answers() {
    let scratches = [Scratch::new(), Scratch::new()];
    let collector = |(scratch, started): (&Scratch, u32)| {
        let own = format!(
            "MyType = \"Collector\"\nName = \"cm\"\nMyAddress = \"<127.0.0.1:{started}>\"\nDaemonStartTime = {started}\n\n"
        );
        let (leaf, address) =
            listening(scratch, &["--file", &scratch.write("ads", own + &crate::support::slot("a", "Cpus = 1"))]);
        leaf.pool_in("a", "live");
        (leaf, address)
    };
    let [(first, down), (_second, up)] = [(&scratches[0], 1000), (&scratches[1], 2000)].map(collector);
    let top = Server::top(&[]);
    let _leaf = top.leaf("b", &["--condor-poll", &format!("{down},{up}")]);
    top.live_with_cpus("b", 1);
    drop(first);
    let note = format!("{up} answers in the place of {down}");
    assert_eq!(top.pool_when("b", |pool| pool["notes"].to_string().contains(&note))["state"], "live");
    assert_eq!(top.json(&["changes", "--kind", "daemon_restarted"])["changes"], serde_json::json!([]));
}
