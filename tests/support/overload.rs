//! Goes past each limit of a supercollector and of a leaf, and checks that each refusal names its limit.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use supercollector::rpc::client::Client;
use supercollector::rpc::proto::federation_client::FederationClient;
use supercollector::rpc::proto::ingest_client::IngestClient;
use supercollector::rpc::proto::query_client::QueryClient;
use supercollector::rpc::proto::{self, attach_request, attach_response, change, summary::Group};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::Channel;

use super::Server;

pub const TOP_FLAGS: [&str; 2] = ["--max-pools", "200"];
pub const LEAF_FLAGS: [&str; 4] = ["--max-ads", "3000", "--max-ad-memory", "16MiB"];

pub async fn channel(server: &Server) -> Channel {
    Client::connect(&server.grpc.parse().unwrap(), &Default::default(), Duration::MAX).await.unwrap().channel()
}

#[track_caller]
fn assert_names(refusal: &str, limit: &str) {
    assert!(refusal.contains(limit), "{refusal:?} does not name {limit:?}");
}

pub fn report(pool: &str, groups: Vec<Group>) -> proto::Report {
    let summary =
        proto::Summary { label_names: vec!["arch".into(), "os".into()], groups, edition: 1, ..Default::default() };
    proto::Report { pool: pool.into(), summary: Some(summary), ..Default::default() }
}

pub fn group(label: String, cpus: u64) -> Group {
    let by_state = [("claimed".into(), proto::Resources { cpus, ..Default::default() })].into();
    Group {
        labels: vec![label, "os".into()],
        figures: Some(Box::new(proto::Figures { by_state, ..Default::default() })),
    }
}

fn kept_open<T>() -> (mpsc::Sender<T>, ReceiverStream<T>) {
    let (sender, receiver) = mpsc::channel(1);
    (sender, ReceiverStream::new(receiver))
}

/// The parent's first complaint.
async fn attach(top: &Server, reports: Vec<proto::Report>) -> String {
    let request =
        |report| proto::AttachRequest { kind: Some(attach_request::Kind::Report(report)), parent_clock_ms: None };
    let (_open, until_dropped) = kept_open();
    let requests = stream::iter(reports).map(request).chain(until_dropped);
    let mut responses = FederationClient::new(channel(top).await).attach(requests).await.unwrap().into_inner();
    loop {
        match responses.message().await.map(|response| response.unwrap().kind) {
            Ok(Some(attach_response::Kind::Refusal(refusal))) => return refusal.cause,
            Ok(_) => {}
            Err(status) => return status.message().into(),
        }
    }
}

/// The pools that it leaves behind have no cores.
pub async fn overload_supercollector(top: &Server, round: usize) {
    let odd = |groups| vec![report("odd", groups)];
    let many_groups = |count| (0..count).map(|number| group(format!("{number:0100}"), 0)).collect::<Vec<_>>();
    let halves = vec![group("a".into(), 1 << 63), group("b".into(), 1 << 63)];
    let relayed = |report| proto::Report { via: vec![1], ..report };
    for (reports, limit) in [
        (odd(vec![group("a".into(), -4_i64 as u64)]), "negative or over the limit of 1000000000"),
        (odd(halves), "over the limit of 1000000000"),
        (odd(many_groups(257)), "limit of 256 groups"),
        (odd(vec![Group::default(); 1_000_000]), "limit of 256 groups"),
        (odd(many_groups(30_000)), "limit is: 3145728 bytes"),
        (odd(vec![group("a".repeat(129), 1)]), "limit of 128 bytes"),
        (vec![proto::Report { summary: Some(Default::default()), ..report("odd", Vec::new()) }], "version 0.1"),
        (vec![report(&"n".repeat(129), Vec::new())], "1 to 128 bytes"),
        (vec![proto::Report { via: (0..17).collect(), ..report("odd", Vec::new()) }], "limit of 16 relays"),
        (
            (0..9)
                .map(|instance| proto::Report { instance, sequence: round as u64, ..report("crowded", Vec::new()) })
                .collect(),
            "limit of 8 leaves",
        ),
        ((0..220).map(|pool| relayed(report(&pool.to_string(), many_groups(20)))).collect(), "200 pools (--max-pools)"),
    ] {
        assert_names(&attach(top, reports).await, limit);
    }
    let huge = proto::GetTotalsRequest { by: vec!["x".repeat(1000); 2400], ..Default::default() };
    let refusal = QueryClient::new(channel(top).await).get_totals(huge).await.unwrap_err();
    assert_names(refusal.message(), "limit is: 2359296 bytes");
}

