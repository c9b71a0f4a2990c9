//! Any bytes as a TCP connection, as datagrams, and as a collector's reply.

#![allow(clippy::disallowed_methods, reason = "only the product's core must do without a clock")]
#![no_main]

use std::net::IpAddr;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use futures_util::StreamExt;
use supercollector::base::refusals::Refusals;
use supercollector::cedar::client::QueryReply;
use supercollector::cedar::datagram::Reassembly;
use supercollector::cedar::login::Login;
use supercollector::cedar::stream::Stream;
use supercollector::cedar::token::SigningKey;
use supercollector::cedar::{Collector, Peer, Policy, Server, SessionSeal};
use supercollector::classad::{AdText, Flaw, htcondor_can_read};
use supercollector::leaf::store::{AdKey, Arrival, Store, StoreConfig};
use supercollector::query::inquiry::{Answer, Inquiry};
use supercollector::query::{Answerer, Desk, PoolView};
use tokio::runtime::{Builder, Runtime};

struct Leaf(Store);

impl Collector for Leaf {
    fn update(&self, ad: Result<&AdText, Flaw>, _: Option<IpAddr>, time: Instant) {
        let _ = ad.and_then(|ad| self.0.update(ad, Arrival { feed: 0, time }));
    }

    fn merge(&self, ad: &AdText, _: Option<IpAddr>, _: Instant) {
        ad.lines().all(htcondor_can_read);
    }

    fn invalidate(&self, _: &str, request: &AdText, _: Option<IpAddr>, _: Instant) {
        let _ = AdKey::of(request).map(|key| self.0.invalidate(&key));
    }
}

impl Answerer for Leaf {
    fn pools(&self) -> Vec<PoolView> {
        Vec::new()
    }

    fn is_closed(&self) -> bool {
        false
    }

    fn ask(&self, _: &str, _: &Inquiry) -> Answer {
        futures_util::stream::empty().boxed()
    }
}

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let leaf = Arc::new(Leaf(Store::new(StoreConfig::default(), Instant::now())));
    let key = (bytes.len() % 2 == 1).then(|| SigningKey::new(&[7; 32], "key", None));
    let policy = Policy { insecure: true, key, ..Policy::default() };
    let refusals = Refusals::new(&Default::default()).unwrap();
    let server = Server::new(
        policy,
        SessionSeal::new(b"secret"),
        Desk::new(leaf.clone(), refusals),
        Some(leaf),
        false,
        Arc::default(),
    )
    .unwrap();
    let (peer, socket) = (([127, 0, 0, 1], 1).into(), || tokio::io::join(bytes, tokio::io::sink()));
    RUNTIME.block_on(async {
        let _ = server.converse(socket(), Peer { address: peer, is_outsider: false }).await;
        let mut stream = Stream::new(socket());
        // Making a key is slow, so most runs go straight to the reply.
        if !bytes.len().is_multiple_of(8) || Login::default().negotiate(&mut stream, 48, "localhost", 0).await.is_ok() {
            let mut listing = QueryReply::new(stream);
            let _ = listing.receive().await.and_then(|_| listing.drain(|_| {}));
        }
    });
    let (mut reassembly, mut rest) = (Reassembly::default(), bytes);
    while let Some((length, after)) = rest.split_first_chunk() {
        let (datagram, after) = after.split_at(after.len().min(u16::from_be_bytes(*length).into()));
        let _ = server.take_datagram(&mut reassembly, datagram, peer);
        rest = after;
    }
});
