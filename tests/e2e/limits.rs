//! Past each limit comes a counted refusal, and other pools stay right.

use std::io::{Read, Write};
use std::net::TcpStream;

use futures_util::{StreamExt, stream};
use supercollector::query::MAX_INQUIRIES;
use supercollector::rpc::proto::{self, federation_client::FederationClient, query_client::QueryClient};

use crate::support::overload::{LEAF_FLAGS, TOP_FLAGS, channel, group, overload_leaf, overload_supercollector, report};
use crate::support::{Scratch, Server, capture, eventually, slot};

#[tokio::test]
async fn a_supercollector_refuses_what_is_absurd_or_too_much() {
    let top = Server::top(&TOP_FLAGS);
    let _leaf = top.leaf("chem", &["--file", &capture("pslots-25")]);
    top.live_with_cpus("chem", 60);
    overload_supercollector(&top, 0).await;
    assert_eq!(top.json(&["totals"])["total"]["cpus"], 60);
    assert_eq!(["summary", "message_size", "loop", "leaves"].map(|reason| top.refusals(reason)), [7.0, 2.0, 1.0, 1.0]);
    assert!(top.refusals("pools") > 0.0);
}

#[tokio::test]
async fn a_leaf_refuses_what_is_too_much_and_goes_on() {
    let leaf = Server::start(&[&["leaf", "--pool", "chem"][..], &LEAF_FLAGS].concat());
    overload_leaf(&leaf, 0).await;
    assert_eq!(["message_size", "questions", "calls"].map(|reason| leaf.refusals(reason)), [1.0; 3]);
    assert_eq!(leaf.metric("supercollector_ads_rejected_total{reason=\"too_large\"}"), Some(2.0));
    leaf.ask(&["advertise", &capture("pslots-25")]).success();
    let pool = leaf.pool_when("chem", |pool| pool["total"]["cpus"] == 60);
    assert_eq!([&pool["state"], &pool["error"]], ["stale", "grpc: the leaf has no room for some of its ads"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refresh_of_the_page_is_small_with_10000_pools() {
    let top = Server::top(&["--stale-after", "3s"]);
    let reports = (0..10_000).map(|number| {
        let report = proto::Report { instance: 1, ..report(&format!("pool{number}"), vec![group("arch".into(), 8)]) };
        proto::AttachRequest { kind: Some(proto::attach_request::Kind::Report(report)), parent_clock_ms: None }
    });
    let _attached =
        FederationClient::new(channel(&top).await).attach(stream::iter(reports).chain(stream::pending())).await;
    for wanted in ["1 to 100 of 10,000", "<dd>0 live"] {
        let page = eventually(|| Some(top.get("/?refresh").1).filter(|page| page.contains(wanted)).ok_or(wanted));
        assert!(page.len() < 150_000, "{} bytes", page.len());
    }
}

#[test]
fn a_scrape_is_compressed_on_request() {
    let top = Server::top(&[]);
    let mut socket = TcpStream::connect(&top.http).unwrap();
    socket.write_all(b"GET /metrics HTTP/1.0\r\nAccept-Encoding: gzip\r\n\r\n").unwrap();
    let (mut reply, mut page) = (Vec::new(), String::new());
    socket.read_to_end(&mut reply).unwrap();
    let body = &reply[memchr::memmem::find(&reply, b"\r\n\r\n").unwrap() + 4..];
    flate2::read::GzDecoder::new(body).read_to_string(&mut page).unwrap();
    assert!(page.contains("supercollector_history_up 1"), "{page}");
}

#[tokio::test(flavor = "multi_thread")]
async fn paused_listings_hold_no_old_ads_and_a_busy_leaf_is_a_429() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let pool = |round: u8| -> String {
        (0..1500)
            .map(|number| {
                slot(
                    &format!("n{number}"),
                    &format!("Cpus = {round}; Own = \"{number}{}\"", round.to_string().repeat(5000)),
                )
            })
            .collect()
    };
    let leaf = top.leaf("a", &["--file", &scratch.write("ads", pool(1))]);
    top.live_with_cpus("a", 1500);
    let memory = || leaf.metric("supercollector_ad_memory_bytes").unwrap();
    let (before, mut client, mut paused) = (memory(), QueryClient::new(channel(&leaf).await), Vec::new());
    for _ in 0..MAX_INQUIRIES {
        paused.push(client.list_ads(proto::ListAdsRequest::default()).await.unwrap());
    }
    assert_eq!(top.get("/api/v1/totals?constraint=true").0, 429);
    scratch.write("ads", pool(2));
    top.live_with_cpus("a", 3000);
    eventually(|| Some(memory()).filter(|&after| after < 1.3 * before).ok_or("the old ads are still held"));
}

#[cfg(unix)]
#[test]
fn a_stderr_that_no_one_reads_hangs_nothing() {
    use std::collections::HashSet;
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;

    use crate::support::{BINARY, free_port, http_get};

    let http = format!("127.0.0.1:{}", free_port());
    let source = "head -c 200 /dev/urandom | od >&2; exit 1";
    let (mut stuck, unread) = UnixStream::pair().unwrap();
    stuck.set_nonblocking(true).unwrap();
    while stuck.write(&[0; 512]).is_ok() {}
    stuck.set_nonblocking(false).unwrap();
    let arguments = ["leaf", "--pool", "a", "--listen", ":0", "--http", &http, "--exec", source, "--interval", "10ms"];
    let mut leaf = std::process::Command::new(BINARY).args(arguments).stderr(OwnedFd::from(stuck)).spawn().unwrap();
    let error = || {
        eventually(|| {
            http_get(&http, "/api/v1/pools").map(|(_, body)| body.split("it failed").nth(1).map(String::from))
        })
    };
    let mut errors = HashSet::new();
    eventually(|| (errors.insert(error()) && errors.len() > 5).then_some(()).ok_or("its polls have stopped"));
    leaf.kill().and_then(|()| leaf.wait()).unwrap();
    drop(unread);
}

#[test]
fn a_total_that_is_shared_among_the_cores_adds_up() {
    let own = |number: u32| slot(&format!("n{number}"), &format!("Cpus = {}", 1 + number % 3));
    let scratch = Scratch::new();
    let ads = scratch.write("ads", (0..12_000).map(own).collect::<String>());
    let leaf = Server::start(&["leaf", "--pool", "a", "--file", &ads, "--interval", "1h"]);
    leaf.live_with_cpus("a", 24_000);
    let rows = leaf.csv(&["totals", "--by", "Cpus", "--constraint", "Cpus > 1", "--deadline", "2m"]);
    let found: Vec<_> = rows.iter().map(|row| [&*row["machines"], &row["cpus"]]).collect();
    assert_eq!(found, [["4000", "8000"], ["4000", "12000"]]);
}