fn ad(name: impl std::fmt::Display, more: impl IntoIterator<Item = String>) -> proto::Change {
    let lines = ["MyType = \"Machine\"".into(), format!("Name = \"{name}\"")].into_iter().chain(more);
    proto::Change { kind: Some(change::Kind::Update(proto::Ad { attributes: lines.map(Into::into).collect() })) }
}

/// The leaf's last complaint.
async fn push(leaf: &Server, batches: impl Iterator<Item = Vec<proto::Change>> + Send + 'static) -> String {
    let requests = stream::iter(batches).map(|changes| proto::PushRequest { changes });
    let replies = IngestClient::new(channel(leaf).await).push(requests).await.unwrap().into_inner();
    let complaints = replies.filter_map(async |reply| match reply {
        Ok(mut reply) => reply.rejections.pop().map(|rejection| rejection.message),
        Err(status) => Some(status.message().into()),
    });
    complaints.collect::<Vec<_>>().await.pop().unwrap_or_default()
}

/// `round` makes the names of its ads new. The leaf must have [`LEAF_FLAGS`].
pub async fn overload_leaf(leaf: &Server, round: usize) {
    let padding = |number: usize, bytes| [format!("Pad{number} = \"{}\"", "p".repeat(bytes))];
    for (change, limit) in [
        (ad("a", padding(0, 1 << 20)), "limit of 1024 KiB"),
        (ad("a", (0..16_384).map(|number| format!("A{number} = 1"))), "16384 attributes"),
        (ad("a", ["Cpus = 1e20".into()]), "limit of 100000000"),
        (ad("a", padding(0, 5 << 20)), "limit is: 4194304 bytes"),
    ] {
        assert_names(&push(leaf, [vec![change]].into_iter()).await, limit);
    }
    let large = (0..40).map(move |number| vec![ad(format!("{round}-{number}"), padding(number, 900_000))]);
    assert_names(&push(leaf, large).await, "(--max-ad-memory)");
    let key =
        |number| proto::AdKey { my_type: "Machine".into(), name: format!("{round}-{number}").into(), scope: "".into() };
    let gone = |number| proto::Change { kind: Some(change::Kind::Invalidate(key(number))) };
    let small = (0..4000).map(|number| ad(format!("{round}-{number}"), padding(0, 2000))).collect::<Vec<_>>();
    let batches = [(0..40).map(gone).collect()].into_iter().chain(small.chunks(500).map(Vec::from));
    assert_names(&push(leaf, batches.collect::<Vec<_>>().into_iter()).await, "3000 ads (--max-ads)");

    // Listings that nobody reads keep their turns.
    let (mut client, mut open) = (QueryClient::new(channel(leaf).await), Vec::new());
    let refusal = loop {
        match client.list_ads(proto::ListAdsRequest::default()).await {
            Ok(listing) => open.push(listing),
            Err(refusal) => break refusal,
        }
    };
    assert_names(refusal.message(), "limit of 32 questions");
    let (mut client, mut open) = (IngestClient::new(channel(leaf).await), Vec::new());
    let refusal = loop {
        let (sender, requests) = kept_open();
        match client.push(requests).await {
            Ok(call) => open.push((sender, call)),
            Err(refusal) => break refusal,
        }
    };
    assert_names(refusal.message(), "limit of 64 open calls");
    push(leaf, [(0..4000).map(gone).collect()].into_iter()).await;
}
